package collcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/typesig"
)

// arguments are what one rank passed to a call.
type arguments struct {
	WorldRank int32
	Rank      int
	// Group is the world rank of rank 0 in this rank's group.
	Group      int32
	Overlapped bool

	Call string
	// Helper is the function that made the call for the application, if any.
	Helper   string `json:",omitempty"`
	Sequence uint64
	// Root is as passed, or noRoot.
	Root int
	Op   string `json:",omitempty"`
	// Info is a checksum of a persistent request's own parameters.
	Info uint64 `json:",omitempty"`
	// Counts are ReduceScatter's, in bytes.
	Counts []int `json:",omitempty"`

	// Send and Recv are for an operation whose blocks are all alike.
	Send, Recv *block `json:",omitempty"`
	// To and From are for the others: the blocks for each world rank, in the order
	// in which they pair up.
	To, From map[int32][]block `json:",omitempty"`
}

const noRoot = -1

// block is a size and a type signature.
type block struct {
	Bytes     int
	Signature typesig.Signature
}

func blockOf(b datatype.Buffer) block {
	if b.Len() == 0 {
		return block{}
	}
	return block{b.Len(), typesig.ContentOf(b.Type()).Signature(b.Len())}
}

func (b block) matches(other block) bool {
	return b == other || b.Bytes == other.Bytes && (!b.Signature.IsTyped() || !other.Signature.IsTyped())
}

func (b block) String() string {
	if b.Bytes == 0 {
		return "0 bytes"
	}
	return fmt.Sprintf("%d bytes of %v", b.Bytes, b.Signature)
}

// evenBlock returns one of n equal blocks of b.
func evenBlock(b datatype.Buffer, n int) datatype.Buffer { return b.Sub(0, b.Count()/max(n, 1)) }

func argumentsOf(c *comm.Comm, a *coll.Args, form coll.Form) arguments {
	mine := arguments{Call: calls.Collective(a.Operation, form).String(), Sequence: a.Sequence(), Root: noRoot}
	if id := calls.ID(c.Running().Function()); form == coll.Blocking && !id.IsCounted() {
		mine.Helper = id.String()
	}
	if a.Operation.Rooted() {
		mine.Root = a.Root
	}
	if a.Op != nil {
		mine.Op = a.Op.String()
	}
	if a.Params != c.Params {
		mine.Info = c.InfoDigest(a.Params)
	}
	mine.Counts = slices.Clone(a.BlockBytes)

	peers := c.Local
	if len(c.Remote) > 0 {
		peers = c.Remote
	}
	isRoot := a.Root == coll.Root || len(c.Remote) == 0 && a.Root == c.Rank
	switch op := a.Operation; {
	case op == coll.Barrier || a.Root == coll.ProcNull:
	case op.IsNeighbor():
		mine.setNeighborBlocks(c, a)
	case op == coll.Gatherv || op == coll.Scatterv || op == coll.Allgatherv || op == coll.Alltoallv || op == coll.Alltoallw:
		mine.setUnevenBlocks(a, peers, c.Rank, isRoot)
	default:
		mine.setEvenBlocks(a, len(peers), isRoot)
	}
	return mine
}

func (k *arguments) setEvenBlocks(a *coll.Args, peers int, isRoot bool) {
	sends := func(b datatype.Buffer) { k.Send = new(blockOf(b)) }
	receives := func(b datatype.Buffer) { k.Recv = new(blockOf(b)) }
	switch op := a.Operation; {
	case op == coll.Bcast && isRoot:
		sends(a.Recv)
	case op == coll.Bcast, op == coll.Scatter && !isRoot, op == coll.Reduce && a.Root == coll.Root:
		receives(a.Recv)
	case op == coll.Scatter:
		sends(evenBlock(a.Send, peers))
	case op == coll.Gather && isRoot:
		receives(evenBlock(a.Recv, peers))
	case op == coll.Gather, op == coll.Reduce && !a.InPlace:
		sends(a.Send)
	case op.Reduces() && a.InPlace:
		sends(a.Recv)
	case op.Reduces():
		sends(a.Send)
		k.Recv = k.Send
	case a.InPlace:
		receives(evenBlock(a.Recv, peers))
	case op == coll.Allgather:
		sends(a.Send)
		receives(evenBlock(a.Recv, peers))
	default:
		sends(evenBlock(a.Send, peers))
		receives(evenBlock(a.Recv, peers))
	}
}

