package mpiio_test

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

// onRank returns special on one rank, and usual on the others.
func onRank[T any](c *mpi.Comm, rank int, special, usual T) T {
	if c.Rank() == rank {
		return special
	}
	return usual
}

func TestOpenFailsOnEveryRank(t *testing.T) {
	dir := t.TempDir()
	old, other, pipe, missing := filepath.Join(dir, "old"), filepath.Join(dir, "other"), filepath.Join(dir, "pipe"), filepath.Join(dir, "no", "file")
	if err := errors.Join(os.WriteFile(old, []byte("kept"), 0o666), os.WriteFile(other, nil, 0o666), syscall.Mkfifo(pipe, 0o666)); err != nil {
		t.Fatal(err)
	}
	run(t, 3, func(c *mpi.Comm) error {
		open := func(flag int, info mpi.Info) error { return errorOf(mpiio.OpenFile(c, old, flag, 0o666, info)) }
		_, err := mpiio.Create(c, missing)
		if pathErr, ok := errors.AsType[*fs.PathError](err); !ok || pathErr.Path != missing {
			return fmt.Errorf("%q has no PathError of %s", fmt.Sprint(err), missing)
		}
		return errors.Join(
			fails(err, fmt.Sprintf("mpi: OpenFile on rank %d: open %s: no such file", c.Rank(), missing), mpi.ErrIO, fs.ErrNotExist),
			fails(errorOf(mpiio.Create(c, onRank(c, 2, missing, old))), missing, mpi.ErrIO, fs.ErrNotExist),
			fails(errorOf(mpiio.Create(c, onRank(c, 1, other, old))), other, mpi.ErrMismatch),
			fails(errorOf(mpiio.Open(c, dir)), "is a directory", mpi.ErrIO),
			fails(errorOf(mpiio.Open(c, pipe)), "illegal seek", mpi.ErrIO),
			fails(errorOf(mpiio.Open(nil, old)), "nil", mpi.ErrComm),
			fails(open(os.O_RDWR|os.O_CREATE|os.O_EXCL, nil), "exists", mpi.ErrIO, fs.ErrExist),
			fails(open(os.O_TRUNC, nil), "O_WRONLY", mpi.ErrArg),
			fails(open(onRank(c, 0, os.O_RDWR|os.O_TRUNC, os.O_RDWR), nil), "flag", mpi.ErrMismatch),
			fails(open(0, onRank(c, 1, mpi.Info{"cb_nodes": "1"}, nil)), "Info", mpi.ErrMismatch),
			fails(open(0, onRank(c, 1, mpi.Info{"cb_buffer_size": "0"}, nil)), "cb_buffer_size", mpi.ErrArg),
			fails(open(0, mpi.Info{"cb_node": "1"}), "cb_nodes", mpi.ErrArg),
			holds(old, []byte("kept")))
	})
}

func TestBadArguments(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	run(t, 2, func(c *mpi.Comm) error {
		one, none := mpi.Slice([]int32{7}), (*mpiio.File)(nil)
		f, err := mpiio.Create(c, path)
		readOnly, openErr := mpiio.Open(c, path)
		return errors.Join(err, openErr,
			fails(f.SetView(-1, int32Type, int32Type), "displacement -1", mpi.ErrArg),
			fails(f.SetView(0, nil, int32Type), "nil", mpi.ErrType),
			fails(f.SetView(0, elements(), int32Type), "no data", mpi.ErrType),
			fails(f.SetView(0, int32Type, datatype.For[float32]()), "whole elems", mpi.ErrType),
			fails(f.SetView(0, int32Type, elements(2, 0)), "backward", mpi.ErrType),
			fails(f.SetView(0, int32Type, datatype.Resized(elements(0, 3), 0, 8)), "backward", mpi.ErrType),
			fails(f.SetView(0, int32Type, elements(1, 1)), "overlaps", mpi.ErrType),
			fails(f.SetView(0, int32Type, elements(-1, 1)), "negative", mpi.ErrType),
			f.SetView(0, int32Type, onRank(c, 1, elements(), int32Type)),
			fails(errorOf(f.WriteAll(one)), "shows nothing", mpi.ErrCount),
			f.SetView(0, int32Type, int32Type),
			fails(errorOf(f.WriteAtAll(one, onRank[int64](c, 1, -1, 0))), "offset -1", mpi.ErrArg),
			fails(errorOf(f.WriteAt(one, math.MaxInt64)), "2^62", mpi.ErrArg),
			fails(errorOf(f.Write(mpi.Slice([]float32{1}))), "whole elems", mpi.ErrType),
			fails(f.Iwrite(mpi.Slice([]byte{1})).Err(), "File.Iwrite on rank", mpi.ErrType),
			fails(errorOf(f.Write(mpi.InPlace)), "InPlace", mpi.ErrBuffer),
			fails(errorOf(f.Seek(-1, io.SeekStart)), "no position", mpi.ErrArg),
			fails(errorOf(f.Seek(0, 3)), "whence", mpi.ErrArg),
			fails(f.Truncate(int64(c.Rank())), "from 0 to 1", mpi.ErrMismatch),
			fails(errorOf(onRank(c, 0, f.ReadAll, f.WriteAll)(one)), "File.ReadAll and others in File.WriteAll", mpi.ErrMismatch),
			fails(errorOf(readOnly.WriteAll(one)), "not opened to write", mpi.ErrIO, fs.ErrPermission),
			same("the position", []int64{f.Position()}, []int64{0}), holds(path, nil),
			readOnly.Close(), f.Close(),
			fails(f.Close(), "closed", mpi.ErrIO, fs.ErrClosed),
			fails(f.IreadAll(one).Err(), "closed", mpi.ErrIO, fs.ErrClosed),
			fails(none.Sync(), "the file is nil", mpi.ErrArg),
			fails(none.Iread(one).Err(), "File.Iread: the file is nil", mpi.ErrArg))
	})
}

