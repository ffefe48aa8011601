package messages

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// messenger is a third party's component that serves no collective, and only exchanges
// messages of its own.
type messenger struct {
	env *framework.Env
	// open, if not nil, is the end of Open.
	open func(*messenger) error
	// handler is guarded by the engine. Messages that come before it is set are kept.
	handler func(message)
	early   []message
	opened  *sync.Map
}

type message struct {
	peer   int
	header [2]uint64
	data   []byte
}

func (m *messenger) Open(env *framework.Env) error {
	m.env = env
	m.opened.Store(env.Rank(), m)
	env.HandleMessages(func(peer int, header [2]uint64, data []byte) {
		if m.handler != nil {
			m.handler(message{peer, header, data})
		} else {
			m.early = append(m.early, message{peer, header, bytes.Clone(data)})
		}
	})
	if m.open != nil {
		return m.open(m)
	}
	return nil
}

func (*messenger) Query(*coll.Comm) (*coll.Module, error) {
	return &coll.Module{Declined: "it only sends messages"}, nil
}

func (m *messenger) handle(handler func(message)) {
	m.env.Go(func() {
		m.handler = handler
		for _, early := range m.early {
			handler(early)
		}
	})
}

// inbox returns a channel with room for a copy of every message.
func (m *messenger) inbox(room int) <-chan message {
	inbox := make(chan message, room)
	m.handle(func(got message) { inbox <- message{got.peer, got.header, bytes.Clone(got.data)} })
	return inbox
}

// send waits until the btl has taken a message.
func (m *messenger) send(peer int, header [2]uint64, data []byte) error {
	done := make(chan error, 1)
	m.env.Go(func() { m.env.SendMessage(peer, header, data, func(err error) { done <- err }) })
	return <-done
}

// messengers is the instances of one component, by rank.
type messengers struct{ sync.Map }

func (all *messengers) component(name string, open func(*messenger) error) mpi.Option {
	return mpi.WithComponents(coll.New(name, func() coll.Component { return &messenger{open: open, opened: &all.Map} }))
}

func (all *messengers) of(c *mpi.Comm) *messenger {
	m, _ := all.Load(c.Rank())
	return m.(*messenger)
}

// overEveryTransportWith is overEveryTransport for a job with options.
func overEveryTransportWith(t *testing.T, ranks int, body func(*mpi.Comm) error, opts ...mpi.Option) {
	t.Helper()
	t.Run("inproc", func(t *testing.T) {
		if err := mpi.Run(ranks, body, opts...); err != nil {
			t.Fatal(err)
		}
	})
	for _, btl := range processBTLs() {
		t.Run(btl, func(t *testing.T) {
			job := testjob.Job{Ranks: ranks, Params: []string{"btl=" + btl}}
			if result := job.Launch(t, func() { mpi.Main(body, opts...) }); result.Status != 0 || result.Stderr != "" {
				t.Fatalf("the job exited with %d:\n%s", result.Status, result.Stderr)
			}
		})
	}
}

// pattern is the source of every message's bytes. Its period is prime.
var pattern = sync.OnceValue(func() []byte {
	p := make([]byte, 11<<20)
	for i := range p {
		p[i] = byte(i % 251)
	}
	return p
})

// A stream is the messages of one goroutine to one rank. The header holds the numbers of
// the stream and of the message.
type stream struct{ number, length uint64 }

// data has sizes on both sides of every limit that a frame has, and one of 10 MiB.
func (s stream) data(from int, i uint64) []byte {
	size := []int{0, 1, 8, 24, 25, 100}[i%6]
	switch {
	case s.number == 0 && i == s.length/2:
		size = effort(10<<20, 2<<20) + 3
	case i%256 == 0:
		size = 1<<(8+(i/256+s.number)%11) + int(s.number%3) - 1
	}
	return pattern()[(uint64(from)+7*s.number+i)%251:][:size]
}

// run sends most messages without done, from memory that it overwrites at once.
func (s stream) run(m *messenger, peer int) error {
	var scratch []byte
	for i := range s.length {
		header, data := [2]uint64{s.number, i}, s.data(m.env.Rank(), i)
		if i%100 == 99 {
			if err := m.send(peer, header, data); err != nil {
				return err
			}
			continue
		}
		m.env.Go(func() {
			scratch = append(scratch[:0], data...)
			m.env.SendMessage(peer, header, scratch, nil)
			clear(scratch)
		})
	}
	return nil
}

