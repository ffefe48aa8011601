package match

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"math"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// scriptedFrame is one step of a fuzz input, where it is a run of varints.
type scriptedFrame struct {
	peer, how uint64
	header    btl.Header
	words     words
	length    uint64 // of the payload
}

// The bits of scriptedFrame.how.
const (
	carriesWords = 1 << iota // the payload is words, whatever length says
	asksPlace                // the btl calls Place first
	findsFull                // the btl refuses what the matcher sends meanwhile
)

func (f *scriptedFrame) fields() []*uint64 {
	h, w := &f.header, &f.words
	return []*uint64{&f.peer, &f.how, &h[0], &h[1], &h[2], &h[3], &w[0], &w[1], &w[2], &f.length}
}

func encodeScript(frames ...scriptedFrame) (script []byte) {
	for _, f := range frames {
		for _, field := range f.fields() {
			script = binary.AppendUvarint(script, *field)
		}
	}
	return script
}

func decodeScript(script []byte) (frames []scriptedFrame) {
	for r := bytes.NewReader(script); r.Len() > 0; {
		var f scriptedFrame
		for _, field := range f.fields() {
			*field, _ = binary.ReadUvarint(r) // any value will do
		}
		frames = append(frames, f)
	}
	return frames
}

// fencedPost is an operation whose buffer lies amid bytes that nobody may write.
type fencedPost struct {
	record   request.Record
	memory   []byte
	writable func(i int) bool
	final    []byte // memory as it was at completion
}

const (
	fenceBytes = 64
	untouched  = 0xa5
)

// fuzzedRank is rank 0 of three, over a btl that drops all that it is given.
type fuzzedRank struct {
	engine   *progress.Engine
	peers    *peer.Layer
	matcher  *Matcher
	receiver btl.Receiver
	posts    []*fencedPost
	full     bool
}

func (r *fuzzedRank) Send(*btl.Header, []byte, bool) bool { return !r.full }

func newFuzzedRank(engine *progress.Engine) *fuzzedRank {
	r := &fuzzedRank{engine: engine}
	transport := &peer.Transport{Name: "fuzz", Module: btl.Module{MaxPayload: btl.MinPayload, EagerLimit: 64, Memory: new(shmem.Heap)}}
	r.peers = peer.New(peer.Config{
		Engine: engine, Size: 3,
		Connect: func(int) (*peer.Transport, btl.Endpoint, error) { return transport, r, nil },
		Lost:    func(int) {},
	})
	r.matcher = New(Config{
		Engine: engine, Peers: r.peers, Requests: request.NewReporter(engine), Logger: slog.New(slog.DiscardHandler),
		Size: 3, Goroutines: true, UnexpectedLimit: 200, Stalled: func([]Entry) {},
	})
	r.matcher.OpenContext(1, []int32{0, 1, 2}, nil)
	r.receiver = r.matcher.Receiver(transport)
	return r
}

// post starts an operation on count bytes that lie stride apart.
func (r *fuzzedRank) post(kind Kind, key Envelope, rank int32, count, stride int) *fencedPost {
	p := &fencedPost{memory: bytes.Repeat([]byte{untouched}, count*stride+2*fenceBytes)}
	p.writable = func(i int) bool {
		i -= fenceBytes
		return kind == Recv && i >= 0 && i < count*stride && i%stride == 0
	}
	buffer := datatype.View(p.memory[fenceBytes:], 1, datatype.Vector(count, 1, stride, datatype.For[byte]()))
	p.record.Outcome = new(request.Outcome)
	r.matcher.StartInside(&p.record, &Post{Envelope: key, Kind: kind, Peer: rank, Data: buffer.Span(), Found: new(Found)})
	r.posts = append(r.posts, p)
	return p
}

// The ids of the operations that postAll starts. Each uses its id as its tag.
const (
	smallRecv = iota + 1
	largeRecv
	stridedRecv
	collectiveRecv
	wildcardRecv
	probe
	matchedProbe
	contiguousSend
	stridedSend
	cancellingSend
	sendWithoutCredit
)

// helloFrame is the peer layer's first.
const helloFrame peer.Type = 1

const largeBytes = splitBytes + 100

func keyOf(id int32) Envelope {
	key := Envelope{Context: 1, Source: 1, Tag: id}
	if id == collectiveRecv {
		key.Call = 1
	}
	return key
}

