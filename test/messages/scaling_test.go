//go:build unix

package messages

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// batch is one rank's side of n messages from rank 1 to rank 0. Message i has the tag i
// and starts with the value i.
type batch struct {
	*mpi.Comm
	n, width int // width is the elements of one message
	data     []int32
	requests []*mpi.Request
}

func (b *batch) buffer(i int) mpi.Buffer { return mpi.Slice(b.data[i*b.width:][:b.width]) }

// meet returns once all that the peer has sent so far has arrived.
func (b *batch) meet() error {
	return errorOf(b.Sendrecv(mpi.Buffer{}, 1-b.Rank(), b.n, mpi.Buffer{}, 1-b.Rank(), b.n))
}

// An order is a permutation of [0, n).
type order func(n int) iter.Seq[int]

func forwards(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); {
			i++
		}
	}
}

func backwards(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := n - 1; i >= 0 && yield(i); {
			i--
		}
	}
}

func shuffled(n int) iter.Seq[int] { return slices.Values(rand.New(rand.NewPCG(1, 2)).Perm(n)) }

// A step is a part of one rank's work on a batch.
type step func(*batch) error

func steps(all ...step) step {
	return func(b *batch) error {
		for _, s := range all {
			if err := s(b); err != nil {
				return err
			}
		}
		return nil
	}
}

func each(o order, call func(b *batch, i int) error) step {
	return func(b *batch) error {
		for i := range o(b.n) {
			if err := call(b, i); err != nil {
				return fmt.Errorf("message %d: %w", i, err)
			}
		}
		return nil
	}
}

type starter func(c *mpi.Comm, b mpi.Buffer, peer, tag int) *mpi.Request

func starting(o order, start starter) step {
	return each(o, func(b *batch, i int) error {
		b.requests[i] = start(b.Comm, b.buffer(i), 1-b.Rank(), i)
		return nil
	})
}

func startingPersistent(create func(c *mpi.Comm, b mpi.Buffer, peer, tag int) (*mpi.Request, error)) step {
	return steps(each(forwards, func(b *batch, i int) (err error) {
		b.requests[i], err = create(b.Comm, b.buffer(i), 1-b.Rank(), i)
		return err
	}), func(b *batch) error { return mpi.StartAll(b.requests...) })
}

// untilAllReported calls report, which returns the indices that it has reported, until
// there has been each index once.
func untilAllReported(report func(rs []*mpi.Request) ([]int, error)) step {
	return func(b *batch) error {
		seen := make([]bool, b.n)
		for left := b.n; left > 0; {
			indices, err := report(b.requests)
			if err != nil {
				return err
			}
			for _, i := range indices {
				if i < 0 || seen[i] {
					return fmt.Errorf("the index %d is reported with %d requests left", i, left)
				}
				seen[i] = true
				left--
			}
		}
		return nil
	}
}

func cancelling(o order) step {
	return steps(
		each(o, func(b *batch, i int) error { return b.requests[i].Cancel() }),
		each(o, func(b *batch, i int) error {
			status, err := b.requests[i].Wait()
			return errors.Join(err, equal("Cancelled", status.Cancelled, true))
		}))
}

// A workload is a way of keeping many operations pending.
type workload struct {
	name             string
	sender, receiver step
	width            int  // 16 if zero
	fewer            int  // divides the number of messages, if they are costly
	undelivered      bool // nothing is received
	params           []string
}

