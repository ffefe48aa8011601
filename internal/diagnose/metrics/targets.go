package metrics

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/job"
)

const (
	targetKey = "metrics"
	// maxAddresses bounds what a rank publishes. A Kubernetes node may have one for each service.
	maxAddresses = 32
)

// target is what a rank publishes about its server.
type target struct {
	Host     string
	Listener netip.AddrPort
	// Addresses are the host's, if Listener is on all of them.
	Addresses []netip.Addr `json:",omitempty"`
}

// targetGroup is an entry of a Prometheus http_sd list.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// Targets lists the servers of a job's ranks for Prometheus's HTTP service discovery.
// It reads what they have published, and only when it is asked.
type Targets struct {
	Job    *job.Job
	Logger *slog.Logger

	open   atomic.Bool
	warned sync.Once
}

// Open says that the ranks have exchanged what they published.
func (t *Targets) Open() { t.open.Store(true) }

func (t *Targets) publish(listener netip.AddrPort) error {
	own := target{Host: Hostname(), Listener: listener}
	if listener.Addr().IsUnspecified() {
		networks, _ := net.InterfaceAddrs() // without them, the host's name is listed
		for _, network := range networks {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil && prefix.Addr().IsGlobalUnicast() && len(own.Addresses) < maxAddresses {
				own.Addresses = append(own.Addresses, prefix.Addr())
			}
		}
	}
	encoded, err := json.Marshal(own)
	if err == nil {
		t.Job.Publish(targetKey, encoded)
	}
	return err
}

// ServeHTTP gives the whole list or an error, after which Prometheus keeps its last one.
func (t *Targets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !t.open.Load() {
		http.Error(w, "the job is still starting", http.StatusServiceUnavailable)
		return
	}
	groups, err := t.list(r.Context(), addrPort(r.Context().Value(http.LocalAddrContextKey).(net.Addr)).Addr())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(groups) // fails only if the client has left
}

// list returns the targets for a client that has reached this rank at the address via.
func (t *Targets) list(ctx context.Context, via netip.Addr) (groups []targetGroup, err error) {
	for rank := 0; rank < t.Job.Size && ctx.Err() == nil; rank++ {
		var peer target
		encoded, found, err := t.Job.Lookup(rank, targetKey)
		if found {
			err = json.Unmarshal(encoded, &peer)
		}
		if err != nil {
			return nil, fmt.Errorf("looking up rank %d: %w", rank, err)
		}
		sameHost := t.Job.Goroutines() || t.Job.SameNode(rank)
		switch {
		case !found:
		case peer.Listener.Addr().IsLoopback() && !sameHost:
			t.warned.Do(func() {
				t.Logger.Warn("/targets leaves out the ranks of other nodes that serve metrics on loopback; "+
					"give metrics_address as :PORT to serve on every interface", "first", rank)
			})
		default:
			groups = append(groups, targetGroup{
				Targets: []string{net.JoinHostPort(peer.dialHost(via, sameHost), strconv.Itoa(int(peer.Listener.Port())))},
				Labels:  map[string]string{"__meta_mica_rank": strconv.Itoa(rank), "__meta_mica_host": peer.Host},
			})
		}
	}
	return groups, ctx.Err()
}

// dialHost returns where a client that reaches the address via is likely to reach t.
// An address comes before the name, which in a container may resolve nowhere else.
func (t target) dialHost(via netip.Addr, sameHost bool) string {
	switch {
	case !t.Listener.Addr().IsUnspecified():
		return t.Listener.Addr().String()
	case sameHost:
		return via.String()
	case via.IsLoopback() || len(t.Addresses) == 0:
		return t.Host
	}
	return slices.MaxFunc(t.Addresses, func(a, b netip.Addr) int { return cmp.Compare(sharedBits(a, via), sharedBits(b, via)) }).String()
}

// sharedBits returns the length of the longest prefix that holds a and b, or -1 if their families differ.
func sharedBits(a, b netip.Addr) int {
	bits := a.BitLen()
	for bits >= 0 && !netip.PrefixFrom(a, bits).Contains(b) {
		bits--
	}
	return bits
}

// addrPort converts the address of a TCP socket. An IPv4 address on an IPv6 socket becomes plain IPv4.
func addrPort(address net.Addr) netip.AddrPort {
	a := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(a.Addr().Unmap(), a.Port())
}