func (r *fuzzedRank) postAll() {
	r.post(Recv, keyOf(smallRecv), 1, 16, 1)
	r.post(Recv, keyOf(largeRecv), 1, largeBytes, 1)
	r.post(Recv, keyOf(stridedRecv), 1, 100, 3)
	r.post(Recv, keyOf(collectiveRecv), 1, 32, 1)
	r.post(Recv, Envelope{Context: 2, Source: AnySource, Tag: AnyTag}, AnySource, 16, 1)
	r.post(Probe, keyOf(probe), 1, 0, 1)
	r.post(MatchedProbe, keyOf(matchedProbe), 1, 0, 1)
	r.post(Send, keyOf(contiguousSend), 2, 1000, 1)
	r.post(Send, keyOf(stridedSend), 2, 1000, 2)
	r.matcher.cancelOp(r.post(SynchronousSend, keyOf(cancellingSend), 2, 8, 1).record.Pending.(*op), request.ErrCancelled)
	r.matcher.remotes[1].credit = 0
	r.post(Send, keyOf(sendWithoutCredit), 1, 8, 1)
}

func (r *fuzzedRank) deliver(f *scriptedFrame) {
	payload := bytes.Repeat([]byte{^byte(untouched)}, int(f.length%(2*largeBytes)))
	if f.how&carriesWords != 0 {
		payload = f.words.encode(make([]byte, wordsBytes))
	}
	r.full = f.how&findsFull != 0
	if f.how&asksPlace != 0 {
		if place := r.receiver.Place(int(f.peer), &f.header, len(payload)); place != nil {
			copy(place, payload)
			payload = place
		}
	}
	r.receiver.Deliver(int(f.peer), &f.header, payload)
}

// settle does what the engine would before the next frame, and notes what has completed.
func (r *fuzzedRank) settle() {
	r.engine.Do(func() {
		r.matcher.beforeSleep()
		r.engine.PollInside()
	})
	for _, p := range r.posts {
		if p.final == nil && p.record.Event.Done() {
			p.final = slices.Clone(p.memory)
		}
	}
}

var errScriptOver = errors.New("the script is over")

// play delivers frames to pending operations, has later receives take what is
// left unmatched, and checks every buffer.
func play(t *testing.T, frames []scriptedFrame) []*fencedPost {
	t.Helper()
	engine := progress.Start(progress.Config{})
	r := newFuzzedRank(engine)
	engine.Do(r.postAll)
	for i := range frames {
		engine.Do(func() { r.deliver(&frames[i]) })
		r.settle()
	}
	engine.Do(func() {
		for _, message := range r.matcher.Unmatched() {
			r.post(Recv, message.Envelope, int32(message.Peer), 16, 1)
		}
		r.peers.Shutdown(errScriptOver)
		r.matcher.Shutdown(errScriptOver)
	})
	engine.Stop()

	for i, p := range r.posts {
		if !p.record.Event.Done() {
			t.Errorf("operation %d outlived the matcher", i+1)
		}
		if p.final != nil && !bytes.Equal(p.final, p.memory) {
			t.Errorf("operation %d had its buffer written after it completed", i+1)
		}
		for at, b := range p.memory {
			if b != untouched && !p.writable(at) {
				t.Fatalf("operation %d had byte %d written, which is not its to receive", i+1, at-fenceBytes)
			}
		}
	}
	return r.posts
}

func enveloped(kind peer.Type, key Envelope, length uint64) scriptedFrame {
	f := scriptedFrame{peer: 1, length: length}
	key.encode(&f.header, kind, 0, 0)
	return f
}

func (f scriptedFrame) with(w words) scriptedFrame {
	f.how, f.words = f.how|carriesWords, w
	return f
}

func offerOf(id int32, size uint64) scriptedFrame {
	return enveloped(offerFrame, keyOf(id), 0).with(words{size, 77, 1})
}

func pushableOfferOf(id int32, size uint64) scriptedFrame {
	return offerOf(id, size).with(words{size, 77})
}

func pushOf(length uint64) scriptedFrame {
	return scriptedFrame{peer: 1, header: peer.Header(pushFrame, 77, 0, 0), length: length}
}

func dataOf(id, offset, length uint64) scriptedFrame {
	return scriptedFrame{peer: 1, how: asksPlace, header: peer.Header(dataFrame, id, offset, 0), length: length}
}

func grantOf(id, offset, length, how uint64) scriptedFrame {
	return scriptedFrame{peer: 2, how: how, header: peer.Header(grantFrame, id, 77, offset)}.with(words{length})
}

func (f scriptedFrame) last() scriptedFrame {
	f.header[3] |= lastFlag
	return f
}

func bare(rank uint64, kind peer.Type, a, b uint64) scriptedFrame {
	return scriptedFrame{peer: rank, header: peer.Header(kind, a, b, 0)}
}

