package shmem

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/framework/btl"
)

// recorder keeps the payloads that arrive, and the last failure.
type recorder struct {
	btl.Receiver
	payloads [][]byte
	failure  error
}

func (r *recorder) Deliver(_ int, _ *btl.Header, payload []byte) {
	r.payloads = append(r.payloads, bytes.Clone(payload))
}

func (r *recorder) Fail(_ int, cause error) { r.failure = cause }

const fuzzedPayload = leastBulk / quarters

func openEnds(t *testing.T) (*writer, *reader) {
	t.Helper()
	end, err := openRing(make([]byte, RingBytes(0, fuzzedPayload)), func() {})
	if err != nil {
		t.Fatal(err)
	}
	return &writer{ring: end, polls: new(uint64)}, &reader{ring: end}
}

// Each two bytes of the plan are the length of a frame, and whether to read first.
func FuzzRingCarriesFrames(f *testing.F) {
	f.Add([]byte{0, 0, 88, 0, 89, 0x80, 0, 16, 0, 16, 0, 16, 255, 15, 0, 16, 1, 0})
	f.Add(bytes.Repeat([]byte{200, 9}, 40))
	f.Fuzz(func(t *testing.T, plan []byte) {
		w, r := openEnds(t)
		var got recorder
		var want [][]byte
		for ; len(plan) >= 2; plan = plan[2:] {
			word := binary.LittleEndian.Uint16(plan)
			if word&0x8000 != 0 {
				r.read(&got, 2)
			}
			payload := bytes.Repeat([]byte{byte(len(want))}, int(word&0x7fff)%(fuzzedPayload+1))
			for !w.Send(new(btl.Header), payload, false) {
				if !r.read(&got, 1) {
					t.Fatalf("an empty ring refuses %d bytes", len(payload))
				}
			}
			want = append(want, payload)
		}
		if r.read(&got, len(r.slots)); got.failure != nil || !slices.EqualFunc(got.payloads, want, bytes.Equal) {
			t.Fatalf("%d frames arrived of %d, or some changed: %v", len(got.payloads), len(want), got.failure)
		}
	})
}

// Each four bytes are the length that a damaged stamp states.
func FuzzRingSurvivesAnyLength(f *testing.F) {
	f.Add([]byte{0, 16, 0, 0, 1, 16, 0, 0})
	f.Add([]byte{5, 0, 0, 0, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, lengths []byte) {
		_, r := openEnds(t)
		for ; len(lengths) >= 4; lengths = lengths[4:] {
			length := binary.LittleEndian.Uint32(lengths)
			r.slot(0).stamp.Store((r.frames+1)<<32 | uint64(length))
			var got recorder
			r.read(&got, 1)
			if length > fuzzedPayload && (got.failure == nil || got.payloads != nil) ||
				length <= fuzzedPayload && (len(got.payloads) != 1 || len(got.payloads[0]) != int(length)) {
				t.Fatalf("a length of %d gave %d frames and %v", length, len(got.payloads), got.failure)
			}
		}
	})
}
