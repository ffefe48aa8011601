//go:build cluster && linux

package cluster_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

// hosts are network namespaces, joined by their devices eth0. Host n, counting
// from 1, has the address 10.9.0.n there.
type hosts struct {
	t     *testing.T
	names netns.Hosts
}

var clusters atomic.Int32

func newUnjoinedHosts(t *testing.T, count int) *hosts {
	t.Parallel()
	h := &hosts{t, netns.Named(fmt.Sprintf("c%dh", clusters.Add(1)), count)}
	command{"sh", "-ec", h.names.Create()}.mustSucceed(t)
	return h
}

// newHosts returns two hosts with a direct link.
func newHosts(t *testing.T) *hosts {
	h := newUnjoinedHosts(t, 2)
	h.link("eth0", "10.9.0.$n/24")
	return h
}

// newSwitchedHosts returns any number of hosts around a bridge.
func newSwitchedHosts(t *testing.T, count int) *hosts {
	h := newUnjoinedHosts(t, count)
	command{"sh", "-ec", h.names.Connect()}.mustSucceed(t)
	return h
}

// throttle limits the link between host n and the bridge, both ways.
func (h *hosts) throttle(n int, bitsPerSecond float64) {
	h.t.Helper()
	command{"sh", "-ec", h.names.Throttle(n, bitsPerSecond)}.mustSucceed(h.t)
}

// shell returns the command that runs script on host n, with $n set.
func (h *hosts) shell(n int, script string) command { return h.names.Shell(n, script) }

func (h *hosts) onBoth(script string) {
	h.t.Helper()
	h.shell(1, script).mustSucceed(h.t)
	h.shell(2, script).mustSucceed(h.t)
}

// link joins hosts 1 and 2 by a new device, on which each has the addresses given.
func (h *hosts) link(device string, addresses ...string) {
	h.t.Helper()
	command{"ip", "link", "add", "name", device, "netns", h.names[0], "type", "veth", "peer", "name", device, "netns", h.names[1]}.mustSucceed(h.t)
	h.bringUp(device, addresses)
	await(h.t, device+" is up", func() bool {
		script := "ip -6 -brief addr show dev " + device + " -tentative"
		return strings.Contains(h.shell(1, script).mustSucceed(h.t), "fe80") && strings.Contains(h.shell(2, script).mustSucceed(h.t), "fe80")
	})
}

// bridge gives each host a device that leads nowhere.
func (h *hosts) bridge(device string, addresses ...string) {
	h.t.Helper()
	h.onBoth("ip link add name " + device + " type bridge")
	h.bringUp(device, addresses)
}

func (h *hosts) bringUp(device string, addresses []string) {
	h.t.Helper()
	for _, address := range addresses {
		h.onBoth("ip addr add " + address + " dev " + device)
	}
	h.onBoth("ip link set " + device + " up")
}

// unplug returns the command after which host 2 hears and says nothing on device.
func (h *hosts) unplug(device string) command {
	return h.shell(2, fmt.Sprintf(`%s 'table inet cut {
		chain in { type filter hook input priority 0; iifname %[2]s meta l4proto tcp drop; }
		chain out { type filter hook output priority 0; oifname %[2]s meta l4proto tcp drop; }
	}'`, installed(h.t, "nft"), device))
}

// launch returns the command that starts ranksEach ranks on each host, with
// settings of the form name=value.
func (h *hosts) launch(ranksEach int, settings ...string) command {
	ssh, err := netns.WriteRemoteShell(h.t.TempDir())
	if err != nil {
		h.t.Fatal(err)
	}
	launch := command(h.names.Hydra(launcher(h.t, "mpich", "mpiexec.hydra"), ssh, len(h.names)*ranksEach, ranksEach)).with("env")
	for _, setting := range settings {
		launch = append(launch, "OMPI_MCA_"+setting)
	}
	return launch
}
