package dataset

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/bench/internal/answer"
)

// An alphabet is 16 letters that spell a word's rank, then 10 that pad it.
// The two sets are apart, so no two ranks have the same word.
type alphabet []rune

var (
	english   = alphabet("etaoinshrdlcumwfgypbvkjxqz")
	alphabets = []alphabet{
		alphabet("éèàùçôîâëñüößåøægypbvkjxqz"),
		alphabet("оеаинтсрвлкмдпуяыьгзбчйхжш"),
		alphabet("的一是不了人我在有他这中大来上国のにはをたがでてとし"),
	}
	wideSpaces = []string{"\u00a0", "\u2003", "\u3000", "\u0085"}
)

// appendWord spells a rank. Common words are short, and one rare word in
// fifty is long: up to 24 letters among the first million.
func appendWord(b []byte, rank int, wide bool) []byte {
	h := mix(uint64(rank) + 1)
	letters := english
	if wide {
		letters = alphabets[rank%len(alphabets)]
	}
	for n := rank; ; n /= 16 {
		if b = utf8.AppendRune(b, letters[n%16]); n < 16 {
			break
		}
	}
	padding := 1 + h%4
	if rank >= 256 {
		if padding = h % 8; h>>8%50 == 0 {
			padding += 12
		}
	}
	for range padding {
		h = mix(h)
		b = utf8.AppendRune(b, letters[16+h%10])
	}
	return b
}

// corpus is what the files of one text share.
type corpus struct {
	shape     Shape
	files     int
	fileBytes int
	ranks     zipf
	spelling  []byte
	ends      []uint32 // word i is spelling[ends[i]:ends[i+1]]
}

func writeText(dir string, s Spec) (answers, error) {
	c := &corpus{shape: s.Shape, files: 8, ends: []uint32{0}}
	total, words := s.size(512_000_000, 8000), s.size(1_000_000, fewKeys)
	switch s.Shape {
	case Files:
		c.files = 10_000
	case Few:
		words = fewKeys
	case Distinct:
		total, words = total/8, 0
	}
	c.fileBytes = max(1, total/c.files)
	c.ranks = newZipf(words, 1.1)
	for rank := range words {
		c.spelling = appendWord(c.spelling, rank, s.Shape == Unicode)
		c.ends = append(c.ends, uint32(len(c.spelling)))
	}

	counts := make([][]int64, min(runtime.GOMAXPROCS(0), 8))
	written := make([]int, c.files)
	var group errgroup.Group
	for w := range counts {
		counts[w] = make([]int64, words)
		group.Go(func() error {
			out := bufio.NewWriterSize(nil, 1<<20)
			for i := w; i < c.files; i += len(counts) {
				if err := create(filepath.Join(dir, fmt.Sprintf("text-%05d.txt", i)), func(f *os.File) error {
					out.Reset(f)
					written[i] = c.writeFile(out, i, counts[w])
					return out.Flush()
				}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	a := &answer.Answer{}
	var line []byte
	add := func(rank int, n int64) {
		line = append(appendWord(line[:0], rank, s.Shape == Unicode), '\t')
		a.Add(strconv.AppendInt(line, n, 10))
	}
	for rank := range words {
		var n int64
		for _, part := range counts {
			n += part[rank]
		}
		if n > 0 {
			add(rank, n)
		}
	}
	if s.Shape == Distinct {
		for file, n := range written {
			for i := range n {
				add(i*c.files+file, 1)
			}
		}
	}
	return answers{"wordcount": a}, nil
}

// writeFile writes one file, counts its words by rank, and returns their number.
// The caller's Flush reports any error.
func (c *corpus) writeFile(out *bufio.Writer, file int, counts []int64) (words int) {
	r := stream(forText, file)
	var line []byte
	var ranks [15]int32
	for size := 0; size < c.fileBytes; size += len(line) {
		line = line[:0]
		n := 5 + r.IntN(11)
		if c.shape != Distinct {
			// Drawing a line's words together overlaps their cache misses.
			for i := range n {
				ranks[i] = c.ranks.draw(r)
			}
		}
		for i, rank := range ranks[:n] {
			if i > 0 {
				line = c.appendSpace(line, r)
			}
			if c.shape == Distinct {
				line = appendWord(line, (words+i)*c.files+file, false)
				continue
			}
			counts[rank]++
			line = append(line, c.spelling[c.ends[rank]:c.ends[rank+1]]...)
		}
		words += n
		line = append(line, '\n')
		_, _ = out.Write(line)
	}
	return words
}

func (c *corpus) appendSpace(line []byte, r *rand.Rand) []byte {
	if c.shape == Unicode && r.IntN(50) == 0 {
		return append(line, wideSpaces[r.IntN(len(wideSpaces))]...)
	}
	return append(line, ' ')
}