// A limit on one process's files stands in for a disk that fills under one rank.
func TestAFailedWriteReachesEveryRank(t *testing.T) {
	const limitBytes, count = 1000, 500
	testjob.Run(t, 3, func(c *mpi.Comm) (err error) {
		var dir string
		if c.Rank() == 0 {
			dir, err = os.MkdirTemp("", "mpiio")
			defer os.RemoveAll(dir)
		}
		dir, shareErr := mpi.BcastObject(c, dir, 0)
		path, saved := filepath.Join(dir, "file"), filepath.Join(dir, "saved.npy")
		data := mpi.Slice(counting(0, count))
		tile := mpiio.Tile{Shape: []int{count, 3}, Size: []int{count, 1}, Start: []int{0, c.Rank()}}
		if err := cmp.Or(err, shareErr, mpiio.SaveArray[int32](c, saved, tile, data)); err != nil {
			return err
		}
		old, err := os.ReadFile(saved)
		if err == nil && c.Rank() == 0 {
			err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limitBytes, Max: limitBytes})
		}
		err = cmp.Or(err, inEveryWay(c, path, os.O_RDWR|os.O_CREATE, func(f *mpiio.File, k form) error {
			viewErr := f.SetView(int64(4*c.Rank()), int32Type, datatype.Resized(int32Type, 0, 12))
			status, err := k.access(f, true, data, 0, 4)
			if !k.collective && c.Rank() != 0 {
				return cmp.Or(viewErr, err)
			}
			count := map[bool]int{false: limitBytes/12 + 1}[k.collective]
			return cmp.Or(viewErr, fails(err, "file too large", mpi.ErrIO, syscall.EFBIG), same("the count", []int{status.Count}, []int{count}))
		}))
		if err != nil {
			return err
		}
		err = fails(mpiio.SaveArray[int32](c, saved, tile, mpi.Slice(counting(1, count))), "file too large", mpi.ErrIO, syscall.EFBIG)
		return errors.Join(err, c.Barrier(), holds(saved, old), noDrafts(dir), c.Barrier())
	})
}

func noDrafts(dir string) error {
	drafts, err := filepath.Glob(filepath.Join(dir, ".*"))
	return cmp.Or(err, same("the list of drafts", drafts, nil))
}

var surviving = mpi.WithParam("mpi_ft_enable", "true")

func TestRevokingACommunicatorRevokesItsFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	run(t, 3, func(world *mpi.Comm) error {
		c, err := world.Dup()
		dup, dupErr := c.Dup()
		f, createErr := mpiio.Create(c, path)
		ofDup, openErr := mpiio.Open(dup, path)
		if err := errors.Join(err, dupErr, createErr, openErr, world.Barrier()); err != nil {
			return err
		}
		one := mpi.Slice([]byte{1})
		if c.Rank() == 0 { // the others wait for it
			if err := c.Revoke(); err != nil {
				return err
			}
		}
		return errors.Join(
			fails(errorOf(f.WriteAll(one)), "revoked", mpi.ErrRevoked), fails(errorOf(f.IreadAll(one).Wait()), "revoked", mpi.ErrRevoked),
			fails(errorOf(f.Write(one)), "revoked", mpi.ErrRevoked), fails(f.Close(), "revoked", mpi.ErrRevoked), ofDup.Close())
	}, surviving)
}

