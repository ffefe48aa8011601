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

// claim is what one rank passed to a call.
type claim struct {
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

	// Gives and Gets are for an operation whose blocks are all alike.
	Gives, Gets *block `json:",omitempty"`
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

// share returns one of n even blocks of b.
func share(b datatype.Buffer, n int) datatype.Buffer { return b.Sub(0, b.Count()/max(n, 1)) }

func claimOf(c *comm.Comm, a *coll.Args, form coll.Form) claim {
	mine := claim{Call: calls.Collective(a.Operation, form).String(), Sequence: a.Sequence(), Root: noRoot}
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
		mine.Info = a.Params.Digest("coll") - c.Params.Digest("coll")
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
		mine.claimNeighbors(c, a)
	case op == coll.Gatherv || op == coll.Scatterv || op == coll.Allgatherv || op == coll.Alltoallv || op == coll.Alltoallw:
		mine.claimUneven(a, peers, c.Rank, isRoot)
	default:
		mine.claimEven(a, len(peers), isRoot)
	}
	return mine
}

func (k *claim) claimEven(a *coll.Args, peers int, isRoot bool) {
	gives := func(b datatype.Buffer) { k.Gives = new(blockOf(b)) }
	gets := func(b datatype.Buffer) { k.Gets = new(blockOf(b)) }
	switch op := a.Operation; {
	case op == coll.Bcast && isRoot:
		gives(a.Recv)
	case op == coll.Bcast, op == coll.Scatter && !isRoot, op == coll.Reduce && a.Root == coll.Root:
		gets(a.Recv)
	case op == coll.Scatter:
		gives(share(a.Send, peers))
	case op == coll.Gather && isRoot:
		gets(share(a.Recv, peers))
	case op == coll.Gather, op == coll.Reduce && !a.InPlace:
		gives(a.Send)
	case op.Reduces() && a.InPlace:
		gives(a.Recv)
	case op.Reduces():
		gives(a.Send)
		k.Gets = k.Gives
	case a.InPlace:
		gets(share(a.Recv, peers))
	case op == coll.Allgather:
		gives(a.Send)
		gets(share(a.Recv, peers))
	default:
		gives(share(a.Send, peers))
		gets(share(a.Recv, peers))
	}
}

func (k *claim) claimUneven(a *coll.Args, peers []int32, rank int, isRoot bool) {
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

func (k *claim) claimNeighbors(c *comm.Comm, a *coll.Args) {
	k.To, k.From = map[int32][]block{}, map[int32][]block{}
	sources, dests := c.Topology.Sources, c.Topology.Destinations
	for i, dest := range dests {
		b := a.Send
		if len(a.SendBlocks) > 0 {
			b = a.SendBlocks[i]
		} else if a.Operation == coll.NeighborAlltoall {
			b = share(b, len(dests))
		}
		if dest != coll.ProcNull {
			k.To[c.Local[dest]] = append(k.To[c.Local[dest]], blockOf(b))
		}
	}
	for i := range sources {
		if c.Topology.Grid {
			i ^= 1
		}
		b := share(a.Recv, len(sources))
		if len(a.RecvBlocks) > 0 {
			b = a.RecvBlocks[i]
		}
		if source := sources[i]; source != coll.ProcNull {
			k.From[c.Local[source]] = append(k.From[c.Local[source]], blockOf(b))
		}
	}
}

// String returns text such as "Reduce(16 bytes of float64, Sum, root 0)".
func (k claim) String() string {
	var args []string
	switch {
	case k.Gives != nil && k.Gets != nil && *k.Gives != *k.Gets:
		args = append(args, fmt.Sprintf("sending %v, receiving %v", k.Gives, k.Gets))
	case k.Gives != nil:
		args = append(args, k.Gives.String())
	case k.Gets != nil:
		args = append(args, k.Gets.String())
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
