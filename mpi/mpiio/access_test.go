package mpiio_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

var strategies = []mpi.Info{nil, {"collective_buffering": "false"}, {"cb_buffer_size": "6", "cb_nodes": "2"}}

func inEveryWay(c *mpi.Comm, path string, flag int, body func(*mpiio.File, form) error) error {
	for _, info := range strategies {
		for _, k := range forms {
			f, err := mpiio.OpenFile(c, path, flag, 0o666, info)
			if err == nil {
				err = body(f, k)
			}
			if err != nil {
				return fmt.Errorf("%+v with %v: %w", k, info, err)
			}
			if err := f.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestAnEmptyView(t *testing.T) {
	overEveryTransport(t, 3, func(c *mpi.Comm, path string) error {
		shown := [][]int{{1, 4}, {}, {0, 2, 3}}[c.Rank()]
		return inEveryWay(c, path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, func(f *mpiio.File, k form) error {
			return errors.Join(
				f.SetView(0, int32Type, elements(shown...)),
				errorOf(k.access(f, true, mpi.Slice(counting(10*c.Rank()+1, len(shown))), 0, 4)),
				f.Sync(), holds(path, encoded([]int32{21, 1, 22, 23, 2})))
		})
	})
}

func TestTheEndOfAFileThroughHoles(t *testing.T) {
	overEveryTransport(t, 3, func(c *mpi.Comm, path string) error {
		r := c.Rank()
		if r == 0 {
			if err := os.WriteFile(path, encoded(counting(100, 7)), 0o666); err != nil {
				return err
			}
		}
		want, count := [][]int32{{100, 103, 106, -1}, {101, 104, -1, -1}, {102, 105, -1, -1}}[r], []int{3, 2, 2}[r]
		return inEveryWay(c, path, os.O_RDONLY, func(f *mpiio.File, k form) error {
			if err := f.SetView(int64(4*r), int32Type, datatype.Resized(int32Type, 0, 12)); err != nil {
				return err
			}
			got := []int32{-1, -1, -1, -1}
			status, err := k.access(f, false, mpi.Slice(got), 0, 4)
			if err != io.EOF || status.Count != count || status.Bytes != 4*count { //nolint:errorlint // it is bare
				return fmt.Errorf("got %+v and %q, want %d elements and io.EOF", status, fmt.Sprint(err), count)
			}
			end, err := f.Seek(0, io.SeekEnd)
			return errors.Join(err, same("the buffer", got, want), same("the end", []int64{end}, []int64{int64(count)}))
		})
	})
}

// A pattern is a layout, and the oracle's own account of it, in int32.
type pattern struct {
	layout *datatype.Type
	displs []int
	extent int
}

func (p pattern) at(index int) int {
	return index/len(p.displs)*p.extent + p.displs[index%len(p.displs)]
}

func drawPattern(t *rapid.T, depth int) pattern {
	if depth == 0 {
		return pattern{int32Type, []int{0}, 1}
	}
	n := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "n") }
	var p pattern
	place := func(inner pattern, start, count int) {
		for i := range count * len(inner.displs) {
			p.displs = append(p.displs, start+inner.at(i))
		}
		p.extent = start + count*inner.extent
	}
	if inner := drawPattern(t, depth-1); rapid.Bool().Draw(t, "vector") {
		count, length := n(1, 4), n(1, 3)
		stride := length + n(0, 2)
		for i := range count {
			place(inner, i*stride*inner.extent, length)
		}
		p.layout = datatype.Vector(count, length, stride, inner.layout)
	} else {
		var lengths, displs []int
		var types []*datatype.Type
		for range n(1, 3) {
			start, length := p.extent+n(0, 3), n(1, 2)
			place(inner, start, length)
			lengths, displs, types = append(lengths, length), append(displs, 4*start), append(types, inner.layout)
			inner = drawPattern(t, n(0, depth-1))
		}
		p.layout = datatype.Struct(lengths, displs, types)
	}
	p.extent += n(0, 2)
	p.layout = datatype.Resized(p.layout, 0, 4*p.extent)
	return p
}

// Each element of the file has one value to be written, so that the ranks' views may overlap.
func TestRandomViewsAgainstAnOracle(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	path := filepath.Join(t.TempDir(), "file")
	rapid.Check(t, func(t *rapid.T) {
		type part struct {
			pattern
			disp, at, written, read, stride int
		}
		n := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "n") }
		parts, old := make([]part, rapid.SampledFrom([]int{1, 2, 3, 5}).Draw(t, "ranks")), counting(-1000, n(0, 300))
		want := slices.Clone(old)
		for r := range parts {
			p := part{drawPattern(t, n(0, 3)), n(0, 20), n(0, 20), n(0, 100), n(0, 150), n(1, 2)}
			for i := range p.written {
				place := p.disp + p.pattern.at(p.at+i)
				want = append(want, make([]int32, max(0, place+1-len(want)))...)
				want[place] = int32(place + 1)
			}
			parts[r] = p
		}
		info := mpi.Info{"cb_nodes": strconv.Itoa(n(1, 6)), "cb_buffer_size": strconv.Itoa(rapid.SampledFrom([]int{4096, 61, 64, 250}).Draw(t, "window"))}
		writing, reading := rapid.SampledFrom(forms).Draw(t, "write"), rapid.SampledFrom(forms).Draw(t, "read")
		if err := os.WriteFile(path, encoded(old), 0o666); err != nil {
			t.Fatal(err)
		}
		run(t, len(parts), func(c *mpi.Comm) error {
			p := parts[c.Rank()]
			spaced := datatype.Resized(int32Type, 0, 4*p.stride)
			source, got := make([]int32, p.written*p.stride), slices.Repeat([]int32{-1}, p.read*p.stride)
			expected, count, wantErr := slices.Clone(got), 0, error(nil)
			for i := range p.written {
				source[i*p.stride] = int32(p.disp + p.pattern.at(p.at+i) + 1)
			}
			for ; count < p.read && p.disp+p.pattern.at(count) < len(want); count++ {
				expected[count*p.stride] = want[p.disp+p.pattern.at(count)]
			}
			if count < p.read {
				wantErr = io.EOF
			}
			f, err := mpiio.OpenFile(c, path, os.O_RDWR, 0, info)
			if err := cmp.Or(err, f.SetView(int64(4*p.disp), int32Type, p.layout)); err != nil {
				return err
			}
			wrote, err := writing.access(f, true, mpi.View(source, p.written, spaced), int64(p.at), 4)
			if err := cmp.Or(err, f.Truncate(int64(4*len(want))), holds(path, encoded(want))); err != nil {
				return err
			}
			read, err := reading.access(f, false, mpi.View(got, p.read, spaced), 0, 4)
			if err != wantErr || read.Count != count || wrote.Count != p.written { //nolint:errorlint // it is bare
				return fmt.Errorf("wrote %+v, and read %+v with %q; want %d, and %d with %q", wrote, read, fmt.Sprint(err), p.written, count, fmt.Sprint(wantErr))
			}
			return errors.Join(same("the buffer", got, expected), f.Close())
		})
	})
}

