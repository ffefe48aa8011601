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

// AlltoallPacked sends counts[i] elements of s to rank i, in rank order. It returns what
// each rank sent to this one, in one slice in rank order, and their counts. If any rank's
// counts are not one for each peer, or do not add up to len(s), all get [ErrCount].
func AlltoallPacked[T any](c *Comm, s []T, counts []int) ([]T, []int, error) {
	if err := checkHelper[T](c); err != nil {
		return nil, nil, c.wrap(calls.AlltoallPacked, err)
	}
	refusal, received := checkPacked(len(s), counts, len(c.peers)), make([]int, len(c.peers))
	if refusal != nil {
		counts, _ = countParts[T](c, nil, refusal)
	}
	err := c.exchangeCounts(refusal, received, func() error {
		return c.alltoall(coll.Blocking, Slice(counts), Slice(received)).runAs(calls.AlltoallPacked)
	})
	var got []T
	if err == nil {
		total := 0
		for _, count := range received {
			total += count
		}
		got = make([]T, total)
		err = c.alltoallv(coll.Blocking, new(Slice(s).Blocks(counts, nil)), new(Slice(got).Blocks(received, nil))).runAs(calls.AlltoallPacked)
	}
	if err != nil {
		return nil, nil, c.wrapAs(calls.AlltoallPacked, err)
	}
	return got, received, nil
}

func checkPacked(length int, counts []int, peers int) error {
	if len(counts) != peers {
		return errs.New(errs.ErrCount, "there are %d counts for %d peers; give one for each", len(counts), peers)
	}
	total := 0
	for peer, count := range counts {
		if uint(count) > uint(length) {
			return errs.New(errs.ErrCount, "count %d for rank %d is outside [0, %d]", count, peer, length)
		}
		total += count
	}
	if total != length {
		return errs.New(errs.ErrCount, "the counts add up to %d, but the slice has %d elements", total, length)
	}
	return nil
}
