package btltest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/btl"
)

// stream is the frames that one rank is to send to another. Their contents
// follow from their place, so the receiver can check each one.
type stream struct {
	from, to *rank
	lengths  []int
	noise    []byte
	// reply, if not nil, is allowed one more frame by each that arrives here.
	reply *stream

	allowed, sent, arrived atomic.Int64

	// Inside the sender's engine.
	endpoint btl.Endpoint
	header   btl.Header
	payload  []byte
	offered  bool
	// Inside the receiver's engine.
	place []byte
}

// noiseShifts is how many different payloads of each length there are.
const noiseShifts = 4093

func noise(length int) []byte {
	b := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
}

// frame returns the frame at index i. Its header uses every bit.
func (s *stream) frame(i int) (btl.Header, []byte) {
	random := rand.NewPCG(uint64(s.from.number)<<32|uint64(s.to.number), uint64(i))
	header := btl.Header{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}
	return header, s.noise[header[0]%noiseShifts:][:s.lengths[i]]
}

func (s *stream) String() string {
	return fmt.Sprintf("rank %d to rank %d", s.from.number, s.to.number)
}

// allow lets n more frames go.
func (s *stream) allow(n int) {
	s.allowed.Add(int64(n))
	s.from.engine.Wake()
}

// sendMore sends, inside the sender's engine, until the btl refuses.
func (s *stream) sendMore() (worked bool) {
	s.from.sending = true
	defer func() { s.from.sending = false }()
	for s.sent.Load() < s.allowed.Load() && s.connect() {
		i := int(s.sent.Load())
		if !s.offered {
			header, payload := s.frame(i)
			s.header, s.payload, s.offered = header, append(s.payload[:0], payload...), true
		}
		// A frame may be held back until the next poll, though no other follows.
		if !s.endpoint.Send(&s.header, s.payload, i%4 != 3) {
			break
		}
		s.header, s.offered, worked = btl.Header{}, false, true
		clear(s.payload)
		s.sent.Add(1)
	}
	return worked
}

func (s *stream) connect() bool {
	if s.endpoint != nil {
		return true
	}
	endpoint, err := s.from.module.Connect(s.to.number)
	if err != nil || endpoint == nil {
		s.from.job.fault("%v: Connect returned %v, %v", s, endpoint, err)
		s.allowed.Store(0)
		return false
	}
	s.endpoint = endpoint
	return true
}

// check returns what is wrong with a frame that comes next, or nil.
func (s *stream) check(header *btl.Header, length int) error {
	i := int(s.arrived.Load())
	if i >= int(s.allowed.Load()) {
		return fmt.Errorf("a frame came after the last of the %d that were sent", i)
	}
	if want, _ := s.frame(i); *header != want {
		for other := range s.lengths {
			if h, _ := s.frame(other); h == *header {
				return fmt.Errorf("frame %d came in the place of frame %d", other, i)
			}
		}
		return fmt.Errorf("frame %d has the header %x, want %x", i, *header, want)
	}
	if length != s.lengths[i] {
		return fmt.Errorf("frame %d has %d bytes, want %d", i, length, s.lengths[i])
	}
	return nil
}

func (s *stream) deliver(header *btl.Header, payload []byte) error {
	if err := s.check(header, len(payload)); err != nil {
		return err
	}
	i := int(s.arrived.Load())
	_, want := s.frame(i)
	if err := compare(payload, want); err != nil {
		return fmt.Errorf("frame %d: %w", i, err)
	}
	if s.reply != nil && int(s.reply.allowed.Load()) < len(s.reply.lengths) {
		s.reply.allowed.Add(1)
		s.reply.sendMore()
	}
	s.arrived.Add(1)
	return nil
}

// placeFor has a place for every other frame.
func (s *stream) placeFor(length int) []byte {
	if s.arrived.Load()%2 == 0 {
		return nil
	}
	s.place = append(s.place[:0], make([]byte, length)...)
	return s.place[:length:length]
}

func compare(got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("byte %d of %d is %#x, want %#x", i, len(want), got[i], want[i])
		}
	}
	return fmt.Errorf("%d bytes, want %d", len(got), len(want))
}
