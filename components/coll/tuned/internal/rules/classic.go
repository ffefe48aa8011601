package rules

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/framework/coll"
)

const versionPrefix = "rule-file-version-"

type word struct {
	text string
	line int
}

// classic reads the format of integers. Its first error sticks, and every number
// after that reads as 0, which ends the loops.
type classic struct {
	file    *File
	names   Names
	words   []word // still to be read
	line    int    // of the last word read
	version int
	err     error
}

func readClassic(f *File, text string, names Names) error {
	c := &classic{file: f, names: names, words: split(text), line: 1, version: 1}
	if len(c.words) > 0 && strings.HasPrefix(c.words[0].text, versionPrefix) {
		switch header := c.next(); header {
		case versionPrefix + "1":
		case versionPrefix + "2":
			c.version = 2
		default:
			c.failf("unknown version %.40q; want %s1 or %[2]s2", header, versionPrefix)
		}
	}
	c.repeat("collectives", c.collective)
	if len(c.words) > 0 {
		c.failf("%.40q follows the last rule: is a count of collectives, blocks or rules too low?", c.next())
	}
	return c.err
}

func split(text string) (words []word) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		for field := range strings.FieldsSeq(line) {
			words = append(words, word{field, number})
		}
	}
	return words
}

func (c *classic) collective() {
	id := c.number("a collective's id", len(slices.Collect(coll.Operations()))-1)
	op := coll.Operation(id)
	if _, repeated := c.file.blocks[op]; repeated {
		c.failf("collective %d (%v) is listed twice", id, op)
	}
	var blocks []Block
	previous := -1
	c.repeat("blocks", func() {
		ranks := c.number("a communicator size", unbounded)
		if ranks <= previous {
			c.failf("communicator size %d follows %d: sizes must ascend, and the block before must hold the rules that it declares", ranks, previous)
		}
		// The first block also serves the communicators below its size.
		block := Block{ranks: bounds{0, unbounded}}
		if len(blocks) > 0 {
			block.ranks.least, blocks[len(blocks)-1].ranks.most = ranks, ranks-1
		}
		c.repeat("rules", func() { c.rule(op, &block) })
		blocks, previous = append(blocks, block), ranks
	})
	c.file.blocks[op] = blocks
}

func (c *classic) rule(op coll.Operation, block *Block) {
	from := c.number("a message size", unbounded)
	r := Rule{Line: c.line, bytes: bounds{from, unbounded}}
	if n := len(block.rules); n > 0 {
		previous := &block.rules[n-1].bytes
		if from <= previous.least {
			c.failf("message size %d follows %d: sizes must ascend, and a block must hold the rules that it declares", from, previous.least)
		}
		previous.most = from - 1
	} else if from != 0 {
		c.failf("a block's first rule must start at 0 bytes, not %d", from)
	}
	r.Algorithm = c.number("an algorithm", unbounded)
	if names := c.names(op); r.Algorithm > len(names) {
		c.failf("%v has no algorithm %d; want one of %s", op, r.Algorithm, legal(names))
	}
	r.Fanout = c.number("a fan-out", math.MaxInt32)
	r.SegmentBytes = c.number("a segment size", unbounded)
	if c.version >= 2 && len(c.words) > 0 && c.words[0].line == c.line {
		r.MaxRequests = c.number("a number of requests", math.MaxInt32)
	}
	block.add(r)
}

// repeat reads a count, and then that many items.
func (c *classic) repeat(items string, read func()) {
	count := c.number("the number of "+items, unbounded)
	declared := c.line
	for i := 0; i < count && c.err == nil; i++ {
		if len(c.words) == 0 {
			c.failf("the file ends after %d of the %d %s that line %d declares", i, count, items, declared)
			return
		}
		read()
	}
}

func (c *classic) number(what string, most int) int {
	if len(c.words) == 0 {
		c.failf("the file ends where %s should be", what)
	}
	if c.err != nil {
		return 0
	}
	text := c.next()
	n, err := strconv.ParseInt(text, 0, 0)
	if err != nil || n < 0 || int(n) > most {
		c.failf("%s must be %s, not %.40q", what, wholeNumber(most), text)
		return 0
	}
	return int(n)
}

func (c *classic) next() string {
	w := c.words[0]
	c.words, c.line = c.words[1:], w.line
	return w.text
}

func (c *classic) failf(format string, args ...any) {
	if c.err == nil {
		c.err = c.file.errorf(c.line, format, args...)
	}
}
