// Package rules reads the tuned component's rules files, classic and JSON, into
// one form.
package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/params"
)

const (
	// maxBytes is hundreds of times the size of a machine-tuned file.
	maxBytes  = 4 << 20
	unbounded = math.MaxInt
)

// Names returns the names of an operation's algorithms, which are numbered from 1.
type Names func(coll.Operation) []string

// File is a parsed rules file. It is immutable.
type File struct {
	Path string
	// Digest is a hash of the text.
	Digest uint64
	// Notes says what was passed over, each with its path and line.
	Notes []string

	blocks map[coll.Operation][]Block
}

// Placement is a set of facts about where a communicator's ranks run.
type Placement uint8

// The facts. Both hold for a single rank.
const (
	SingleNode Placement = 1 << iota
	OnePerNode
)

// Block is an operation's rules for some communicators. A nil block has none.
type Block struct {
	ranks      bounds
	placement  Placement
	rules      []Rule
	algorithms []int
}

// Rule chooses for a range of message sizes. A field that is 0 leaves its choice open.
type Rule struct {
	Algorithm, Fanout, SegmentBytes, MaxRequests int
	Line                                         int

	bytes bounds
}

// bounds is an inclusive range.
type bounds struct{ least, most int }

func (b bounds) hold(n int) bool { return b.least <= n && n <= b.most }

// Read parses the file at path. An error begins with the path, and with the line
// if one is at fault.
func Read(path string, names Names) (*File, error) {
	text, err := params.ReadText(path, maxBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text, names)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parse(path, text string, names Names) (*File, error) {
	text = lineEnds.Replace(text)
	f := &File{Path: path, Digest: xxhash.Sum64String(text), blocks: map[coll.Operation][]Block{}}
	read := readClassic
	if strings.IndexAny(strings.TrimSpace(text), "{[/") == 0 {
		read = readJSON
	}
	if err := read(f, text, names); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", f.Path, line, fmt.Sprintf(format, args...))
}

// Block returns op's first block that suits a communicator, or nil.
func (f *File) Block(op coll.Operation, ranks int, placement Placement) *Block {
	for i, b := range f.blocks[op] {
		if b.ranks.hold(ranks) && placement&b.placement == b.placement {
			return &f.blocks[op][i]
		}
	}
	return nil
}

// Rule returns the first rule that covers a message size, or the zero Rule.
func (b *Block) Rule(bytes int) Rule {
	if b != nil {
		for _, r := range b.rules {
			if r.bytes.hold(bytes) {
				return r
			}
		}
	}
	return Rule{}
}

// Algorithms returns the numbers of the algorithms that the block's rules name.
func (b *Block) Algorithms() []int {
	if b == nil {
		return nil
	}
	return b.algorithms
}

func (b *Block) add(r Rule) {
	b.rules = append(b.rules, r)
	if r.Algorithm != 0 && !slices.Contains(b.algorithms, r.Algorithm) {
		b.algorithms = append(b.algorithms, r.Algorithm)
	}
}

// legal lists an operation's algorithms for a message.
func legal(names []string) string {
	list := "0 (the built-in choice)"
	for i, name := range names {
		list += fmt.Sprintf(", %d %s", i+1, name)
	}
	return list
}

// wholeNumber describes the numbers from 0 to most for a message.
func wholeNumber(most int) string {
	if most == unbounded {
		return "a whole number that is not negative"
	}
	return fmt.Sprintf("a whole number from 0 to %d", most)
}
