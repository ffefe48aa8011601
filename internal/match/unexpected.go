package match

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Message is a message that has arrived and has no receive yet.
type Message = node[arrival]

// arrival is kept small, since there is one for every nonblocking send that is not yet received.
type arrival struct {
	order     uint64
	bytes     int
	peer      int32
	signature typesig.Signature
	sendID    uint64 // 0 for an eager message
	handle    btl.Handle
	extra     *arrivalExtra
}

type arrivalExtra struct {
	payload []byte
	indexed [wildcards - 1]*node[*node[arrival]] // not *Message: an alias in its own cycle crashes the compiler
}

// The high bits of a sendID describe the offer.
const (
	busyOfferBit    = 1 << 63 // it has the busyFlag
	carriedOfferBit = 1 << 62 // it holds the message
	offerBits       = busyOfferBit | carriedOfferBit
)

func (a *arrival) offerID() uint64 { return a.sendID &^ offerBits }

func (a *arrival) hasPayload() bool { return a.sendID == 0 || a.sendID&carriedOfferBit != 0 }

// unexpected holds messages under their own envelope and, for each kind of
// wildcard that the program has ever used, under that too. Once a collective call has
// failed, collective messages are also held under their call.
type unexpected struct {
	exact        table[arrival]
	wild         [wildcards - 1]table[*Message]
	wildUsed     [wildcards - 1]bool
	callsIndexed bool
	anyIndexed   bool
	arrivals     uint64

	free      [sizeClasses]freeList[arrival] // by the payload's size class; class 0 has none
	freeIndex freeList[*Message]
}

// copyMessage copies a message out of its frame.
func (u *unexpected) copyMessage(key *Envelope, a *arrival, payload []byte) *Message {
	class := 0
	if a.hasPayload() {
		class = sizeClass(len(payload))
	}
	msg := u.free[class].get()
	extra := msg.item.extra
	if class != 0 {
		if extra == nil {
			extra = newExtra(class)
		}
		extra.payload = append(extra.payload[:0], payload...)
	}
	u.arrivals++
	msg.key = Envelope{key.Context, key.Call, key.Source, key.Tag}
	kept := &msg.item
	kept.bytes, kept.peer, kept.signature, kept.sendID, kept.handle = a.bytes, a.peer, a.signature, a.sendID, a.handle
	kept.order, kept.extra = u.arrivals, extra
	return msg
}

// fill makes an offered message an eager one.
func (u *unexpected) fill(msg *Message, payload []byte) {
	a := &msg.item
	extra := newExtra(sizeClass(len(payload)))
	if a.extra != nil {
		extra.indexed = a.extra.indexed
	}
	a.sendID, a.extra, extra.payload = 0, extra, append(extra.payload[:0], payload...)
}

// spareExtras has, by size class, what the free lists had no room for. Without it a long backlog
// would make garbage as it drains, and the heap would grow to twice the backlog.
var spareExtras [sizeClasses]sync.Pool

func newExtra(class int) *arrivalExtra {
	if extra, ok := spareExtras[class].Get().(*arrivalExtra); ok {
		return extra
	}
	return &arrivalExtra{payload: make([]byte, 0, 1<<class)}
}

func (u *unexpected) recycle(msg *Message) {
	const keptBytes, keptMessages = 1 << 20, 1024
	class := 0
	if msg.item.hasPayload() {
		class = sizeClass(msg.item.bytes)
	}
	if !u.free[class].put(msg, min(keptBytes>>class, keptMessages)) && class != 0 {
		spareExtras[class].Put(msg.item.extra)
	}
}

func (u *unexpected) add(msg *Message) {
	u.exact.push(msg)
	switch {
	case !u.anyIndexed:
	case msg.key.Call == 0:
		for i, used := range u.wildUsed {
			if used {
				u.index(msg, wildcard(i+1))
			}
		}
	case u.callsIndexed:
		u.index(msg, wholeCall)
	}
}

// ofCall returns the messages of a collective call.
func (u *unexpected) ofCall(id callID) []*Message {
	if !u.callsIndexed {
		u.callsIndexed, u.anyIndexed = true, true
		for _, msg := range u.exact.where(func(msg *Message) bool { return msg.key.Call != 0 }) {
			u.index(msg, wholeCall)
		}
	}
	return u.wild[wholeCall-1].items(id.key())
}

func (u *unexpected) index(msg *Message, w wildcard) {
	if msg.item.extra == nil {
		msg.item.extra = new(arrivalExtra)
	}
	n := u.freeIndex.get()
	n.key, n.item = msg.key.with(w), msg
	msg.item.extra.indexed[w-1] = n
	u.wild[w-1].push(n)
}

// first returns the oldest message that key matches, or nil.
func (u *unexpected) first(key *Envelope) *Message {
	w := key.wildcard()
	if w == 0 {
		return u.exact.first(key)
	}
	if !u.wildUsed[w-1] {
		u.wildUsed[w-1], u.anyIndexed = true, true
		for _, msg := range u.inOrder(func(msg *Message) bool { return msg.key.Call == 0 }) {
			u.index(msg, w)
		}
	}
	if n := u.wild[w-1].first(key); n != nil {
		return n.item
	}
	return nil
}

func (u *unexpected) inOrder(match func(*Message) bool) []*Message {
	messages := u.exact.where(match)
	slices.SortFunc(messages, func(a, b *Message) int { return cmp.Compare(a.item.order, b.item.order) })
	return messages
}

func (u *unexpected) remove(msg *Message) {
	u.exact.remove(msg)
	if !u.anyIndexed || msg.item.extra == nil {
		return
	}
	for i, n := range msg.item.extra.indexed {
		if n != nil {
			u.wild[i].remove(n)
			n.item, msg.item.extra.indexed[i] = nil, nil
			u.freeIndex.put(n, 1024)
		}
	}
}

func (a *arrival) payload() []byte {
	if !a.hasPayload() {
		return nil
	}
	return a.extra.payload
}
