//go:build linux && cgo

package cabi

// #include "objects.h"
// static int call_query(uintptr_t f, uintptr_t state, uintptr_t status) { return f ? ((MPI_Grequest_query_function *)f)((void *)state, (MPI_Status *)status ?: &(MPI_Status){0}) : 0; }
// static int call_free(uintptr_t f, uintptr_t state) { return f ? ((MPI_Grequest_free_function *)f)((void *)state) : 0; }
// static int call_cancel(uintptr_t f, uintptr_t state, int complete) { return f ? ((MPI_Grequest_cancel_function *)f)((void *)state, complete) : 0; }
import "C"

import (
	"cmp"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	goRequest "github.com/mica-mpi/mica/internal/request"
)

// A generalized request is work of the application's own, which any of its threads completes.
type generalized struct {
	queryFunction, freeFunction, cancelFunction, state C.uintptr_t

	complete func(goRequest.Result, error)
	// progress has a bit for each of MPI_Grequest_complete and MPI_Request_free. The later ends the request.
	progress atomic.Int32
}

const (
	completed = 1 << iota
	freed
)

func startGeneralized(query, free, cancel, state address, h *requestHandle) error {
	g := &generalized{queryFunction: C.uintptr_t(query), freeFunction: C.uintptr_t(free), cancelFunction: C.uintptr_t(cancel), state: C.uintptr_t(state)}
	operation, complete := host.NewRequest(calls.GrequestStart)
	g.complete = complete
	return h.startWith(noOwner, operation, &hooks{generalized: g})
}

func completeGeneralized(h requestHandle) error {
	r := h.need()
	if r.hooks == nil || r.hooks.generalized == nil {
		return fail(errRequest, "the request is no generalized one")
	}
	g := r.hooks.generalized
	before := g.progress.Or(completed)
	if before&completed != 0 {
		return fail(errRequest, "the request is already complete")
	}
	if g.complete(goRequest.Nothing, nil); before&freed != 0 {
		return g.end(&h)
	}
	return nil
}

func callback(name string, code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	return fail(class(code), "the %s callback of a generalized request has failed", name)
}

func (g *generalized) report(h *requestHandle, s *status, m mode) error {
	err := callback("query", C.call_query(g.queryFunction, g.state, C.uintptr_t(addressOf(s))))
	if m == inspect {
		return err
	}
	return cmp.Or(err, g.end(h))
}

func (g *generalized) cancel() error {
	return callback("cancel", C.call_cancel(g.cancelFunction, g.state, C.int(g.progress.Load()&completed)))
}

func (g *generalized) free(h *requestHandle) error {
	if g.progress.Or(freed)&completed != 0 {
		return g.end(h)
	}
	*h = requestHandle(requestNull)
	return nil
}

// end calls the application last, since h may lie in the state that it frees.
func (g *generalized) end(h *requestHandle) error {
	h.release(h.find())
	return callback("free", C.call_free(g.freeFunction, g.state))
}
