package mpi_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// inWindow runs body in an allocated window with a part of n elements.
func inWindow[T any](c *mpi.Comm, n int, body func(w *mpi.Window[T]) error, info ...mpi.Info) error {
	w, err := mpi.AllocWindow[T](c, n, info...)
	if err == nil {
		err = body(w)
	}
	if err != nil {
		return err
	}
	return w.Free()
}

// underEachComponent runs body in a window of goroutine ranks, in memory and by messages.
func underEachComponent[T any](t *testing.T, ranks, n int, body func(c *mpi.Comm, w *mpi.Window[T]) error, opts ...mpi.Option) {
	t.Helper()
	for _, component := range []string{"sm", "pt2pt"} {
		t.Run(component, func(t *testing.T) {
			runGoroutines(t, ranks, func(c *mpi.Comm) error {
				return inWindow(c, n, func(w *mpi.Window[T]) error { return body(c, w) }, mpi.Info{"osc": component})
			}, opts...)
		})
	}
}

func secondOf[T any](_ T, err error) error { return err }

func TestWholeSpansEmptyParts(t *testing.T) {
	overEveryTransport(t, 4, func(c *mpi.Comm) error {
		return inWindow(c, []int{0, 2, 0, 3}[c.Rank()], func(w *mpi.Window[int32]) error {
			copy(w.Local(), counting(10*c.Rank(), 3))
			if err := w.Fence(); err != nil || runtime.GOOS != "linux" {
				return err
			}
			return errors.Join(firstDifference(w.Whole(), []int32{10, 11, 30, 31, 32}), firstDifference(w.Shared(1), []int32{10, 11}),
				equal("the capacity", cap(w.Shared(1)), 2), equal("Len", w.Len(3), 3), equal("an empty part is nil", w.Shared(2) == nil, false),
				equal("the provider", w.Provider(), "sm"))
		})
	})
}

func mixedAtomicsOnOneCell(c *mpi.Comm) error {
	return inWindow(c, []int{600, 0, 0, 0}[c.Rank()], func(w *mpi.Window[int]) (err error) {
		ones := slices.Repeat([]int{1}, 600)
		for range 50 {
			if c.Rank()%2 == 1 {
				err = errors.Join(err, w.Accumulate(ones, 0, 0, mpi.Sum))
			} else {
				err = errors.Join(err, secondOf(w.FetchAndOp(3, 0, 0, mpi.Sum)))
			}
		}
		if err = errors.Join(err, w.Fence()); err != nil || c.Rank() != 0 {
			return err
		}
		return errors.Join(equal("element 0", w.Local()[0], 400), equal("element 599", w.Local()[599], 100))
	})
}

func TestMixedAtomicsOnOneCell(t *testing.T) {
	overEveryTransport(t, 4, mixedAtomicsOnOneCell)
	for _, nodes := range [][]int{{0, 0, 1, 1}, {0, 1, 0, 1}} {
		runGoroutines(t, 4, mixedAtomicsOnOneCell, mpi.WithNodes(nodes...))
	}
}

func TestAWindowAcrossNodesSharesWithinEach(t *testing.T) {
	runGoroutines(t, 4, func(c *mpi.Comm) error {
		own, err := mpi.NewWindow(c, counting(0, 2))
		return errors.Join(err, equal("NewWindow shares", own.Shared(c.Rank()) != nil || own.Whole() != nil, false), own.Free(),
			inWindow(c, 1, func(w *mpi.Window[int]) error {
				w.Local()[0] = c.Rank()
				return errors.Join(w.Fence(), firstDifference(w.Shared(c.Rank()^2), []int{c.Rank() ^ 2}),
					equal("a far part is shared", w.Shared(c.Rank()^1) != nil || w.Whole() != nil, false), equal("the provider", w.Provider(), "pt2pt"))
			}))
	}, mpi.WithNodes(0, 1, 0, 1))
}

