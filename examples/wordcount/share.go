package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/mica-mpi/mica/mpi"
)

// countShare counts the words in this rank's share of the files laid end to end.
func countShare(world *mpi.Comm, paths []string) (tally, error) {
	words := tally{}
	sizes := make([]int64, len(paths))
	// Rank 0 alone looks first, so that a missing file is reported once.
	if world.Rank() == 0 {
		for i, path := range paths {
			var err error
			if sizes[i], err = words.survey(path); err != nil {
				return nil, err
			}
		}
	}
	if err := world.Bcast(mpi.Slice(sizes), 0); err != nil {
		return nil, err
	}
	var total int64
	for _, size := range sizes {
		total += size
	}
	rank, ranks := int64(world.Rank()), int64(world.Size())
	from, to := total*rank/ranks, total*(rank+1)/ranks
	for i, size := range sizes {
		if max(from, 0) < min(to, size) {
			if err := words.addRange(paths[i], max(from, 0), min(to, size), size); err != nil {
				return nil, err
			}
		}
		from, to = from-size, to-size
	}
	return words, nil
}

// survey returns how many bytes of a file there are to share. It leaves none, and
// counts the whole itself, of a pipe or other file of unknown size, and of a link,
// which like /dev/stdin may lead elsewhere on another rank.
func (t tally) survey(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return 0, t.add(file)
	}
	return info.Size(), nil
}

// addRange counts bytes [from, to) of a file, with each end moved on to a cut.
func (t tally) addRange(path string, from, to, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < size {
		return fmt.Errorf("%q has %d bytes here but %d on rank 0; every rank must see the same file", path, info.Size(), size)
	}
	if from, err = nextCut(file, from, size); err != nil {
		return err
	}
	if to, err = nextCut(file, to, size); err != nil {
		return err
	}
	return t.add(io.NewSectionReader(file, from, to-from))
}

// nextCut returns the first place from offset on that splits no word and no
// character: an end of the file, or ASCII white space. Neighbors find the same one.
func nextCut(file io.ReaderAt, offset, size int64) (int64, error) {
	if offset == 0 {
		return 0, nil
	}
	rest := bufio.NewReader(io.NewSectionReader(file, offset, size-offset))
	for ; ; offset++ {
		b, err := rest.ReadByte()
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err != nil || strings.IndexByte(" \t\n\v\f\r", b) >= 0 {
			return offset, err
		}
	}
}

func (t tally) add(text io.Reader) error {
	words := bufio.NewScanner(text)
	words.Buffer(make([]byte, 64<<10), math.MaxInt) // a word may be of any length
	words.Split(bufio.ScanWords)
	for words.Scan() {
		t[words.Text()]++
	}
	return words.Err()
}
