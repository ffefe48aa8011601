package mpi

import (
	"cmp"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
)

// maxPartitions keeps an end's bookkeeping within some hundred megabytes.
const maxPartitions = 1 << 20

// PsendInit returns an inactive request that sends b in that many equal partitions of its
// elements. After each Start, goroutines fill the partitions, in any order and side by side,
// and hand each over with [Request.Pready]. The run is complete once all have been sent.
//
// It matches only a [Comm.PrecvInit]: the nth on c for this pair of ranks and this tag
// matches the nth, for all its runs. A run cannot be cancelled, and if one fails so do all
// that follow. Release the request with [Request.Free].
func (c *Comm) PsendInit(b Buffer, partitions, dest, tag int) (*Request, error) {
	return c.partition(calls.PsendInit, match.Send, b, partitions, dest, tag)
}

// PrecvInit returns an inactive request that receives what a [Comm.PsendInit] sends. b has
// at least as many bytes as the sender's, and may have another number of partitions.
// [Request.Parrived] tells when one may be read. source and tag are no wildcards.
func (c *Comm) PrecvInit(b Buffer, partitions, source, tag int) (*Request, error) {
	return c.partition(calls.PrecvInit, match.Recv, b, partitions, source, tag)
}

func (c *Comm) partition(call calls.ID, kind match.Kind, b Buffer, partitions, peer, tag int) (*Request, error) {
	var p match.Post
	err := c.prepare(&p, call, kind, b, peer, tag)
	switch {
	case err != nil:
	case peer == AnySource:
		err = errs.New(errs.ErrRank, "a partitioned receive cannot take AnySource")
	case tag == AnyTag:
		err = errs.New(errs.ErrTag, "a partitioned receive cannot take AnyTag")
	case partitions < 1 || partitions > maxPartitions:
		err = errs.New(errs.ErrCount, "the number of partitions, %d, is outside [1, %d]", partitions, maxPartitions)
	case b.Count()%partitions != 0:
		err = errs.New(errs.ErrCount, "%d elements do not divide into %d equal partitions", b.Count(), partitions)
	}
	if err != nil {
		return nil, c.wrap(call, err)
	}
	result := request.Result{Source: int32(peer), Tag: int32(tag), Bytes: b.Len(), Count: b.Count()}
	if kind.IsSend() {
		result = request.Nothing
	} else if peer == ProcNull {
		result = procNullResult
	}
	return newPersistent(c, call, c.core.NewPartitioned(uint8(calls.PsendInit), &p, partitions, result)), nil
}

// Pready sends partitions of a started [Comm.PsendInit], which must then stay unchanged until
// the request completes. Each is due once in a run. It never waits, and any number of
// goroutines may call it at once. If the run has failed, it returns that error.
func (r *Request) Pready(partitions ...int) error {
	t, err := r.partitioned(calls.Pready, calls.PsendInit, partitions...)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		if !t.Ready(partition) {
			err = cmp.Or(err, errs.New(errs.ErrRequest, "partition %d is ready already, or the request has not been started", partition))
		}
	}
	return r.comm.wrap(calls.Pready, err)
}

// Parrived reports whether a partition of a [Comm.PrecvInit] has arrived, and so may be read.
// It is true while the request is inactive. If the run has failed, it returns that error.
func (r *Request) Parrived(partition int) (bool, error) {
	t, err := r.partitioned(calls.Parrived, calls.PrecvInit, partition)
	if err != nil {
		return false, err
	}
	if !t.Arrived(partition) && !r.isDone() {
		r.engine().PollOrYield()
	}
	if r.isDone() {
		err = r.comm.wrapAs(calls.Parrived, r.Err())
		return err == nil, err
	}
	return t.Arrived(partition), nil
}

// partitioned checks a call on some partitions of a request that maker must have made.
func (r *Request) partitioned(call, maker calls.ID, partitions ...int) (*comm.Partitioned, error) {
	if r.count(call); r.isNil() || r.call != maker {
		return nil, r.refuse(call, "the request is not one of "+maker.String())
	}
	t := r.operation.(*comm.Partitioned)
	for _, partition := range partitions {
		if uint(partition) >= uint(t.Partitions()) {
			return nil, r.comm.wrap(call, errs.New(errs.ErrArg, "partition %d is outside [0, %d)", partition, t.Partitions()))
		}
	}
	return t, r.comm.wrapAs(call, r.Err())
}
