package osctest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// checkAtomics has every rank add to rank 0's first element in each way that there is.
func checkAtomics(c *mpi.Comm, w window) error {
	const rounds = 20
	ones := slices.Repeat([]int64{1}, longPart)
	for range rounds {
		guess, err := w.FetchAndOp(1, 0, 0, mpi.Sum)
		err = errors.Join(err, w.Accumulate(ones, 0, 0, mpi.Sum), w.Accumulate(ones[:1], 0, 0, mpi.Max))
		for swapped := false; err == nil && !swapped; {
			var found int64
			found, err = w.CompareAndSwap(guess, guess+1, 0, 0)
			swapped, guess = found == guess, found
		}
		if err != nil {
			return err
		}
	}
	if err := w.Fence(); err != nil || c.Rank() != 0 {
		return err
	}
	want := slices.Repeat([]int64{int64(rounds * c.Size())}, longPart)
	want[0] *= 3
	return compare("the part", w.Local(), want)
}

// checkFairness has all ranks hold a lock at once. Then all but the last read without pause,
// until that one has written.
func checkFairness(c *mpi.Comm, w window) error {
	if err := errors.Join(w.RLock(0), c.Barrier(), w.RUnlock(0)); err != nil {
		return err
	}
	if c.Rank() == c.Size()-1 {
		time.Sleep(time.Millisecond) // for the readers to overlap
		return errors.Join(w.Lock(0), w.Put([]int64{1}, 0, 0), w.Unlock(0))
	}
	for seen := []int64{0}; seen[0] == 0; {
		err := errors.Join(w.RLock(0), w.Get(seen, 0, 0))
		time.Sleep(100 * time.Microsecond)
		if err := errors.Join(err, w.RUnlock(0)); err != nil {
			return err
		}
	}
	return nil
}

func expect(class error, call string, err error) error {
	if !errors.Is(err, class) {
		return fmt.Errorf("%s gives %q, want an error that matches %q", call, fmt.Sprint(err), class.Error())
	}
	return nil
}

// waitersSettle is a time in which waiters mostly go to sleep. The checks hold if they do not.
const waitersSettle = 10 * time.Millisecond

// checkDeath kills the last rank while it holds rank 0's lock, and the others wait for that.
func (k *checker) checkDeath(c *mpi.Comm) error {
	last := c.Size() - 1
	if last == 0 {
		return nil
	}
	return k.run(c, "the death of a lock's holder", 1, func(c *mpi.Comm, w window) error {
		if c.Rank() == last {
			if err := w.Lock(0); err != nil {
				return err
			}
		}
		if _, err := c.Agree(0); err != nil {
			return err
		}
		if c.Rank() == last {
			time.Sleep(waitersSettle)
			c.Crash()
		}
		err := expect(mpi.ErrProcFailed, "Lock", w.Lock(0))
		for len(c.Failed()) == 0 {
			time.Sleep(time.Millisecond)
		}
		_, fetchErr := w.FetchAndOp(1, last, 0, mpi.Sum)
		_, livingErr := w.FetchAndOp(1, 0, 0, mpi.Sum)
		err = errors.Join(err, livingErr, w.Lock(1), w.Unlock(1), expect(mpi.ErrProcFailed, "RLock", w.RLock(0)),
			expect(mpi.ErrProcFailed, "FetchAndOp at the dead rank", fetchErr), expect(mpi.ErrProcFailed, "Lock of the dead rank", w.Lock(last)))
		_, _ = c.Agree(0) // it fails for the death, once every survivor has come
		return errors.Join(err, expect(mpi.ErrProcFailed, "Fence", w.Fence()))
	})
}

// checkRevocation has rank 0 revoke the communicator while the others wait for its lock or in Fence.
func (k *checker) checkRevocation(c *mpi.Comm) error {
	return k.run(c, "a revocation", 1, func(c *mpi.Comm, w window) (err error) {
		if c.Rank() == 0 {
			err = w.Lock(0)
		}
		if _, agreeErr := c.Agree(0); err != nil || agreeErr != nil {
			return errors.Join(err, agreeErr)
		}
		switch {
		case c.Rank() == 0:
			time.Sleep(waitersSettle)
			err = c.Revoke()
		case c.Rank()%2 == 1:
			err = expect(mpi.ErrRevoked, "Lock", w.Lock(0))
		default:
			err = expect(mpi.ErrRevoked, "Fence", w.Fence())
		}
		for !c.Revoked() {
			time.Sleep(time.Millisecond)
		}
		_, agreeErr := c.Agree(0)
		return errors.Join(err, agreeErr, expect(mpi.ErrRevoked, "Put", w.Put([]int64{1}, 0, 0)))
	})
}
