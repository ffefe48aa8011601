package mpiio_test

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

// tileOf returns this rank's box on a grid, and the row-major index of each of its elements.
func tileOf(c *mpi.Comm, shape ...int) (t mpiio.Tile, indices []int) {
	if len(shape) == 0 {
		return t, []int{0}
	}
	grid, _ := mpi.DimsCreate(c.Size(), make([]int, len(shape)))
	slices.Reverse(grid)
	t.Shape, indices = shape, []int{0}
	for dim, rest := 0, c.Rank(); dim < len(shape); dim, rest = dim+1, rest/grid[dim] {
		start, end := shape[dim]*(rest%grid[dim])/grid[dim], shape[dim]*(rest%grid[dim]+1)/grid[dim]
		t.Start, t.Size = append(t.Start, start), append(t.Size, end-start)
		var longer []int
		for _, outer := range indices {
			for i := start; i < end; i++ {
				longer = append(longer, outer*shape[dim]+i)
			}
		}
		indices = longer
	}
	return t, indices
}

func valuesAt[T any](indices []int, value func(int) T) []T {
	values := make([]T, len(indices))
	for i, index := range indices {
		values[i] = value(index)
	}
	return values
}

func save[T any](c *mpi.Comm, path string, value func(int) T, shape ...int) error {
	tile, indices := tileOf(c, shape...)
	return mpiio.SaveArray[T](c, path, tile, mpi.Slice(valuesAt(indices, value)))
}

// loads checks a file's shape and values. It reads into every other element of a slice.
func loads[T comparable](c *mpi.Comm, path string, value func(int) T, shape ...int) error {
	found, err := mpiio.ArrayShape(c, path)
	tile, indices := tileOf(c, shape...)
	got, want := make([][2]T, len(indices)), valuesAt(indices, func(i int) [2]T { return [2]T{value(i)} })
	first := datatype.Resized(datatype.For[T](), 0, datatype.For[[2]T]().Size())
	return cmp.Or(err, same("the shape", found, shape), mpiio.LoadArray[T](c, path, tile, mpi.View(got, len(got), first)), same(path, got, want))
}

func number[T int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | float32 | float64](i int) T {
	return T(i)
}

func TestSaveOnSomeRanksAndLoadOnOthers(t *testing.T) {
	overEveryTransport(t, 6, func(world *mpi.Comm, path string) error {
		few, err := world.Split(world.Rank()/5, 0)
		for _, shape := range [][]int{{}, {0}, {3, 0, 2}, {1}, {13}, {2, 7}, {61, 50, 101}, {3, 2, 1, 5}} {
			err = cmp.Or(err, save(world, path, number[float64], shape...), loads(few, path, number[float64], shape...), world.Barrier())
		}
		return err
	})
}

func npyFile(dict string, data []byte) []byte {
	return slices.Concat([]byte("\x93NUMPY\x01\x00"), binary.LittleEndian.AppendUint16(nil, uint16(len(dict))), []byte(dict), data)
}

func TestTheBytesOfASavedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	run(t, 2, func(c *mpi.Comm) error {
		dict := fmt.Sprintf("%-117s\n", "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }")
		return cmp.Or(save(c, path, number[int32], 2, 3), holds(path, npyFile(dict, encoded(counting(0, 6)))))
	})
}