// accumulates checks op on rank 1's only element, both by FetchAndOp and by GetAccumulate.
func accumulates[T comparable](c *mpi.Comm, info mpi.Info, op *mpi.Op, before, operand, after T) error {
	var failure error // apart from the body's, so that rank 0 still frees the window
	err := inWindow(c, 1, func(w *mpi.Window[T]) error {
		if c.Rank() == 1 {
			return nil
		}
		got := make([]T, 4)
		var first, second, third error
		err := w.Accumulate([]T{before}, 1, 0, mpi.Replace)
		got[0], first = w.FetchAndOp(operand, 1, 0, op)
		got[1], second = w.FetchAndOp(before, 1, 0, mpi.Replace)
		err = errors.Join(err, w.GetAccumulate([]T{operand}, got[2:3], 1, 0, op))
		got[3], third = w.FetchAndOp(operand, 1, 0, mpi.NoOp)
		if err := errors.Join(err, first, second, third, firstDifference(got, []T{before, after, before, after})); err != nil {
			failure = fmt.Errorf("%v on %T: %w", op, before, err)
		}
		return nil
	}, info)
	return errors.Join(failure, err)
}

func TestWindowOperatorsOnEachKindOfElement(t *testing.T) {
	type mixed struct {
		A int8
		B float64
	}
	type loc = mpi.Loc[float32]
	half, brain := mpi.ToFloat16, mpi.ToBFloat16
	halfLoc := mpi.Loc[mpi.Float16]{Value: half(-2), Index: 1}
	for _, info := range []mpi.Info{{"osc": "sm"}, {"osc": "pt2pt"}} {
		runGoroutines(t, 2, func(c *mpi.Comm) error {
			return errors.Join(
				accumulates[int8](c, info, mpi.Sum, 100, 100, -56), accumulates[uint16](c, info, mpi.Bxor, 6, 3, 5),
				accumulates[float32](c, info, mpi.Min, 2, -1, -1), accumulates(c, info, mpi.Prod, 1i, 2i, -2),
				accumulates(c, info, mpi.Land, true, false, false), accumulates[int32](c, info, mpi.Lor, 0, 9, 1),
				accumulates(c, info, mpi.Lxor, true, true, false),
				accumulates(c, info, mpi.Sum, half(1.5), half(2), half(3.5)), accumulates(c, info, mpi.Max, brain(-1), brain(-2), brain(-1)),
				accumulates(c, info, mpi.MinLoc, mpi.Loc[mpi.Float16]{Value: half(-1)}, halfLoc, halfLoc),
				accumulates(c, info, mpi.MaxLoc, loc{Value: 1, Index: 7}, loc{Value: 1, Index: 3}, loc{Value: 1, Index: 3}),
				accumulates(c, info, mpi.MinLoc, mpi.Loc[int]{Value: 1, Index: 7}, mpi.Loc[int]{Value: 2}, mpi.Loc[int]{Value: 1, Index: 7}),
				accumulates(c, info, mpi.Sum, [9]float64{0: 1, 8: 2}, [9]float64{0: 3, 8: 4}, [9]float64{0: 4, 8: 6}),
				accumulates(c, info, mpi.Replace, mixed{1, 2}, mixed{3, 4}, mixed{3, 4}))
		})
	}
}

func TestAViewMayHaveOtherElementsThanItsWindow(t *testing.T) {
	underEachComponent(t, 2, 40, func(_ *mpi.Comm, w *mpi.Window[byte]) error {
		everyOther, got := datatype.Vector(2, 1, 2, datatype.For[float64]()), make([]float64, 3)
		return errors.Join(w.AccumulateView(mpi.Slice([]float64{1.5, 2}), 0, 3, 1, everyOther, mpi.Sum),
			w.AccumulateView(mpi.Slice([]float64{10}), 0, 3, 1, everyOther, mpi.Sum), w.Fence(),
			w.GetView(mpi.Slice(got), 0, 3, 3, datatype.For[float64]()), w.Flush(0), firstDifference(got, []float64{23, 0, 4}))
	})
}

