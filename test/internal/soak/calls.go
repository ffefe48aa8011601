package soak

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// trial is the setting of one call.
type trial struct {
	c           *mpi.Comm
	members     []int // world ranks
	count, root int
	*buffers
}

// calls check their own results. One that needs a revocation uses two communicators in turn.
var calls = []struct {
	name        string
	run         func(*trial) error
	needsRevoke bool
}{
	{"Barrier", func(t *trial) error { return t.c.Barrier() }, false},
	{"Allreduce", (*trial).allreduce, false},
	{"Iallreduce", (*trial).iallreduce, false},
	{"AllreduceInit", (*trial).persistentAllreduce, false},
	{"BcastSlice", (*trial).bcast, false},
	{"Allgather", (*trial).allgather, false},
	{"Alltoall", (*trial).alltoall, false},
	{"a ring of messages", (*trial).ring, false},
	{"Split", (*trial).split, false},
	{"IntercommCreate", (*trial).intercomm, true},
}

// block is what a world rank contributes.
func (t *trial) block(worldRank int) []int64 {
	block := make([]int64, t.count)
	for i := range block {
		block[i] = int64(i+1) << worldRank
	}
	return block
}

func (t *trial) own() []int64 { return t.keep(t.block(t.members[t.c.Rank()])) }

func (t *trial) room(blocks int) []int64 { return t.keep(make([]int64, blocks*t.count)) }

func (t *trial) sum(worldRanks []int) []int64 {
	sum := make([]int64, t.count)
	for _, rank := range worldRanks {
		for i, value := range t.block(rank) {
			sum[i] += value
		}
	}
	return sum
}

func (t *trial) allBlocks() (all []int64) {
	for _, rank := range t.members {
		all = append(all, t.block(rank)...)
	}
	return all
}

var errWrongResult = errors.New("the call succeeded with a wrong result")

func verify(err error, got, want []int64) error {
	if err == nil && !slices.Equal(got, want) {
		return errWrongResult
	}
	return err
}

func (t *trial) allreduce() error {
	sum := t.room(1)
	return verify(t.c.Allreduce(mpi.Slice(t.own()), mpi.Slice(sum), mpi.Sum), sum, t.sum(t.members))
}

func (t *trial) iallreduce() error {
	first, second := t.own(), t.own()
	a, b := t.c.Iallreduce(mpi.InPlace, mpi.Slice(first), mpi.Sum), t.c.Iallreduce(mpi.InPlace, mpi.Slice(second), mpi.Sum)
	return errors.Join(verify(wait(b), second, t.sum(t.members)), verify(wait(a), first, t.sum(t.members)))
}

func (t *trial) persistentAllreduce() error {
	sum := t.room(1)
	r, err := t.c.AllreduceInit(mpi.Slice(t.own()), mpi.Slice(sum), mpi.Sum)
	for run := 0; run < 2 && err == nil; run++ {
		clear(sum)
		err = verify(cmp.Or(r.Start(), wait(r)), sum, t.sum(t.members))
	}
	return errors.Join(err, r.Free())
}

func wait(r *mpi.Request) error {
	_, err := r.Wait()
	return err
}

func (t *trial) bcast() error {
	got, err := mpi.BcastSlice(t.c, t.own(), t.root)
	return verify(err, got, t.block(t.members[t.root]))
}

func (t *trial) allgather() error {
	all := t.room(t.c.Size())
	return verify(t.c.Allgather(mpi.Slice(t.own()), mpi.Slice(all)), all, t.allBlocks())
}

func (t *trial) alltoall() error {
	all := t.room(t.c.Size())
	return verify(t.c.Alltoall(mpi.Slice(t.keep(slices.Repeat(t.own(), t.c.Size()))), mpi.Slice(all)), all, t.allBlocks())
}

func (t *trial) ring() error {
	next, previous := (t.c.Rank()+1)%t.c.Size(), (t.c.Rank()+t.c.Size()-1)%t.c.Size()
	got := t.room(1)
	received, sent := t.c.Irecv(mpi.Slice(got), previous, 0), t.c.Isend(mpi.Slice(t.own()), next, 0)
	return errors.Join(verify(wait(received), got, t.block(t.members[previous])), wait(sent))
}

func (t *trial) split() error {
	half, err := t.c.Split(t.c.Rank()%2, 0)
	if err != nil {
		return err
	}
	return errors.Join((&trial{half, members(half), t.count, 0, t.buffers}).allreduce(), half.Free())
}

func (t *trial) intercomm() (err error) {
	side := t.c.Rank() % 2
	half, err := t.c.Split(side, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, half.Free()) }()
	inter, err := half.IntercommCreate(0, t.c, 1-side, 0)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(t.members), func(rank int) bool { return slices.Contains(members(half), rank) })
	sum := t.room(1)
	return errors.Join(verify(inter.Allreduce(mpi.Slice(t.own()), mpi.Slice(sum), mpi.Sum), sum, t.sum(others)), inter.Free())
}

// buffers checks that a buffer is the caller's again once its call has ended, however it did.
// It overwrites each, which would spoil a late read, and which a late write would undo.
type buffers struct{ lent, reclaimed [][]int64 }

const poison = -1

func (b *buffers) keep(buffer []int64) []int64 {
	b.lent = append(b.lent, buffer)
	return buffer
}

func (b *buffers) reclaim() {
	for _, buffer := range b.lent {
		for i := range buffer {
			buffer[i] = poison
		}
	}
	b.lent, b.reclaimed = nil, append(b.reclaimed, b.lent...)
}

func (b *buffers) checkUntouched() error {
	for _, buffer := range b.reclaimed {
		if i := slices.IndexFunc(buffer, func(value int64) bool { return value != poison }); i >= 0 {
			return fmt.Errorf("element %d of a buffer of %d was written after its call had ended", i, len(buffer))
		}
	}
	return nil
}
