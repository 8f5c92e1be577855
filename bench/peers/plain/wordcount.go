package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"

	"github.com/millrace/millrace/bench/peers/internal/job"
)

func wordCount(f job.Flags) {
	paths := job.Files(f.Input)
	// Counts are pointers, so that a word seen before costs no allocation.
	counts := make([]map[string]*int64, job.Workers)
	for w := range counts {
		counts[w] = map[string]*int64{}
	}
	job.Each(len(paths), func(w, i int) {
		file, mine := job.Must(os.Open(paths[i])), counts[w]
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 1<<16), 1<<30)
		for lines.Scan() {
			for word := range bytes.FieldsSeq(lines.Bytes()) {
				n := mine[string(word)]
				if n == nil {
					n = new(int64)
					mine[string(word)] = n
				}
				*n++
			}
		}
		job.Check(lines.Err())
		job.Check(file.Close())
	})
	all := counts[0]
	for _, part := range counts[1:] {
		for word, n := range part {
			if total := all[word]; total != nil {
				*total += *n
			} else {
				all[word] = n
			}
		}
	}
	job.WriteText(f.Output, 0, func(out *bufio.Writer) {
		for word, n := range all {
			_, _ = fmt.Fprintf(out, "%s\t%d\n", word, *n)
		}
	})
}
