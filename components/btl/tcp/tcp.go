// Package tcp is the btl that reaches any rank with an IP address.
//
// It has two halves. The connector runs on goroutines of its own: it listens,
// dials, checks that both ends know the job's secret, and picks one
// connection for each pair of ranks. The transport runs inside the progress
// engine, where it reads and writes those sockets directly. Go's poller never
// sees an established connection, or each packet would wake a thread.
//
// With btl_tcp_tls the connector also runs TLS's handshake, and the transport
// passes each link's bytes through crypto/tls on their way to the same sockets.
package tcp

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/btl/sockets"
)

func init() { btl.Register("tcp", func() btl.Component { return new(component) }) }

type component struct {
	settings

	env       *framework.Env
	process   *process // nil unless the ranks are goroutines
	transport *transport
	connector *connector
}

// process is what the goroutine ranks of one job share.
type process struct {
	// listeners maps a rank to a function that makes it listen and says where.
	// A job that inproc serves never calls one, and so opens no socket.
	listeners sync.Map
	traffic   atomic.Uint64
}

type listenFunc = func() ([]netip.AddrPort, error)

func (c *component) Init(env *framework.Env, r btl.Receiver) (*btl.Module, error) {
	oneHost := env.OneHost()
	local, err := c.localAddresses(oneHost)
	if err != nil {
		return nil, err
	}
	self := identity{rank: env.Rank(), size: env.Size(), secret: env.Secret()}
	if c.tls.Get() {
		if self.tlsKey, err = tlsKey(self.secret); err != nil {
			return nil, err
		}
	}
	c.env, c.process = env, framework.Shared[process](env)
	// A job that other btls serve never polls this one. The first wake-up may come
	// from under a lock, so it enters the engine on another goroutine.
	var inUse bool
	startPolling := sync.OnceFunc(func() {
		go env.Go(func() {
			inUse = true
			env.Wake()
		})
	})
	c.transport = newTransport(r, func() {
		startPolling()
		env.Wake()
	}, c.peerTimeout.Get())
	c.connector = newConnector(connectorConfig{
		identity:  self,
		options:   c.options(oneHost && !env.Crowded()),
		local:     local,
		sameNode:  func(peer int) bool { return oneHost || env.SameNode(peer) },
		logger:    env.Logger(),
		thirdRank: c.thirdRank,
		settled:   c.transport.settle,
	})
	if env.Survive() {
		c.transport.proveEnd = c.proveEnd
	}
	if env.Size() > 1 {
		if err := c.advertise(); err != nil {
			c.connector.close()
			return nil, err
		}
		env.AddPoller(framework.Poller{Poll: c.transport.poll, Needed: &inUse, Arm: c.transport.arm})
		exportMetrics(env, c.transport)
	}
	return &btl.Module{
		Exclusivity: c.limits.Exclusivity.Get(),
		MaxPayload:  maxPayload,
		EagerLimit:  c.limits.EagerLimit.Get(),
		Batches:     true,
		Reaches:     c.reaches,
		Connect:     c.connect,
	}, nil
}

// advertise lets the other ranks find this one.
func (c *component) advertise() error {
	if c.process != nil {
		c.transport.traffic = &c.process.traffic
		c.process.listeners.Store(c.env.Rank(), sync.OnceValues(c.connector.listen))
		return nil
	}
	var addresses []netip.AddrPort
	err := sockets.Retry(c.connector.ctx, c.peerTimeout.Get(), func() (err error) {
		addresses, err = c.connector.listen()
		return err
	})
	if shortage := sockets.Shortage(c.env.Rank(), err); shortage != nil {
		return errors.New(shortage.Error()) // which skips this btl, and does not stop the job
	}
	if err == nil {
		c.env.Publish([]byte(formatAddresses(addresses)))
	}
	return err
}

// lookup returns a function that gives peer's addresses, or nil if it has no tcp.
func (c *component) lookup(peer int) listenFunc {
	if c.process != nil {
		value, _ := c.process.listeners.Load(peer)
		listen, _ := value.(listenFunc)
		return listen
	}
	text, found, err := c.env.Lookup(peer)
	if err != nil {
		return func() ([]netip.AddrPort, error) { return nil, err }
	}
	if !found {
		return nil
	}
	return func() ([]netip.AddrPort, error) { return parseAddresses(string(text)) }
}

func (c *component) thirdRank(peer int) (rank int, addresses []netip.AddrPort) {
	rank = -1
	for other := range c.env.Size() {
		if other != peer && !c.env.SameNode(other) && (rank < 0 || c.env.Node(other) == c.env.Node(peer)) {
			rank = other
		}
	}
	if rank >= 0 {
		if listen := c.lookup(rank); listen != nil {
			addresses, _ = listen() // none on an error
		}
	}
	return rank, addresses
}

func (c *component) reaches(peer int) bool { return peer != c.env.Rank() && c.lookup(peer) != nil }

func (c *component) connect(peer int) (btl.Endpoint, error) {
	link := c.transport.link(peer)
	if link.connected() {
		return link, nil
	}
	listen := c.lookup(peer)
	if listen == nil {
		return nil, fmt.Errorf("rank %d does not run btl tcp", peer)
	}
	addresses, err := listen()
	if err == nil && c.process != nil && c.portsV4.get() != anyPort {
		// Else whether the range is large enough would depend on who dials first.
		_, err = c.lookup(c.env.Rank())()
	}
	if shortage := sockets.Shortage(c.env.Rank(), err); shortage != nil {
		return nil, shortage
	}
	switch {
	case errors.Is(err, errs.ErrArg):
		return nil, err
	case err != nil:
		return nil, errs.New(errs.ErrProcFailed, "no tcp address for rank %d: %v", peer, err)
	}
	c.connector.connect(peer, addresses)
	return link, nil
}

func (c *component) Close() error {
	if c.connector != nil {
		c.connector.close()
		c.transport.close()
	}
	return nil
}

func formatAddresses(addresses []netip.AddrPort) string {
	words := make([]string, len(addresses))
	for i, a := range addresses {
		words[i] = a.String()
	}
	return strings.Join(words, " ")
}

func parseAddresses(text string) ([]netip.AddrPort, error) {
	var addresses []netip.AddrPort
	for word := range strings.SplitSeq(text, " ") {
		a, err := netip.ParseAddrPort(word)
		if err != nil {
			return nil, fmt.Errorf("address %q: %w", word, err)
		}
		addresses = append(addresses, a)
	}
	return addresses, nil
}
