package mpi

import (
	"cmp"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Exchange sends parts[i] to rank i, and returns what was sent to this rank, by sender. No
// rank need know who sends to it. An empty part arrives too, and one for [ProcNull] is dropped.
// It is collective, and costs a synchronous send for each part and an Allreduce of one
// number, however many ranks there are.
//
// If any rank has a key that is no rank, all get [ErrRank]. A rank that is sent another
// type than its T gets [ErrType].
func Exchange[T any](c *Comm, parts map[int][]T) (map[int][]T, error) {
	if err := checkHelper[T](c); err != nil {
		return nil, c.wrap(calls.Exchange, err)
	}
	outgoing := make([]comm.Part, 0, len(parts))
	for dest, part := range parts {
		if dest != ProcNull {
			outgoing = append(outgoing, comm.Part{Dest: dest, Data: Slice(part)})
		}
	}
	t, got := datatype.For[T](), map[int][]T{}
	own := typesig.Moved(typesig.ContentOf(t).Kind)
	var mismatch error
	err := c.exchange(outgoing, func(source, bytes int, label typesig.Label) Buffer {
		count, whole := typesig.WholeElements(bytes, t.Size())
		if !whole || bytes > 0 && label.Compare(own) != typesig.Agree {
			mismatch = errs.New(errs.ErrType, "rank %d sent %d bytes of %v, which are no slice of %v", source, bytes, label, t)
			return Slice(make([]byte, bytes))
		}
		got[source] = make([]T, count)
		return Slice(got[source])
	})
	if err = cmp.Or(err, mismatch); err != nil {
		return nil, c.wrapAs(calls.Exchange, err)
	}
	return got, nil
}

func (c *Comm) exchange(parts []comm.Part, room func(source, bytes int, label typesig.Label) Buffer) error {
	if err := c.whyNoCommunication(); err != nil {
		return err
	}
	defer c.noteCall(calls.Exchange)()
	if check := c.core.CheckConstructor; check != nil {
		if err := check(calls.Exchange.String()); err != nil {
			return err
		}
	}
	var refusal error
	for _, part := range parts {
		if c.count(calls.Issend); uint(part.Dest) >= uint(len(c.peers)) {
			refusal, parts = errs.New(errs.ErrRank, "destination %d is outside [0, %d) and is not ProcNull", part.Dest, len(c.peers)), nil
			break
		}
	}
	sparse, err := c.core.StartSparse(uint8(calls.Exchange), parts, room)
	refusal = cmp.Or(refusal, err)
	// The reduction is the barrier, and tells every rank of a refusal.
	verdicts := []int{countOf[byte](nil, refusal), 0}
	return c.exchangeCounts(refusal, verdicts[1:], func() error {
		barrierErr := c.allreduce(coll.Blocking, Slice(verdicts[:1]), Slice(verdicts[1:]), Min).runAs(calls.Exchange)
		if err = sparse.End(barrierErr); barrierErr == nil && (verdicts[1] == refused || refusal != nil) {
			return nil
		}
		return err
	})
}
