package mpi

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/ulfm"
	"github.com/mica-mpi/mica/params"
)

// Shrink returns a communicator of c's survivors, in their old order and with no topology.
// It is collective, works on a revoked communicator, and gives every survivor the same
// outcome, whoever dies meanwhile. A rank that dies as it ends may still be a member.
//
// It gives [ErrProcFailed] on the smaller side of a cut link, which may not go on, and on
// an intercommunicator whose other group has no survivor. It needs mpi_ft_enable, or
// gives [ErrComm].
func (c *Comm) Shrink(info ...Info) (*Comm, error) {
	if err := c.enterToRecover(calls.Shrink); err != nil {
		return nil, c.wrap(calls.Shrink, err)
	}
	return c.shrinkAs(calls.Shrink, info)
}

func (c *Comm) shrinkAs(call calls.ID, info []Info) (*Comm, error) {
	defer c.noteCall(call)()
	table, err := c.beginShrink(info).run()
	if err != nil {
		return nil, c.wrap(call, err)
	}
	return c.session.newComm(table), nil
}

// Ishrink starts a [Comm.Shrink]. The communicator must not be touched until the request
// is complete. If that fails, it stays as a nil one is.
func (c *Comm) Ishrink(info ...Info) (*Comm, *Request) {
	made, r := new(Comm), newRequest(c, calls.Ishrink, collectiveOperation{})
	if err := c.enterToRecover(calls.Ishrink); err != nil {
		return made, r.fail(err)
	}
	s := c.beginShrink(info)
	c.completeInBackground(r, func() error {
		table, err := s.run()
		if err == nil {
			made.init(c.session, table)
		}
		return err
	})
	return made, r
}

// shrink is one call of Shrink.
type shrink struct {
	parent  *Comm
	turn    *ulfm.Turn
	params  *params.Values
	refusal error // this rank's
}

func (c *Comm) beginShrink(info []Info) *shrink {
	s := &shrink{parent: c, turn: c.core.Failures.NextTurn(ulfm.ForShrink)}
	s.params, s.refusal = c.rank.ParamsWith(mergeInfo(info))
	return s
}

// run agrees on the survivors, and has them assemble a table. A further death may fail
// that on some, so they agree again, and start over unless nobody else has been lost.
func (s *shrink) run() (table *dispatch.Table, err error) {
	c := s.parent
	defer c.rank.Matcher.ExpectContext()()
	var failure error // of the last assembly
	for lost := -1; ; {
		d, err := s.turn.Agree(s.vote(failure))
		settled := len(d.Lost) == lost
		switch {
		case err != nil:
		case s.refusal != nil:
			err = s.refusal
		case d.Objection != nil && (settled || !d.Objection.Minor):
			err = d.Objection.Err()
		case settled:
			return table, nil
		}
		if table != nil {
			table.Comm.Release()
		}
		if err != nil {
			return nil, err
		}
		layout := s.layoutWithout(d)
		if c.IsInter() && len(layout.Remote) == 0 {
			return nil, errs.New(errs.ErrProcFailed, "no rank of the other group has survived")
		}
		lost = len(d.Lost)
		table, failure = c.rank.NewComm(layout, "shrink-"+strconv.FormatUint(layout.Context, 16))
	}
}

func (s *shrink) vote(failure error) ulfm.Vote {
	vote := ulfm.Vote{Context: s.parent.rank.NewContext()}
	if s.refusal != nil {
		failure = s.refusal
	}
	if failure != nil {
		vote.Objection = &ulfm.Objection{
			Minor: errors.Is(failure, errs.ErrProcFailed), Class: errs.RefusalCode(failure),
			Text: fmt.Sprintf("world rank %d cannot take part: %v", s.parent.rank.Job.Rank, failure),
		}
	}
	return vote
}

func (s *shrink) layoutWithout(d ulfm.Decision) comm.Layout {
	old, layout := s.parent.core, comm.Layout{Context: d.Context, Params: s.params}
	for peer := range len(old.Local) + len(old.Remote) {
		switch _, lost := slices.BinarySearch(d.Lost, peer); {
		case lost:
		case peer < len(old.Local):
			layout.Local = append(layout.Local, old.WorldRank(peer))
		default:
			layout.Remote = append(layout.Remote, old.WorldRank(peer))
		}
	}
	layout.Rank = slices.Index(layout.Local, old.Local[old.Rank])
	return layout
}
