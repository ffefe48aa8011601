package sm

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"os"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/tree"
	"github.com/mica-mpi/mica/framework/shmem"
)

// address is how to find rank 0's segment, and to know it for the right one. A
// Pid of 0 means that there is none.
type address struct {
	Pid, FD      int64
	Nonce        [16]byte
	PidNamespace [16]byte
}

// shareFor shares the segment before the first call. A child does so by its own
// messages, since some rank may fail before reaching it; the next then tries again.
func (t *team) shareFor(a *coll.Args) error {
	if t.wakeUps == nil {
		t.setUp, t.wakeUps, t.position = t.comm.NewCall(), t.comm.NewCall(), new(position)
	}
	if !a.IsChild() {
		t.tried = true
		return t.share(t.setUp)
	}
	err := t.share(a.Call)
	t.tried = err == nil
	return err
}

// share maps one segment on every rank, or else on none, so that calls are handed
// down. It is put off until the first call, since many communicators make none.
func (t *team) share(over *coll.Call) error {
	links := tree.Binomial(t.rank, t.size, 0)
	var where address
	var mapErr error
	if t.rank == 0 {
		where, mapErr = t.create()
	}
	err := t.spread(over, links, datatype.Ptr(&where).Span())
	if err == nil && t.rank != 0 && where.Pid != 0 {
		mapErr = t.attach(where)
	}
	if mapErr != nil {
		t.logUnshared(mapErr)
	}

	if where.PidNamespace == pidNamespace() {
		t.allowSingleCopy()
	}

	everyone := t.boards != nil
	if err == nil {
		err = t.andOfAll(over, links, &everyone)
	}
	if t.boards != nil {
		_ = t.segment.File.Close() // the mapping is enough
	}
	if err != nil || !everyone {
		t.unmap()
	}
	return err
}

// logUnshared warns, once for the rank, if the user could have avoided err.
func (t *team) logUnshared(err error) {
	if shortage := sockets.Shortage(t.comm.WorldRank(t.rank), err); shortage != nil && !t.warned.Swap(true) {
		t.comm.Logger().Warn("new communicators do without coll sm; free those that are no longer used", "reason", shortage)
	}
	t.comm.Logger().Info("sm hands every call down, since its segment cannot be shared", "comm", t.comm.Name(), "error", err)
}

// pidNamespace identifies the set of processes that agree on what a pid means.
func pidNamespace() [16]byte {
	name, _ := os.Readlink("/proc/self/ns/pid") // if it is missing, so are namespaces
	digest := sha256.Sum256([]byte(name))
	return [16]byte(digest[:])
}

func (t *team) create() (address, error) {
	if err := shmem.CheckHeadroom(); err != nil {
		return address{}, err
	}
	segment, err := shmem.Create(segmentBytes(t.size))
	if err != nil {
		return address{}, err
	}
	t.boards = layOut(segment, t.size)
	_, _ = rand.Read(t.nonce[:]) // never fails
	return address{int64(os.Getpid()), int64(segment.File.Fd()), t.nonce, pidNamespace()}, nil
}

func (t *team) attach(where address) error {
	if err := shmem.CheckHeadroom(); err != nil {
		return err
	}
	segment, err := shmem.MapFrom(int(where.Pid), int(where.FD), segmentBytes(t.size))
	if err != nil {
		return err
	}
	if t.boards = layOut(segment, t.size); t.nonce != where.Nonce {
		t.unmap()
		return errors.New("the segment is not rank 0's")
	}
	return nil
}

func (t *team) unmap() {
	if t.boards != nil {
		_ = t.segment.Close() // fails only for memory that is not mapped
		t.boards = nil
	}
}

// spread gives every rank rank 0's data.
func (t *team) spread(over *coll.Call, links tree.Node, data datatype.Span) error {
	if t.rank != 0 {
		if err := over.RecvFrom(links.Parent, 0, data); err != nil {
			return err
		}
	}
	for _, child := range links.Children {
		if err := over.SendTo(child, 0, data); err != nil {
			return err
		}
	}
	return nil
}

// andOfAll leaves *all true only if it was so on every rank.
func (t *team) andOfAll(over *coll.Call, links tree.Node, all *bool) error {
	for _, child := range links.Children {
		var theirs bool
		if err := over.RecvFrom(child, 0, datatype.Ptr(&theirs).Span()); err != nil {
			return err
		}
		*all = *all && theirs
	}
	if t.rank != 0 {
		if err := over.SendTo(links.Parent, 0, datatype.Ptr(all).Span()); err != nil {
			return err
		}
	}
	return t.spread(over, links, datatype.Ptr(all).Span())
}
