package tcp

import (
	"math"
	"time"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/secretconn"
	"github.com/mica-mpi/mica/params"
)

// Up to this size a rendezvous costs 10 to 30% (mpibench pingpong on loopback, AMD
// EPYC). Beyond it, the gain no longer pays for holding unexpected messages.
const defaultEagerBytes = 256 << 10

// cachedSendBufferBytes keeps bytes in the cache until a receiver on another core
// reads them, which makes messages of several MiB about 8% faster on an AMD EPYC.
const cachedSendBufferBytes = 256 << 10

// settings are the component's parameters.
type settings struct {
	include, exclude            *params.Param[interfaceList]
	portsV4, portsV6            portParams
	sendBuffer, receiveBuffer   *params.Param[int]
	limits                      btl.Limits
	tls                         *params.Param[bool]
	peerTimeout, connectTimeout *params.Param[time.Duration]
}

func (s *settings) RegisterParams(r *params.Registrar) {
	s.include = params.Parsed(r, params.Spec{Name: "if_include", Level: 1,
		Help: "Comma list of the only interfaces, address labels or CIDR networks to listen on, such as eth0,eth1:1,10.1.0.0/16. A job on one node uses loopback whatever the list says.",
	}, "", parseInterfaceList)
	s.exclude = params.Parsed(r, params.Spec{Name: "if_exclude", Level: 1,
		Help: "Comma list of interfaces, address labels or CIDR networks not to listen on; loopback is left out anyway. It cannot be combined with if_include.",
	}, "", parseInterfaceList)
	s.portsV4 = registerPorts(r, "v4")
	s.portsV6 = registerPorts(r, "v6")
	s.sendBuffer = r.Size(params.Spec{Name: "sndbuf", Level: 4,
		Help: "Bytes of each socket's send buffer; 0 lets the kernel adapt it. Unless set, it is 256 KiB in a job on one node with a core for each rank.",
	}, 0, 0, math.MaxInt32)
	s.receiveBuffer = r.Size(params.Spec{Name: "rcvbuf", Level: 4,
		Help: "Bytes of each socket's receive buffer; 0 lets the kernel adapt it.",
	}, 0, 0, math.MaxInt32)
	s.tls = r.Bool(params.Spec{Name: "tls", Level: 1,
		Help: "Encrypt and authenticate every connection with TLS 1.3, keyed by the job's secret and by " + secretconn.SecretVariable + " if that is set. It needs no certificates. All ranks must agree.",
	}, false)
	s.limits = btl.RegisterLimits(r, 100, defaultEagerBytes)
	s.peerTimeout = r.Duration(params.Spec{Name: "peer_timeout", Level: 2,
		Help: "How long a peer's host may answer no packet before the peer counts as failed; 0 leaves it to the kernel. A slow or stopped process does not count, since its host still answers. It also bounds the retries of a connection that fails for a reason that may pass.",
	}, time.Minute)
	s.connectTimeout = r.Duration(params.Spec{Name: "connect_timeout", Level: 3,
		Help: "How long a process on another node may leave its first connection unanswered, as one stopped in a debugger does; 0 is for ever.",
	}, 10*time.Minute)
}

// options reads the parameters. localWithOwnCores means that every peer is on this node,
// with a core of its own.
func (s *settings) options(localWithOwnCores bool) options {
	sendBufferBytes := s.sendBuffer.Get()
	if localWithOwnCores && s.sendBuffer.IsDefault(nil) {
		sendBufferBytes = cachedSendBufferBytes
	}
	return options{
		portsV4:            s.portsV4.get(),
		portsV6:            s.portsV6.get(),
		sendBufferBytes:    sendBufferBytes,
		receiveBufferBytes: s.receiveBuffer.Get(),
		peerTimeout:        s.peerTimeout.Get(),
		connectTimeout:     s.connectTimeout.Get(),
		admitTimeout:       10 * time.Second,
		routeTimeout:       10 * time.Second,
		refusalTimeout:     4 * time.Second, // for the kernel to repeat a lost SYN twice
	}
}

const ports = 1 << 16

// portRange is the ports from first to first+count-1.
type portRange struct{ first, count int }

// anyPort leaves the choice to the kernel.
var anyPort = portRange{first: 0, count: 1}

type portParams struct{ min, count *params.Param[int] }

func registerPorts(r *params.Registrar, family string) portParams {
	return portParams{
		min: r.Int(params.Spec{Name: "port_min_" + family, Level: 2,
			Help: "Lowest IP" + family + " port to listen on. The kernel picks the port if this is 0, or if neither this nor the range is set.",
		}, 1024, 0, ports-1),
		count: r.Int(params.Spec{Name: "port_range_" + family, Level: 2,
			Help: "How many IP" + family + " ports, from the lowest, may be listened on. Each rank on a node needs one.",
		}, 64511, 1, ports),
	}
}

func (p portParams) get() portRange {
	first := p.min.Get()
	if first == 0 || p.min.IsDefault(nil) && p.count.IsDefault(nil) {
		return anyPort
	}
	return portRange{first: first, count: min(p.count.Get(), ports-first)}
}
