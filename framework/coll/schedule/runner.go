package schedule

import (
	"sync"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
)

// Runner advances one component's schedules on one rank. The zero Runner is ready,
// once its Poller has been added. Most components use algorithm.Server, which has one.
type Runner struct {
	ready, readyTail *run // runs with steps that can start; guarded by the engine
	anyReady         bool
	runs             sync.Pool
}

// Poller returns the hook that the engine must poll while any run is active.
func (r *Runner) Poller() framework.Poller {
	return framework.Poller{Poll: r.poll, Needed: &r.anyReady}
}

// Start runs s over a's buffers, and calls a.Finish when it is done. s must have
// been built for a's shape. Any goroutine may call it.
func (r *Runner) Start(a *coll.Args, s *Schedule) {
	state, _ := r.runs.Get().(*run)
	if state == nil {
		state = &run{runner: r}
		state.begin = state.start
	}
	state.args, state.schedule = a, s
	a.Go(state.begin)
}

func (r *Runner) poll() (worked bool) {
	for r.ready != nil {
		state := r.ready
		r.ready, state.nextReady, state.listed = state.nextReady, nil, false
		state.advance()
		worked = true
	}
	r.anyReady = false
	return worked
}

func (r *Runner) list(state *run) {
	if state.listed {
		return
	}
	state.listed, r.anyReady = true, true
	if r.ready == nil {
		r.ready = state
	} else {
		r.readyTail.nextReady = state
	}
	r.readyTail = state
}