func TestForeignFiles(t *testing.T) {
	header := func(descr, order, shape string) string {
		return fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s}", descr, order, shape)
	}
	plain, byColumn := encoded(counting(0, 6)), []int32{0, 3, 1, 4, 2, 5}
	bigByColumn, _ := binary.Append(nil, binary.BigEndian, byColumn)
	good := npyFile(header("'<i4'", "False", "(2, 3)"), plain)
	cases := []struct {
		file    []byte
		text    string
		matches []error
	}{
		{npyFile(`{"shape":(2L,3L,),"fortran_order":False,"descr":"<i4"}`, plain), "", nil},
		{npyFile(header("'<i4'", "True", "(2, 3)"), encoded(byColumn)), "", nil},
		{npyFile(header("'>i4'", "True", "(2, 3)"), bigByColumn), "", nil},
		{npyFile(header("'<f4'", "False", "(2, 3)"), plain), "holds float32 (<f4), and not int32", []error{mpi.ErrType}},
		{npyFile(header("[('a,', '<i4')]", "False", "(2, 3)"), plain), "[('a,', '<i4')]", []error{mpi.ErrType}},
		{npyFile(header("'<i4'", "False", "(3, 2)"), plain), "shape [3 2]", []error{mpi.ErrArg}},
		{npyFile(header("'<i4'", "0", "(2, 3)"), plain), "fortran_order", []error{mpi.ErrIO}},
		{npyFile(header("'<i4'", "False", "(-2, 3)"), plain), "is no size", []error{mpi.ErrIO}},
		{npyFile("{", plain), "not a dict", []error{mpi.ErrIO}},
		{good[:len(good)-1], "23 of the 24 bytes", []error{mpi.ErrIO, io.ErrUnexpectedEOF}},
		{good[:20], "within the .npy header", []error{mpi.ErrIO, io.ErrUnexpectedEOF}},
		{nil, "within the .npy header", []error{mpi.ErrIO, io.ErrUnexpectedEOF}},
		{[]byte("PK\x03\x04 an npz"), "not a .npy file", []error{mpi.ErrIO}},
		{[]byte("\x93NUMPY\x04\x00"), "version 4.0", []error{mpi.ErrIO}},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), "more than the limit", []error{mpi.ErrIO}},
	}
	dir := t.TempDir()
	for i, tc := range cases {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), tc.file, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run(t, 3, func(c *mpi.Comm) (err error) {
		for i, tc := range cases {
			path := filepath.Join(dir, fmt.Sprint(i))
			if tc.matches == nil {
				err = errors.Join(err, loads(c, path, number[int32], 2, 3))
				continue
			}
			tile, indices := tileOf(c, 2, 3)
			got := make([]int32, len(indices))
			err = errors.Join(err, fails(mpiio.LoadArray[int32](c, path, tile, mpi.Slice(got)), tc.text, tc.matches...),
				same("the part", got, make([]int32, len(got))))
		}
		return err
	})
}

func TestARefusedSaveLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path, pipe := filepath.Join(dir, "a.npy"), filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o666); err != nil {
		t.Fatal(err)
	}
	run(t, 2, func(c *mpi.Comm) error {
		r, two := c.Rank(), mpi.Slice([]int32{7, 7})
		line := func(shape, size, start int) mpiio.Tile {
			return mpiio.Tile{Shape: []int{shape}, Size: []int{size}, Start: []int{start}}
		}
		good := line(4, 2, 2*r)
		return errors.Join(save(c, path, number[int32], 5),
			fails(mpiio.SaveArray[int32](c, path, line(5, 2, 2*r), two), "cover 4 of the 5", mpi.ErrArg),
			fails(mpiio.SaveArray[int32](c, path, line(4, 2, r), two), "overlaps", mpi.ErrArg),
			fails(mpiio.SaveArray[int32](c, path, line(4, 2, 3*r), two), "does not lie within", mpi.ErrArg),
			fails(mpiio.SaveArray[int32](c, path, line(4+r, 2, 2*r), two), "on rank 0", mpi.ErrMismatch),
			fails(mpiio.SaveArray[int32](c, path, line(4, 2-r, 2*r), two), "the part has 2", mpi.ErrCount),
			fails(mpiio.SaveArray[int32](c, path, mpiio.Tile{Shape: []int{1 << 40, 1 << 40}}, mpi.Buffer{}), "2^62", mpi.ErrArg),
			fails(mpiio.SaveArray[float32](c, path, good, two), "float32", mpi.ErrType),
			fails(mpiio.SaveArray[mpi.BFloat16](c, path, good, two), "BFloat16; convert", mpi.ErrType),
			fails(mpiio.SaveArray[[2]int16](c, path, good, two), "none of NumPy's", mpi.ErrType),
			fails(mpiio.SaveArray[int32](c, filepath.Join(dir, "no", "a.npy"), good, two), "cannot save", mpi.ErrIO, fs.ErrNotExist),
			fails(mpiio.SaveArray[int32](c, dir, good, two), "is a directory", mpi.ErrIO),
			fails(mpiio.SaveArray[int32](c, pipe, good, two), "not a regular file", mpi.ErrIO),
			loads(c, path, number[int32], 5), noDrafts(dir))
	})
}

