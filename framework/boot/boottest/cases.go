package boottest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// testCase is a job, and what each of its ranks runs.
type testCase struct {
	name   string
	ranks  int
	run    func(*rank) error
	aborts bool
}

var cases = []testCase{
	{name: "one rank", ranks: 1, run: joined(exchangeValues)},
	{name: "values", ranks: 5, run: joined(exchangeValues)},
	{name: "barrier waits for all", ranks: 3, run: joined(arriveLate)},
	{name: "barrier times out", ranks: 2, run: timeOutInBarrier, aborts: true},
	{name: "abort alone", ranks: 1, run: abortOthers, aborts: true},
	{name: "abort ends all ranks", ranks: 3, run: abortOthers, aborts: true},
	{name: "MPI program alone", ranks: 1, run: sumRanks},
	{name: "MPI program", ranks: 4, run: sumRanks},
}

// valuesOf returns what a rank puts in a round. Keys and values have the bytes and
// lengths that line protocols and file names mangle.
func valuesOf(rank, round int) map[string][]byte {
	values := map[string][]byte{}
	for i, length := range []int{0, 1, 255, 4099, 70000} {
		value := make([]byte, length)
		for j := range value {
			value[j] = byte(j*7 + j>>8 + rank + 31*round)
		}
		values[fmt.Sprintf("%s ../\\=\n\x00\xff%d %d", strings.Repeat("k", 100*i), rank, round)] = value
	}
	if rank == 0 && round == 0 {
		values[""] = []byte("no key")
	}
	return values
}

func exchangeValues(r *rank) error {
	for round := range 2 {
		for key, value := range valuesOf(r.Rank(), round) {
			if err := r.Put(key, value); err != nil {
				return fmt.Errorf("in Put of %d bytes: %w", len(value), err)
			}
		}
		if err := r.barrier(); err != nil {
			return err
		}
		faults := make([]error, r.size)
		var readers sync.WaitGroup
		for peer := range r.size {
			readers.Go(func() { faults[peer] = cmp.Or(r.checkValues(peer, round), r.checkValues(peer, 0)) })
		}
		if readers.Wait(); cmp.Or(faults...) != nil {
			return cmp.Or(faults...)
		}
	}
	if _, found, err := r.Get("never put"); found || err != nil {
		return errors.Join(fmt.Errorf("a missing key must give neither a value nor an error, but found is %v", found), err)
	}
	return nil
}

func (r *rank) checkValues(peer, round int) error {
	for key, want := range valuesOf(peer, round) {
		switch got, found, err := r.Get(key); {
		case err != nil:
			return fmt.Errorf("in Get of rank %d's %d bytes: %w", peer, len(want), err)
		case !found:
			return fmt.Errorf("rank %d's value of %d bytes is not found after the barrier", peer, len(want))
		case !bytes.Equal(got, want):
			return fmt.Errorf("rank %d's value of %d bytes arrives as %d other bytes", peer, len(want), len(got))
		}
	}
	return nil
}

// arriveLate makes each rank in turn the last to reach a barrier.
func arriveLate(r *rank) error {
	for late := range r.size {
		ready := fmt.Sprintf("ready-%d-", late)
		if err := r.mark(ready, r.Rank()); err != nil {
			return err
		}
		if r.Rank() == late {
			r.awaitAll(ready)
			time.Sleep(50 * time.Millisecond)
			if err := r.mark("arrived-", late); err != nil {
				return err
			}
		}
		if err := r.Barrier(0); err != nil {
			return fmt.Errorf("in a Barrier with no time-out: %w", err)
		}
		if !exists(r.dir, "arrived-", late) {
			return fmt.Errorf("barrier %d returned before rank %d had entered it", late+1, late)
		}
	}
	return nil
}

func timeOutInBarrier(r *rank) error {
	return r.abortAfter(func() error {
		if r.Barrier(20*time.Millisecond) == nil {
			return errors.New("a barrier succeeded that another rank never entered")
		}
		return nil
	})
}

func abortOthers(r *rank) error { return r.abortAfter(func() error { return nil }) }

// abortAfter has the last rank abort after step, while the others are busy elsewhere.
func (r *rank) abortAfter(step func() error) error {
	err := r.join()
	if err == nil && r.Rank() == r.size-1 {
		err = step()
	}
	if err == nil {
		err = r.mark(finishedFile, r.Rank())
	}
	if err != nil {
		return err
	}
	if r.Rank() == r.size-1 {
		r.awaitAll(finishedFile)
		r.abort(7)
	}
	select {}
}

func sumRanks(r *rank) error {
	s, err := mpi.Init(append(slices.Clip(r.subject.opts), mpi.WithParam("boot", r.subject.name))...)
	if err != nil {
		return err
	}
	rank := s.World().Rank()
	sum, err := mpi.AllreduceValue(s.World(), rank+1, mpi.Sum)
	if want := r.size * (r.size + 1) / 2; err == nil && sum != want {
		err = fmt.Errorf("1 to %d sum to %d, not %d", r.size, sum, want)
	}
	if err == nil {
		err = s.Finalize()
	}
	if err != nil {
		return err
	}
	return r.mark(finishedFile, rank)
}
