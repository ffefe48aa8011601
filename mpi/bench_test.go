package mpi_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// These run on one rank, so they time Mica's own code and not the caches.

func benchmarkAlone(b *testing.B, body func(c *mpi.Comm) error) {
	b.ReportAllocs()
	if err := mpi.Run(1, body); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkSendThenRecv(b *testing.B) {
	benchmarkAlone(b, func(c *mpi.Comm) error {
		data := mpi.Ptr(new(float64))
		for b.Loop() {
			if err := c.Send(data, 0, 0); err != nil {
				return err
			}
			if _, err := c.Recv(data, 0, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// BenchmarkPending shows whether a match costs more when more is pending. The
// messages are matched in the reverse of the order in which they wait.
func BenchmarkPending(b *testing.B) {
	for _, waiting := range []string{"receives", "messages"} {
		for _, n := range []int{64, 10_000, 100_000} {
			b.Run(waiting+"/"+strconv.Itoa(n), func(b *testing.B) {
				benchmarkAlone(b, func(c *mpi.Comm) (err error) {
					from, into := mpi.Ptr(new(float64)), mpi.Ptr(new(float64))
					first, second := func(tag int) *mpi.Request { return c.Irecv(into, 0, tag) }, func(tag int) *mpi.Request { return c.Isend(from, 0, tag) }
					if waiting == "messages" {
						first, second = second, first
					}
					rs := make([]*mpi.Request, 2*n)
					for b.Loop() && err == nil {
						for i := range n {
							rs[i] = first(i)
						}
						_, err = c.Sendrecv(mpi.Buffer{}, 0, n, mpi.Buffer{}, 0, n)
						for i := range n {
							rs[n+i] = second(n - 1 - i)
						}
						err = errors.Join(err, mpi.WaitAll(rs...))
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/message")
					return err
				})
			})
		}
	}
}

func BenchmarkSendrecv(b *testing.B) {
	benchmarkAlone(b, func(c *mpi.Comm) (err error) {
		from, into := mpi.Ptr(new(float64)), mpi.Ptr(new(float64))
		for b.Loop() && err == nil {
			_, err = c.Sendrecv(from, 0, 0, into, 0, 0)
		}
		return err
	})
}

// BenchmarkSplitBarrierFree runs on two ranks over shm, so that every component takes part.
func BenchmarkSplitBarrierFree(b *testing.B) {
	b.ReportAllocs()
	err := mpi.Run(2, func(world *mpi.Comm) error {
		for range b.N {
			c, err := world.Split(0, 0)
			if err != nil {
				return err
			}
			if err := errors.Join(c.Barrier(), c.Free()); err != nil {
				return err
			}
		}
		return nil
	}, mpi.WithParam("btl", "^inproc,tcp"))
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkDupFree(b *testing.B) {
	benchmarkAlone(b, func(world *mpi.Comm) error {
		for b.Loop() {
			c, err := world.Dup()
			if err != nil {
				return err
			}
			if err := c.Free(); err != nil {
				return err
			}
		}
		return nil
	})
}
