package han

import "github.com/mica-mpi/mica/framework/coll"

// server is the slot of one operation, in its three forms.
type server struct {
	*module
	below coll.Slot
}

func (s *server) run(a *coll.Args) error {
	switch s.choose(a) {
	case handedDown:
		return s.below.Blocking(a)
	case pipelined:
		return s.pipelines.Blocking(a)
	default:
		return s.runByLevels(a)
	}
}

func (s *server) start(a *coll.Args) error {
	switch s.choose(a) {
	case handedDown:
		return s.below.Nonblocking(a)
	case pipelined:
		return s.pipelines.Nonblocking(a)
	default:
		return s.startByLevels(a)
	}
}

func (s *server) prepare(a *coll.Args) (coll.Plan, error) {
	switch s.choose(a) {
	case handedDown:
		return s.below.Persistent(a)
	case pipelined:
		return s.pipelines.Persistent(a)
	default:
		// Preparing the children would wait for the other ranks to assemble the levels.
		return coll.Plan{Start: func() error { return s.startByLevels(a) }}, nil
	}
}

func (s *server) algorithm(a *coll.Args) string {
	chosen, beneath := s.choose(a), s.below.Algorithm
	if chosen == handedDown && beneath != nil {
		return string(chosen) + " to " + beneath(a)
	}
	return string(chosen)
}
