//go:build cluster && linux

package cluster_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// survey checks that four ranks use shm within a host and tcp between, and that
// where rank 0 listens matches the pattern.
func (h *hosts) survey(listening string, settings ...string) {
	h.t.Helper()
	out := h.launch(2, settings...).with(built("probe"), "survey").
		mustSucceed(h.t, "rank 0 uses [self shm tcp tcp]", "rank 3 uses [tcp tcp shm self]")
	if !regexp.MustCompile(`rank 0 listens on \[` + listening + `\]\n`).MatchString(out) {
		h.t.Errorf("with %v, rank 0 should listen on %s:\n%s", settings, listening, out)
	}
}

func TestTwoHosts(t *testing.T) {
	h := newHosts(t)
	h.survey(`10.9.0.1:\d+`)
	checkHeat(t, h.launch(2))
}

func TestThreeHostsOfWhichOneIsSlow(t *testing.T) {
	h := newSwitchedHosts(t, 3)
	h.throttle(3, 100e6)
	h.launch(2).with(built("probe"), "survey").mustSucceed(t, "rank 2 uses [tcp tcp self shm tcp tcp]")
	checkHeat(t, h.launch(2))
}

func TestAListForUCXIsSetAsideAcrossHosts(t *testing.T) {
	newHosts(t).survey(`10.9.0.1:\d+`, "pml=ucx", "btl=self,vader")
}

func TestOneHostListensOnLoopbackOnly(t *testing.T) {
	h := newHosts(t)
	hydra := command{"ip", "netns", "exec", h.names[0], launcher(t, "mpich", "mpiexec.hydra"), "-localhost", "10.9.0.1"}
	probe := command{"env", "OMPI_MCA_btl=tcp", "OMPI_MCA_btl_tcp_if_include=ib0,eth0", "OMPI_MCA_btl_tcp_port_min_v4=7000", built("probe"), "survey"}
	hydra.with("-n", "2").with(probe...).mustSucceed(t, "rank 0 uses [self tcp]", "rank 0 listens on [127.0.0.1:7000]")
	hydra.with("-n", "1").with(probe...).mustSucceed(t, "rank 0 listens on []")
}

func TestDecoyAddresses(t *testing.T) {
	h := newHosts(t)
	h.bridge("docker0", "172.17.0.1/16")
	h.bridge("virbr0", "192.168.122.$n/24")
	h.link("firewalled", "10.8.0.$n/24")
	h.unplug("firewalled").mustSucceed(t)
	h.link("eth1", "10.6.0.$n/24")

	h.survey(`10.6.0.1:\d+ 10.8.0.1:\d+ 10.9.0.1:\d+ 172.17.0.1:\d+ 192.168.122.1:\d+`)
	// The working address comes last, and at docker0 another rank has the same port.
	h.survey(`10.6.0.1:700\d .*`, "btl_tcp_if_exclude=eth0", "btl_tcp_port_min_v4=7000", "btl_tcp_port_range_v4=2")
	h.launch(1, "btl_tcp_if_exclude=eth0,eth1", "btl_tcp_peer_timeout=2s", "btl_tcp_port_min_v4=7000", "btl_tcp_port_range_v4=1").
		with(built("probe"), "survey").mustFail(t, "cannot connect over tcp", "172.17.0.1:7000: another program or rank")
}

func TestInterfaceLists(t *testing.T) {
	h := newHosts(t)
	h.bridge("docker0", "172.17.0.1/16")
	h.link("ib0", "10.8.0.$n/24")
	h.survey(`10.8.0.1:\d+`, "btl_tcp_if_include=ib0")
	h.survey(`10.9.0.1:\d+`, "btl_tcp_if_include=10.9.0.0/16")
	h.survey(`10.8.0.1:\d+`, "btl_tcp_if_exclude=docker0,10.9.0.0/24")
	h.launch(1, "btl_tcp_if_include=ib1").with(built("probe"), "survey").mustFail(t, "btl_tcp_if_include=ib1", "ib0 10.8.0.")
	h.launch(2, "btl_tcp_port_min_v4=7000", "btl_tcp_port_range_v4=1").with(built("probe"), "survey").mustFail(t, "btl_tcp_port_range_v4")
}

