package mpi

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/internal/window"
)

// Window is memory that each rank of a communicator opens to the others: a part, of any
// length, of elements of T. One rank, the origin, reads or changes the part of another, the
// target, which makes no call for that and may be busy computing.
//
// A window needs no epoch: it is always open, as under MPI_Win_lock_all. An access owns its
// slices until a Flush, Fence, Unlock or Complete covers it, and only then is it sure to have
// happened. One that reaches outside the target's part gives [ErrRange], and writes nothing. The
// target may be this rank, or [ProcNull].
//
// Any goroutine may use a window, but Fence and Free are collective, and come in one order on
// every rank. On a nil or freed Window, every call that can fail gives [ErrComm].
type Window[T any] struct{ windowState }

// windowState is what does not depend on T.
type windowState struct {
	core *window.Window
	// comm is the window's own, for its barriers and its messages.
	comm    *Comm
	counts  *calls.Counts
	element *datatype.Type
	// sum is Sum on the element, or NoOp if that has no meaning.
	sum rma.Operator
	// swappable means that the element is an integer or a boolean.
	swappable bool

	fences           atomic.Uint64
	freed            atomic.Bool
	exposure, access atomic.Pointer[epoch]
}

// NewWindow makes local this rank's part of a new window. Lengths may differ among the ranks, or
// be 0. T must hold no pointers. Info sets osc parameters for this window alone.
//
// It is collective over c, which must be an intracommunicator and may be freed afterwards. A bad
// argument on one rank gives every rank an error. Release the result with [Window.Free].
func NewWindow[T any](c *Comm, local []T, info ...Info) (*Window[T], error) {
	return newWindow[T](c, calls.NewWindow, len(local), window.Layout{Memory: rma.Bytes(local)}, info)
}

// AllocWindow is [NewWindow] with a part of n zeroed elements, in memory that the ranks of a
// node share. Among those ranks an access is a plain copy, and [Window.Shared] needs not even that.
// Parts that together exceed a node's memory give every rank [ErrArg].
func AllocWindow[T any](c *Comm, n int, info ...Info) (*Window[T], error) {
	return newWindow[T](c, calls.AllocWindow, n, window.Layout{Allocated: true}, info)
}

func newWindow[T any](c *Comm, call calls.ID, n int, layout window.Layout, info []Info) (*Window[T], error) {
	w := new(Window[T])
	w.element = datatype.For[T]()
	kind := typesig.KindOf(reflect.TypeFor[T]())
	w.swappable = kind == typesig.Bool || typesig.Uint8 <= kind && kind <= typesig.Int64
	if _, err := w.agreeOnParts(c, call, &layout, []int{n}, nil, info); err != nil {
		return nil, err
	}
	if err := w.open(c, call, layout); err != nil {
		return nil, err
	}
	return w, nil
}

// agreeOnParts makes the window's communicator, and returns the row of each rank. A row begins with
// the length of the part. A refusal on one rank fails all.
func (w *windowState) agreeOnParts(c *Comm, call calls.ID, layout *window.Layout, row []int, refusal error, info []Info) (rows [][]int, err error) {
	layout.UnitBytes = w.element.Size()
	w.comm, err = c.construct(call, nil, func(b *newLayout, agree agreeFunc) error {
		mine := contribution{
			rows:      appendInts(nil, row...),
			arguments: fmt.Sprintf(" for elements of %d bytes of %v", layout.UnitBytes, typesig.ContentOf(w.element).Signature(layout.UnitBytes)),
		}
		layout.Params, mine.refusal = c.rank.WindowParams(mergeInfo(info))
		mine.refusal = cmp.Or(refusal, checkPart(c, w.element, row[0]), mine.refusal)
		all, err := agree(mine)
		if err != nil {
			return err
		}
		rows, _ = c.rowsByGroup(all)
		for _, row := range rows {
			layout.Units = append(layout.Units, row[0])
		}
		b.Local = c.core.Local
		return nil
	})
	return rows, err
}

