// Package pmi is the boot component for launchers that speak PMI-1: Mica's mpirun,
// MPICH's Hydra, srun --mpi=pmi2 and Flux.
package pmi

import (
	"errors"
	"math"
	"os"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/params"
)

func init() { boot.Register("pmi", func() boot.Component { return new(component) }) }

// launcherTaken is set once this process has used its one connection.
var launcherTaken atomic.Bool

type component struct{ priority *params.Param[int] }

func (c *component) RegisterParams(r *params.Registrar) {
	c.priority = r.Int(params.Spec{
		Name: "priority", Level: 9,
		Help: "Priority of joining through PMI-1, where a launcher offers it; negative turns it off.",
	}, 50, math.MinInt, math.MaxInt)
}

// Query also makes an offer once the connection is used, so that a second session is
// refused and does not run alone.
func (c *component) Query(*boot.Process) boot.Offer {
	if os.Getenv("PMI_FD") == "" && os.Getenv("PMI_PORT") == "" && !launcherTaken.Load() {
		return boot.Offer{Declined: "neither PMI_FD nor PMI_PORT is set"}
	}
	return boot.Offer{Priority: c.priority.Get()}
}

func (*component) Join(p *boot.Process) (boot.Job, error) {
	if launcherTaken.Swap(true) {
		return nil, errors.New("this process has already joined its launcher's job, and a launcher allows that once: " +
			"share the first session, or set the parameter mpi_singleton=true for a separate job of one rank")
	}
	defer hideLauncherFromChildren()

	open := openInherited
	if os.Getenv("PMI_FD") == "" {
		open = dialLauncher
	}
	c, err := open(p.Timeout)
	if err != nil {
		return nil, err
	}
	if err := c.handshake(p.Timeout, p.Survive); err != nil {
		c.conn.Close()
		return nil, err
	}
	return c, nil
}
