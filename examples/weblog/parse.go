package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// hit is one request.
type hit struct {
	Time   time.Time
	Path   string
	Status int
	Bytes  int64
}

const timeLayout = "02/Jan/2006:15:04:05 -0700"

// parse reads a line of the common log format, and ignores any further fields:
//
//	host ident user [10/Oct/2026:13:55:36 -0700] "GET /a.html HTTP/1.1" 200 2326
func parse(line string) (host string, h hit, err error) {
	host, rest, _ := strings.Cut(line, " ")
	_, rest, _ = strings.Cut(rest, " [")
	stamp, rest, ok := strings.Cut(rest, `] "`)
	if !ok || host == "" {
		return "", h, errors.New("it has no host, time and request")
	}
	if h.Time, err = time.Parse(timeLayout, stamp); err != nil {
		return "", h, fmt.Errorf("%q is not a time", stamp)
	}
	h.Time = h.Time.UTC()

	end := 0
	for ; end < len(rest) && rest[end] != '"'; end++ {
		if rest[end] == '\\' {
			end++
		}
	}
	if end >= len(rest) {
		return "", h, errors.New("its request has no closing quote")
	}
	// A request that the server could not read, such as "-", has no path.
	_, target, _ := strings.Cut(rest[:end], " ")
	target, _, _ = strings.Cut(target, " ")

	status, rest, _ := strings.Cut(strings.TrimPrefix(rest[end+1:], " "), " ")
	if h.Status, err = strconv.Atoi(status); err != nil {
		return "", h, fmt.Errorf("%q is not a status", status)
	}
	if size, _, _ := strings.Cut(rest, " "); size != "-" {
		if h.Bytes, err = strconv.ParseInt(size, 10, 64); err != nil || h.Bytes < 0 {
			return "", h, fmt.Errorf("%q is not a size", size)
		}
	}
	h.Path = target
	return host, h, nil
}