func workloads() []workload {
	var (
		meet    step = (*batch).meet
		waitAll step = func(b *batch) error { return mpi.WaitAll(b.requests...) }
		irecvs       = starting(forwards, (*mpi.Comm).Irecv)
		waitAny      = func(rs []*mpi.Request) ([]int, error) {
			i, _, err := mpi.WaitAny(rs...)
			return []int{i}, err
		}
	)
	// The messages come first, or the receives do.
	early := func(start starter) step { return steps(starting(forwards, start), meet, waitAll) }
	late := func(o order) step { return steps(meet, starting(o, (*mpi.Comm).Isend), waitAll) }
	isends := early((*mpi.Comm).Isend)
	recvs := func(o order) step {
		return each(o, func(b *batch, i int) error { return errorOf(b.Recv(b.buffer(i), 1, i)) })
	}
	waiting := func(name string, o order, wait step) workload {
		return workload{name: name, sender: late(o), receiver: steps(irecvs, meet, wait)}
	}
	everyOther := datatype.Vector(2, 1, 2, datatype.For[int32]())
	strided := func(start starter) step {
		return each(forwards, func(b *batch, i int) error {
			b.requests[i] = start(b.Comm, mpi.View(b.data[i*b.width:], 1, everyOther), 1-b.Rank(), i)
			return nil
		})
	}
	checked := []string{"mpi_check_buffers=true"}

	return []workload{
		{name: "Isend_then_Recv", sender: isends, receiver: steps(meet, recvs(forwards))},
		{name: "Isend_then_Recv_backwards", sender: isends, receiver: steps(meet, recvs(backwards))},
		{name: "Isend_then_Irecv_shuffled", sender: isends, receiver: steps(meet, starting(shuffled, (*mpi.Comm).Irecv), waitAll)},
		{name: "Isend_then_wildcards", sender: isends, receiver: steps(meet, each(forwards, func(b *batch, i int) error {
			return errorOf(b.Recv(b.buffer(i), []int{1, mpi.AnySource}[i%2], []int{i, mpi.AnyTag}[i/2%2]))
		}))},
		{name: "Issend", sender: early((*mpi.Comm).Issend), receiver: steps(meet, starting(backwards, (*mpi.Comm).Irecv), waitAll)},
		{name: "Ibsend", sender: early((*mpi.Comm).Ibsend), receiver: steps(meet, recvs(forwards))},
		{name: "Irsend", sender: steps(meet, starting(shuffled, (*mpi.Comm).Irsend), waitAll), receiver: steps(irecvs, meet, waitAll)},
		{name: "Send", receiver: recvs(forwards), sender: each(forwards, func(b *batch, i int) error { return b.Send(b.buffer(i), 0, i) })},
		{name: "large", width: 20_000, fewer: 100, sender: isends, receiver: steps(meet, starting(shuffled, (*mpi.Comm).Irecv), waitAll)},
		{name: "persistent", sender: steps(startingPersistent((*mpi.Comm).SendInit), waitAll), receiver: steps(startingPersistent((*mpi.Comm).RecvInit), waitAll)},
		{name: "Irecv_from_any", sender: late(backwards), receiver: steps(starting(forwards, func(c *mpi.Comm, b mpi.Buffer, _, tag int) *mpi.Request {
			return c.Irecv(b, mpi.AnySource, tag)
		}), meet, waitAll)},

		{name: "Probe", sender: isends, receiver: steps(meet, each(backwards, func(b *batch, i int) error {
			_, missing, err := b.Iprobe(mpi.AnySource, b.n+1)
			return errors.Join(err, equal("a hit of Iprobe", missing, false), errorOf(b.Probe(1, i)))
		}), recvs(forwards))},
		{name: "Mprobe", sender: isends, receiver: steps(meet, func(b *batch) error {
			messages := make([]*mpi.Message, b.n)
			return steps(each(backwards, func(b *batch, i int) (err error) {
				messages[i], _, err = b.Mprobe(mpi.AnySource, i)
				return err
			}), each(forwards, func(b *batch, i int) error { return errorOf(messages[i].Recv(b.buffer(i))) }))(b)
		})},

		waiting("WaitAll_backwards", backwards, waitAll),
		waiting("Wait_backwards", forwards, each(backwards, func(b *batch, i int) error { return errorOf(b.requests[i].Wait()) })),
		waiting("Done", shuffled, steps(
			each(forwards, func(b *batch, i int) error { b.requests[i].Done(); return nil }),
			each(forwards, func(b *batch, i int) error { <-b.requests[i].Done(); return b.requests[i].Err() }))),
		waiting("Test", forwards, each(forwards, func(b *batch, i int) (err error) {
			for done := false; !done; {
				_, done, err = b.requests[i].Test()
			}
			return err
		})),
		waiting("TestAll", forwards, func(b *batch) (err error) {
			for done := false; !done && err == nil; {
				done, err = mpi.TestAll(b.requests...)
			}
			return err
		}),
		waiting("WaitSome", shuffled, untilAllReported(func(rs []*mpi.Request) ([]int, error) { return mpi.WaitSome(rs...) })),
		waiting("TestSome", shuffled, untilAllReported(func(rs []*mpi.Request) ([]int, error) { return mpi.TestSome(rs...) })),
		waiting("WaitAny", forwards, untilAllReported(waitAny)),
		waiting("WaitAny_backwards", backwards, untilAllReported(waitAny)),
		waiting("WaitAny_shuffled", shuffled, untilAllReported(waitAny)),
		waiting("WaitAny_setting_nil", forwards, untilAllReported(func(rs []*mpi.Request) ([]int, error) {
			i, _, err := mpi.WaitAny(rs...)
			rs[i] = nil
			return []int{i}, err
		})),
		waiting("TestAny", forwards, untilAllReported(func(rs []*mpi.Request) ([]int, error) {
			if i, _, done, err := mpi.TestAny(rs...); done {
				return []int{i}, err
			}
			return nil, nil
		})),

		{name: "Cancel_Issend", undelivered: true, sender: steps(starting(forwards, (*mpi.Comm).Issend), cancelling(forwards)), receiver: steps()},
		{name: "Cancel_Issend_backwards", undelivered: true, sender: steps(starting(forwards, (*mpi.Comm).Issend), cancelling(backwards)), receiver: steps()},
		{name: "Cancel_Irecv_shuffled", undelivered: true, sender: steps(), receiver: steps(irecvs, cancelling(shuffled))},
		{name: "Free", sender: steps(starting(forwards, (*mpi.Comm).Issend), each(backwards, func(b *batch, i int) error { return b.requests[i].Free() })),
			receiver: steps(irecvs, waitAll)},

		{name: "failed_Ibcast", undelivered: true, fewer: 4,
			sender: steps(each(forwards, func(b *batch, i int) error { return errorOf(b.Ibcast(b.buffer(i), 1).Wait()) }), meet),
			receiver: steps(each(forwards, func(b *batch, _ int) error {
				return hasClass(errorOf(b.Ibcast(mpi.Ptr(new(int32)), 1).Wait()), mpi.ErrTruncate)
			}), meet)},

		{name: "checked_buffers", params: checked, width: 1, fewer: 20, sender: late(forwards), receiver: steps(irecvs, meet, waitAll)},
		{name: "checked_strided_buffers", params: checked, width: 3, fewer: 20,
			sender: steps(meet, strided((*mpi.Comm).Isend), waitAll), receiver: steps(strided((*mpi.Comm).Irecv), meet, waitAll)},
	}
}

