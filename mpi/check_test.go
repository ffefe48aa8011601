package mpi_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

func TestChecksPassSoundPrograms(t *testing.T) {
	inEveryForm(t, 3, func(c *mpi.Comm, f form) error {
		return errors.Join(everyIntraOperation(c, f), everyOperationInPlace(c, f), everyInterOperation(c, f), twoWaysToSayNothing(c, f))
	}, checkCollectives, checkBuffers)
	inEveryForm(t, 2, func(c *mpi.Comm, f form) error {
		return errors.Join(everyTopology(c, f), bytesMatchAnyType(c, f))
	}, checkCollectives, checkBuffers)
	runGoroutines(t, 4, keepWhatIsPending, checkCollectives, checkBuffers)
	runGoroutines(t, 3, restartInAnyOrder, checkCollectives, checkBuffers)
}

func TestCheckedMismatchesFailEveryRank(t *testing.T) {
	inEveryForm(t, 4, func(c *mpi.Comm, f form) error {
		inter, interErr := splitInter(c, 2)
		ring, ringErr := c.CartCreate([]int{4}, []bool{true})
		odd := c.Rank() / 3 // rank 3 errs
		fresh := func(n int) mpi.Buffer { return mpi.Slice(make([]int32, n)) }
		ones, otherForm := []int{1, 1, 1, 1}, forms[(slices.Index(forms, f)+odd)%len(forms)]
		mismatch := func(err error, phrases ...string) error { return failsSaying(err, mpi.ErrMismatch, phrases...) }
		return errors.Join(interErr, ringErr,
			mismatch(f.call(c, []string{"Allreduce", "Scan"}[odd], fresh(1), fresh(1), mpi.Sum),
				"operation", "ranks 0-2 called "+f.method("Allreduce"), "rank 3 called "+f.method("Scan")),
			mismatch(otherForm.call(c, "Barrier"), "Barrier"),
			mismatch([]func() error{c.Barrier, func() error { return failureOf(c.Dup()) }}[odd](), "rank 3 called Dup"),
			mismatch(f.call(c, "Bcast", fresh(1), odd), "root 0", "root 1"),
			mismatch(f.call(c, "Bcast", fresh(2+odd), 0), "8 bytes of int32", "12 bytes of int32"),
			mismatch(f.call(c, "Gather", []mpi.Buffer{fresh(1), mpi.Slice([]float32{0})}[odd], fresh(4), 0), "float32"),
			mismatch(f.call(c, "Allreduce", mpi.InPlace, []mpi.Buffer{fresh(1), mpi.Slice(make([]byte, 4))}[odd], mpi.Sum), "uint8"),
			mismatch(f.call(c, "Reduce", fresh(1), fresh(1), []*mpi.Op{mpi.Sum, mpi.Max}[odd], 0), "operator", "Sum", "Max"),
			mismatch(f.call(c, "ReduceScatter", fresh(4), fresh(1), []int{1 + odd, 1 - odd, 1, 1}, mpi.Sum), "[8 0 4 4]"),
			mismatch(f.call(c, "Gatherv", fresh(1+odd), fresh(4).Blocks(ones, nil), 1), "rank 3 sends 8 bytes of int32 to rank 1, which expects 4"),
			mismatch(f.call(c, "Scatterv", fresh(4).Blocks(ones, nil), fresh(1+odd), 1), "to rank 3, which expects 8"),
			mismatch(f.call(c, "Allgatherv", mpi.InPlace, fresh(5).Blocks([]int{1 + odd, 1, 1, 1}, nil)), "rank 0 sends"),
			mismatch(f.call(c, "Alltoallv", fresh(4).Blocks([]int{1, 1, 1 - odd, 1}, nil), fresh(4).Blocks(ones, nil)), "rank 3 sends 0 bytes to rank 2"),
			mismatch(f.call(ring.Comm, "NeighborAllgather", fresh(1+odd), fresh(2)), "rank 3 sends 8"),
			mismatch(f.call(inter, "Bcast", fresh(1), []int{mpi.Root, mpi.ProcNull, 0, 1}[c.Rank()]), "world rank 3", "root 1"),
			mismatch(f.call(inter, "Allgather", fresh(1+odd), fresh(2)), "sending 8 bytes"),
			sumsToSize(c), sumsToSize(inter))
	}, checkCollectives)
}

func TestCheckedNonblockingCallsDoNotWait(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			if _, err := c.Recv(noBuffer, 0, 0); err != nil {
				return err
			}
		}
		first, second := c.Ibarrier(), c.Ibarrier()
		if c.Rank() == 0 {
			if err := c.Send(noBuffer, 1, 0); err != nil {
				return err
			}
		}
		return errors.Join(sumsToSize(c), mpi.WaitAll(first, second))
	}, checkCollectives)
}

