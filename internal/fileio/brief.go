package fileio

import (
	"path/filepath"
	"slices"
	"strings"
)

// Brief returns the end of a path, URL or pattern, by which people know it: from its last part
// before any wildcard. It leaves out a URL's user and query, which may be secret.
func Brief(pattern string) string {
	if scheme, rest, isURL := strings.Cut(pattern, "://"); isURL {
		if strings.HasPrefix(strings.ToLower(scheme), "http") {
			rest = rest[:strings.IndexAny(rest+"?", "?#")]
		}
		host, _, _ := strings.Cut(rest, "/")
		pattern = rest[strings.LastIndexByte(host, '@')+1:]
	}
	parts := strings.Split(strings.TrimRight(filepath.ToSlash(pattern), "/"), "/")
	wild := slices.IndexFunc(parts, func(part string) bool { return strings.ContainsAny(part, "*?[{") })
	if wild < 0 {
		wild = len(parts)
	}
	return strings.Join(parts[max(wild-1, 0):], "/")
}

// Describe implements sdk.Describer.
func (in *Input) Describe() string { return Brief(in.pattern) }

// Describe implements sdk.Describer.
func (s *Sink[T]) Describe() string { return Brief(s.dir) }

// Describe implements sdk.Describer.
func (s *WindowSink[T]) Describe() string { return s.format.Describe() }
