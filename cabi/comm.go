//go:build linux && cgo

package cabi

// #include "objects.h"
// static void set_go_name(struct object *o, _GoString_ name) { set_name(o, _GoStringPtr(name)); }
import "C"

import (
	"cmp"
	"hash/crc32"
	"math"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
)

type (
	group      = C.struct_group
	errhandler = C.struct_errhandler
)

// A communicator is Go's side of an MPI_Comm.
type communicator struct {
	*mpi.Comm
	record *C.struct_comm
	owner  *errorOwner
	shape
	buffer sendBuffer
	// holds counts the requests of MPI_Bsend_init, which send on the Comm even after MPI_Comm_free.
	holds atomic.Int32
}

// shape is what the collectives need to know to read their arguments.
type shape struct {
	inter bool
	// peers is the size of the group that messages address.
	rank, peers int
	// sources and dests count the neighbors.
	sources, dests int
}

var comms table[communicator]

func (c *communicator) orNil() *mpi.Comm {
	if c == nil {
		return nil
	}
	return c.Comm
}

// complete refuses a communicator whose Idup is pending or has failed, where package mpi is not asked first.
func (c *communicator) complete() *communicator {
	if c.Size() == 0 {
		refuse(C.MPI_ERR_COMM, "the MPI_Comm_idup that makes this communicator has not succeeded")
	}
	return c
}

func (c *communicator) isRoot(root int) bool { return root == mpi.Root || root == c.rank && !c.inter }

// standsBy reports whether this rank is in the root's group of an intercommunicator, but not the root.
func (c *communicator) standsBy(root int) bool { return root == mpi.ProcNull }

func members(g *group) mpi.Group {
	picked, _ := session.World().Group().Incl(convert[int](items(g.members, int(g.size)))...) // they are distinct world ranks
	return picked
}

func worldRanks(g mpi.Group) []int {
	ranks := make([]int, g.Size())
	for i := range ranks {
		ranks[i] = i
	}
	translated, _ := g.TranslateRanks(ranks, session.World().Group()) // the ranks are in g
	return translated
}

func newGroup(worldRanks []int) *group {
	return C.new_group(C.int(len(worldRanks)), &append(convert[C.int](worldRanks), 0)[0])
}

// ownGroup is newGroup for a group that the application has not been given.
func ownGroup(g mpi.Group) *group {
	made := shareGroup(newGroup(worldRanks(g)))
	C.take_back(&made.object)
	return made
}

func shareGroup(g *group) *group {
	if g != nil {
		C.share(&g.object)
	}
	return g
}

// adopt fills in the record of a communicator, and makes its handle valid.
func adopt(c *mpi.Comm, record *C.struct_comm) *communicator {
	s := shape{rank: c.Rank(), peers: c.Size(), inter: c.IsInter()}
	if record.group = ownGroup(c.Group()); s.inter {
		record.remote, s.peers = ownGroup(c.RemoteGroup()), c.RemoteSize()
	}
	return register(c, record, s)
}

func register(c *mpi.Comm, record *C.struct_comm, s shape) *communicator {
	made := &communicator{Comm: c, record: record, owner: &errorOwner{handle: handle(record.object.handle)}, shape: s}
	comms.put(made.owner.handle, made)
	return made
}

// derive gives a handle to the result of a constructor. It returns nil if this rank has none.
func (c *communicator) derive(result *handle, made *mpi.Comm) *communicator {
	if *result = commNull; made == nil {
		return nil
	}
	child := adopt(made, C.new_comm(0))
	C.inherit_errhandler(&child.record.object, &c.record.object)
	*result = child.owner.handle
	return child
}

// child returns a function that takes the results of a constructor.
func (c *communicator) child(result *handle) func(*mpi.Comm, error) error {
	return func(made *mpi.Comm, err error) error {
		c.derive(result, made)
		return err
	}
}

// useHints records the hints that a communicator was made with.
func (c *communicator) useHints(info *infoRecord) {
	if c != nil && info != nil {
		C.accept_hints(&c.record.object, info)
		showHints(&c.record.object, parameters(info, "coll"))
	}
}

// twin gives a handle to a Dup, which need not be complete yet.
func (c *communicator) twin(made *mpi.Comm, info *infoRecord, result *handle) (*communicator, error) {
	record := C.new_comm(0)
	record.group, record.remote = shareGroup(c.record.group), shareGroup(c.record.remote)
	C.copy_topology(&record.topology, &c.record.topology)
	C.inherit_errhandler(&record.object, &c.record.object)
	twin := register(made, record, c.shape)
	twin.useHints(info)
	*result = twin.owner.handle
	return twin, fromC(C.copy_attributes(&record.object, &c.record.object))
}

