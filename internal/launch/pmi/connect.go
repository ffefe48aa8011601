package pmi

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const cures = "launch with Mica's mpirun, MPICH's mpiexec.hydra or srun --mpi=pmi2, " +
	"or set the parameter mpi_singleton=true (OMPI_MCA_mpi_singleton=true) to run each process as a job of one rank"

// launcherTaken is set once this process has used its one connection.
var launcherTaken atomic.Bool

// Connect finds the launcher and introduces this process to it, within timeout
// (0 means none). It returns nil, nil if there is no launcher, and an error if
// there is one that offers no PMI-1 or if the process has connected before.
func Connect(timeout time.Duration) (*Client, error) {
	offered := os.Getenv("PMI_FD") != "" || os.Getenv("PMI_PORT") != ""
	if !offered && !launcherTaken.Load() {
		return nil, refuseForeignLauncher()
	}
	if launcherTaken.Swap(true) {
		return nil, errors.New("this process has already joined its launcher's job, and a launcher allows that once: " +
			"share the first session, or set the parameter mpi_singleton=true for a separate job of one rank")
	}
	defer hideLauncherFromChildren()

	open := openInherited
	if os.Getenv("PMI_FD") == "" {
		open = dialLauncher
	}
	c, err := open(timeout)
	if err != nil {
		return nil, err
	}
	if err := c.handshake(timeout); err != nil {
		c.conn.Close()
		return nil, err
	}
	return c, nil
}

// refuseForeignLauncher keeps a parallel launch from running as many jobs of
// one rank.
func refuseForeignLauncher() error {
	refuse := func(variable string) error {
		return fmt.Errorf("%s=%s shows a parallel launch, but the launcher offers no PMI-1: %s",
			variable, os.Getenv(variable), cures)
	}
	sized := false
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMI_SIZE", "FLUX_JOB_SIZE"} {
		size, err := strconv.Atoi(os.Getenv(variable))
		if err == nil && size > 1 {
			return refuse(variable)
		}
		sized = sized || err == nil
	}
	if !sized && os.Getenv("PMIX_RANK") != "" {
		return refuse("PMIX_RANK")
	}
	return nil
}

// hideLauncherFromChildren removes variables that would point a child process
// at a descriptor which it does not have.
func hideLauncherFromChildren() {
	for _, variable := range []string{"PMI_FD", "PMI_PORT", "PMI_ID", "PMI_RANK", "PMI_SIZE"} {
		_ = os.Unsetenv(variable) // cannot fail on Unix
	}
}

func integerVariable(name string) (int, error) {
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("the launcher's variable %s is %q, not a non-negative integer", name, os.Getenv(name))
	}
	return n, nil
}

func openInherited(time.Duration) (*Client, error) {
	var fd, rank, size int
	for _, v := range []struct {
		name  string
		value *int
	}{{"PMI_FD", &fd}, {"PMI_RANK", &rank}, {"PMI_SIZE", &size}} {
		var err error
		if *v.value, err = integerVariable(v.name); err != nil {
			return nil, err
		}
	}
	conn, err := adoptSocket(fd)
	if err != nil {
		return nil, fmt.Errorf("PMI_FD=%d is not a socket to the launcher (a wrapper must leave that descriptor open): %w", fd, err)
	}
	return newClient(conn, rank, size), nil
}

// adoptSocket replaces an inherited socket with a pollable one that children
// do not inherit. Any other descriptor is left alone.
func adoptSocket(fd int) (net.Conn, error) {
	if _, err := syscall.Getpeername(fd); err != nil {
		return nil, err
	}
	inherited := os.NewFile(uintptr(fd), "launcher")
	defer inherited.Close()
	return net.FileConn(inherited)
}

// dialLauncher follows Hydra's -pmi-port convention.
func dialLauncher(timeout time.Duration) (*Client, error) {
	id, err := integerVariable("PMI_ID")
	if err != nil {
		return nil, err
	}
	address := os.Getenv("PMI_PORT")
	conn, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the launcher at PMI_PORT=%s: %w", address, err)
	}
	c := newClient(conn, 0, 0)
	if err := c.learnPlace(id, timeout); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

// learnPlace asks for the rank and size, which come in three "set" lines.
func (c *Client) learnPlace(id int, timeout time.Duration) error {
	if _, err := c.call(timeout, "initack", fmt.Sprintf("cmd=initack pmiid=%d", id)); err != nil {
		return err
	}
	settings := message{}
	for range 3 {
		m, _, err := c.replies.next() // still under the call's deadline
		if err != nil {
			return fmt.Errorf("PMI initack: %w", err)
		}
		maps.Copy(settings, m)
	}
	var err error
	if c.size, err = settings.integer("size"); err != nil {
		return err
	}
	c.rank, err = settings.integer("rank")
	return err
}

func (c *Client) handshake(timeout time.Duration) error {
	if c.rank < 0 || c.rank >= c.size {
		return fmt.Errorf("the launcher gave rank %d, which is outside [0, %d)", c.rank, c.size)
	}
	c.timeout = timeout
	welcome, err := c.call(timeout, "response_to_init", "cmd=init pmi_version=1 pmi_subversion=1")
	if err != nil {
		return err
	}
	named, err := c.call(timeout, "my_kvsname", "cmd=get_my_kvsname")
	if err != nil {
		return err
	}
	if c.kvsName = named["kvsname"]; c.kvsName == "" || len(c.kvsName) >= maxKVSNameBytes {
		return fmt.Errorf("%w: kvsname %.60q is not 1 to %d bytes long", errMalformed, c.kvsName, maxKVSNameBytes-1)
	}
	if fd, err := welcome.integer(reportFDField); err == nil {
		c.underMpirun = true
		// A wrapper may have closed this one; the job then runs without hang reports.
		c.reports, _ = adoptSocket(fd)
	}
	return nil
}
