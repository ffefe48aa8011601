package mpi

import (
	"fmt"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/typesig"
)

// side is the half of a collective's arguments that an error is about.
type side string

const (
	sendSide side = "send"
	recvSide side = "receive"
)

// checkSide refuses a buffer that is significant, but in error or InPlace.
func (c *Comm) checkSide(s side, b Buffer) error {
	if b.Err() == nil && !b.IsInPlace() {
		if viewMismatch(b) != nil { // spares the usual buffer a call
			c.checkView(b)
		}
		return nil
	}
	return s.unusable(b)
}

func (s side) unusable(b Buffer) error {
	if err := b.Err(); err != nil {
		return s.wrap(err)
	}
	if s == recvSide {
		return errs.New(errs.ErrArg, "InPlace cannot be the receive buffer, except on the root of a scatter on an intracommunicator")
	}
	return errs.New(errs.ErrArg, "InPlace cannot be the send buffer here, so pass the data itself; in Reduce and the gathers only the root may use it, "+
		"and no rank may in a scatter, between neighbors or on an intercommunicator")
}

func (s side) wrap(err error) error { return fmt.Errorf("the %s buffer: %w", s, err) }

// blockBytes checks a buffer with a block for each of n > 0 peers, and returns one
// block's packed bytes.
func (c *Comm) blockBytes(s side, b Buffer, n int) (int, error) {
	if err := c.checkSide(s, b); err != nil || b.Len() == 0 {
		return 0, err
	}
	if b.Count()%n != 0 {
		return 0, errs.New(errs.ErrCount, "the %s buffer's %d elements do not split evenly into %d blocks", s, b.Count(), n)
	}
	return b.Count() / n * b.Type().Size(), nil
}

// setBlocks appends the blocks of a v operation's side to *to.
func (c *Comm) setBlocks(s side, to *[]Buffer, from *Blocks, n int) (err error) {
	if blocksInPlace(from) {
		return s.unusable(InPlace)
	}
	if *to, err = appendBlocks(*to, from, n); err != nil {
		return s.wrap(err)
	}
	c.checkView(openBlocks(from).Buffer)
	return nil
}

// setBuffers appends the buffers of a w operation's side to *to. If neighbors is not
// nil, the buffer for a ProcNull among them is not significant.
func (c *Comm) setBuffers(s side, to *[]Buffer, buffers []Buffer, n int, neighbors []int) error {
	if len(buffers) != n {
		if isInPlace(buffers) {
			return s.unusable(InPlace)
		}
		return errs.New(errs.ErrArg, "there are %d %s buffers for %d peers; give one for each", len(buffers), s, n)
	}
	for i, b := range buffers {
		if neighbors != nil && neighbors[i] == ProcNull && !b.IsInPlace() {
			b = Buffer{}
		}
		if err := c.checkSide(s, b); err != nil {
			return fmt.Errorf("block %d: %w", i, err)
		}
		*to = append(*to, b)
	}
	return nil
}

func isInPlace(buffers []Buffer) bool { return len(buffers) == 1 && buffers[0].IsInPlace() }

// setSend and setRecv check and record a side that is one buffer.
func (c *Comm) setSend(a *coll.Args, b Buffer) error {
	a.Send = b
	return c.checkSide(sendSide, b)
}

func (c *Comm) setRecv(a *coll.Args, b Buffer) error {
	a.Recv = b
	return c.checkSide(recvSide, b)
}

// matchSides checks data that a rank gives to itself: the first sendBytes of send
// must be just what the first recvBytes of recv hold. Schedules rely on the sizes.
func (c *Comm) matchSides(send Buffer, sendBytes int, recv Buffer, recvBytes int) error {
	if sendBytes == recvBytes && send.Type() == recv.Type() {
		return nil
	}
	whole, other := send, recv
	if recv.Len() < send.Len() {
		whole, other = recv, send
	}
	switch signature := typesig.ContentOf(whole.Type()).Signature(whole.Len()); {
	case c.session.paramCheck && !typesig.ContentOf(other.Type()).Accepts(signature, whole.Len()):
		return errs.New(errs.ErrType, "the send buffer holds %v but the receive buffer %v; their basic types must agree", send.Type(), recv.Type())
	case sendBytes > recvBytes:
		return errs.New(errs.ErrTruncate, "the send side has %d bytes where the receive side has room for %d; they must be equal", sendBytes, recvBytes)
	case sendBytes < recvBytes:
		return errs.New(errs.ErrCount, "the send side has %d bytes where the receive side expects %d; they must be equal", sendBytes, recvBytes)
	}
	return nil
}

// matchWhole is matchSides for all of both buffers.
func (c *Comm) matchWhole(send, recv Buffer) error {
	return c.matchSides(send, send.Len(), recv, recv.Len())
}

// rootedRole is what a rank does in a rooted operation.
type rootedRole uint8

const (
	notInvolved rootedRole = iota // in the root's group of an intercommunicator
	nonRoot
	localRoot  // has a block of its own, like the other ranks
	remoteRoot // serves the other group of an intercommunicator
)

// setRoot checks and records the root.
func (c *Comm) setRoot(a *coll.Args, root int) (rootedRole, error) {
	a.Root = root
	inRange := uint(root) < uint(len(c.peers))
	switch inter := len(c.core.Remote) > 0; {
	case inRange && !inter && root == c.core.Rank:
		return localRoot, nil
	case inRange:
		return nonRoot, nil
	case !inter:
		return notInvolved, errs.New(errs.ErrRoot, "root %d is outside [0, %d)", root, len(c.peers))
	case root == Root:
		return remoteRoot, nil
	case root == ProcNull:
		return notInvolved, nil
	}
	return notInvolved, errs.New(errs.ErrRoot, "root %d is outside [0, %d) and is not Root or ProcNull", root, len(c.peers))
}

// setSharedBytes records the size that all ranks of an intracommunicator know.
func (c *Comm) setSharedBytes(a *coll.Args, bytes int) {
	if len(c.core.Remote) == 0 {
		a.Bytes = bytes
	}
}

func (c *Comm) needIntra() error {
	if len(c.core.Remote) > 0 {
		return errs.New(errs.ErrComm, "%s is an intercommunicator, and this call needs an intracommunicator", c.Name())
	}
	return nil
}
