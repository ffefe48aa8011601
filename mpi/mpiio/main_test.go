package mpiio_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var int32Type = datatype.For[int32]()

func run(t interface{ Fatal(...any) }, ranks int, body func(c *mpi.Comm) error, opts ...mpi.Option) {
	if err := mpi.Run(ranks, body, append([]mpi.Option{mpi.WithParam("mpi_hang_timeout", "1m")}, opts...)...); err != nil {
		t.Fatal(err)
	}
}

// overEveryTransport runs body as goroutines and as processes, with a path that is new.
func overEveryTransport(t *testing.T, ranks int, body func(c *mpi.Comm, path string) error) {
	withPath := func(c *mpi.Comm) (err error) {
		var dir string
		if c.Rank() == 0 {
			if dir, err = os.MkdirTemp("", "mpiio"); err != nil {
				return err
			}
			defer os.RemoveAll(dir)
		}
		if dir, err = mpi.BcastObject(c, dir, 0); err != nil {
			return err
		}
		if err := body(c, filepath.Join(dir, "file")); err != nil {
			return err
		}
		return c.Barrier()
	}
	t.Run("inproc", func(t *testing.T) { run(t, ranks, withPath) })
	t.Run("tcp", func(t *testing.T) { testjob.Run(t, ranks, withPath, "btl=tcp") })
	if runtime.GOOS == "linux" {
		t.Run("shm", func(t *testing.T) { testjob.Run(t, ranks, withPath, "btl=shm") })
	}
}

// A form is one of the eight ways to make a read or a write.
type form struct{ nonblocking, collective, atPosition bool }

var forms = func() (all []form) {
	for i := range 8 {
		all = append(all, form{i&1 != 0, i&2 != 0, i&4 != 0})
	}
	return all
}()

// access makes the call at an offset, and checks where the position ends up.
func (k form) access(f *mpiio.File, write bool, b mpi.Buffer, at int64, elemBytes int) (status mpi.Status, err error) {
	i := 0
	if k.collective {
		i = 2
	}
	if write {
		i++
	}
	want := f.Position()
	if k.atPosition {
		if _, err := f.Seek(at, 0); err != nil {
			return status, err
		}
	}
	switch {
	case k.nonblocking && k.atPosition:
		status, err = []func(mpi.Buffer) *mpi.Request{f.Iread, f.Iwrite, f.IreadAll, f.IwriteAll}[i](b).Wait()
	case k.nonblocking:
		status, err = []func(mpi.Buffer, int64) *mpi.Request{f.IreadAt, f.IwriteAt, f.IreadAtAll, f.IwriteAtAll}[i](b, at).Wait()
	case k.atPosition:
		status, err = []func(mpi.Buffer) (mpi.Status, error){f.Read, f.Write, f.ReadAll, f.WriteAll}[i](b)
	default:
		status, err = []func(mpi.Buffer, int64) (mpi.Status, error){f.ReadAt, f.WriteAt, f.ReadAtAll, f.WriteAtAll}[i](b, at)
	}
	if k.atPosition {
		want = at + int64(status.Bytes/elemBytes)
	}
	if f.Position() != want {
		return status, fmt.Errorf("%+v leaves the position at %d, want %d", k, f.Position(), want)
	}
	return status, err
}

// elements returns the layout of single int32 at some displacements.
func elements(displs ...int) *datatype.Type {
	return datatype.Indexed(slices.Repeat([]int{1}, len(displs)), displs, int32Type)
}

func counting(first, n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(first + i)
	}
	return s
}

func encoded[T any](s []T) []byte {
	bytes, _ := binary.Append(nil, binary.NativeEndian, s)
	return bytes
}

func holds(path string, want []byte) error {
	got, err := os.ReadFile(path)
	return errors.Join(err, same("the file", got, want))
}

func same[T comparable](what string, got, want []T) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("%s has %v at %d, want %v", what, got[i], i, want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s has length %d, want %d", what, len(got), len(want))
	}
	return nil
}

// fails checks that err has some text, and matches some errors.
func fails(err error, text string, matches ...error) error {
	if err == nil || !strings.Contains(err.Error(), text) || slices.ContainsFunc(matches, func(m error) bool { return !errors.Is(err, m) }) {
		return fmt.Errorf("got the error %q, want one with %q that matches %q", fmt.Sprint(err), text, matches)
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }
