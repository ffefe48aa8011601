package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

// A network is the hosts of a set, each with a link of its own to one bridge.
type network struct {
	Hosts         int     `json:"hosts"`
	BitsPerSecond float64 `json:"bits_per_second"`
}

// A placement is how ranks are dealt to hosts; on one host it is empty.
type placement string

const (
	byBlock    placement = "block"
	roundRobin placement = "round-robin"
)

func (s set) placements() []placement {
	if s.Network == nil {
		return []placement{""}
	}
	return []placement{byBlock, roundRobin}
}

// canMakeHosts returns why this process cannot.
func canMakeHosts() error {
	if os.Geteuid() != 0 {
		return errors.New("its hosts are network namespaces, which need root")
	}
	for _, tool := range []string{"unshare", "ip", "tc", "hostname"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("its hosts need util-linux, iproute2 and hostname: %w", err)
		}
	}
	return nil
}

// runnable leaves out the sets whose hosts cannot be made, and says so.
func runnable(all []set, obstacle error) (sets []set, err error) {
	for _, s := range all {
		if s.Network == nil || obstacle == nil {
			sets = append(sets, s)
		} else if err = fmt.Errorf("set %s is skipped: %w", s.Name, obstacle); len(all) > 1 {
			fmt.Fprintln(os.Stderr, err)
			err = nil
		}
	}
	return sets, err
}

// commandOnHosts is launcher.command for a set with a network. Each job makes its
// hosts anew. Mica starts no remote ranks itself, so Hydra does.
func (l *launcher) commandOnHosts(s set, p program, where placement) []string {
	hosts := netns.Named("host", s.Network.Hosts)
	setup := hosts.Create() + hosts.Connect() + hosts.Resolve()
	for i := range hosts {
		setup += hosts.Throttle(i+1, s.Network.BitsPerSecond)
	}
	ranksEach := s.Ranks / len(hosts)
	inTurn, mapBy := ranksEach, "slot"
	if where == roundRobin {
		inTurn, mapBy = 1, "node"
	}
	if p == openMPI {
		return netns.Sandbox(setup, slices.Concat(hosts.On(1), []string{
			"env", peerHugePages, l.installed(p, "bin", "mpirun"), "--prefix", l.installed(p), "-x", "GLIBC_TUNABLES",
			"--mca", "plm_rsh_agent", l.ssh, "--mca", "plm_rsh_no_tree_spawn", "1",
			"--host", hosts.Slots(ranksEach), "--map-by", mapBy, "-n", strconv.Itoa(s.Ranks), "--bind-to", "none",
		}, l.openMPIFlags(s), []string{l.twin(p)})...)
	}
	return netns.Sandbox(setup, append(hosts.Hydra(l.installed(mpich, "bin", "mpiexec.hydra"), l.ssh, s.Ranks, inTurn),
		filepath.Join(l.commands(p), "mpibench"), "--format", "csv")...)
}
