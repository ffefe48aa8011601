package main

import (
	"errors"

	"github.com/mica-mpi/mica/mpi"
)

// A style is a way to send and receive a pingpong's messages.
type style struct {
	name       string
	send, recv func(*styledPingpong) error
	layout     *layout // nil: contiguous
	persistent bool
}

func plainSend(p *styledPingpong) error { return p.comm.Send(p.in, p.peer, dataTag) }
func plainRecv(p *styledPingpong) error { return failure(p.comm.Recv(p.out, p.peer, dataTag)) }

func failure(_ mpi.Status, err error) error { return err }

var styles = []style{
	{
		name: "any", send: plainSend,
		recv: func(p *styledPingpong) error { return failure(p.comm.Recv(p.out, mpi.AnySource, mpi.AnyTag)) },
	},
	{name: "ssend", send: func(p *styledPingpong) error { return p.comm.Ssend(p.in, p.peer, dataTag) }, recv: plainRecv},
	{name: "bsend", send: func(p *styledPingpong) error { return p.comm.Bsend(p.in, p.peer, dataTag) }, recv: plainRecv},
	{
		name: "nonblocking",
		send: func(p *styledPingpong) error { return failure(p.comm.Isend(p.in, p.peer, dataTag).Wait()) },
		recv: func(p *styledPingpong) error { return failure(p.comm.Irecv(p.out, p.peer, dataTag).Wait()) },
	},
	{
		name: "persistent", persistent: true,
		send: func(p *styledPingpong) error { return startAndWait(p.sending) },
		recv: func(p *styledPingpong) error { return startAndWait(p.receiving) },
	},
	{name: "test", send: plainSend, recv: recvByTest},
	{name: "probe", send: plainSend, recv: recvByProbe},
	{name: "iprobe", send: plainSend, recv: recvByIprobe},
	{name: "mprobe", send: plainSend, recv: recvByMprobe},
	{name: "improbe", send: plainSend, recv: recvByImprobe},
	{name: "vector", send: plainSend, recv: plainRecv, layout: everyFourth},
	{name: "indexed", send: plainSend, recv: plainRecv, layout: unevenBlocks},
	{name: "subarray", send: plainSend, recv: plainRecv, layout: innerColumns},
}

func startAndWait(request *mpi.Request) error {
	if err := request.Start(); err != nil {
		return err
	}
	return failure(request.Wait())
}

func recvByTest(p *styledPingpong) error {
	request := p.comm.Irecv(p.out, p.peer, dataTag)
	for {
		if _, done, err := request.Test(); done || err != nil {
			return err
		}
	}
}

func recvByProbe(p *styledPingpong) error {
	if _, err := p.comm.Probe(p.peer, dataTag); err != nil {
		return err
	}
	return plainRecv(p)
}

func recvByIprobe(p *styledPingpong) (err error) {
	for found := false; !found; {
		if _, found, err = p.comm.Iprobe(p.peer, dataTag); err != nil {
			return err
		}
	}
	return plainRecv(p)
}

func recvByMprobe(p *styledPingpong) error {
	message, _, err := p.comm.Mprobe(p.peer, dataTag)
	if err != nil {
		return err
	}
	return failure(message.Recv(p.out))
}

func recvByImprobe(p *styledPingpong) (err error) {
	var message *mpi.Message
	for message == nil {
		if message, _, err = p.comm.Improbe(p.peer, dataTag); err != nil {
			return err
		}
	}
	return failure(message.Recv(p.out))
}

func (s *style) benchmark() *benchmark {
	b := *pingpongBenchmark
	b.name, b.open = "pingpong_"+s.name, s.open
	if s.layout != nil {
		b.blocks = func(int) int { return widestStride }
	}
	return &b
}

type styledPingpong struct {
	pair
	style              *style
	peer, count        int
	in, out            mpi.Buffer
	sending, receiving *mpi.Request
}

func (s *style) open(comm *mpi.Comm, count int) (_ workload, err error) {
	if comm.Rank() > 1 {
		return pingpongBenchmark.open(comm, 0)
	}
	p := &styledPingpong{style: s, peer: 1 - comm.Rank(), count: count}
	if s.layout == nil {
		p.pair = newPair(comm, count, 1)
		p.in, p.out = mpi.Slice(p.send), mpi.Slice(p.recv)
	} else {
		t := s.layout.describe(count)
		p.pair = newPair(comm, layoutSpan(count), 1)
		p.in, p.out = mpi.View(p.send, 1, t), mpi.View(p.recv, 1, t)
	}
	if s.persistent {
		if p.sending, err = comm.SendInit(p.in, p.peer, dataTag); err != nil {
			return nil, err
		}
		p.receiving, err = comm.RecvInit(p.out, p.peer, dataTag)
	}
	return p, err
}

func (*styledPingpong) messagesPerCall() int { return 2 }

func (p *styledPingpong) run(n int) (err error) {
	for turn := p.rank; turn < p.rank+2*n && err == nil; turn++ {
		if turn%2 == 0 {
			err = p.style.send(p)
		} else {
			err = p.style.recv(p)
		}
	}
	return err
}

func (p *styledPingpong) check() error {
	if p.style.layout == nil {
		return p.pair.check()
	}
	arrived := make([]bool, len(p.recv))
	for k := range p.count {
		arrived[p.style.layout.position(p.count, k)] = true
	}
	return p.expect(func(i int) float64 {
		if !arrived[i] {
			return invalid
		}
		return p.input(p.peer, i)
	})
}

func (p *styledPingpong) close() error {
	if !p.style.persistent {
		return nil
	}
	return errors.Join(p.sending.Free(), p.receiving.Free())
}
