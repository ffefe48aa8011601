package job

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/internal/progress"
)

// Component is what lies behind one component's framework.Env.
type Component struct {
	Job *Job
	// Key tells the component's published and shared values from others'.
	Key        string
	Engine     *progress.Engine
	AddSource  func(*progress.Source) (remove func())
	Messenger  Messenger
	Logger     *slog.Logger
	LoggerAt   func(verbosity int) *slog.Logger
	Registerer prometheus.Registerer
	Survive    bool
}

// Messenger is a peer.Messenger, whose package imports this one through the btls' contract.
type Messenger interface {
	Handle(func(rank int, header [2]uint64, data []byte))
	Send(rank int, header [2]uint64, data []byte, done func(error))
	OnDeath(func(rank int, cause error)) (remove func())
}
