package tcp

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/framework/btl"
)

type frame struct {
	peer    int
	header  btl.Header
	payload []byte
}

func sameFrame(a, b frame) bool {
	return a.peer == b.peer && a.header == b.header && bytes.Equal(a.payload, b.payload)
}

// recorder keeps what arrives. It has a place for frames whose first word is odd.
type recorder struct {
	frames   []frame
	failures map[int]error
	place    []byte
	inPlace  int // frames that arrived in their place
}

func (r *recorder) Deliver(peer int, header *btl.Header, payload []byte) {
	if len(r.place) > 0 && len(payload) > 0 && &payload[0] == &r.place[0] {
		r.inPlace++
	}
	r.frames = append(r.frames, frame{peer, *header, bytes.Clone(payload)})
}

func (r *recorder) Place(_ int, header *btl.Header, length int) []byte {
	if header[0]%2 == 0 {
		return nil
	}
	r.place = make([]byte, length)
	return r.place
}

func (r *recorder) Fail(peer int, cause error) {
	if r.failures == nil {
		r.failures = map[int]error{}
	}
	r.failures[peer] = cause
}

// edgeFrames lie on both sides of every length at which the code changes course.
func edgeFrames(peer int) []frame {
	random := rand.NewChaCha8([32]byte{byte(peer)})
	var frames []frame
	for _, edge := range []int{1, copyBytes, bufferBytes/4 - prefixBytes, bufferBytes - prefixBytes, 100_000, maxPayload - 1} {
		for _, length := range []int{edge - 1, edge, edge + 1} {
			f := frame{peer, btl.Header{uint64(len(frames)), random.Uint64(), random.Uint64(), random.Uint64()}, make([]byte, length)}
			_, _ = random.Read(f.payload)
			frames = append(frames, f)
		}
	}
	return frames
}

func encode(frames ...frame) (stream []byte) {
	for _, f := range frames {
		stream = append(appendPrefix(stream, &f.header, len(f.payload)), f.payload...)
	}
	return stream
}

func decode(stream []byte, readBytes int) (*recorder, error) {
	r := new(recorder)
	d := decoder{receiver: r, spares: new(spares), buffer: make([]byte, 0, bufferBytes)}
	for len(stream) > 0 {
		n := copy(d.space(), stream[:min(readBytes, len(stream))])
		if err := d.advance(n); err != nil {
			return r, err
		}
		stream = stream[n:]
	}
	return r, nil
}

func TestFramesSurviveAnyCut(t *testing.T) {
	want := edgeFrames(0)
	stream := encode(want...)
	for _, readBytes := range []int{7, prefixBytes, 4099, len(stream)} {
		got, err := decode(stream, readBytes)
		if err != nil || !slices.EqualFunc(got.frames, want, sameFrame) {
			t.Errorf("reads of %d bytes: %d of %d frames, error %v", readBytes, len(got.frames), len(want), err)
		}
		if got.inPlace != 4 {
			t.Errorf("reads of %d bytes: %d frames landed in their place, want the 4 long odd ones", readBytes, got.inPlace)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add(encode(edgeFrames(0)[:3]...), uint16(0))
	f.Add(encode(edgeFrames(0)[11]), uint16(5000))
	for _, length := range []int{maxPayload + 1, 1 << 32, -1} {
		f.Add(appendPrefix(nil, new(btl.Header), length), uint16(9))
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint16) {
		got, err := decode(stream, int(cut)+1)
		rest, ok := bytes.CutPrefix(stream, encode(got.frames...))
		if !ok {
			t.Fatal("the frames are not those of the stream")
		}
		var length uint64
		if len(rest) >= prefixBytes {
			if length = binary.LittleEndian.Uint64(rest); length <= uint64(len(rest)-prefixBytes) && length <= maxPayload {
				t.Fatal("a whole frame was not delivered")
			}
		}
		if (length > maxPayload) != (err != nil) {
			t.Fatalf("length %d gave error %v", length, err)
		}
	})
}