func TestSaveFollowsLinksAndKeepsPermissions(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "a.npy"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o640), os.Symlink("a.npy", link)); err != nil {
		t.Fatal(err)
	}
	run(t, 3, func(c *mpi.Comm) error {
		whole := onRank(c, 0, mpiio.Tile{Shape: []int{2}}, mpiio.Tile{Shape: []int{2}, Size: []int{2}, Start: []int{0}})
		part := [][]int32{nil, {0, 1}, {8, 9}}[c.Rank()] // of two that are the same tile, the lower rank's counts
		return cmp.Or(mpiio.SaveArray[int32](c, link, whole, mpi.Slice(part)), loads(c, path, number[int32], 2))
	})
	if stat, err := os.Stat(path); err != nil || stat.Mode() != 0o640 {
		t.Errorf("the file is now %v, with the error %v", stat, err)
	}
}

// Two jobs save to one path again and again, until they are killed.
func TestAKilledSaveLeavesAWholeFile(t *testing.T) {
	const variable, side = "MPIIO_TEST_SAVE_TO", 300
	if path := os.Getenv(variable); path != "" {
		run(t, 2, func(c *mpi.Comm) (err error) {
			for n, start := 0, time.Now(); err == nil && time.Since(start) < time.Minute; n++ {
				err = save(c, path, func(i int) int { return i + n + os.Getpid() }, side, side)
				if err == nil && n == 0 && c.Rank() == 0 {
					fmt.Println("saved")
				}
			}
			return err
		})
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "a.npy")
	for trial := range 5 {
		var jobs []*exec.Cmd
		for range 2 {
			job := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			job.Env = append(os.Environ(), variable+"="+path)
			output, err := job.StdoutPipe()
			if err := cmp.Or(err, job.Start()); err != nil {
				t.Fatal(err)
			}
			if line, _ := bufio.NewReader(output).ReadString('\n'); line != "saved\n" {
				t.Errorf("a job printed %q", line)
			}
			jobs = append(jobs, job)
		}
		time.Sleep(time.Duration(trial) * 1700 * time.Microsecond)
		for _, job := range jobs {
			if err := job.Process.Kill(); err != nil || job.Wait() == nil || job.ProcessState.Exited() {
				t.Errorf("a job ended before it was killed: %v", job.ProcessState)
			}
		}
		run(t, 1, func(c *mpi.Comm) error {
			var first int
			err := mpiio.LoadArray[int](c, path, mpiio.Tile{Shape: []int{side, side}, Size: []int{1, 1}, Start: []int{0, 0}}, mpi.Ptr(&first))
			return cmp.Or(err, loads(c, path, func(i int) int { return i + first }, side, side))
		})
	}
	run(t, 1, func(c *mpi.Comm) error { return save(c, path, number[int], 1) })
	if err := noDrafts(dir); err != nil {
		t.Error(err)
	}
}

// A save that is killed before its first write leaves such a draft.
func TestASaveRemovesAnEmptyDraft(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ".a.npy.draft-"+rand.Text()), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, 1, func(c *mpi.Comm) error {
		return cmp.Or(save(c, filepath.Join(dir, "a.npy"), number[int], 1), noDrafts(dir))
	})
}

func TestSavesToOnePathKeepTheirOwnDrafts(t *testing.T) {
	dir := t.TempDir()
	run(t, 8, func(c *mpi.Comm) (err error) {
		for n := 0; n < 20 && err == nil; n++ {
			err = save(c.Session().Self(), filepath.Join(dir, "a.npy"), number[int], 1)
		}
		return cmp.Or(err, c.Barrier(), noDrafts(dir))
	})
}