func TestAddressLabels(t *testing.T) {
	h := newHosts(t)
	h.link("eth1", "10.6.0.$n/24", "10.5.0.$n/24 label eth1:1", "10.4.0.$n peer 10.4.0.$((3-n)) label eth1:link")
	h.survey(`10.4.0.1:\d+ 10.6.0.1:\d+ 10.9.0.1:\d+`, "btl_tcp_if_exclude=eth1:1")
	h.survey(`10.9.0.1:\d+`, "btl_tcp_if_exclude=eth1")
	h.survey(`10.4.0.1:\d+ 10.5.0.1:\d+`, "btl_tcp_if_include=eth1:1,eth1:link")
	h.launch(1, "btl_tcp_if_include=eth1:2").with(built("probe"), "survey").mustFail(t, "btl_tcp_if_include=eth1:2", "eth1:1 10.5.0.")
}

func TestHostNamesMakeNoNodes(t *testing.T) {
	h := newHosts(t)
	h.shell(1, "ip link del eth0").mustSucceed(t)
	hydra := command{"ip", "netns", "exec", h.names[0], launcher(t, "mpich", "mpiexec.hydra"), "-localhost", "127.0.0.1", "-n", "3"}
	renamed := command{"unshare", "--uts", "sh", "-c", `hostname pod$PMI_RANK && exec "$0" survey`, built("probe")}
	hydra.with(renamed...).mustSucceed(t, "rank 0 uses [self shm shm]")
	hydra.with("env", "OMPI_MCA_btl=tcp").with(renamed...).mustSucceed(t, "rank 0 uses [self tcp tcp]", "rank 0 listens on [127.0.0.1:")
}

func TestTemporaryFailuresAreOutlasted(t *testing.T) {
	// Each cause is made on both hosts, and ends while the job is trying to connect.
	for name, tc := range map[string]struct{ address, cause, end string }{
		"no_route": {"10.8.0.$n/24", "ip route del 10.8.0.0/24", "ip route add 10.8.0.0/24 dev ib0"},
		"no_port": {
			"10.8.0.$n/24", "echo 32768-60999 >/proc/sys/net/ipv4/ip_local_reserved_ports",
			"echo >/proc/sys/net/ipv4/ip_local_reserved_ports",
		},
		"address_being_checked": {
			"", "echo 1 >/proc/sys/net/ipv6/conf/ib0/accept_dad; echo 3 >/proc/sys/net/ipv6/conf/ib0/dad_transmits; ip addr add fd00:8::$n/64 dev ib0", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosts(t)
			h.link("ib0", strings.Fields(tc.address)...)
			wrapper := fmt.Sprintf(`n=$((PMI_RANK+1)); %s; (sleep 2; %s) & exec "$0" survey`, tc.cause, tc.end)
			h.launch(1, "btl_tcp_if_include=ib0", "btl_tcp_port_min_v4=7000").with("sh", "-c", wrapper, built("probe")).
				mustSucceed(t, "rank 0 uses [self tcp]")
		})
	}
}

func TestIPv6OnlyLinks(t *testing.T) {
	h := newHosts(t)
	h.link("routable", "fd00:9::$n/64")
	h.link("bare")
	h.survey(`\[fd00:9::1\]:600[01]`, "btl_tcp_if_exclude=eth0", "btl_tcp_port_min_v6=6000", "btl_tcp_port_range_v6=2")
	h.survey(`\[fe80:\S+`, "btl_tcp_if_include=bare")
	checkHeat(t, h.launch(2, "btl_tcp_if_include=fd00::/8"))
}

func TestKilledRankOnAnotherHost(t *testing.T) {
	// Hydra would end the job before the survivors could speak, so it sees a shell.
	newHosts(t).launch(1).with("sh", "-c", `"$0" die; sleep 2; exit 1`, built("probe")).mustFail(t, "lost its peer", "rank 1")
}

func TestVanishedHost(t *testing.T) {
	for _, state := range []string{"idle", "sending"} {
		t.Run(state, func(t *testing.T) {
			h := newHosts(t)
			h.link("ib0", "10.8.0.$n/24")
			h.launch(1, "btl_tcp_if_include=ib0", "btl_tcp_peer_timeout=2s").with(built("probe"), "vanish-"+state).with(h.unplug("ib0")...).
				mustFail(t, "rank 0 lost its peer", "btl_tcp_peer_timeout=2s")
		})
	}
}

func TestStoppedRankIsNoFailure(t *testing.T) {
	newHosts(t).launch(1, "btl_tcp_peer_timeout=2s").with(built("probe"), "stop").mustSucceed(t, "rank 1 received everything")
}
