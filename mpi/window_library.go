package mpi

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/internal/window"
)

// windowHost is a window as a [library.WindowHost].
type windowHost windowState

func init() { library.ProvideWindows(newLibraryWindow) }

func newLibraryWindow(c *Comm, part library.WindowPart) (made library.Window[*Window[byte], *Request], err error) {
	w, call := new(Window[byte]), calls.NewWindow
	if w.element = datatype.For[byte](); part.Allocated {
		call = calls.AllocWindow
	}
	layout := window.Layout{Memory: part.Memory, Allocated: part.Allocated, Dynamic: part.Dynamic}
	rows, err := w.agreeOnParts(c, call, &layout, []int{part.Bytes, part.UnitBytes, part.AlignBytes}, part.Refusal, []Info{part.Info})
	if err != nil {
		return made, err
	}
	var alignments []int
	for _, row := range rows {
		row = append(slices.Clip(row), 1, 0) // for a rank that has called from Go
		made.UnitBytes, alignments = append(made.UnitBytes, row[1]), append(alignments, row[2])
	}
	if !slices.Contains(alignments, 0) {
		layout.AlignBytes = slices.Max(alignments)
	}
	err = w.open(c, call, layout)
	made.WindowHost, made.Public, made.Core, made.AlignBytes = (*windowHost)(&w.windowState), w, w.core, layout.AlignBytes
	return made, err
}

func (h *windowHost) End(call calls.ID, cause error) error { return (*windowState)(h).end(call, cause) }

func (h *windowHost) Request(call calls.ID, target int) *Request {
	return (*windowState)(h).request(call, target, func() error { return nil })
}

func (h *windowHost) TryWait() (done bool, err error) {
	w, e := (*windowState)(h), h.exposure.Load()
	if e == nil {
		return false, w.comm.wrapAs(calls.WindowWait, errs.New(errs.ErrSync, "there has been no Post"))
	}
	if w.comm.engine.PollOrYield(); slices.ContainsFunc(e.requests, func(r *Request) bool { return !r.isDone() }) {
		return false, nil
	}
	return true, w.synchronize(calls.WindowWait, w.wait)
}
