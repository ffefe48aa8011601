package window

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/metrics"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/params"
)

// Services is what all the windows of a rank share.
type Services struct {
	Framework *mca.Framework
	Job       *job.Job
	Peers     *peer.Layer
	Logger    *slog.Logger
	Set       *Set
	// Metrics is nil if they are off.
	Metrics *metrics.Windows
}

// Layout is what a window is made from.
type Layout struct {
	// Comm is an intracommunicator that serves nothing else.
	Comm *comm.Comm
	// Parent is the communicator that it was made from, and is revoked with.
	Parent *comm.Comm
	Params *params.Values
	// Units has the length of each rank's part, in the units that displacements count.
	Units     []int
	UnitBytes int
	// Memory is this rank's part, unless the window is Allocated.
	Memory    []byte
	Allocated bool
	// AlignBytes, unless it is 0, is what the address of each allocated part is a multiple of.
	AlignBytes int
	// Dynamic means that each part is the memory that its rank attaches, by address. Units are then bytes.
	Dynamic bool
}

type (
	selection = mca.Selection[osc.Component, *osc.Offer]
	verdict   = mca.Verdict[*osc.Offer]
)

// New creates a window, collectively.
func New(s Services, l Layout) (*Window, error) {
	w, choice := prepare(s, l)
	var err error
	if failures := l.Comm.Failures; failures != nil {
		l.Comm.Engine.Do(func() { w.unlinkParent = failures.RevokeWith(l.Parent.Failures) })
	}
	if l.Allocated {
		err = w.Allocate(max(l.AlignBytes, 1))
	} else {
		w.Expose(l.Memory)
	}
	if err == nil {
		err = w.choose(choice)
	}
	if err != nil {
		l.Comm.Engine.Do(w.unlinkParent)
		w.ReleaseMemory()
		return nil, err
	}
	w.usage = s.Metrics.Of(w.Provider)
	w.usage.Add(1, len(w.Own().Memory))
	w.stopWatching = s.Peers.OnFailure(w.onPeerFailure)
	if failures := l.Comm.Failures; failures != nil {
		l.Comm.Engine.Do(func() { w.ignoreRevocation = failures.OnRevoke(w.Fail) })
	}
	if err := w.set.add(w); err != nil {
		w.close(err)
		return nil, err
	}
	return w, nil
}

// Explain returns the offers for an allocated window on c, collectively, without making one.
func Explain(s Services, c *comm.Comm) (mca.Explanation, error) {
	w, choice := prepare(s, Layout{Comm: c, Params: c.Params, Units: make([]int, len(c.Local)), Allocated: true})
	w.Shared = true
	verdicts, err := choice.Run()
	return mca.Explain(verdicts), err
}

// prepare returns a window with no memory or module yet, and a selection that enables nothing.
func prepare(s Services, l Layout) (*Window, *selection) {
	view := new(opaque.Box[rma.Window])
	w := &Window{Window: view.Open(), unitBytes: l.UnitBytes, targets: make([]target, len(l.Units)), set: s.Set}
	w.unlinkParent, w.ignoreRevocation = func() {}, func() {}
	w.Comm, w.Job, w.Peers, w.Params, w.Allocated = l.Comm, s.Job, s.Peers, l.Params, l.Allocated
	w.Logger, w.Holder, w.Parts = s.Logger, uint64(l.Comm.Rank+1), make([]rma.Part, len(l.Units))
	for rank, units := range l.Units {
		if l.Dynamic {
			units = rma.AddressBytes
		}
		w.Parts[rank].Bytes = units * l.UnitBytes
		w.targets[rank].Part, w.targets[rank].units = &w.Parts[rank], units
	}
	if l.Dynamic {
		w.Own().Attached = new(rma.Attached)
	}
	return w, &selection{
		Framework: s.Framework, Params: l.Params, Logger: s.Logger, Subject: slog.String("window", l.Comm.Name()),
		Group: mca.Group{Rank: l.Comm.Rank, WorldRank: s.Job.Rank, Combine: l.Comm.Combine},
		Query: func(_ string, component osc.Component) (mca.Offer[*osc.Offer], error) {
			offer, err := component.Query((*osc.Window)(view))
			if err != nil || offer == nil || offer.Declined == "" && offer.Enable == nil {
				return mca.Offer[*osc.Offer]{Declined: mca.NoModule}, err
			}
			return mca.Offer[*osc.Offer]{Declined: offer.Declined, Priority: offer.Priority, Module: offer}, nil
		},
	}
}

func (w *Window) choose(choice *selection) error {
	choice.Enable = w.enable
	choice.Disable = func() {
		w.Comm.Engine.Do(w.disable)
		w.module = nil
	}
	verdicts, err := choice.Run()
	if err != nil {
		return err
	}
	logger := choice.Logger.With(choice.Subject)
	if w.Comm.Rank != 0 {
		logger = slog.New(slog.DiscardHandler)
	}
	best, reasons := mca.LogBest(verdicts, logger)
	if best == nil {
		return errs.New(errs.ErrArg, "no osc component serves this window (%s)", reasons)
	}
	w.Provider = best.Name
	return nil
}

func (w *Window) enable(v *verdict) error {
	m, err := v.Module.Enable()
	if err != nil {
		return err
	}
	if w.module, w.indirect = m, nil; m == nil || m.Lock == nil || m.Unlock == nil {
		return errors.New("its module needs Lock and Unlock")
	}
	for rank := range w.targets {
		t := &w.targets[rank]
		switch t.direct, t.attached = m.Direct != nil && m.Direct(rank), false; {
		case t.direct && t.Memory == nil:
			return fmt.Errorf("its module calls rank %d direct, whose part is not mapped", rank)
		case t.direct && t.Attached != nil:
			t.direct, t.attached = false, true
		case t.direct:
		case m.Start == nil || m.Flush == nil:
			return fmt.Errorf("its module needs Start and Flush, since rank %d is not direct", rank)
		default:
			w.indirect = append(w.indirect, rank)
		}
	}
	return nil
}
