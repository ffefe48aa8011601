package coll_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// query is a component that is only its Query.
type query func(*coll.Comm) *coll.Module

func (q query) Query(c *coll.Comm) (*coll.Module, error) { return q(c), nil }

func withQuery(name string, q query) mpi.Option {
	return mpi.WithComponents(coll.New(name, func() coll.Component { return q }))
}

func fillNothing(coll.Operation, coll.Slot) coll.Slot { return coll.Slot{} }

func enableNothing(coll.Table) (coll.Slots, error) { return nil, nil }

func TestFillIsAskedOnlyForTheOperationsInUse(t *testing.T) {
	var asked []coll.Operation
	disabled := 0
	notes := withQuery("notes", func(*coll.Comm) *coll.Module {
		return &coll.Module{Priority: 90, Disable: func() { disabled++ }, Fill: func(op coll.Operation, _ coll.Slot) coll.Slot {
			asked = append(asked, op)
			return coll.Slot{}
		}}
	})
	err := mpi.Run(1, func(world *mpi.Comm) error {
		asked = nil
		c, err := world.Dup()
		if err != nil {
			return err
		}
		if err := errors.Join(c.Barrier(), sum(c, 1), c.Barrier(), c.Free()); err != nil {
			return err
		}
		if want := []coll.Operation{coll.Barrier, coll.Allreduce}; !slices.Equal(asked, want) {
			return fmt.Errorf("Fill was asked for %v, want %v", asked, want)
		}
		return nil
	}, notes)
	if err != nil || disabled != 3 {
		t.Errorf("%d of 3 modules were disabled; error %v", disabled, err)
	}
}

func TestModulesOfFillAndOfEnableWrapOneAnother(t *testing.T) {
	const ranks = 3
	var passed [ranks][]int
	var layers []mpi.Option
	for priority := 50; priority < 54; priority++ {
		layers = append(layers, withQuery(fmt.Sprint("layer", priority), func(c *coll.Comm) *coll.Module {
			wrap := func(next coll.BlockingFunc) coll.Slot {
				return coll.Slot{Blocking: func(a *coll.Args) error {
					passed[c.WorldRank(c.Rank())] = append(passed[c.WorldRank(c.Rank())], priority)
					return next(a)
				}}
			}
			if priority%2 == 0 {
				return &coll.Module{Priority: priority, Enable: func(below coll.Table) (coll.Slots, error) {
					return coll.Slots{coll.Scan: wrap(below.Blocking(coll.Scan))}, nil
				}}
			}
			return &coll.Module{Priority: priority, Fill: func(op coll.Operation, below coll.Slot) coll.Slot {
				if op != coll.Scan {
					return coll.Slot{}
				}
				return wrap(below.Blocking)
			}}
		}))
	}
	err := mpi.Run(ranks, func(c *mpi.Comm) error {
		one, total := 1, 0
		err := c.Scan(mpi.Ptr(&one), mpi.Ptr(&total), mpi.Sum)
		got := fmt.Sprintln(total, passed[c.Rank()], c.Provider("scan"), c.Provider("iscan"))
		if want := fmt.Sprintln(c.Rank()+1, "[53 52 51 50] layer53 libnbc"); got != want {
			return errors.Join(err, fmt.Errorf("got %q, want %q", got, want))
		}
		return err
	}, layers...)
	if err != nil {
		t.Error(err)
	}
}

// The race detector reports calls of Fill that overlap.
func TestSlotsMayBeWantedByManyGoroutinesAtOnce(t *testing.T) {
	err := mpi.Run(2, func(c *mpi.Comm) error {
		var group sync.WaitGroup
		defer group.Wait()
		for op := range coll.Operations() {
			group.Go(func() {
				if slot := op.Slot(coll.Persistent); c.Provider(slot) != "libnbc" {
					t.Errorf("%s is served by %q", slot, c.Provider(slot))
				}
			})
		}
		return cmp.Or(c.Barrier(), sum(c, 1))
	})
	if err != nil {
		t.Error(err)
	}
}

func TestRanksThatDifferInFillAndEnableFailToAgree(t *testing.T) {
	err := mpi.Run(3, func(*mpi.Comm) error { return nil }, withQuery("uneven", func(c *coll.Comm) *coll.Module {
		if c.Rank() == 1 {
			return &coll.Module{Enable: enableNothing}
		}
		return &coll.Module{Fill: fillNothing}
	}))
	if err := failsSaying(err, "whether uneven can fail to be enabled", mpi.ErrMismatch); err != nil {
		t.Error(err)
	}
}

func TestAModuleWithBothFillAndEnableIsSkipped(t *testing.T) {
	both := withQuery("both", func(*coll.Comm) *coll.Module {
		return &coll.Module{Fill: fillNothing, Enable: func(coll.Table) (coll.Slots, error) {
			t.Error("it was enabled")
			return nil, nil
		}}
	})
	if err := mpi.Run(2, (*mpi.Comm).Barrier, both, mpi.WithLogger(slog.New(slog.DiscardHandler))); err != nil {
		t.Error(err)
	}
}

func TestAModulesOwnCallsMeetWheneverTheyAreMade(t *testing.T) {
	greets := withQuery("greets", func(c *coll.Comm) *coll.Module {
		var own *coll.Call
		if c.Rank() == 0 {
			own = c.NewCall() // before a constructor has run on c, and on rank 1 after
		}
		return &coll.Module{Priority: 90, Fill: func(op coll.Operation, _ coll.Slot) coll.Slot {
			if op != coll.Barrier {
				return coll.Slot{}
			}
			return coll.Slot{Blocking: func(*coll.Args) error {
				if own == nil {
					own = c.NewCall()
				}
				peer, mine, theirs := 1-c.Rank(), c.Rank(), -1
				if err := own.Exchange(peer, mpi.Ptr(&mine).Span(), peer, mpi.Ptr(&theirs).Span(), 0); err != nil || theirs != peer {
					return errors.Join(err, fmt.Errorf("rank %d was greeted by %d", mine, theirs))
				}
				return nil
			}}
		}}
	})
	err := mpi.Run(2, func(c *mpi.Comm) error {
		_, err := c.Dup()
		return cmp.Or(err, c.Barrier())
	}, greets)
	if err != nil {
		t.Error(err)
	}
}