func TestCheckReportsOverlappingGoroutines(t *testing.T) {
	reducing, started := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(reducing)
		<-started
	})
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		op := mpi.NewOp(func(_, _ []int32) {
			if c.Rank() == 1 {
				stall()
			}
		}, true)
		scanned := make(chan error, 1)
		go func() { scanned <- c.Scan(mpi.InPlace, int32s(1), op) }()
		var r *mpi.Request
		if c.Rank() == 1 {
			<-reducing
			r = c.Ibarrier()
			close(started)
		}
		err := <-scanned
		if c.Rank() == 0 {
			r = c.Ibarrier()
		}
		return errors.Join(err, failsSaying(errorOf(r.Wait()), mpi.ErrMismatch, "unordered goroutines", "Ibarrier on rank 1"), sumsToSize(c))
	}, checkCollectives)
}

func TestCheckAcceptsOrderedGoroutines(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		var order sync.Mutex
		var group sync.WaitGroup
		requests := make([]*mpi.Request, 8)
		for i := range requests {
			group.Go(func() {
				order.Lock()
				defer order.Unlock()
				requests[i] = c.Ibarrier()
			})
		}
		group.Wait()
		return mpi.WaitAll(requests...)
	}, checkCollectives)
}

func TestCheckReportsChangedBuffers(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		s, other := counting(0, 4), unwritten(4)
		for name, start := range map[string]func() (r *mpi.Request, finish func() error){
			"send": func() (*mpi.Request, func() error) {
				return c.Isend(mpi.Slice(s), 0, 0), func() error { return errorOf(c.Recv(mpi.Slice(other), 0, 0)) }
			},
			"receive": func() (*mpi.Request, func() error) {
				return c.Irecv(mpi.Slice(s), 0, 0), func() error { return c.Send(mpi.Slice(other), 0, 0) }
			},
			"persistent collective": func() (*mpi.Request, func() error) {
				r, err := c.BcastInit(mpi.Slice(s), 0)
				err = errors.Join(err, r.Start())
				return r, func() error { return err }
			},
		} {
			for _, wait := range []func(*mpi.Request) error{
				func(r *mpi.Request) error { return errorOf(r.Wait()) },
				func(r *mpi.Request) error { return mpi.WaitAll(r) },
				func(r *mpi.Request) error { _, _, err := mpi.WaitAny(r); return err },
			} {
				r, finish := start()
				s[3]++
				if err := errors.Join(finish(), failsSaying(wait(r), mpi.ErrBuffer, "was changed"), hasClass(errorOf(r.Wait()), mpi.ErrBuffer)); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return nil
	}, checkBuffers)
}

func TestCheckRefusesASecondReceive(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		s := unwritten(4)
		b := mpi.Slice(s)
		first := c.Irecv(b.Sub(0, 2), 0, 0)
		again, initErr := c.AllgatherInit(int32s(1, 2, 3, 4), b)
		owned := func(err error) error { return failsSaying(err, mpi.ErrBuffer, "owned by a request from Irecv") }
		return errors.Join(initErr,
			owned(c.Irecv(b.Sub(1, 2), 0, 1).Err()), owned(errorOf(c.Recv(b, 0, 1))), owned(errorOf(c.SendrecvReplace(b, 0, 1, 0, 1))),
			owned(c.Allreduce(mpi.InPlace, b, mpi.Sum)), owned(c.Iscan(mpi.InPlace, b, mpi.Sum).Err()), again.Start(), owned(again.Err()),
			c.Allgather(int32s(7, 8), b.Sub(2, 2)), c.Send(int32s(5), 0, 0), errorOf(first.Wait()),
			firstDifference(s, []int32{5, -1, 7, 8}), again.Start(), errorOf(again.Wait()), firstDifference(s, counting(1, 4)))
	}, checkBuffers)
}

func TestCheckAcceptsSoundUseOfBuffers(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		matrix, data := unwritten(6), counting(0, 3)
		column := datatype.Resized(datatype.Vector(3, 1, 2, datatype.For[int32]()), 0, 4)
		left, right := c.Irecv(mpi.View(matrix, 1, column), 0, 0), c.Irecv(mpi.View(matrix[1:], 1, column), 0, 0)
		once, twice := c.Isend(mpi.Slice(data), 0, 0), c.Isend(mpi.Slice(data), 0, 0)
		<-once.Done()
		<-twice.Done()
		data[0]++
		cancelled := c.Irecv(mpi.Slice(data), 0, 9)
		return errors.Join(cancelled.Cancel(), mpi.WaitAll(left, right, once, twice, cancelled),
			firstDifference(matrix, []int32{0, 0, 1, 1, 2, 2}), firstDifference(data, []int32{1, 1, 2}))
	}, checkBuffers)
}
