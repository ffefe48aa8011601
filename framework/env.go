package framework

import (
	"log/slog"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/opaque"
)

// Env is what one rank offers one of its components. Ranks and peers are
// numbered as in the world communicator. Any goroutine may use it.
type Env opaque.Box[job.Component]

func (e *Env) open() *job.Component { return (*opaque.Box[job.Component])(e).Open() }

// Rank returns this rank's number.
func (e *Env) Rank() int { return e.open().Job.Rank }

// Size returns the number of ranks in the job.
func (e *Env) Size() int { return e.open().Job.Size }

// SameNode reports whether peer shares this rank's machine and network namespace,
// or the node that mpi.WithNodes gave it.
func (e *Env) SameNode(peer int) bool { return e.open().Job.SameNode(peer) }

// Node returns the number of peer's node, the same on every rank, or -1 if the
// job has no such peer. Nodes are numbered from 0.
func (e *Env) Node(peer int) int { return e.open().Job.Node(peer) }

// LocalSize returns the number of ranks on this node. It equals Size when the
// job has one node.
func (e *Env) LocalSize() int { return e.open().Job.LocalSize }

// OneHost reports whether loopback reaches every rank: the job has one node, or its
// nodes are those of mpi.WithNodes.
func (e *Env) OneHost() bool {
	_, ranks := e.open().Job.OnHost()
	return ranks == e.Size()
}

// Crowded reports whether this host's ranks outnumber their cores.
func (e *Env) Crowded() bool { return e.open().Job.Crowded }

// Survive reports whether mpi_ft_enable is set, so that the job outlives ranks that die.
func (e *Env) Survive() bool { return e.open().Survive }

// Secret returns random bytes that the job's ranks, and nobody else, know.
// Prove them to a peer; never send them.
func (e *Env) Secret() []byte { return slices.Clone(e.open().Job.Secret) }

// Logger returns the component's logger. It passes warnings and errors; from
// <framework>_base_verbose=10 also Info, and from 60 also Debug.
func (e *Env) Logger() *slog.Logger { return e.open().Logger }

// VerboseLogger is Logger for a component with a verbose parameter of its own:
// the greater of that verbosity and the framework's applies.
func (e *Env) VerboseLogger(verbosity int) *slog.Logger { return e.open().LoggerAt(verbosity) }

// Registerer takes the component's metrics, and labels them with the rank. It
// is never nil; with metrics off it keeps nothing. When the session ends, before
// Close, it collects each one's final values and then lets go of it.
func (e *Env) Registerer() prometheus.Registerer { return e.open().Registerer }

// Publish makes a copy of value available to this component on every rank. Call it
// during Open or a btl's Init; a second call replaces the first.
func (e *Env) Publish(value []byte) { e.open().Job.Publish(e.open().Key, value) }

// Lookup returns what this component published on peer; do not change the bytes.
// It finds nothing if the component is absent there or failed to open. Call it
// only after start-up has opened every component, so not from Open or a btl's Init.
// It may wait for the launcher, so look up only the peers that you talk to.
func (e *Env) Lookup(peer int) (value []byte, found bool, err error) {
	return e.open().Job.Lookup(peer, e.open().Key)
}

// Shared returns the one T that all instances of the component share when the
// job's ranks are goroutines of this process, or nil when they are processes.
// It starts as the zero T, and the component guards it. Always ask for the same T.
// It spans the nodes of mpi.WithNodes, so ask SameNode before moving data through it.
func Shared[T any](e *Env) *T { return job.Shared[T](e.open().Job, e.open().Key) }