func (w *workload) count(n int) int { return max(n/max(w.fewer, 1), 1) }

func (w *workload) newBatch(c *mpi.Comm, n int) *batch {
	b := &batch{Comm: c, n: w.count(n), width: w.width}
	if b.width == 0 {
		b.width = 16
	}
	b.data, b.requests = slices.Repeat([]int32{-1}, b.n*b.width), make([]*mpi.Request, b.n)
	for i := 0; i < b.n && c.Rank() == 1; i++ {
		b.data[i*b.width] = int32(i)
	}
	return b
}

func (w *workload) run(b *batch) error {
	if b.Rank() == 1 {
		return errors.Join(w.sender(b), b.Barrier())
	}
	return errors.Join(steps(w.receiver, each(forwards, func(b *batch, i int) error {
		if w.undelivered {
			return equal("the buffer", b.data[i*b.width], -1)
		}
		return equal("the value", b.data[i*b.width], int32(i))
	}))(b), b.Barrier())
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkScaling gives the CPU time of one message, which should be about the same
// with ten times as many pending. 200,000 messages exceed mpi_unexpected_limit.
func BenchmarkScaling(b *testing.B) {
	for _, btl := range []string{"inproc", "tcp"} {
		for _, w := range workloads() {
			for _, n := range []int{20_000, 200_000} {
				b.Run(strings.Join([]string{btl, w.name, fmt.Sprint(w.count(n))}, "/"), func(b *testing.B) {
					var spent time.Duration
					err := mpi.Run(2, func(c *mpi.Comm) (err error) {
						for i := 0; i < b.N && err == nil; i++ {
							batch := w.newBatch(c, n)
							err = c.Barrier()
							before := cpuTime()
							if err = errors.Join(err, w.run(batch)); c.Rank() == 0 {
								spent += cpuTime() - before
							}
						}
						return err
					}, options(append(w.params, "btl="+btl))...)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(float64(spent)/float64(b.N*w.count(n)), "cpu-ns/message")
				})
			}
		}
	}
}

// A limit that a tenth of the messages fill brings in offers and pushes.
func TestEveryWorkloadDelivers(t *testing.T) {
	n := effort(pendingMessages, 600)
	for name, param := range map[string]string{"over_the_limit": fmt.Sprint("mpi_unexpected_limit=", 20*n), "checked": "mpi_check_buffers=true"} {
		t.Run(name, func(t *testing.T) {
			overEveryTransport(t, 2, func(c *mpi.Comm) error {
				for _, w := range workloads() {
					if err := w.run(w.newBatch(c, n)); err != nil {
						return fmt.Errorf("%s: %w", w.name, err)
					}
				}
				return nil
			}, param)
		})
	}
}
