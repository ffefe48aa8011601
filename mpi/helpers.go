package mpi

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
)

// AllreduceValue is [Comm.Allreduce] for one value.
func AllreduceValue[T any](c *Comm, v T, op *Op) (T, error) {
	pair := [2]T{v}
	err := c.allreduce(coll.Blocking, Slice(pair[:1]), Slice(pair[1:]), op).runAs(calls.AllreduceValue)
	return pair[1], err
}

// ExscanValue is [Comm.Exscan] for one value. It returns zero on rank 0.
func ExscanValue[T any](c *Comm, v T, op *Op) (T, error) {
	pair := [2]T{v}
	err := c.exscan(coll.Blocking, Slice(pair[:1]), Slice(pair[1:]), op).runAs(calls.ExscanValue)
	return pair[1], err
}

// BcastSlice returns a copy of the root's s, whose length the other ranks need not
// know. Their s is ignored. This and the other helpers for slices are blocking
// collectives, whose T holds no pointers and whose results are fresh memory.
func BcastSlice[T any](c *Comm, s []T, root int) ([]T, error) {
	got, err := bcastSlice(c, calls.BcastSlice, s, root, nil)
	return got, c.wrapAs(calls.BcastSlice, err)
}

// AllgatherSlices returns every rank's s, of any length, by rank. On an
// intercommunicator they are those of the other group.
func AllgatherSlices[T any](c *Comm, s []T) ([][]T, error) {
	parts, err := allgatherSlices(c, calls.AllgatherSlices, s, nil)
	return parts, c.wrapAs(calls.AllgatherSlices, err)
}

// GatherSlices is an [AllgatherSlices] that returns nil except on the root.
func GatherSlices[T any](c *Comm, s []T, root int) ([][]T, error) {
	parts, err := gatherSlices(c, calls.GatherSlices, s, root, nil)
	return parts, c.wrapAs(calls.GatherSlices, err)
}

// ScatterSlices returns a copy of the root's parts[i] on rank i. The other ranks'
// parts are ignored. If the root has not one for each rank, all get [ErrArg].
func ScatterSlices[T any](c *Comm, parts [][]T, root int) ([]T, error) {
	got, err := scatterSlices(c, calls.ScatterSlices, parts, root, nil)
	return got, c.wrapAs(calls.ScatterSlices, err)
}

// AlltoallSlices sends parts[i] to rank i, and returns what each rank sent to this
// one. If any rank has not one part for each peer, all get [ErrArg].
func AlltoallSlices[T any](c *Comm, parts [][]T) ([][]T, error) {
	got, err := alltoallSlices(c, calls.AlltoallSlices, parts)
	return got, c.wrapAs(calls.AlltoallSlices, err)
}

// RecvSlice receives a message of any length into a new slice. Goroutines may race
// for messages with it. A message that is not a whole number of T is consumed, and
// gives [ErrType].
func RecvSlice[T any](c *Comm, source, tag int) ([]T, Status, error) {
	got, status, err := recvSlice[T](c, calls.RecvSlice, source, tag)
	return got, status, c.wrapAs(calls.RecvSlice, err)
}

func recvSlice[T any](c *Comm, helper calls.ID, source, tag int) ([]T, Status, error) {
	t := datatype.For[T]()
	if err := t.Err(); err != nil {
		return nil, emptyStatus, err
	}
	c.count(calls.Mprobe)
	message, status, err := c.probe(helper, match.MatchedProbe, source, tag)
	if err != nil || source == ProcNull {
		return nil, status, err
	}
	size := max(t.Size(), 1)
	got := make([]T, (status.Bytes+size-1)/size)
	c.count(calls.Mrecv)
	if status, err = message.recv(helper, Slice(got)); err == nil && status.Count == Undefined {
		err = errs.New(errs.ErrType, "the message's %d bytes are not a whole number of %v", status.Bytes, t)
	}
	if err != nil {
		return nil, status, err
	}
	return got, status, nil
}

// refused is sent as a count by a rank that cannot go on.
const refused = -1

// exchangeCounts runs the collective that fills received with counts. A rank with a
// refusal sends refused as its count, and then every rank returns that error.
func (c *Comm) exchangeCounts(refusal error, received []int, exchange func() error) error {
	if err := exchange(); err != nil {
		return err
	}
	// Across an intercommunicator a rank gets no counts from its own group.
	if !c.IsInter() && !slices.Contains(received, refused) {
		return nil
	}
	_, err := c.agree(contribution{refusal: refusal})
	return err
}

func countOf[T any](s []T, refusal error) int {
	if refusal != nil {
		return refused
	}
	return len(s)
}

// countParts returns the length of each peer's part, unless there is a refusal.
func countParts[T any](c *Comm, parts [][]T, refusal error) ([]int, error) {
	if refusal == nil && len(parts) != len(c.peers) {
		refusal = errs.New(errs.ErrArg, "there are %d parts for %d peers; give one for each", len(parts), len(c.peers))
	}
	counts := slices.Repeat([]int{refused}, len(c.peers))
	if refusal == nil {
		for i, part := range parts {
			counts[i] = len(part)
		}
	}
	return counts, refusal
}

