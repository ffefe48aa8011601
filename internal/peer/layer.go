// Package peer lies between the btls and their users. It holds a rank's connections,
// the frames that wait for room in them, the handlers of arriving frames, and the
// record of which peers have died. It knows nothing of matching.
//
// All state is guarded by the progress engine. Methods are for use inside it unless
// their comment says otherwise.
package peer

import (
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/progress"
)

// Transport is a btl in use.
type Transport struct {
	Name string
	btl.Module
	Traffic
}

// Traffic counts the messages of one transport.
type Traffic struct {
	MessagesSent, BytesSent, MessagesReceived, BytesReceived uint64
}

// Peer is the connection to one rank. It is small, since a job of goroutines may hold
// one for every pair of ranks. Only this package changes its fields.
type Peer struct {
	// Transport is nil if the peer failed before it was connected.
	Transport *Transport
	// Failure is why nothing can be sent. It is permanent.
	Failure error

	endpoint      btl.Endpoint
	backlog, last *Frame
	burst         progress.Burst

	Rank int32
	// SameTransport means that the peer's frames come by Transport too, so that its
	// memory handles are valid there.
	SameTransport bool
	listed        bool // in Layer.backlogged

	expelAtFirstFrame bool
}

// Config is what a layer needs of its rank.
type Config struct {
	Engine *progress.Engine
	// Size is the world's.
	Size int
	// Connect chooses a transport for a peer, and connects to it.
	Connect func(rank int) (*Transport, btl.Endpoint, error)
	// Lost is told of a peer's death before any operation or listener is.
	Lost func(rank int)
}

// Layer is one rank's peers.
type Layer struct {
	engine *progress.Engine
	config Config

	peers     []*Peer   // by world rank; nil until first use
	handlers  []Handler // by Type
	observers []Observer

	backlogged []*Peer
	pollDue    bool // backlogged is not empty
	queued     int
	freeFrames *Frame
	// Arguments of a btl's Send escape, so they are built here.
	header  btl.Header
	payload [inlineBytes]byte

	failures failures
	messages messages
	closing  bool  // peers may now disconnect without being taken for dead
	stopped  error // why nothing can be sent

	ignoresFailed bool // even where a handler has AfterFailure
}

// Observer keeps state for each peer. Its functions are called as the change happens.
type Observer struct {
	// Added is told of a new Peer before any of its frames is handled. It may have
	// failed already.
	Added func(*Peer)
	// Failed is told once that a peer is dead or unreachable, after its backlog has
	// been dropped.
	Failed func(*Peer)
}

// New returns a layer, which the engine polls from then on. Call it outside the engine,
// and likewise Observe and Handle, before any transport starts.
func New(config Config) *Layer {
	l := &Layer{engine: config.Engine, config: config, peers: make([]*Peer, config.Size)}
	l.messages.handlers, l.messages.partial = map[uint64]func(int, [2]uint64, []byte){}, map[int32][]byte{}
	l.Handle(componentFrame, Handler{Receive: l.onComponentFrame})
	l.engine.Add(&progress.Source{Poll: l.flushAll, Needed: &l.pollDue})
	return l
}

// Observe adds an observer for the life of the layer.
func (l *Layer) Observe(o Observer) { l.observers = append(l.observers, o) }

// Connect returns the peer of a world rank, connecting at first use.
func (l *Layer) Connect(rank int) *Peer {
	if p := l.peers[rank]; p != nil {
		return p
	}
	p := &Peer{Rank: int32(rank)}
	l.peers[rank] = p
	if p.Failure = l.stopped; p.Failure == nil {
		p.Transport, p.endpoint, p.Failure = l.config.Connect(rank)
	}
	l.Send(p, Header(helloFrame, 0, 0, 0), nil)
	l.notifyAdded(p)
	if p.Failure != nil && l.stopped == nil {
		l.fail(p, p.Failure)
	}
	return p
}

func (l *Layer) notifyAdded(p *Peer) {
	for _, o := range l.observers {
		o.Added(p)
	}
}

// TransportTo returns the name of the btl that carries frames to a rank, or "" if there
// has been none.
func (l *Layer) TransportTo(rank int) string {
	if p := l.peers[rank]; p != nil && p.Transport != nil {
		return p.Transport.Name
	}
	return ""
}

// BeginClosing notes that every rank has entered Finalize, so that a peer's
// disappearance is no longer a failure.
func (l *Layer) BeginClosing() { l.closing = true }

// Shutdown fails every frame, queued or to come, with err. It tells no observer or
// listener. The transports must not be polled again.
func (l *Layer) Shutdown(err error) {
	l.stopped = err
	for _, p := range l.peers {
		if p != nil {
			p.Failure = err
			l.dropBacklog(p)
		}
	}
	l.StartMessages()
}