// The victim dies at some point of many short rounds. The survivors' buffers are theirs again.
func TestADeathFailsEveryRankAndSurviveSavesAgain(t *testing.T) {
	const ranks, count = 4, 2000
	for trial := range 8 {
		dir := t.TempDir()
		run(t, ranks, func(world *mpi.Comm) error {
			f, err := mpiio.OpenFile(world, filepath.Join(dir, "file"), os.O_RDWR|os.O_CREATE, 0o666, mpi.Info{"cb_buffer_size": "512"})
			if err := cmp.Or(err, f.SetView(int64(4*world.Rank()), int32Type, datatype.Resized(int32Type, 0, 4*ranks))); err != nil {
				return err
			}
			data := make([]int32, count)
			err = errorOf(f.WriteAtAll(mpi.Slice(data), 0))
			start := []func(mpi.Buffer, int64) *mpi.Request{f.IwriteAtAll, f.IreadAtAll}[trial/ranks]
			if world.Rank() == trial%ranks {
				start(mpi.Slice(data), 0)
				time.Sleep(time.Duration(trial) * 200 * time.Microsecond)
				world.Crash()
			}
			for err == nil {
				_, err = start(mpi.Slice(data), 0).Wait()
			}
			clear(data)
			if err := errors.Join(fails(err, "", mpi.ErrProcFailed), errorOf(f.WriteAt(mpi.Slice(data[:1]), 0)), fails(f.Close(), "", mpi.ErrProcFailed)); err != nil {
				return err
			}
			if _, err := world.Agree(0); !errors.Is(err, mpi.ErrProcFailed) { // before Survive revokes the world
				return fails(err, "", mpi.ErrProcFailed)
			}
			path := filepath.Join(dir, "saved.npy")
			c, err := mpi.Survive(world, func(c *mpi.Comm) error {
				return mpiio.SaveArray[int32](c, path, mpiio.Tile{Shape: []int{c.Size()}, Size: []int{1}, Start: []int{c.Rank()}}, mpi.Slice(data[:1]))
			})
			shape, shapeErr := mpiio.ArrayShape(c, path)
			return errors.Join(err, shapeErr, same("the shape", shape, []int{ranks - 1}))
		}, surviving, mpi.WithLogger(slog.New(slog.DiscardHandler)))
	}
}

func TestAHangReportNamesTheFileAndTheCaller(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stuck")
	reader, writer := io.Pipe()
	reported, ended := make(chan struct{}), make(chan struct{})
	var position, line string
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			if line == "" && strings.Contains(lines.Text(), "(File.Sync)") {
				line = lines.Text()
				close(reported)
			}
		}
	}()
	run(t, 2, func(c *mpi.Comm) error {
		f, err := mpiio.Create(c, path)
		if c.Rank() == 1 {
			<-reported
			return errors.Join(err, f.Sync(), f.Close())
		}
		_, file, here, _ := runtime.Caller(0)
		position = fmt.Sprintf("%s:%d", file, here+2)
		return errors.Join(err, f.Sync(), f.Close())
	}, mpi.WithParam("mpi_hang_timeout", "20ms"), mpi.WithLogger(slog.New(slog.NewTextHandler(writer, nil))))
	_ = writer.Close()
	if <-ended; !strings.Contains(line, path) || !strings.Contains(line, position) {
		t.Errorf("the report lacks %s or %s:\n%s", path, position, line)
	}
}

func TestCallsAreCounted(t *testing.T) {
	registry, path := prometheus.NewRegistry(), filepath.Join(t.TempDir(), "file")
	run(t, 1, func(c *mpi.Comm) error {
		f, err := mpiio.Create(c, path)
		err = errors.Join(err, errorOf(f.WriteAtAll(mpi.Buffer{}, 0)), errorOf(f.Iread(mpi.Buffer{}).Wait()), errorOf(f.Size()), f.Close())
		families, gatherErr := registry.Gather()
		var counted []string
		for _, family := range families {
			for _, m := range family.GetMetric() {
				for _, label := range m.GetLabel() {
					if label.GetName() == "call" && strings.HasPrefix(label.GetValue(), "file_") && m.GetCounter().GetValue() == 1 {
						counted = append(counted, label.GetValue())
					}
				}
			}
		}
		return errors.Join(err, gatherErr,
			same("the list of calls", counted, []string{"file_close", "file_get_size", "file_iread", "file_open", "file_write_at_all"}))
	}, mpi.WithRegisterer(registry))
}
