// Package netns makes several hosts of one Linux machine, for the cluster tests and
// the benchmarks. A host is a network namespace. The package only writes commands and
// shell scripts; running them needs root, util-linux and iproute2.
package netns

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Slurm does not start on a host whose only address is 127.0.0.1.
const sandboxScript = `set -e
mkdir -p /run/netns
mount -t tmpfs netns /run/netns
hostname localhost
ip link set lo up
ip addr add 10.7.0.1/32 dev lo
`

// Sandbox returns the command that runs the script setup, and then command, in
// namespaces of their own. They reach no real network, and leave no host or process
// behind. All else in this package is for use in there.
func Sandbox(setup string, command ...string) []string {
	// The shell stays on as process 1, to reap orphans.
	script := sandboxScript + setup + "\n\"$@\"\nexit"
	return append([]string{"unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, "sh"}, command...)
}

// Hosts are the names of up to 254 hosts, which are numbered from 1.
type Hosts []string

// Named returns count hosts, each named by prefix and its number.
func Named(prefix string, count int) (hosts Hosts) {
	for n := 1; n <= count; n++ {
		hosts = append(hosts, prefix+strconv.Itoa(n))
	}
	return hosts
}

// Address returns that of host n on its device eth0.
func Address(n int) string { return "10.9.0." + strconv.Itoa(n) }

// script returns the lines that each host needs.
func (h Hosts) script(lines func(n int, name string) string) string {
	var text strings.Builder
	for i, name := range h {
		text.WriteString(lines(i+1, name) + "\n")
	}
	return text.String()
}

// Create returns the script that makes the hosts, with only loopback.
func (h Hosts) Create() string {
	return h.script(func(_ int, name string) string {
		return fmt.Sprintf(`ip netns add %[1]s
ip netns exec %[1]s sh -ec 'ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'`, name)
	})
}

// Switch is the name of the namespace that holds the bridge of [Hosts.Connect].
// Host n's port there is the device portN.
func (h Hosts) Switch() string { return h[0] + "-switch" }

// Connect returns the script that joins the hosts through a bridge, each by a device
// eth0 with its [Address].
func (h Hosts) Connect() string {
	return fmt.Sprintf("ip netns add %[1]s\nip -n %[1]s link add name bridge0 up type bridge\n", h.Switch()) +
		h.script(func(n int, name string) string {
			return fmt.Sprintf(`ip link add name eth0 netns %[1]s type veth peer name port%[2]d netns %[3]s
ip -n %[3]s link set port%[2]d master bridge0 up
ip -n %[1]s addr add %[4]s/24 dev eth0
ip -n %[1]s link set eth0 up`, name, n, h.Switch(), Address(n))
		})
}

// BurstBytes is what a throttled link that has been idle passes at full speed.
const BurstBytes = 128 << 10

// Throttle returns the script that limits what host n sends to the bridge, and what
// it receives, to a rate in bits a second.
func (h Hosts) Throttle(n int, bitsPerSecond float64) string {
	limit := fmt.Sprintf("root tbf rate %.0fbit burst %d latency 100ms", bitsPerSecond, BurstBytes)
	return fmt.Sprintf("tc -n %s qdisc replace dev eth0 %s\ntc -n %s qdisc replace dev port%d %[2]s\n", h[n-1], limit, h.Switch(), n)
}

// Resolve returns the script after which, in the whole sandbox, the names of these
// hosts resolve, and no others.
func (h Hosts) Resolve() string {
	table := h.script(func(n int, name string) string { return Address(n) + " " + name })
	return "echo '127.0.0.1 localhost\n" + table + "' >/run/netns/.hosts\nmount --bind /run/netns/.hosts /etc/hosts\n"
}

// Shell returns the command that runs script on host n, with $n set.
func (h Hosts) Shell(n int, script string) []string {
	return []string{"ip", "netns", "exec", h[n-1], "env", fmt.Sprint("n=", n), "sh", "-ec", script}
}

// On returns the start of a command that runs on host n, under that host's name.
func (h Hosts) On(n int) []string {
	return []string{"ip", "netns", "exec", h[n-1], "unshare", "--uts", "sh", "-c", `hostname "$0" && exec "$@"`, h[n-1]}
}

// A launcher calls this as it would ssh: with options, a host and a command.
const remoteShell = `#!/bin/sh
until [ -e "/run/netns/$1" ]; do shift; done
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host && $*"
`

// WriteRemoteShell puts a stand-in for ssh in dir, and returns its path.
func WriteRemoteShell(dir string) (string, error) {
	path := filepath.Join(dir, "ssh")
	return path, os.WriteFile(path, []byte(remoteShell), 0o755)
}

// Slots lists the hosts as launchers take them, with room for ranksEach on each.
func (h Hosts) Slots(ranksEach int) string {
	suffix := ":" + strconv.Itoa(ranksEach)
	return strings.Join(h, suffix+",") + suffix
}

// Hydra returns the start of a command by which MPICH's mpiexec, on host 1, starts
// ranks through the stand-in for ssh. It deals them to the hosts, ranksInTurn at a time.
func (h Hosts) Hydra(mpiexec, ssh string, ranks, ranksInTurn int) []string {
	return []string{
		"ip", "netns", "exec", h[0], mpiexec, "-launcher", "ssh", "-launcher-exec", ssh, "-localhost", Address(1),
		"-hosts", h.Slots(ranksInTurn), "-n", strconv.Itoa(ranks),
	}
}
