//go:build linux && cgo

package cabi

// #include <unistd.h>
// #include "objects.h"
import "C"

import (
	"cmp"
	"os"
	"strings"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
)

const threadSingle = C.MPI_THREAD_SINGLE

// These are set once, by MPI_Init.
var (
	session *mpi.Session
	host    library.Host[*mpi.Comm, *mpi.Request] // of MPI_COMM_SELF
)

var initCalled atomic.Bool

func initialize(required int, provided *int32) (err error) {
	switch required {
	case threadSingle, C.MPI_THREAD_FUNNELED, C.MPI_THREAD_SERIALIZED, C.MPI_THREAD_MULTIPLE:
	default:
		return fail(errArg, "%d is no level of thread support", required)
	}
	if initCalled.Swap(true) {
		return fail(errOther, "MPI_Init has been called before")
	}
	adoptEnvironment()
	if session, err = mpi.Init(); err != nil {
		return err
	}
	world := session.World()
	host = library.HostOf[*mpi.Comm, *mpi.Request](session.Self())
	C.world_rank, C.world_size = C.int(world.Rank()), C.int(world.Size())
	defineDatatypes()
	adopt(world, C.new_comm(C.uintptr_t(commWorld)))
	adopt(session.Self(), C.new_comm(C.uintptr_t(commSelf)))
	C.begin_running(C.int(required))
	*provided = int32(required)
	return nil
}

// adoptEnvironment follows the program's setenv and unsetenv. Go has copied the environment at load.
func adoptEnvironment() {
	var entries []string
	for n := 1; C.environ != nil && items(C.environ, n)[n-1] != nil; n++ {
		entries = append(entries, C.GoString(items(C.environ, n)[n-1]))
	}
	current := map[string]bool{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if old, isSet := os.LookupEnv(name); !current[name] && (!isSet || old != value) {
			_ = os.Setenv(name, value) // it fails only for a name that Mica does not read
		}
		current[name] = true
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); !current[name] {
			_ = os.Unsetenv(name) // likewise
		}
	}
}

func finalize() error {
	self, world := comms.find(commSelf), comms.find(commWorld)
	if err := cmp.Or(fromC(C.delete_attributes(&self.record.object)), fromC(C.delete_attributes(&world.record.object))); err != nil {
		return err
	}
	// The barrier within Finalize would end before the receivers of buffered sends have their data.
	undelivered := flushAllBuffers()
	err := cmp.Or(undelivered, session.Finalize()) // which ends the session even if it fails
	owner := comms.find(handle(C.default_owner().handle)).owner
	C.end_running()
	return owned(err, owner)
}

//export abortJob
func abortJob(code int) { session.World().Abort(code) }