// A write that read and rewrote the holes would undo what another handle puts there meanwhile.
func TestHolesAreNeverTouched(t *testing.T) {
	const count, rounds = 300, 20
	path := filepath.Join(t.TempDir(), "file")
	run(t, 4, func(world *mpi.Comm) error {
		c, err := world.Split(world.Rank()%2, 0)
		if err != nil {
			return err
		}
		f, err := mpiio.OpenFile(c, path, os.O_RDWR|os.O_CREATE, 0o666)
		err = cmp.Or(err, f.SetView(int64(4*world.Rank()), int32Type, datatype.Resized(int32Type, 0, 16)))
		for round, got := 0, make([]int32, count); round < rounds && err == nil; round++ {
			want := counting(1000*round+world.Rank(), count)
			err = cmp.Or(errorOf(f.WriteAtAll(mpi.Slice(want), 0)), world.Barrier(), errorOf(f.ReadAt(mpi.Slice(got), 0)), same("the view", got, want))
		}
		return cmp.Or(err, f.Close())
	})
}

func TestVastViewsAndOffsets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	run(t, 3, func(c *mpi.Comm) error {
		const gap, at = 1 << 32, 5
		want, got := counting(10*c.Rank(), 6), make([]int32, 6)
		f, err := mpiio.Create(c, path)
		return errors.Join(err, f.SetView(int64(16*c.Rank()), int32Type, datatype.HVector(1<<29, 1, gap, elements(0, 1, 3))),
			errorOf(f.WriteAtAll(mpi.Slice(want), at)), errorOf(f.ReadAtAll(mpi.Slice(got), at)), same("the view", got, want),
			fails(errorOf(f.WriteAt(mpi.Slice(want), 1<<62)), "past byte 2^62", mpi.ErrArg), f.Close())
	})
}