// seeds has scripts that each end one operation, well or badly.
var seeds = []struct {
	name   string
	id     int
	fails  bool
	frames []scriptedFrame
}{
	{"eager", smallRecv, false, []scriptedFrame{enveloped(eagerFrame, keyOf(smallRecv), 16)}},
	{"eager too long", smallRecv, true, []scriptedFrame{enveloped(eagerFrame, keyOf(smallRecv), 17)}},
	{"wildcard", wildcardRecv, false, []scriptedFrame{enveloped(eagerFrame, Envelope{Context: 2}, 5)}},
	{"probe", probe, false, []scriptedFrame{enveloped(eagerFrame, keyOf(probe), 40)}},
	{"matched probe", matchedProbe, false, []scriptedFrame{offerOf(matchedProbe, 40)}},
	{"offer taken back", probe, false, []scriptedFrame{offerOf(probe, 40), bare(1, cancelFrame, 77, 0)}},
	{"strided data", stridedRecv, false, []scriptedFrame{offerOf(stridedRecv, 100), dataOf(stridedRecv, 0, 60), dataOf(stridedRecv, 60, 40)}},
	{"data past the end", smallRecv, true, []scriptedFrame{offerOf(smallRecv, 99), dataOf(smallRecv, 8, 9)}},
	{"data whose end wraps", smallRecv, true, []scriptedFrame{offerOf(smallRecv, 16), dataOf(smallRecv, math.MaxUint64, 2)}},
	{"data after completion", smallRecv, false, []scriptedFrame{offerOf(smallRecv, 8), dataOf(smallRecv, 0, 8), dataOf(smallRecv, 8, 8)}},
	{"negative size", smallRecv, true, []scriptedFrame{offerOf(smallRecv, math.MaxUint64)}},
	{"split copy", largeRecv, false, []scriptedFrame{
		bare(1, helloFrame, 0, 0), bare(1, creditFrame, 200, 0), grantOf(contiguousSend, 0, 0, 0).last(), grantOf(stridedSend, 0, 0, 0).last(), grantOf(cancellingSend, 0, 0, 0).last(),
		offerOf(largeRecv, largeBytes), bare(1, placedFrame, largeRecv, 100), dataOf(largeRecv, 100, splitBytes),
	}},
	{"grants to a full btl", stridedSend, false, []scriptedFrame{grantOf(stridedSend, 0, 400, findsFull), grantOf(stridedSend, 400, 600, 0).last()}},
	{"grant past the end", contiguousSend, true, []scriptedFrame{grantOf(contiguousSend, 1, 1000, 0)}},
	{"pushed", sendWithoutCredit, false, []scriptedFrame{
		bare(1, creditFrame, 200, 0), scriptedFrame{peer: 1, header: peer.Header(grantFrame, sendWithoutCredit, 77, 0)}.with(words{8}).last(),
	}},
	{"push after the grant", smallRecv, false, []scriptedFrame{pushableOfferOf(smallRecv, 16), pushOf(16)}},
	{"push too short", smallRecv, true, []scriptedFrame{pushableOfferOf(smallRecv, 16), pushOf(15)}},
	{"push to a probed message", matchedProbe, false, []scriptedFrame{pushableOfferOf(matchedProbe, 16), pushOf(16)}},
	{"cancelled", cancellingSend, true, []scriptedFrame{bare(2, cancelledFrame, cancellingSend, 0)}},
	{"credit never spent", contiguousSend, true, []scriptedFrame{bare(2, creditFrame, 1, 0)}},
	{"peer in Finalize", collectiveRecv, true, []scriptedFrame{bare(1, finalizingFrame, 0, 0)}},
	{"abandoned", collectiveRecv, true, []scriptedFrame{bare(1, abandonFrame, 1, 1)}},
	{"unknown rank and type", smallRecv, true, []scriptedFrame{bare(3, helloFrame, 0, 0), bare(1, 0, 0, 0)}},
}

// The seeds are of use to the fuzzer only while they reach what their names say.
func TestSeedsEndTheirOperations(t *testing.T) {
	for _, seed := range seeds {
		err := play(t, decodeScript(encodeScript(seed.frames...)))[seed.id-1].record.Err
		if errors.Is(err, errScriptOver) || (err != nil) != seed.fails {
			t.Errorf("%s: the operation ended with %v", seed.name, err)
		}
	}
}

func FuzzFrames(f *testing.F) {
	for _, seed := range seeds {
		f.Add(encodeScript(seed.frames...))
	}
	f.Fuzz(func(t *testing.T, script []byte) { play(t, decodeScript(script)) })
}
