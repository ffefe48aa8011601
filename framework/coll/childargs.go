package coll

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/extent"
)

// side is the form that the send or receive side of a call takes on one rank.
type side uint8

const (
	unused side = iota
	single      // one block
	even        // one buffer, with an equal block for each peer
	uneven      // a buffer for each peer
)

// sidesOn returns the sides that are significant on a rank that is not in place.
func (op Operation) sidesOn(c *comm.Comm, root int) (send, recv side) {
	send, recv = operations[op].send, operations[op].recv
	inter := len(c.Remote) > 0
	isRoot, toRoot := root == Root || !inter && root == c.Rank, op == Gather || op == Gatherv || op == Reduce
	switch {
	case op == Exscan && c.Rank == 0:
		return send, unused
	case !op.Rooted() || isRoot && !inter:
		return send, recv
	case root == ProcNull:
		return unused, unused
	case op == Bcast || isRoot == toRoot:
		return unused, recv
	}
	return send, unused
}

// fill checks a child's arguments, and sets a to those that are significant.
func (k *Child) fill(a *Args, c *comm.Comm) error {
	if a.Operation = k.Operation; int(a.Operation) >= len(operations) {
		a.Operation = Barrier
		return errs.New(errs.ErrArg, "a coll component ran %v as a child, and there is none", k.Operation)
	}
	err := k.takeRoot(a, c)
	if err == nil {
		err = k.takeSides(a, c)
	}
	if err != nil {
		return errs.New(errs.ErrArg, "a coll component ran a bad %v as a child on %s: %v", k.Operation, c.Name(), err)
	}
	return nil
}

func (k *Child) takeRoot(a *Args, c *comm.Comm) error {
	op, inter := k.Operation, len(c.Remote) > 0
	switch peers := cmp.Or(len(c.Remote), len(c.Local)); {
	case inter && (!op.WorksOnInter() || k.InPlace):
		return errors.New("an intercommunicator has no such call")
	case !op.Rooted():
	case uint(k.Root) < uint(peers) || inter && (k.Root == Root || k.Root == ProcNull):
		a.Root = k.Root
	default:
		return fmt.Errorf("root %d is outside [0, %d)", k.Root, peers)
	}
	return nil
}

func (k *Child) takeSides(a *Args, c *comm.Comm) error {
	op := k.Operation
	send, recv := op.sidesOn(c, a.Root)
	input := k.Send
	switch {
	case !k.InPlace || op == Bcast || op == Barrier:
	case op.IsNeighbor():
		return errors.New("it has no form in place")
	case op == Reduce && a.Root != c.Rank:
		input = k.Recv
	case op.Rooted() && a.Root != c.Rank:
	case op == Scatter || op == Scatterv:
		a.InPlace, recv = true, unused
	default:
		a.InPlace, send, recv = true, unused, operations[op].recv
	}

	sendPeers := cmp.Or(len(c.Remote), len(c.Local))
	recvPeers := sendPeers
	if op.IsNeighbor() {
		sendPeers, recvPeers = len(c.Topology.Destinations), len(c.Topology.Sources)
	}
	sent, err := send.take(&a.Send, &a.SendBlocks, input, k.SendBlocks, sendPeers)
	if err != nil {
		return fmt.Errorf("on the send side, %w", err)
	}
	received, err := recv.take(&a.Recv, &a.RecvBlocks, k.Recv, k.RecvBlocks, recvPeers)
	if err != nil {
		return fmt.Errorf("on the receive side, %w", err)
	}
	if extent.Collide(a.Send, a.Recv) {
		return errors.New("the send and receive buffers overlap; set InPlace instead")
	}
	if send == unused {
		sent = received
	} else if recv == unused {
		received = sent
	}
	if op.Reduces() && a.Root != ProcNull {
		return k.takeReduction(a, c, sent, received)
	}
	return a.agreeOnBlocks(c, sent, received)
}

// take copies one side, and returns the bytes of a block, or 0 if they are uneven.
func (s side) take(to *datatype.Buffer, toBlocks *[]datatype.Buffer, from datatype.Buffer, blocks []datatype.Buffer, peers int) (int, error) {
	switch s {
	case unused:
		return 0, nil
	case uneven:
		if len(blocks) != peers {
			return 0, fmt.Errorf("there are %d blocks for %d peers", len(blocks), peers)
		}
		for _, block := range blocks {
			if err := checkBuffer(block); err != nil {
				return 0, err
			}
		}
		*toBlocks = blocks
		return 0, nil
	case single:
		peers = 1
	}
	if err := checkBuffer(from); err != nil || peers == 0 {
		return 0, err
	}
	if *to = from; from.Len()%peers != 0 {
		return 0, fmt.Errorf("%d bytes do not divide among %d peers", from.Len(), peers)
	}
	return from.Len() / peers, nil
}

func checkBuffer(b datatype.Buffer) error {
	if b.IsInPlace() {
		return errors.New("a buffer is InPlace; set the field of that name instead")
	}
	return b.Err()
}

// agreeOnBlocks checks that the two sides agree on this rank's own block, and sets Bytes.
func (a *Args) agreeOnBlocks(c *comm.Comm, sent, received int) error {
	if len(c.Remote) > 0 || a.Operation.IsNeighbor() {
		return nil
	}
	if len(a.SendBlocks) > 0 {
		sent = a.SendBlocks[c.Rank].Len()
	}
	if len(a.RecvBlocks) > 0 {
		received = a.RecvBlocks[c.Rank].Len()
	}
	if sent != received && !a.InPlace {
		return fmt.Errorf("this rank sends itself %d bytes, but receives %d", sent, received)
	}
	switch {
	case a.Operation == Allgatherv:
		for _, block := range a.RecvBlocks {
			a.Bytes += block.Len()
		}
	case operations[a.Operation].send != uneven && operations[a.Operation].recv != uneven:
		a.Bytes = sent
	}
	return nil
}

func (k *Child) takeReduction(a *Args, c *comm.Comm, inputBytes, outputBytes int) error {
	if a.Kernel, a.Op = k.Kernel, k.Kernel.Op(); a.Op == nil {
		return errors.New("it has no Kernel")
	}
	element, shared, result := a.Kernel.ElementBytes(), inputBytes, inputBytes
	switch a.Operation {
	case ReduceScatterBlock:
		shared, result, element = inputBytes/len(c.Local), inputBytes/len(c.Local), element*len(c.Local)
	case ReduceScatter:
		total := 0
		for _, bytes := range k.BlockBytes {
			if total += bytes; bytes < 0 || bytes%element != 0 {
				return fmt.Errorf("a block of %d bytes is not made of elements of %d", bytes, element)
			}
		}
		if len(k.BlockBytes) != len(c.Local) || total != inputBytes {
			return fmt.Errorf("BlockBytes shares %d bytes among %d ranks, not %d among %d", total, len(k.BlockBytes), inputBytes, len(c.Local))
		}
		a.BlockBytes, result = k.BlockBytes, k.BlockBytes[c.Rank]
	}
	switch {
	case inputBytes%element != 0:
		return fmt.Errorf("the input has %d bytes, which is no multiple of %d", inputBytes, element)
	case outputBytes != result && !a.InPlace:
		return fmt.Errorf("the result has %d bytes, but Recv has %d", result, outputBytes)
	case len(c.Remote) == 0 || a.Operation == Allreduce:
		a.Bytes = shared
	}
	return nil
}
