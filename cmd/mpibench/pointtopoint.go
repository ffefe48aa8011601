package main

import "github.com/mica-mpi/mica/mpi"

const (
	window  = 64 // messages between a stream's acknowledgements
	dataTag = 1
	ackTag  = 2
)

var pingpongBenchmark = &benchmark{
	name: "pingpong", unit: microseconds, minRanks: 2, blocks: oneBlock, gauge: (*meter).time,
	open: func(comm *mpi.Comm, count int) (workload, error) {
		return &pingpong{newPair(comm, count, 1)}, nil
	},
}

var streamBenchmark = &benchmark{
	name: "stream", unit: microseconds, minRanks: 2, blocks: func(int) int { return window }, gauge: (*meter).time,
	open: func(comm *mpi.Comm, count int) (workload, error) { return newStream(comm, count), nil },
}

// A pair is traffic between ranks 0 and 1. Other ranks have no part in it.
type pair struct {
	buffers
	comm *mpi.Comm
}

func newPair(comm *mpi.Comm, count, recvBlocks int) pair {
	if comm.Rank() > 1 {
		count = 0
	}
	return pair{newBuffers(comm, count, count*recvBlocks), comm}
}

func (p *pair) check() error {
	return p.expect(func(i int) float64 { return p.input(1-p.rank, i%len(p.send)) })
}

func (*pair) close() error { return nil }

type pingpong struct{ pair }

func (*pingpong) messagesPerCall() int { return 2 }

func (p *pingpong) run(n int) error {
	if p.rank > 1 {
		return nil
	}
	peer := 1 - p.rank
	for turn := p.rank; turn < p.rank+2*n; turn++ {
		var err error
		if turn%2 == 0 {
			err = p.comm.Send(mpi.Slice(p.send), peer, dataTag)
		} else {
			_, err = p.comm.Recv(mpi.Slice(p.recv), peer, dataTag)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A stream sends one buffer again and again, each message of a window to a
// place of its own.
type stream struct {
	pair
	requests [window]*mpi.Request
}

func newStream(comm *mpi.Comm, count int) *stream {
	if comm.Rank() == 0 {
		return &stream{pair: newPair(comm, count, 0)}
	}
	return &stream{pair: newPair(comm, count, window)}
}

func (*stream) messagesPerCall() int { return window }

func (s *stream) run(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		switch s.rank {
		case 0:
			err = s.sendWindow()
		case 1:
			err = s.receiveWindow()
		}
	}
	return err
}

func (s *stream) sendWindow() error {
	for i := range s.requests {
		s.requests[i] = s.comm.Isend(mpi.Slice(s.send), 1, dataTag)
	}
	if err := mpi.WaitAll(s.requests[:]...); err != nil {
		return err
	}
	_, err := s.comm.Recv(mpi.Buffer{}, 1, ackTag)
	return err
}

func (s *stream) receiveWindow() error {
	count := len(s.send)
	for i := range s.requests {
		s.requests[i] = s.comm.Irecv(mpi.Slice(s.recv[i*count:][:count]), 0, dataTag)
	}
	if err := mpi.WaitAll(s.requests[:]...); err != nil {
		return err
	}
	return s.comm.Send(mpi.Buffer{}, 0, ackTag)
}