// open follows agreeOnParts.
func (w *windowState) open(c *Comm, call calls.ID, layout window.Layout) (err error) {
	layout.Comm, layout.Parent, w.counts = w.comm.core, c.core, c.rank.Calls
	if w.core, err = c.rank.NewWindow(layout); err == nil {
		w.sum, _ = rma.Bind(Sum, w.element)
		return nil
	}
	defer w.comm.core.Release()
	if err = c.wrap(call, err); c.core.Failures != nil {
		err = c.endConstructor(call, layout.Comm.Origins[0], err)
	}
	return err
}

func checkPart(c *Comm, element *datatype.Type, n int) error {
	switch {
	case c.IsInter():
		return errs.New(errs.ErrComm, "a window needs an intracommunicator; Merge %s first", c.Name())
	case element.Err() != nil:
		return element.Err()
	case element.Size() == 0:
		return errs.New(errs.ErrType, "the elements of a window cannot be %v, which has no bytes", element)
	case n < 0:
		return errs.New(errs.ErrCount, "length %d is negative", n)
	case n > math.MaxInt/element.Size()/c.Size():
		return errs.New(errs.ErrArg, "%d elements of %v are more than any node's memory", n, element)
	}
	return nil
}

// state returns nil for a nil or zero Window.
func (w *Window[T]) state() *windowState {
	if w == nil || w.core == nil {
		return nil
	}
	return &w.windowState
}

func nilWindowError(call calls.ID) error {
	return callError{call, -1, errs.New(errs.ErrComm, "the window is nil")}
}

func (w *windowState) isOpen() bool { return w != nil && !w.freed.Load() }

// Local returns this rank's part, or nil once the window is freed. Synchronize loads and
// stores there with the accesses of other ranks, as you would those of goroutines.
func (w *Window[T]) Local() []T {
	if !w.state().isOpen() {
		return nil
	}
	return rma.Elements[T](w.core.Own().Memory)
}

// Len returns the length of rank's part, or 0 if there is no such rank.
func (w *Window[T]) Len(rank int) int {
	if !w.state().isOpen() {
		return 0
	}
	return w.core.Len(rank)
}

// Shared returns rank's part of an allocated window, for plain loads and stores. It is nil if
// rank is on another node, or if the window is from [NewWindow].
func (w *Window[T]) Shared(rank int) []T {
	if !w.state().isOpen() || !w.core.Allocated || uint(rank) >= uint(w.comm.Size()) {
		return nil
	}
	return rma.Elements[T](w.core.Parts[rank].Memory)
}

// Whole returns all the parts, end to end in the order of their ranks. It is nil unless the
// window is allocated, and on one node.
func (w *Window[T]) Whole() []T {
	if !w.state().isOpen() {
		return nil
	}
	return rma.Elements[T](w.core.Whole)
}

// Provider returns the osc component that serves the window, such as "sm" or "pt2pt".
func (w *Window[T]) Provider() string {
	if w.state() == nil {
		return ""
	}
	return w.core.Provider
}

// Free is a [Window.Fence] that then gives up the window, even if it fails. A rank that still
// holds a lock gets [ErrSync] instead, and may try again. A slice of an allocated window that is
// kept afterwards has no defined contents, but never faults, and never shows another window's
// data. A window that is never freed lasts until Finalize.
func (w *Window[T]) Free() error { return w.state().free() }

func (w *windowState) free() error {
	if w == nil {
		return nilWindowError(calls.WindowFree)
	}
	if err := w.core.CheckUnlocked(); err != nil {
		return w.end(calls.WindowFree, err)
	}
	err := w.fence(calls.WindowFree)
	if !w.freed.Swap(true) {
		w.core.Close()
		w.comm.core.Release()
	}
	return err
}

// end counts a call, and returns its error.
func (w *windowState) end(call calls.ID, cause error) error {
	if w.counts == nil && cause == nil {
		return nil
	}
	return w.countAndWrap(call, cause)
}

func (w *windowState) countAndWrap(call calls.ID, cause error) error {
	if w.counts.Add(call); cause == nil {
		return nil
	}
	return w.comm.wrapAs(call, cause)
}