func TestBadAccessesAreRefusedAndWriteNothing(t *testing.T) {
	underEachComponent(t, 2, 4, func(c *mpi.Comm, w *mpi.Window[int32]) (err error) {
		peer, two, element := 1-c.Rank(), []int32{7, 7}, datatype.For[int32]()
		src := mpi.Slice(two)
		for class, failures := range map[error][]error{
			mpi.ErrRange: {
				w.Put(two, peer, 3), w.Put(two, peer, -1), w.Put(nil, peer, 5), w.Get(two, peer, math.MaxInt), w.Put(two, peer, 1<<62),
				w.Accumulate(two, peer, 3, mpi.Sum), secondOf(w.FetchAndOp(7, peer, 4, mpi.Sum)), secondOf(w.CompareAndSwap(0, 7, peer, math.MinInt)),
				w.PutView(src, peer, 0, 1, datatype.Vector(2, 1, 4, element)), w.PutView(src, peer, 0, 1, datatype.Vector(2, 1, -1, element)),
				w.PutView(src, peer, 0, math.MaxInt, element), w.PutView(src, peer, 1, 2, datatype.Resized(element, 0, math.MaxInt-4)),
				w.PutView(src, peer, 1<<62, 2, element), w.Rput(two, peer, 3).Err(),
			},
			mpi.ErrRank: {w.Put(two, 2, 0), w.Flush(-1), w.Lock(2), w.Unlock(2), w.GetView(src, mpi.AnySource, 0, 2, element)},
			mpi.ErrOp: {
				w.Accumulate(two, peer, 0, nil), w.Accumulate(two, peer, 0, mpi.MinLoc), w.Accumulate(two, peer, 0, mpi.NewOp(func(_, _ []int32) {}, true)),
				c.Allreduce(mpi.InPlace, src, mpi.Replace), c.Allreduce(mpi.InPlace, src, mpi.NoOp),
			},
			mpi.ErrType:     {w.PutView(src, peer, 0, 2, nil), w.PutView(src, peer, 0, 2, datatype.For[float32]()), w.AccumulateView(src, peer, 0, 8, datatype.For[byte](), mpi.Sum)},
			mpi.ErrTruncate: {w.PutView(src, peer, 0, 1, element), w.GetView(src, peer, 0, 3, element)},
			mpi.ErrCount:    {w.GetAccumulate(two, make([]int32, 1), peer, 0, mpi.Sum), w.PutView(src, peer, 0, -1, element)},
			mpi.ErrBuffer:   {w.GetAccumulate(two, two, peer, 0, mpi.Sum), w.PutView(mpi.InPlace, peer, 0, 2, element)},
			mpi.ErrSync:     {w.Unlock(peer), w.RUnlock(peer), w.Complete(), w.Wait()},
			nil:             {w.Put(nil, peer, 4), w.Put(two, mpi.ProcNull, 9), w.Lock(mpi.ProcNull), w.Unlock(mpi.ProcNull), w.Flush(mpi.ProcNull)},
		} {
			for i, failure := range failures {
				if !errors.Is(failure, class) {
					err = errors.Join(err, fmt.Errorf("call %d of class %s gives %w", i, fmt.Sprint(class), failure))
				}
			}
		}
		return errors.Join(err, w.RLock(peer), hasClass(w.Unlock(peer), mpi.ErrSync), hasClass(w.Free(), mpi.ErrSync), w.RUnlock(peer),
			w.Fence(), firstDifference(w.Local(), make([]int32, 4)), equal("the text", fmt.Sprint(w.Put(two, peer, 3)),
				fmt.Sprintf("mpi: Window.Put on rank %d: 2 elements at 3 lie outside the 4 that rank %d has", c.Rank(), peer)))
	})
}

func TestOneRanksBadArgumentFailsTheWindowOnAll(t *testing.T) {
	overEveryTransport(t, 3, func(c *mpi.Comm) error {
		onRank1 := func(n int) int { return []int{1, n, 1}[c.Rank()] }
		otherType := func() error {
			if c.Rank() == 1 {
				return secondOf(mpi.AllocWindow[int64](c, 1))
			}
			return secondOf(mpi.AllocWindow[float64](c, 1))
		}
		return errors.Join(
			hasClass(secondOf(mpi.AllocWindow[int](c, onRank1(-1))), mpi.ErrCount),
			refusedSaying(secondOf(mpi.AllocWindow[int](c, onRank1(1<<42))), "bytes on a node"),
			refusedSaying(secondOf(mpi.AllocWindow[int](c, onRank1(math.MaxInt))), "memory"),
			refusedSaying(secondOf(mpi.NewWindow(c, []int{1}, mpi.Info{"osc": "sm"})), "application's own", "excluded by"),
			refusedSaying(secondOf(mpi.AllocWindow[int](c, 1, mpi.Info{"osc_sm_priorty": "1"})), "osc_sm_priority"),
			hasClass(secondOf(mpi.AllocWindow[int](c, 1, mpi.Info{"osc_sm_priority": fmt.Sprint(onRank1(50))})), mpi.ErrMismatch),
			hasClass(secondOf(mpi.NewWindow(c, []string{"a"})), mpi.ErrType), hasClass(secondOf(mpi.NewWindow(c, []struct{}{{}})), mpi.ErrType),
			hasClass(otherType(), mpi.ErrMismatch), hasClass(secondOf(mpi.AllocWindow[int](nil, 1)), mpi.ErrComm),
			inWindow(c, 1, func(w *mpi.Window[float64]) error {
				return hasClass(secondOf(w.CompareAndSwap(0, 1, 0, 0)), mpi.ErrType)
			}))
	})
}

