package colltest

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// outline is the meaning of a call on one rank.
type outline struct {
	// sends and receives say whether each side is significant.
	sends, receives bool
	sendCounts      []int
	results         []result
	// ownBlock is the receive block that holds the first send block, in place.
	ownBlock int
	// shares is ReduceScatter's counts.
	shares []int
}

// result is a receive block: the fold, in order, of a part of one send block of
// each of some ranks. With no ranks, it stays as it was.
type result struct {
	count        int
	from         []int
	block, first int
}

func (o *outline) send(counts ...int) { o.sends, o.sendCounts = true, append(o.sendCounts, counts...) }

func (o *outline) receive(count, block int, from ...int) {
	o.receives, o.results = true, append(o.results, result{count: count, from: from, block: block})
}

func (o *outline) recvCounts() []int {
	counts := make([]int, len(o.results))
	for i, r := range o.results {
		counts[i] = r.count
	}
	return counts
}

// value works out a result, one rank after another.
func (r result) value(d *dataKind, seed uint64) []byte {
	value := d.input(seed, r.from[0], r.block, r.first, r.count)
	for _, id := range r.from[1:] {
		next := d.input(seed, id, r.block, r.first, r.count)
		for i := 0; i < len(value); i += d.bytes {
			d.fold(value[i:], next[i:])
		}
	}
	return value
}

func hasBlockForEachPeer(op coll.Operation) bool {
	return !slices.Contains([]coll.Operation{coll.Bcast, coll.Reduce, coll.Allreduce, coll.Scan, coll.Exscan}, op)
}

// countFor returns the count of a block, which in the v and w operations varies
// with a key that its sender and its receiver share.
func (t *trial) countFor(key int) int {
	if send, recv := sidesOf(t.op); send == whole && recv == whole {
		return t.count
	}
	return []int{t.count, 0, t.count + 1, t.count / 2, t.count}[(key+t.count)%5]
}

func (t *trial) outline() *outline {
	o := new(outline)
	rank := t.comm.Rank()
	isRoot, facesRoot := t.me == t.root, slices.Contains(t.peers, t.root)
	switch t.op {
	case coll.Barrier:
	case coll.Bcast:
		if isRoot {
			o.send(t.count)
		}
		if isRoot || facesRoot {
			o.receive(t.count, 0, t.root)
		}
	case coll.Gather, coll.Gatherv:
		t.gather(o, facesRoot, isRoot)
	case coll.Allgather, coll.Allgatherv:
		t.gather(o, true, true)
	case coll.Scatter, coll.Scatterv:
		if isRoot {
			for _, to := range t.peers {
				o.send(t.countFor(to))
			}
		}
		if facesRoot && (!isRoot || !t.inPlace) {
			o.receive(t.countFor(t.me), rank, t.root)
		}
	case coll.Alltoall, coll.Alltoallv, coll.Alltoallw:
		t.alltoall(o)
	case coll.Reduce:
		if facesRoot {
			o.send(t.count)
		}
		if isRoot {
			o.receive(t.count, 0, t.peers...)
		}
	case coll.Allreduce:
		o.send(t.count)
		o.receive(t.count, 0, t.peers...)
	case coll.Scan:
		o.send(t.count)
		o.receive(t.count, 0, t.peers[:rank+1]...)
	case coll.Exscan:
		o.send(t.count)
		o.receive(t.count, 0, t.peers[:rank]...)
	case coll.ReduceScatter, coll.ReduceScatterBlock:
		t.reduceScatter(o)
	default:
		t.neighbors(o)
	}
	return o
}

func (t *trial) gather(o *outline, sends, receives bool) {
	if sends {
		o.send(t.countFor(t.me))
	}
	if receives {
		o.ownBlock = t.comm.Rank()
		for _, from := range t.peers {
			o.receive(t.countFor(from), 0, from)
		}
	}
}

func (t *trial) alltoall(o *outline) {
	weight := 2
	if t.inPlace {
		weight = 1 // a pair must then exchange equal amounts
	}
	for _, peer := range t.peers {
		o.send(t.countFor(weight*t.me + peer))
		o.receive(t.countFor(weight*peer+t.me), t.comm.Rank(), peer)
	}
}

func (t *trial) reduceScatter(o *outline) {
	// The two groups of an intercommunicator must reduce the same total.
	share := t.count * max(1, t.comm.RemoteSize())
	o.shares = slices.Repeat([]int{share}, len(t.group))
	for i := 1; i < len(o.shares) && t.op == coll.ReduceScatter; i += 2 {
		moved := []int{share, share / 3}[(i/2+t.count)%2]
		from, to := i, i-1
		if t.count%3 == 0 {
			from, to = to, from
		}
		o.shares[from] -= moved
		o.shares[to] += moved
	}
	o.send(share * len(t.group))
	o.receive(o.shares[t.comm.Rank()], 0, t.peers...)
	for _, before := range o.shares[:t.comm.Rank()] {
		o.results[0].first += before
	}
}

func (t *trial) neighbors(o *outline) {
	gathers := t.op == coll.NeighborAllgather || t.op == coll.NeighborAllgatherv
	o.sends, o.receives = true, true
	if gathers {
		o.send(t.countFor(t.me))
	} else {
		for block := range t.topology.destinations {
			o.send(t.countFor(t.me + block))
		}
	}
	for i, from := range t.topology.sources {
		block := t.topology.sourceBlocks[i]
		if gathers {
			block = 0
		}
		if from == mpi.ProcNull {
			o.receive(t.count, 0)
		} else {
			o.receive(t.countFor(from+block), block, from)
		}
	}
}
