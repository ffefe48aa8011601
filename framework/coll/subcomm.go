package coll

import (
	"github.com/mica-mpi/mica/internal/comm"
)

// Subcomm is some of a communicator's peers, with a table of their own on which a
// module runs children. The table is drawn from all components but the module's, by
// the communicator's parameters. It is assembled in the background when the first
// child needs it, so one that is never used costs no message. It lasts until the
// module is disabled.
type Subcomm struct{ state *comm.Subcomm[Table] }

// Subcomm returns the intracommunicator of members, which are distinct peers, in the
// order of their new ranks, and include this rank. Each member passes the same list.
// It does not communicate, and may be called anywhere. Lists that are equal give the
// same sub-communicator.
func (c *Comm) Subcomm(members []int) (*Subcomm, error) {
	state, err := c.open().Subcomm(members)
	if err != nil {
		return nil, err
	}
	return &Subcomm{state}, nil
}

// Rank returns this rank's number in s.
func (s *Subcomm) Rank() int { return s.state.Comm.Rank }

// Size returns the number of members.
func (s *Subcomm) Size() int { return len(s.state.Comm.Local) }

func (s *Subcomm) subset() *comm.Subset { return &s.state.Subset }
func (s *Subcomm) slots() Table         { return s.state.Table }