func (k *arguments) setUnevenBlocks(a *coll.Args, peers []int32, rank int, isRoot bool) {
	k.To, k.From = map[int32][]block{}, map[int32][]block{}
	send, recv := a.SendBlocks, a.RecvBlocks
	switch op := a.Operation; {
	case op == coll.Gatherv && !isRoot:
		k.To[peers[a.Root]] = []block{blockOf(a.Send)}
	case op == coll.Scatterv && !isRoot:
		k.From[peers[a.Root]] = []block{blockOf(a.Recv)}
	case op == coll.Allgatherv && a.InPlace:
		send = slices.Repeat(recv[rank:rank+1], len(peers))
	case op == coll.Allgatherv:
		send = slices.Repeat([]datatype.Buffer{a.Send}, len(peers))
	case a.InPlace && !op.Rooted():
		send = recv
	}
	for i, peer := range peers {
		if i < len(send) {
			k.To[peer] = []block{blockOf(send[i])}
		}
		if i < len(recv) {
			k.From[peer] = []block{blockOf(recv[i])}
		}
	}
}

func (k *arguments) setNeighborBlocks(c *comm.Comm, a *coll.Args) {
	k.To, k.From = map[int32][]block{}, map[int32][]block{}
	sources, dests := c.Topology.Sources, c.Topology.Destinations
	for i, dest := range dests {
		b := a.Send
		if len(a.SendBlocks) > 0 {
			b = a.SendBlocks[i]
		} else if a.Operation == coll.NeighborAlltoall {
			b = evenBlock(b, len(dests))
		}
		if dest != coll.ProcNull {
			k.To[c.Local[dest]] = append(k.To[c.Local[dest]], blockOf(b))
		}
	}
	for i := range sources {
		if c.Topology.Grid {
			i ^= 1
		}
		b := evenBlock(a.Recv, len(sources))
		if len(a.RecvBlocks) > 0 {
			b = a.RecvBlocks[i]
		}
		if source := sources[i]; source != coll.ProcNull {
			k.From[c.Local[source]] = append(k.From[c.Local[source]], blockOf(b))
		}
	}
}

// String returns text such as "Reduce(16 bytes of float64, Sum, root 0)".
func (k arguments) String() string {
	var args []string
	switch {
	case k.Send != nil && k.Recv != nil && *k.Send != *k.Recv:
		args = append(args, fmt.Sprintf("sending %v, receiving %v", k.Send, k.Recv))
	case k.Send != nil:
		args = append(args, k.Send.String())
	case k.Recv != nil:
		args = append(args, k.Recv.String())
	}
	if len(k.Counts) > 0 {
		args = append(args, fmt.Sprintf("blocks of %v bytes", k.Counts))
	}
	if k.Op != "" {
		args = append(args, k.Op)
	}
	switch k.Root {
	case noRoot:
	case coll.Root:
		args = append(args, "root Root")
	case coll.ProcNull:
		args = append(args, "root ProcNull")
	default:
		args = append(args, fmt.Sprint("root ", k.Root))
	}
	if k.Info != 0 {
		args = append(args, fmt.Sprintf("Info with checksum %x", k.Info))
	}
	text := k.Call
	if len(args) > 0 {
		text += "(" + strings.Join(args, ", ") + ")"
	}
	if k.Helper != "" {
		text += " through " + k.Helper
	}
	return text
}
