package match

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// wiredRank is one of two ranks whose frames move only when the test says, so that it
// can count round trips.
type wiredRank struct {
	engine   *progress.Engine
	matcher  *Matcher
	receiver btl.Receiver
	rank     int
	outbox   []sentFrame
}

type sentFrame struct {
	header  btl.Header
	payload []byte
}

func (r *wiredRank) Send(h *btl.Header, payload []byte, _ bool) bool {
	r.outbox = append(r.outbox, sentFrame{*h, bytes.Clone(payload)})
	return true
}

func newWiredRank(t *testing.T, rank, limit int) *wiredRank {
	t.Helper()
	r := &wiredRank{engine: progress.Start(progress.Config{}), rank: rank}
	t.Cleanup(r.engine.Stop)
	transport := &peer.Transport{Name: "wire", Module: btl.Module{MaxPayload: btl.MinPayload, EagerLimit: btl.MinPayload}}
	peers := peer.New(peer.Config{
		Engine: r.engine, Size: 2, Lost: func(int) { t.Error("a frame was refused") },
		Connect: func(int) (*peer.Transport, btl.Endpoint, error) { return transport, r, nil },
	})
	r.matcher = New(Config{
		Engine: r.engine, Peers: peers, Requests: request.NewReporter(r.engine), Logger: slog.New(slog.DiscardHandler),
		Rank: rank, Size: 2, UnexpectedLimit: limit,
	})
	r.receiver = r.matcher.Receiver(transport)
	return r
}

func (r *wiredRank) deliverTo(other *wiredRank) {
	var frames []sentFrame
	r.engine.Do(func() {
		r.engine.PollInside()
		frames, r.outbox = r.outbox, nil
	})
	other.engine.Do(func() {
		for _, f := range frames {
			other.receiver.Deliver(r.rank, &f.header, f.payload)
		}
	})
}

// start begins a send from rank 1 or a receive on rank 0.
func (r *wiredRank) start(kind Kind, tag int, data []byte) *request.Record {
	record := &request.Record{Outcome: new(request.Outcome)}
	key := Envelope{Context: 1, Source: 1, Tag: int32(tag)}
	r.engine.Do(func() {
		r.matcher.StartInside(record, &Post{Envelope: key, Kind: kind, Peer: int32(1 - r.rank), Data: datatype.Bytes(data).Span()})
	})
	return record
}

// heldBytes returns what the unexpected messages count against the limit.
func (r *wiredRank) heldBytes() (held int) {
	r.engine.Do(func() {
		for msg := range r.matcher.unexpected.exact.all() {
			if msg.item.sendID == 0 {
				held += cost(msg.item.bytes)
			}
		}
	})
	return held
}

func TestReceivesBeyondTheLimitShareTheirRoundTrips(t *testing.T) {
	const messages, messageBytes, limit = 10_000, 64, 256 << 10 // an eighth of them fit
	payload := func(tag int) []byte {
		return binary.LittleEndian.AppendUint64(make([]byte, messageBytes-8), uint64(tag))
	}
	for name, tagOf := range map[string]func(i int) int{
		"forwards":          func(i int) int { return i },
		"backwards":         func(i int) int { return messages - 1 - i },
		"second half first": func(i int) int { return (i + messages/2) % messages },
	} {
		t.Run(name, func(t *testing.T) {
			receiver, sender := newWiredRank(t, 0, limit), newWiredRank(t, 1, limit)
			sends := make([]*request.Record, messages)
			for tag := range sends {
				sends[tag] = sender.start(Send, tag, payload(tag))
			}
			sender.deliverTo(receiver)
			trips, got := 0, make([]byte, messageBytes)
			for i := range messages {
				for r := receiver.start(Recv, tagOf(i), got); !r.Event.Done(); trips++ {
					receiver.deliverTo(sender)
					sender.deliverTo(receiver)
					if held := receiver.heldBytes(); held > limit+limit/32 || trips > messages/25 {
						t.Fatalf("after %d messages and %d round trips, the receiver holds %d bytes", i, trips, held)
					}
				}
				if !bytes.Equal(got, payload(tagOf(i))) {
					t.Fatalf("the message with tag %d is %v", tagOf(i), got)
				}
			}
			if tag := slices.IndexFunc(sends, func(r *request.Record) bool { return !r.Event.Done() || r.Err != nil }); tag >= 0 {
				t.Errorf("the send with tag %d has not succeeded", tag)
			}
			t.Log(trips, "round trips")
		})
	}
}

// Offers, pushes, grants and cancellations cross in every order.
func TestEachSendIsDeliveredOrCancelledAndItsCreditReturned(t *testing.T) {
	const messages, limit = 400, 16 << 10
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		receiver, sender := newWiredRank(t, 0, limit), newWiredRank(t, 1, limit)
		sends, receives := make([]*request.Record, 0, messages), make([]*request.Record, messages)
		sent, got := make([][]byte, messages), make([][]byte, messages)
		for order := random.Perm(messages); len(order) > 0; {
			switch step := random.IntN(20); {
			case step < 10 && len(sends) < messages:
				tag := len(sends)
				sent[tag] = bytes.Repeat([]byte{byte(tag)}, random.IntN(1<<random.IntN(11)))
				sends = append(sends, sender.start([]Kind{Send, Send, Send, SynchronousSend}[random.IntN(4)], tag, sent[tag]))
			case step < 14:
				tag := order[0]
				got[tag], order = make([]byte, random.IntN(2048)), order[1:]
				receives[tag] = receiver.start(Recv, tag, got[tag])
			case step < 16 && len(sends) > 0:
				_ = sender.matcher.Cancel(sends[random.IntN(len(sends))])
			case step < 18:
				sender.deliverTo(receiver)
			default:
				receiver.deliverTo(sender)
			}
		}
		for range 4 {
			sender.deliverTo(receiver)
			receiver.deliverTo(sender)
		}
		for tag, send := range sends {
			r, fits := receives[tag], min(len(sent[tag]), len(got[tag]))
			delivered := r.Event.Done() && r.Bytes == fits && bytes.Equal(got[tag][:fits], sent[tag][:fits]) && (r.Err == nil) == (fits == len(sent[tag]))
			if !send.Event.Done() || send.Err == nil && !delivered || send.Err != nil && (!errors.Is(send.Err, request.ErrCancelled) || r.Event.Done()) {
				t.Fatalf("seed %d, tag %d: the send has %+v, and the receive %+v", seed, tag, send.Outcome, r.Outcome)
			}
		}
		var credit int
		sender.engine.Do(func() { credit += sender.matcher.remotes[0].credit })
		receiver.engine.Do(func() { credit += receiver.matcher.remotes[1].creditToReturn })
		if credit != limit {
			t.Fatalf("seed %d: the credit adds up to %d, want %d", seed, credit, limit)
		}
	}
}