func (c *communicator) dup(info *infoRecord, result *handle) error {
	made, err := c.Dup(parameters(info, "coll"))
	if *result = commNull; err != nil {
		return err
	}
	twin, err := c.twin(made, info, result)
	if err != nil {
		*result = commNull
		_ = twin.free() // the first error counts
	}
	return err
}

func (c *communicator) idup(info *infoRecord, result *handle, h *requestHandle) error {
	made, operation := c.Idup(parameters(info, "coll"))
	if err := h.start(c.owner, operation); err != nil {
		*result = commNull
		return err
	}
	_, err := c.twin(made, info, result)
	return err
}

func (c *communicator) splitType(kind, key int, info *infoRecord, result *handle) error {
	// Mica knows one level of hardware, the node.
	host := library.HostOf[*mpi.Comm, *mpi.Request](c.complete().Comm)
	node, byNode := host.Node(c.rank), false
	switch kind {
	case C.MPI_UNDEFINED:
	case C.MPI_COMM_TYPE_SHARED:
		byNode = true
	case C.MPI_COMM_TYPE_HW_GUIDED, C.MPI_COMM_TYPE_RESOURCE_GUIDED:
		byNode = hints(info)["mpi_hw_resource_type"] == "mpi_shared_memory"
	case C.MPI_COMM_TYPE_HW_UNGUIDED:
		for rank := range c.Size() {
			byNode = byNode || host.Node(rank) != node
		}
	default:
		return fail(errArg, "%d is no type of split", kind)
	}
	if !byNode {
		node = mpi.Undefined
	}
	made, err := c.Split(node, key, parameters(info, "coll"))
	c.derive(result, made).useHints(info)
	return err
}

func tagOf(text string) int { return int(crc32.ChecksumIEEE([]byte(text)) & math.MaxInt32) }

func fromGroup(g *group, tag string, info *infoRecord, handler *errhandler, result *handle) error {
	made, err := session.World().CreateGroup(members(g), tagOf(tag), parameters(info, "coll"))
	return cmp.Or(err, withoutParent(made, info, handler, result))
}

func fromGroups(local *group, localLeader int, remote *group, remoteLeader int, tag string, info *infoRecord, handler *errhandler, result *handle) error {
	if *result = commNull; local.size == 0 || remote.size == 0 {
		return nil
	}
	if remoteLeader < 0 || remoteLeader >= int(remote.size) {
		return fail(C.MPI_ERR_RANK, "the remote leader %d is outside [0, %d)", remoteLeader, remote.size)
	}
	side, err := session.World().CreateGroup(members(local), tagOf(tag))
	if err != nil {
		return err
	}
	made, err := side.IntercommCreate(localLeader, session.World(), int(items(remote.members, int(remote.size))[remoteLeader]), tagOf(tag))
	return cmp.Or(err, side.Free(), withoutParent(made, info, handler, result))
}

func withoutParent(made *mpi.Comm, info *infoRecord, handler *errhandler, result *handle) error {
	child := comms.find(commWorld).derive(result, made)
	if child == nil {
		return nil
	}
	child.useHints(info)
	return fromC(C.set_errhandler(&child.record.object, handler))
}

func (c *communicator) free() error {
	if c.owner.handle < C.PREDEFINED {
		return fromC(C.free_object(&c.record.object))
	}
	if err := fromC(C.delete_attributes(&c.record.object)); err != nil {
		return err
	}
	if err := unlessSurvived(c.buffer.detach(new(address), new(int))); err != nil {
		return err
	}
	c.release()
	c.owner.keepHandler(&c.record.object)
	comms.remove(c.owner.handle)
	C.release(&c.record.object)
	return nil
}

// release ends a hold, or the application's own use. The last frees the Comm.
func (c *communicator) release() {
	if c.holds.Add(-1) < 0 {
		_ = c.Free() // it fails only for the nil Comm of an Idup that has failed
	}
}

func (c *communicator) disconnect() error {
	if c.owner.handle >= C.PREDEFINED {
		if err := c.Barrier(); err != nil {
			return err
		}
	}
	return c.free()
}

func (c *communicator) setName(name string) error {
	c.SetName(name)
	C.set_go_name(&c.record.object, name+"\x00")
	return nil
}