func TestAFreedWindowRefusesCallsAndItsSlicesStaySafe(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		freed, err := mpi.AllocWindow[int32](c, 5000)
		kept := freed.Local()
		if err = errors.Join(err, freed.Free()); err != nil {
			return err
		}
		for _, w := range []*mpi.Window[int32]{freed, nil, {}} {
			for _, failure := range []error{w.Put(nil, 0, 0), w.Fence(), w.FlushAll(), w.Lock(0), w.Post(mpi.Group{}), w.Rget(nil, 0, 0).Err(), w.Free()} {
				err = errors.Join(err, hasClass(failure, mpi.ErrComm), equal("the length", len(w.Local())+w.Len(0), 0))
			}
		}
		return errors.Join(err, inWindow(c, 5000, func(w *mpi.Window[int32]) error {
			copy(kept, unwritten(5000))
			copy(w.Local(), counting(1, 5000))
			return errors.Join(w.Fence(), firstDifference(kept, unwritten(5000)), firstDifference(w.Local(), counting(1, 5000)))
		}))
	})
}

func TestNeighborsSynchronizeByPostAndStart(t *testing.T) {
	underEachComponent(t, 4, 1, func(c *mpi.Comm, w *mpi.Window[int]) error {
		left, right := (c.Rank()+3)%4, (c.Rank()+1)%4
		origins, _ := c.Group().Incl(left)
		targets, _ := c.Group().Incl(right)
		for round := range 20 {
			err := errors.Join(w.Post(origins), hasClass(w.Post(origins), mpi.ErrSync), w.Start(targets), hasClass(w.Start(targets), mpi.ErrSync),
				w.Put([]int{10*round + c.Rank()}, right, 0), w.Complete(), w.Wait())
			if err = errors.Join(err, equal("the part", w.Local()[0], 10*round+left)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestALockIsOneMutexForAllGoroutines(t *testing.T) {
	const goroutines, rounds = 20, 10
	underEachComponent(t, 3, 1, func(_ *mpi.Comm, w *mpi.Window[int]) error {
		var all sync.WaitGroup
		failures := make([]error, goroutines)
		for g := range goroutines {
			all.Go(func() {
				for range rounds {
					failures[g] = errors.Join(failures[g], w.Lock(2))
					w.Shared(2)[0]++
					failures[g] = errors.Join(failures[g], w.Unlock(2))
				}
			})
		}
		all.Wait()
		return errors.Join(errors.Join(failures...), w.Fence(), equal("the count", w.Shared(2)[0], 3*goroutines*rounds))
	})
}

func TestATargetNeedMakeNoCall(t *testing.T) {
	done := map[string]chan struct{}{"sm": make(chan struct{}), "pt2pt": make(chan struct{})}
	underEachComponent(t, 2, 1, func(c *mpi.Comm, w *mpi.Window[int]) error {
		if c.Rank() == 1 {
			<-done[w.Provider()]
			return equal("the part", w.Local()[0], 5)
		}
		defer close(done[w.Provider()])
		return errors.Join(w.Lock(1), w.Put([]int{2}, 1, 0), w.Unlock(1), secondOf(w.FetchAndOp(3, 1, 0, mpi.Sum)))
	})
}

func TestFinalizeGivesUpTheLocks(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		w, err := mpi.AllocWindow[int](c, 1)
		if c.Rank() == 0 {
			return errors.Join(err, w.Lock(0), c.Barrier())
		}
		return errors.Join(err, c.Barrier(), w.Lock(0), w.Unlock(0))
	}, mpi.WithParam("osc_base_verbose", "-1"))
}

func TestAnAccessWhoseRequestHasCompletedIsNotLostWithItsTarget(t *testing.T) {
	surviving(t, 2, func(c *mpi.Comm) error {
		w, err := mpi.NewWindow(c, []int{0})
		if err = errors.Join(err, secondOf(c.Agree(0))); err != nil {
			return err
		}
		if c.Rank() == 1 {
			_, _ = c.Recv(mpi.Buffer{}, 0, 0)
			c.Crash()
		}
		err = errorOf(w.Rput([]int{1}, 1, 0).Wait())
		_ = c.Send(mpi.Buffer{}, 1, 0) // which may die as soon as it has this
		for err == nil && w.Put(nil, 1, 0) == nil {
			err = w.Sync()
		}
		return errors.Join(err, w.FlushAll())
	})
}

func TestWarmAccessesDoNotAllocate(t *testing.T) {
	if testjob.Race {
		t.Skip("pools drop items under the race detector")
	}
	underEachComponent(t, 2, 1<<14, func(c *mpi.Comm, w *mpi.Window[int64]) (err error) {
		data, column := make([]int64, 1<<14), datatype.Vector(8, 1, 2, datatype.For[int64]())
		round := func() {
			if c.Rank() == 0 {
				for _, s := range [][]int64{data[:1], data} {
					err = errors.Join(err, w.Put(s, 1, 0), w.Accumulate(s, 1, 0, mpi.Sum), w.Flush(1), w.Get(s, 1, 0), w.FlushAll())
				}
				err = errors.Join(err, secondOf(w.FetchAndOp(1, 1, 0, mpi.Sum)), secondOf(w.CompareAndSwap(1, 2, 1, 0)),
					w.Lock(1), w.PutView(mpi.Slice(data[:8]), 1, 0, 1, column), w.Unlock(1))
			}
			err = errors.Join(err, w.Fence())
		}
		const warmUp, runs = 20, 100
		for range warmUp {
			round()
		}
		if c.Rank() == 0 {
			return errors.Join(equal("the allocations", testing.AllocsPerRun(runs-1, round), 0), err)
		}
		for range runs {
			round()
		}
		return err
	})
}

func TestAFloodIsBatchedInBoundedMemory(t *testing.T) {
	accesses, registry := effort(300_000, 10_000), prometheus.NewRegistry()
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		return inWindow(c, 1, func(w *mpi.Window[int]) (err error) {
			if c.Rank() == 1 {
				return errors.Join(w.Fence(), equal("the sum", w.Local()[0], accesses))
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for one, i := []int{1}, 0; i < accesses && err == nil; i++ {
				err = w.Accumulate(one, 1, 0, mpi.Sum)
			}
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 4<<20 {
				err = fmt.Errorf("the flood has allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
			}
			return errors.Join(err, w.Fence(), metricsAre(registry, map[string]float64{
				"mica_windows rank=0 component=pt2pt": 1, "mica_window_memory_bytes rank=0": 8, "mica_calls_total call=accumulate": float64(accesses),
				"mica_window_bytes_total operation=accumulate component=pt2pt": float64(8 * accesses),
			}))
		}, mpi.Info{"osc": "pt2pt"})
	}, mpi.WithRegisterer(registry))
	if messages, err := metricSum(registry, "mica_btl_messages_total rank=0 direction=sent"); err != nil || messages > float64(accesses/100) {
		t.Errorf("%d accesses took %v messages: %v", accesses, messages, err)
	}
	if err := metricsAre(registry, map[string]float64{"mica_windows": 0, "mica_window_memory_bytes": 0}); err != nil {
		t.Error(err)
	}
}

func TestOpenMPIsOneSidedSettingsAreQuiet(t *testing.T) {
	bothKinds := func(c *mpi.Comm) error {
		own, err := mpi.NewWindow(c, []int{1})
		return errors.Join(err, own.Free(), secondOf(c.Dup(mpi.Info{"osc": "sm"})),
			inWindow(c, 1, func(w *mpi.Window[int]) error { return equal("the provider", w.Provider(), "sm") }, mpi.Info{"no_locks": "true"}))
	}
	for _, settings := range []string{
		"osc=ucx", "osc=^rdma", "osc=sm,pt2pt", "osc=^ucx,pt2pt", "osc=sm,rdma", "osc=^ucx,^rdma",
		"osc_rdma_buffer_size=1 osc_ucx_priority=9 osc_sm_backing_directory=/x osc_pt2pt_no_locks=1 osc_pt2pt_buffer_size=8192",
	} {
		runGoroutines(t, 2, bothKinds, withParams(settings)...)
		if log := logOfJob(t, withParams(settings)...); log != "" {
			t.Errorf("%s logs %s", settings, log)
		}
	}
	if err := errors.Join(mentionsAll(logOfJob(t, withParams("osc=smm")...), "names no component"),
		refusedSaying(mpi.Run(1, bothKinds, append(withParams("osc=smm"), mpi.WithLogger(slog.New(slog.DiscardHandler)))...), "it has pt2pt, sm")); err != nil {
		t.Error(err)
	}
}
