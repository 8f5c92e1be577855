// Command balance plans all-to-all exchanges. It reads one JSON case a line
// from standard input and writes one JSON answer a line: the tasks, or an error.
//
//	balance [-refine] < cases.jsonl
//
// A case that has no plan is answered with an error. So is a line that is not a
// case, and the exit status is then 1. docs/balancer.md describes the format.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/millrace/millrace/core/balance"
)

// maxLine is the longest case accepted, in bytes.
const maxLine = 256 << 20

type planner func([]balance.Input, balance.Config) (balance.Plan, error)

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	flags := flag.NewFlagSet("balance", flag.ContinueOnError)
	flags.SetOutput(stderr)
	refine := flags.Bool("refine", false, "shrink the largest task of Flink's plan")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if flags.NArg() > 0 {
		_, _ = fmt.Fprintf(stderr, "balance: unexpected argument %q: cases come on standard input\n", flags.Arg(0))
		return 2
	}

	plan := balance.Compute
	if *refine {
		plan = balance.Refine
	}
	if err := answerAll(stdin, stdout, plan, maxLine); err != nil {
		_, _ = fmt.Fprintln(stderr, "balance:", err)
		return 1
	}
	return 0
}

// answerAll answers every line that is not blank, as soon as it has read it.
func answerAll(r io.Reader, w io.Writer, plan planner, limit int) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit)
	out := json.NewEncoder(w)
	number, malformed := 0, 0
	for lines.Scan() {
		number++
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var result balance.Plan
		c, err := parseCase(lines.Bytes())
		if err != nil {
			malformed++
		} else {
			result, err = plan(c.arguments())
		}
		a := answer{Name: c.Name, Tasks: tasksOf(result)}
		if err != nil {
			a.Error = fmt.Sprintf("line %d: %v", number, err)
		}
		if err := out.Encode(a); err != nil {
			return fmt.Errorf("writing the answer to line %d: %w", number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: longer than %d bytes", number+1, limit)
	case err != nil:
		return fmt.Errorf("reading line %d: %w", number+1, err)
	case malformed > 0:
		return fmt.Errorf("malformed lines: %d of %d", malformed, number)
	}
	return nil
}
