package main

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/params"
)

// hydraEngine starts a job whose hosts are not all this machine.
type hydraEngine struct {
	other       host     // the first such
	remoteShell []string // in place of ssh, with its arguments
}

// remoteShellOf reads Open MPI's parameters for ssh, from settings given weakest first.
func remoteShellOf(settings []params.Description) []string {
	var agent, args string
	for _, s := range settings {
		switch s.Name {
		case "plm_rsh_agent", "plm_ssh_agent", "orte_rsh_agent":
			agent, _, _ = strings.Cut(s.Value, ":") // the first of several to try
		case "plm_rsh_args", "plm_ssh_args":
			args = s.Value
		}
	}
	if agent = strings.TrimSpace(agent); agent == "" && args == "" {
		return nil
	}
	return strings.Fields(cmp.Or(agent, "ssh") + " " + args)
}

func (hydraEngine) name() engineName { return hydra }

func (e hydraEngine) reason() string {
	return fmt.Sprintf("%s%.80q is another host", e.other.source, e.other.name)
}

// find passes over mpirun itself, which may be installed under other launchers' names.
func (e hydraEngine) find() (string, error) {
	own, _ := os.Executable()
	self, _ := os.Stat(own)
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, string(hydra)))
		if info, _ := os.Stat(path); err == nil && filepath.IsAbs(dir) && !os.SameFile(info, self) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s, so the job needs MPICH's launcher, but %s is not in PATH; install MPICH on every host "+
		"(apt install mpich, dnf install mpich, or brew install mpich)", e.reason(), hydra)
}

func (e hydraEngine) plan(c *commandLine) (h handover, counts []int, err error) {
	if c.survives {
		return h, nil, fmt.Errorf("mpi_ft_enable (--with-ft) cannot be carried over to %s, which may end the job when a rank dies; use Slurm, or boot/rendezvous", hydra)
	}
	hostOf, counts, err := assignRanks(c.layout, c.programs)
	if err != nil {
		return h, nil, err
	}
	names := make([]string, len(hostOf))
	for rank, host := range hostOf {
		if names[rank], err = hydraName(*host); err != nil {
			return h, nil, err
		}
	}
	// Mica's mpirun refuses -rmk, so a copy of it that goes by Hydra's name cannot loop.
	h.args = []string{"-rmk", "user", "-genvall", "-hosts", hydraHosts(names), "-n", strconv.Itoa(len(names))}
	h.flagIf(c.launcher != "" || e.remoteShell != nil, "-launcher", cmp.Or(c.launcher, "ssh"))
	if e.remoteShell != nil {
		path, err := exec.LookPath(e.remoteShell[0])
		if err != nil {
			return h, nil, fmt.Errorf("plm_rsh_agent: %w", err)
		}
		h.args = append(h.args, "-launcher-exec", path)
		if args := e.remoteShell[1:]; len(args) > 0 {
			h.env = append(h.env, "HYDRA_LAUNCHER_EXTRA_ARGS="+strings.Join(args, " "))
		}
	}
	binding := strings.Replace(c.layout.bindTo, "package", "socket", 1)
	if c.layout.coresPerRank > 0 && binding != "none" {
		binding = fmt.Sprint("core:", c.layout.coresPerRank)
	}
	h.flagIf(binding != "", "-bind-to", binding)
	h.flagIf(c.streams.Tag || c.streams.TagRank, "-prepend-rank")
	seconds := int64(-1) // no limit, whatever form the variable had
	if c.timeout > 0 {
		seconds = min(roundUp(c.timeout, time.Second), math.MaxInt32)
	}
	if seconds > 0 || os.Getenv("MPIEXEC_TIMEOUT") != "" {
		h.env = append(h.env, fmt.Sprint("MPIEXEC_TIMEOUT=", seconds))
	}
	return h, counts, nil
}

// plainHost holds nothing that Hydra, ssh or a remote shell would take for syntax.
var plainHost = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]*$`)

func hydraName(h host) (name string, err error) {
	name = h.name
	// Hydra gives this machine's name in the list to the others, to call back.
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	if address, _ := netip.ParseAddr(name); address.Unmap().IsLoopback() || short == "localhost" || short == "+n0" {
		if name, err = os.Hostname(); err != nil {
			return "", err
		}
	} else if h.user != "" {
		name = h.user + "@" + name
	}
	switch {
	case h.port != "":
		return "", fmt.Errorf("%sport= cannot be carried over to %s; set the port in ssh's configuration", h.source, hydra)
	case !plainHost.MatchString(name):
		return "", fmt.Errorf("%s%.80q is not a host name or an IPv4 address, which %s needs", h.source, name, hydra)
	}
	return name, nil
}

// hydraHosts writes each rank's host as Hydra's list, which starts over when it runs out.
func hydraHosts(names []string) string {
	period := 1
	for !slices.Equal(names[period:], names[:len(names)-period]) {
		period++
	}
	if period == 1 {
		period = len(names)
	}
	var items []string
	for names = names[:period]; len(names) > 0; {
		run := 1
		for run < len(names) && names[run] == names[0] {
			run++
		}
		items, names = append(items, fmt.Sprintf("%s:%d", names[0], run)), names[run:]
	}
	return strings.Join(items, ",")
}
