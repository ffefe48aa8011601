package session

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
)

var kindNames = map[match.Kind]string{
	match.Send: "Send", match.SynchronousSend: "Ssend", match.ReadySend: "Rsend",
	match.Recv: "Recv", match.MatchedRecv: "Recv", match.MatchedProbe: "Recv",
}

// operation describes a pending operation, and names the limit that holds it up, if any.
func (now *snapshot) operation(e match.Entry) string {
	if e.OverLimit {
		return now.plainOperation(e) + " (" + match.OverLimitNote + ")"
	}
	return now.plainOperation(e)
}

func (now *snapshot) plainOperation(e match.Entry) string {
	switch {
	case e.Call != 0 && e.Kind.IsSend():
		return fmt.Sprintf("world rank %d to take %d bytes in %s", e.Peer, e.Bytes, now.call(e))
	case calls.ID(e.Function) == calls.PsendInit:
		return fmt.Sprintf("Pready of the partitions for world rank %d in %s", e.Peer, now.call(e))
	case e.Call != 0 && e.Peer == match.AnySource:
		return "any further message in " + now.call(e)
	case e.Call != 0:
		return fmt.Sprintf("a message from world rank %d in %s", e.Peer, now.call(e))
	case e.Kind.IsSend():
		dest := e.Peer
		if c := now.comm(e); c != nil {
			dest = max(slices.Index(c.Local, int32(dest)), slices.Index(c.Remote, int32(dest)))
		}
		return named(e, fmt.Sprintf("to %d, tag %d%s", dest, e.Tag, now.unlessWorld(e)))
	default:
		return named(e, fmt.Sprintf("from %s, tag %s%s", orAny(e.Source), orAny(e.Tag), now.unlessWorld(e)))
	}
}

// named adds the application's call to an operation's envelope: "RecvObject from 0, tag 7"
// or, if the call has returned, "Recv from 0, tag 7 (Irecv)".
func named(e match.Entry, envelope string) string {
	call := calls.ID(e.Function)
	if call.IsAsynchronous() {
		return fmt.Sprintf("%s %s (%v)", kindNames[e.Kind], envelope, call)
	}
	return fmt.Sprintf("%v %s", call, envelope)
}

func (now *snapshot) message(e match.Entry) string {
	if e.Call != 0 {
		return fmt.Sprintf("message of %d bytes from world rank %d in %s", e.Bytes, e.Peer, now.call(e))
	}
	return fmt.Sprintf("message of %d bytes from %d, tag %d%s", e.Bytes, e.Source, e.Tag, now.unlessWorld(e))
}

func orAny(n int32) string {
	if n < 0 {
		return "any"
	}
	return strconv.Itoa(int(n))
}

func (now *snapshot) comm(e match.Entry) *comm.Comm {
	byContext := func(c *comm.Comm, context uint64) int { return cmp.Compare(c.Context, context) }
	if i, found := slices.BinarySearchFunc(now.comms, e.Context, byContext); found {
		return now.comms[i]
	}
	return nil
}

func (now *snapshot) commName(e match.Entry) string {
	if c := now.comm(e); c != nil {
		return c.Name()
	}
	return "a new or freed communicator"
}

func (now *snapshot) unlessWorld(e match.Entry) string {
	if e.Context == worldContext {
		return ""
	}
	return ", on " + now.commName(e)
}

// call names the collective call that an entry belongs to.
func (now *snapshot) call(e match.Entry) string {
	c := now.comm(e)
	switch function, named := comm.FunctionOf(e.Call); {
	case e.Context == match.FinalContext:
		return "Finalize"
	case named && calls.ID(function) == calls.PsendInit:
		return fmt.Sprintf("the partitioned transfer with tag %d on %s", e.Tag, now.commName(e))
	case named:
		return fmt.Sprintf("%v on %s", calls.ID(function), now.commName(e))
	case !comm.IsPublic(e.Call):
		return cmp.Or(blockingCall(c), "a constructor or check on "+now.commName(e))
	case c != nil:
		for _, record := range c.History() {
			if record.Sequence() == e.Call {
				return nameOf(record) + " on " + c.Name()
			}
		}
	}
	return fmt.Sprintf("collective #%d on %s", e.Call, now.commName(e))
}
