package mpi_test

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// backwards returns the view of s from its last element to its first.
func backwards(s []int32) mpi.Buffer {
	last := datatype.Indexed([]int{1}, []int{len(s) - 1}, datatype.For[int32]())
	return mpi.View(s, len(s), datatype.Resized(last, 0, -4))
}

func TestANegativeExtentInEveryKindOfCall(t *testing.T) {
	const n = 40000 // past the eager limits
	body := func(c *mpi.Comm) error {
		r := c.Rank()
		reversed := counting(0, n)
		slices.Reverse(reversed)
		received, gathered, uneven, sum := unwritten(n), unwritten(4), unwritten(4), unwritten(2)
		request := c.Irecv(backwards(received), 1-r, 0)
		return errors.Join(c.Send(mpi.Slice(counting(0, n)), 1-r, 0), errorOf(request.Wait()), firstDifference(received, reversed),
			c.Allgather(int32s(int32(10*r), int32(10*r+1)), backwards(gathered)), firstDifference(gathered, []int32{11, 10, 1, 0}),
			c.Allgatherv(mpi.Slice(counting(10*r, r+1)), backwards(uneven).Blocks([]int{1, 2}, []int{3, 0})),
			firstDifference(uneven, []int32{0, -1, 11, 10}),
			c.Allreduce(backwards(counting(r, 2)), mpi.Slice(sum), mpi.Sum), firstDifference(sum, []int32{3, 1}),
			hasClass(c.Send(backwards(sum).Sub(1, 2), 1-r, 0), mpi.ErrBuffer))
	}
	overEveryTransport(t, 2, body)
	runGoroutines(t, 2, body, mpi.WithParam("mpi_check_buffers", "true"), mpi.WithParam("mpi_check_collectives", "true"))
}

// warningsOf returns what a job of two ranks logs.
func warningsOf(t *testing.T, body func(c *mpi.Comm) error) string {
	t.Helper()
	var log strings.Builder // the handler has a lock
	runGoroutines(t, 2, body, mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	return log.String()
}

func TestAViewOfOtherElementsWarnsOnceInAnyCall(t *testing.T) {
	// Rank 0 passes the view, and rank 1 a slice of two float32.
	exchange := func(c *mpi.Comm, first, second func() error) error { return []func() error{first, second}[c.Rank()]() }
	for name, call := range map[string]func(c *mpi.Comm, b, plain mpi.Buffer) error{
		"Send": func(c *mpi.Comm, b, _ mpi.Buffer) error {
			return exchange(c, func() error { return c.Send(b, 1, 0) }, func() error { return errorOf(c.Recv(b, 0, 0)) })
		},
		"Irecv": func(c *mpi.Comm, b, plain mpi.Buffer) error {
			request := c.Irecv(b, 1-c.Rank(), 0)
			return errors.Join(c.Send(plain, 1-c.Rank(), 0), errorOf(request.Wait()))
		},
		"Sendrecv": func(c *mpi.Comm, b, plain mpi.Buffer) error {
			return errorOf(c.Sendrecv(plain, 1-c.Rank(), 0, b, 1-c.Rank(), 0))
		},
		"Bcast":     func(c *mpi.Comm, b, _ mpi.Buffer) error { return c.Bcast(b, 1) },
		"Allreduce": func(c *mpi.Comm, b, _ mpi.Buffer) error { return c.Allreduce(b.Sub(0, 1), b.Sub(1, 1), mpi.Sum) },
		"Ialltoall": func(c *mpi.Comm, b, plain mpi.Buffer) error { return errorOf(c.Ialltoall(b, plain).Wait()) },
		"Gatherv": func(c *mpi.Comm, b, plain mpi.Buffer) error {
			return c.Gatherv(plain.Sub(0, 1), b.Blocks([]int{1, 1}, nil), 0)
		},
		"Alltoallw": func(c *mpi.Comm, b, _ mpi.Buffer) error {
			return c.Alltoallw([]mpi.Buffer{mpi.InPlace}, []mpi.Buffer{b.Sub(0, 1), b.Sub(1, 1)})
		},
	} {
		log := warningsOf(t, func(c *mpi.Comm) error {
			view := func() mpi.Buffer {
				return []mpi.Buffer{mpi.View(make([]int32, 2), 2, datatype.For[float32]()), mpi.Slice(make([]float32, 2))}[c.Rank()]
			}
			plain := mpi.Slice(make([]float32, 2))
			// Connecting first lets the calls take their fast paths.
			return errors.Join(errorOf(c.SendrecvReplace(plain, 1-c.Rank(), 0, 1-c.Rank(), 0)), call(c, view(), plain), call(c, view(), plain))
		})
		if strings.Count(log, "\n") != 1 || !strings.Contains(log, "takes float32 from a slice of int32") {
			t.Errorf("%s logs %q, want one warning", name, log)
		}
	}
}

func TestWhichViewsWarn(t *testing.T) {
	type particle struct {
		ID   int32
		Mass float64
	}
	floats, particles := datatype.For[float64](), make([]particle, 4)
	mismatched := mpi.View(make([]int64, 1), 1, floats)
	for i, tc := range []struct {
		view  mpi.Buffer
		warns bool
	}{
		{mismatched, true},
		{mpi.View(make([]float32, 8), 1, datatype.Vector(2, 1, 2, floats)), true},
		{mpi.View(make([]float64, 2), 1, datatype.For[particle]()), true},
		{mpi.View(particles, 1, datatype.For[float32]()), true},
		{mpi.View(particles, 1, datatype.For[struct{ A, B int64 }]()), true},
		{mpi.View(particles, 1, datatype.For[particle]()), false},
		{mpi.View(particles, 1, datatype.HIndexed([]int{1, 1}, []int{8, 24}, floats)), false},
		{mpi.View(make([][3]float64, 2), 1, datatype.Vector(2, 1, 3, floats)), false},
		{mpi.View(make([]time.Duration, 1), 1, datatype.For[int64]()), false},
		{mpi.View(make([]byte, 8), 1, floats), false},
		{mpi.View(make([]float64, 1), 8, datatype.For[byte]()), false},
		{mpi.View(make([]float64, 1), 1, mismatched.Type()), false},
		{mpi.View(make([]float64, 1), 1, datatype.Contiguous(1, mismatched.Type())), false},
	} {
		log := warningsOf(t, func(c *mpi.Comm) error { return c.Send(tc.view, mpi.ProcNull, 0) })
		if strings.Contains(log, "a View takes") != tc.warns {
			t.Errorf("row %d, %v: the log is %q; want a warning: %v", i, tc.view.Type(), log, tc.warns)
		}
	}
}
