// Package rendezvous is the boot component for processes that no launcher serves: it
// forms a job wherever something starts copies of a program and numbers them.
//
// A job forms in two steps. The ranks meet at rank 0's address, and once all have come
// it tells each where a few others listen (server.go, client.go). Then each rank links
// to those few (shape.go, mesh.go). From there on rank 0 serves nobody: values and
// barriers (job.go), deaths and aborts (watch.go, end.go) all travel on the links. Every
// connection is a secretconn.
package rendezvous

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/framework/secretconn"
)

func init() { boot.Register("rendezvous", func() boot.Component { return new(component) }) }

// priority is below that of a launcher, which knows better.
const priority = 40

// defaultTimeout is longer than a launcher needs, since a scheduler may first have to
// start a machine or pull an image.
const defaultTimeout = 15 * time.Minute

// joined is set once this process is a rank of a job.
var joined atomic.Bool

type component struct{ parameters }

// Query also makes an offer after a Join, so that a second session is refused and does
// not run alone.
func (c *component) Query(*boot.Process) boot.Offer {
	if c.isAskedFor() || joined.Load() {
		return boot.Offer{Priority: priority}
	}
	return boot.Offer{Declined: "neither " + secretconn.SecretVariable + " nor a boot_rendezvous parameter is set", Hint: c.hint()}
}

func (c *component) Join(p *boot.Process) (boot.Job, error) {
	if joined.Load() {
		return nil, errors.New("this process has already joined its job, which it can do once: " +
			"share the first session, or set the parameter mpi_singleton=true for a separate job of one rank")
	}
	s, err := c.resolve()
	if err != nil {
		return nil, err
	}
	s.timeout, s.callTimeout, s.survive, s.logger, s.exit = p.Timeout, callTimeout, p.Survive, p.Logger, os.Exit
	if p.TimeoutIsDefault {
		s.timeout = defaultTimeout
	}
	j, err := join(s)
	if err != nil {
		return nil, err
	}
	joined.Store(true)
	// A child process would otherwise try to join in this one's place. Transports need it
	// no longer: their keys travel under it, and other ranks may have had it in a file.
	_ = os.Unsetenv(secretconn.SecretVariable) // cannot fail on Unix
	return j, nil
}

func join(s *settings) (_ *job, err error) {
	j := newJob(s)
	if s.size == 1 {
		return j, nil
	}
	defer func() {
		if err != nil {
			j.abandon(err)
		}
	}()
	meet := callRankZero
	if s.rank == 0 {
		meet = serveAsRankZero
	}
	ctx, cancel := withTimeout(j.tasks.ctx, s.timeout)
	defer cancel()
	m, err := meet(ctx, s, j.tasks)
	if err != nil {
		return nil, err
	}
	j.mesh.start(m)
	ctx, cancel = withTimeout(j.tasks.ctx, s.timeout) // the meeting may have used it all
	defer cancel()
	if err := j.awaitLinks(ctx); err != nil {
		return nil, err
	}
	addresses, err := j.gather(ctx, appendPair(nil, addressKey(s.rank), []byte(m.address.String())))
	if err != nil {
		return nil, err
	}
	j.mesh.learn(addresses)
	s.logger.Info("joined", "rank", s.rank, "size", s.size, "links_at", m.listener.Addr())
	return j, nil
}

// withTimeout takes a timeout of 0 for none.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
