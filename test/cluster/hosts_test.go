//go:build cluster && linux

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// hosts are two network namespaces, joined by the link eth0. Host n, which is 1
// or 2, has the address 10.9.0.n there.
type hosts struct {
	t     *testing.T
	names [2]string
}

var clusters atomic.Int32

func newHosts(t *testing.T) *hosts {
	t.Parallel()
	cluster := clusters.Add(1)
	h := &hosts{t: t}
	for i := range h.names {
		h.names[i] = fmt.Sprintf("c%dh%d", cluster, i+1)
		command{"ip", "netns", "add", h.names[i]}.mustSucceed(t)
	}
	h.onBoth("ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad")
	h.link("eth0", "10.9.0.$n/24")
	return h
}

// shell returns the command that runs script on host n, with $n set.
func (h *hosts) shell(n int, script string) command {
	return command{"ip", "netns", "exec", h.names[n-1], "env", fmt.Sprint("n=", n), "sh", "-ec", script}
}

func (h *hosts) onBoth(script string) {
	h.t.Helper()
	h.shell(1, script).mustSucceed(h.t)
	h.shell(2, script).mustSucceed(h.t)
}

// link joins the hosts by a new device, on which each has the addresses given.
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

// Hydra calls this as it would ssh: with options, a host and a command.
const remoteShell = `#!/bin/sh
until [ -e "/run/netns/$1" ]; do shift; done
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host && $*"
`

// launch returns the command that starts ranksEach ranks on each host, with
// settings of the form name=value.
func (h *hosts) launch(ranksEach int, settings ...string) command {
	ssh := filepath.Join(h.t.TempDir(), "ssh")
	if err := os.WriteFile(ssh, []byte(remoteShell), 0o755); err != nil {
		h.t.Fatal(err)
	}
	launch := command{
		"ip", "netns", "exec", h.names[0], launcher(h.t, "mpich", "mpiexec.hydra"),
		"-launcher", "ssh", "-launcher-exec", ssh, "-localhost", "10.9.0.1",
		"-hosts", fmt.Sprintf("%s:%d,%s:%[2]d", h.names[0], ranksEach, h.names[1]), "-n", fmt.Sprint(2 * ranksEach), "env",
	}
	for _, setting := range settings {
		launch = append(launch, "OMPI_MCA_"+setting)
	}
	return launch
}
