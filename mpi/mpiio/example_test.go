package mpiio_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

// Three ranks save a column each, and one loads the whole.
func ExampleSaveArray() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "field.npy")

	saved := mpi.Run(3, func(c *mpi.Comm) error {
		column := mpiio.Tile{Shape: []int{2, 3}, Size: []int{2, 1}, Start: []int{0, c.Rank()}}
		return mpiio.SaveArray[int](c, path, column, mpi.Slice([]int{c.Rank(), 10 + c.Rank()}))
	})
	whole := make([]int, 6)
	loaded := mpi.Run(1, func(c *mpi.Comm) error {
		return mpiio.LoadArray[int](c, path, mpiio.Tile{Shape: []int{2, 3}, Size: []int{2, 3}, Start: []int{0, 0}}, mpi.Slice(whole))
	})
	fmt.Println(whole, saved, loaded)
	// Output: [0 1 2 10 11 12] <nil> <nil>
}

// Each rank sees every second byte, from its own first.
func ExampleFile_SetView() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "letters")

	err := mpi.Run(2, func(c *mpi.Comm) error {
		f, err := mpiio.Create(c, path)
		if err != nil {
			return err
		}
		letter := datatype.For[byte]()
		if err := f.SetView(int64(c.Rank()), letter, datatype.Resized(letter, 0, c.Size())); err != nil {
			return err
		}
		_, err = f.WriteAll(mpi.Slice([]byte([]string{"abc", "ABC"}[c.Rank()])))
		return errors.Join(err, f.Close())
	})
	text, _ := os.ReadFile(path)
	fmt.Println(string(text), err)
	// Output: aAbBcC <nil>
}