// allocate returns room for parts of those lengths, whole and in parts.
func allocate[T any](counts []int) (Blocks, [][]T) {
	total := 0
	for _, count := range counts {
		total += count
	}
	room, parts := make([]T, total), make([][]T, len(counts))
	blocks := Slice(room).Blocks(counts, nil)
	for i, count := range counts {
		parts[i], room = room[:count:count], room[count:]
	}
	return blocks, parts
}

// checkHelper makes the checks that come before any count is sent.
func checkHelper[T any](c *Comm) error {
	if c.isNil() {
		return errNilComm
	}
	return datatype.For[T]().Err()
}

// roleIn is checkHelper for a rooted helper.
func roleIn[T any](c *Comm, root int) (rootedRole, error) {
	if err := checkHelper[T](c); err != nil {
		return notInvolved, err
	}
	return c.setRoot(new(coll.Args), root)
}

func (r rootedRole) isRoot() bool   { return r == localRoot || r == remoteRoot }
func (r rootedRole) hasBlock() bool { return r == localRoot || r == nonRoot }

func bcastSlice[T any](c *Comm, helper calls.ID, s []T, root int, refusal error) ([]T, error) {
	role, err := roleIn[T](c, root)
	if err != nil {
		return nil, err
	}
	count := []int{countOf(s, refusal)}
	if err := c.exchangeCounts(refusal, count, func() error { return c.bcast(coll.Blocking, Slice(count), root).runAs(helper) }); err != nil {
		return nil, err
	}
	var got []T
	if role != notInvolved {
		got = make([]T, count[0])
	}
	if role.isRoot() {
		copy(got, s)
	}
	return orNil(got, c.bcast(coll.Blocking, Slice(got), root).runAs(helper))
}

func orNil[T any](s []T, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (c *Comm) allgatherCounts(helper calls.ID, count int, refusal error) ([]int, error) {
	counts := make([]int, len(c.peers))
	return counts, c.exchangeCounts(refusal, counts, func() error { return c.allgather(coll.Blocking, Ptr(&count), Slice(counts)).runAs(helper) })
}

func allgatherSlices[T any](c *Comm, helper calls.ID, s []T, refusal error) ([][]T, error) {
	if err := checkHelper[T](c); err != nil {
		return nil, err
	}
	counts, err := c.allgatherCounts(helper, countOf(s, refusal), refusal)
	if err != nil {
		return nil, err
	}
	blocks, parts := allocate[T](counts)
	return orNil(parts, c.allgatherv(coll.Blocking, Slice(s), &blocks).runAs(helper))
}

func gatherSlices[T any](c *Comm, helper calls.ID, s []T, root int, refusal error) (parts [][]T, err error) {
	role, err := roleIn[T](c, root)
	if err != nil {
		return nil, err
	}
	// The counts go to every rank, so that every rank hears of a refusal.
	counts, err := c.allgatherCounts(helper, countOf(s, refusal), refusal)
	if err != nil {
		return nil, err
	}
	var blocks Blocks
	if role.isRoot() {
		blocks, parts = allocate[T](counts)
	}
	return orNil(parts, c.gatherv(coll.Blocking, Slice(s), &blocks, root).runAs(helper))
}

func scatterSlices[T any](c *Comm, helper calls.ID, parts [][]T, root int, refusal error) (got []T, err error) {
	role, err := roleIn[T](c, root)
	if err != nil {
		return nil, err
	}
	var counts []int
	var whole []T
	if role.isRoot() {
		counts, refusal = countParts(c, parts, refusal)
		whole = slices.Concat(parts...)
	}
	count := []int{0}
	if err := c.exchangeCounts(refusal, count, func() error { return c.scatter(coll.Blocking, Slice(counts), Slice(count), root).runAs(helper) }); err != nil {
		return nil, err
	}
	if role.hasBlock() {
		got = make([]T, count[0])
	}
	return orNil(got, c.scatterv(coll.Blocking, new(Slice(whole).Blocks(counts, nil)), Slice(got), root).runAs(helper))
}

func alltoallSlices[T any](c *Comm, helper calls.ID, parts [][]T) ([][]T, error) {
	if err := checkHelper[T](c); err != nil {
		return nil, err
	}
	counts, refusal := countParts(c, parts, nil)
	received := make([]int, len(counts))
	if err := c.exchangeCounts(refusal, received, func() error { return c.alltoall(coll.Blocking, Slice(counts), Slice(received)).runAs(helper) }); err != nil {
		return nil, err
	}
	_, got := allocate[T](received)
	send, recv := make([]Buffer, len(parts)), make([]Buffer, len(parts))
	for i := range parts {
		send[i], recv[i] = Slice(parts[i]), Slice(got[i])
	}
	return orNil(got, c.alltoallw(coll.Blocking, send, recv).runAs(helper))
}