// expectStreams checks each message that arrives, and reports once the streams have ended.
func expectStreams(m *messenger, streams int, length uint64) <-chan error {
	verdict, next := make(chan error, 1), map[[2]uint64]uint64{}
	var first error
	m.handle(func(got message) {
		s, key := stream{got.header[0], length}, [2]uint64{uint64(got.peer), got.header[0]}
		if first == nil && (got.header[1] != next[key] || !bytes.Equal(got.data, s.data(got.peer, next[key]))) {
			first = fmt.Errorf("rank %d sent %d bytes as %v in place of message %d", got.peer, len(got.data), got.header, next[key])
		}
		if next[key]++; next[key] == length {
			if streams--; streams == 0 {
				verdict <- first
			}
		}
	})
	return verdict
}

// ringTraffic keeps the application's messages on the same connections.
func ringTraffic(c *mpi.Comm) error {
	for round := range 40 {
		size := 1 << (round % 20)
		got, before := make([]byte, size), (c.Rank()+c.Size()-1)%c.Size()
		_, err := c.Sendrecv(mpi.Slice(pattern()[c.Rank():][:size]), (c.Rank()+1)%c.Size(), 0, mpi.Slice(got), before, 0)
		if err != nil || !bytes.Equal(got, pattern()[before:][:size]) {
			return errors.Join(fmt.Errorf("the application's message of %d bytes is wrong", size), err)
		}
	}
	return nil
}

func TestComponentMessagesArriveWholeAndInOrder(t *testing.T) {
	const goroutines = 8 // for each peer, this rank included
	length := uint64(effort(4000, 600))
	var all messengers
	overEveryTransportWith(t, 3, func(c *mpi.Comm) error {
		m := all.of(c)
		verdict, results := expectStreams(m, goroutines*c.Size(), length), make(chan error)
		for i := range goroutines * c.Size() {
			go func() { results <- stream{uint64(i % goroutines), length}.run(m, i/goroutines) }()
		}
		err := ringTraffic(c)
		for range goroutines * c.Size() {
			err = errors.Join(err, <-results)
		}
		return errors.Join(err, <-verdict)
	}, all.component("messenger", nil))
}

// The first message is sent from Open and the rest from handlers, while every
// application is blocked outside MPI.
func TestComponentMessagesNeedNoCallFromTheApplication(t *testing.T) {
	const hops = 300
	var all messengers
	start := func(m *messenger) error {
		if m.env.Rank() == 0 {
			m.env.Go(func() { m.env.SendMessage(1, [2]uint64{1}, []byte{0}, nil) })
		}
		return nil
	}
	overEveryTransportWith(t, 3, func(c *mpi.Comm) error {
		m, route := all.of(c), make(chan []byte, 1)
		m.handle(func(got message) {
			hop, path := got.header[0], append(bytes.Clone(got.data), byte(c.Rank()))
			if hop < hops {
				m.env.SendMessage((c.Rank()+1)%c.Size(), [2]uint64{hop + 1}, path, nil)
			}
			if hop > hops-3 {
				route <- path
			}
		})
		path := <-route
		return equal("the route", string(path), string(bytes.Repeat([]byte{0, 1, 2}, hops)[:hops-2+(c.Rank()+2)%3+1]))
	}, all.component("messenger", start))
}

func TestEachComponentGetsItsOwnMessages(t *testing.T) {
	var first, second, partial messengers
	absentFromRank1 := func(m *messenger) error {
		if m.env.Rank() == 1 {
			return errors.ErrUnsupported
		}
		return nil
	}
	overEveryTransportWith(t, 2, func(c *mpi.Comm) (err error) {
		if c.Rank() == 0 {
			for i, all := range []*messengers{&partial, &second, &first} {
				err = errors.Join(err, all.of(c).send(1, [2]uint64{uint64(i), 1 << 63}, pattern()[:300_000]))
			}
			return err
		}
		toFirst, toSecond, toAbsent := first.of(c).inbox(3), second.of(c).inbox(3), partial.of(c).inbox(3)
		return errors.Join(
			equal("the first's header", (<-toFirst).header, [2]uint64{2, 1 << 63}),
			equal("the second's header", (<-toSecond).header, [2]uint64{1, 1 << 63}),
			equal("the number of other messages", len(toFirst)+len(toSecond)+len(toAbsent), 0))
	}, first.component("first", nil), second.component("second", nil), partial.component("partial", absentFromRank1))
}

func TestAMessageThatCannotBeSentSaysWhy(t *testing.T) {
	var all messengers
	err := mpi.Run(2, func(c *mpi.Comm) error {
		send := func(peer int) error { return all.of(c).send(peer, [2]uint64{}, nil) }
		return errors.Join(hasClass(send(2), mpi.ErrRank), hasClass(send(-1), mpi.ErrRank),
			c.Session().Finalize(), hasClass(send(0), mpi.ErrFinalized), hasClass(send(1), mpi.ErrFinalized))
	}, all.component("messenger", nil))
	if err != nil {
		t.Error(err)
	}
}
