// Wordcount prints a "count word" line for each word in its files, most frequent
// first and ties by word. Words are split as by [strings.Fields].
//
//	mpirun -n 4 wordcount FILE...
//
// Each rank counts a share of the bytes. An all-to-all shuffle then brings all the
// counts of a word to one rank, and rank 0 gathers the totals.
package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

func main() {
	flags := pflag.NewFlagSet("wordcount", pflag.ContinueOnError)
	mca := mpi.WithFlags(flags)
	flags.SetOutput(io.Discard) // every rank parses, but only rank 0 speaks
	err := flags.Parse(os.Args[1:])
	paths := params.Args(flags)
	if err == nil && len(paths) == 0 {
		err = errors.New("name at least one file")
	}

	mpi.Main(func(world *mpi.Comm) error {
		switch {
		case err == nil:
			return run(world, paths, os.Stdout)
		case world.Rank() != 0:
			return nil
		case errors.Is(err, pflag.ErrHelp):
			fmt.Print("Usage: wordcount [flags] FILE...\n\nCounts words, most frequent first.\n\n", flags.FlagUsages())
			return nil
		}
		return fmt.Errorf("%w (see wordcount --help)", err)
	}, mca)
}

func run(world *mpi.Comm, paths []string, out io.Writer) error {
	local, err := countShare(world, paths)
	if err != nil {
		return err
	}
	shuffled, err := mpi.AlltoallSlices(world, local.split(world.Size()))
	if err != nil {
		return err
	}
	owned, err := merge(shuffled)
	if err != nil {
		return err
	}
	gathered, err := mpi.GatherSlices(world, owned.split(1)[0], 0)
	if err != nil || world.Rank() != 0 {
		return err
	}
	totals, err := merge(gathered)
	if err != nil {
		return err
	}
	return totals.print(out)
}

// tally is how often each word occurs.
type tally map[string]int

// split writes t as "count word" lines in n parts. A word falls in the same part
// on every rank, which a hash seeded by the process would not ensure.
func (t tally) split(n int) [][]byte {
	parts := make([][]byte, n)
	for word, count := range t {
		owner := int(crc32.ChecksumIEEE([]byte(word))) % n
		parts[owner] = fmt.Appendln(parts[owner], count, word)
	}
	return parts
}

// merge adds up parts made by split.
func merge(parts [][]byte) (tally, error) {
	sum := tally{}
	for _, part := range parts {
		for line := range bytes.Lines(part) {
			digits, word, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
			count, err := strconv.Atoi(string(digits))
			if err != nil {
				return nil, err
			}
			sum[string(word)] += count
		}
	}
	return sum, nil
}

func (t tally) print(out io.Writer) error {
	byCount := map[int][]string{}
	for word, count := range t {
		byCount[count] = append(byCount[count], word)
	}
	buffered := bufio.NewWriter(out)
	for _, count := range slices.Backward(slices.Sorted(maps.Keys(byCount))) {
		slices.Sort(byCount[count])
		for _, word := range byCount[count] {
			fmt.Fprintln(buffered, count, word)
		}
	}
	return buffered.Flush()
}