func TestMemoryIsBounded(t *testing.T) {
	const ranks, rowBytes, rows = 4, 512, 1 << 15
	path, data := filepath.Join(t.TempDir(), "file"), make([][]byte, ranks)
	for r := range data {
		data[r] = bytes.Repeat([]byte{byte(r + 1)}, rowBytes*rows)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run(t, ranks, func(c *mpi.Comm) error {
		f, err := mpiio.OpenFile(c, path, os.O_RDWR|os.O_CREATE, 0o666, mpi.Info{"cb_buffer_size": "262144"})
		row := datatype.Resized(datatype.Contiguous(rowBytes, datatype.For[byte]()), 0, ranks*rowBytes)
		b := mpi.Slice(data[c.Rank()])
		return errors.Join(err, f.SetView(int64(c.Rank()*rowBytes), datatype.For[byte](), row),
			errorOf(f.WriteAtAll(b, 0)), errorOf(f.ReadAtAll(b, 0)), f.Close())
	})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > ranks*rowBytes*rows/4 && !testjob.Race {
		t.Errorf("moving %d bytes allocated %d", ranks*rowBytes*rows, used)
	}
	for r := range data {
		if bytes.Count(data[r], []byte{byte(r + 1)}) != len(data[r]) {
			t.Errorf("rank %d read what it had not written", r)
		}
	}
}

func TestAFileThatEndsWithinAnElement(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, bytes.Repeat([]byte{1}, 10), 0o666); err != nil {
		t.Fatal(err)
	}
	run(t, 2, func(c *mpi.Comm) error {
		return inEveryWay(c, path, os.O_RDONLY, func(f *mpiio.File, k form) error {
			got := make([]int32, 4)
			viewErr := f.SetView(0, int32Type, int32Type)
			status, err := k.access(f, false, mpi.Slice(got), 0, 4)
			return errors.Join(viewErr, fails(err, "EOF", io.EOF), same("the counts", []int{status.Bytes, status.Count}, []int{10, mpi.Undefined}),
				same("the buffer", encoded(got), append(bytes.Repeat([]byte{1}, 10), make([]byte, 6)...)))
		})
	})
}

func TestAViewThatIsOnlyReadMayOverlap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, encoded(counting(0, 4)), 0o666); err != nil {
		t.Fatal(err)
	}
	run(t, 2, func(c *mpi.Comm) error {
		layout, want := elements(0, 0, 1), []int32{0, 0, 1, 2, 2, 3}
		if c.Rank() == 1 {
			layout, want = elements(1, 3), []int32{1, 3}
		}
		return inEveryWay(c, path, os.O_RDONLY, func(f *mpiio.File, k form) error {
			got := make([]int32, len(want))
			return errors.Join(f.SetView(0, int32Type, layout), errorOf(k.access(f, false, mpi.Slice(got), 0, 4)), same("the buffer", got, want))
		})
	})
}

// Close waits for the requests, which were started while the view and position moved on.
func TestManyRequestsAndGoroutines(t *testing.T) {
	const ranks, goroutines, each, collectives = 2, 8, 1000, 50
	path := filepath.Join(t.TempDir(), "file")
	run(t, ranks, func(c *mpi.Comm) error {
		f, err := mpiio.Create(c, path)
		if err := cmp.Or(err, f.SetView(int64(4*c.Rank()), int32Type, datatype.Resized(int32Type, 0, 4*ranks))); err != nil {
			return err
		}
		requests, value := make([]*mpi.Request, goroutines*each+collectives), mpi.Slice([]int32{int32(c.Rank() + 1)})
		var wg sync.WaitGroup
		for g := range goroutines {
			wg.Go(func() {
				for i := range each {
					requests[g*each+i] = f.Iwrite(value)
				}
			})
		}
		for i := range collectives {
			requests[goroutines*each+i] = f.IwriteAll(value)
		}
		wg.Wait()
		return errors.Join(f.SetView(0, int32Type, int32Type), f.Close(),
			holds(path, encoded(slices.Repeat([]int32{1, 2}, len(requests)))), mpi.WaitAll(requests...))
	})
}

func TestFlagsSizeAndSeek(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	run(t, 3, func(c *mpi.Comm) error {
		f, err := mpiio.OpenFile(c, path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err := errors.Join(err, f.Truncate(40), f.Close()); err != nil {
			return err
		}
		if f, err = mpiio.OpenFile(c, path, os.O_RDWR|os.O_APPEND, 0); err != nil {
			return err
		}
		start := f.Position()
		size, sizeErr := f.Size()
		back, backErr := f.Seek(-3, io.SeekCurrent)
		viewErr := f.SetView(6, int32Type, int32Type)
		rewound := f.Position()
		end, endErr := f.Seek(-1, io.SeekEnd)
		return errors.Join(sizeErr, backErr, viewErr, endErr, f.Close(),
			same("the results", []int64{start, size, back, rewound, end}, []int64{40, 40, 37, 0, 8}))
	})
}
