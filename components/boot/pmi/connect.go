package pmi

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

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

func openInherited(time.Duration) (*client, error) {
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
func dialLauncher(timeout time.Duration) (*client, error) {
	id, err := integerVariable("PMI_ID")
	if err != nil {
		return nil, err
	}
	address := os.Getenv("PMI_PORT")
	conn, err := dialUntilListening(address, timeout)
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

// dialUntilListening tries again after an error that time may cure, since a rank can
// start before its launcher listens. A timeout of 0 means none.
func dialUntilListening(address string, timeout time.Duration) (net.Conn, error) {
	var dialer net.Dialer
	if timeout > 0 {
		dialer.Deadline = time.Now().Add(timeout)
	}
	for pause := time.Millisecond; ; pause = min(2*pause, longestRedialPause) {
		conn, err := dialer.Dial("tcp", address)
		if err == nil || !isTemporary(err) {
			return conn, err
		}
		if timeout > 0 && time.Until(dialer.Deadline) < 2*pause {
			return nil, fmt.Errorf("%w (tried for mpi_startup_timeout, %v)", err, timeout)
		}
		time.Sleep(pause)
	}
}

const longestRedialPause = 100 * time.Millisecond

func isTemporary(err error) bool {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return slices.Contains([]syscall.Errno{
			syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.ECONNABORTED, syscall.ETIMEDOUT,
			syscall.EAGAIN, syscall.ENOBUFS, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE,
			syscall.EHOSTUNREACH, syscall.EHOSTDOWN, syscall.ENETUNREACH, syscall.ENETDOWN,
		}, errno)
	}
	var lookup *net.DNSError
	return errors.As(err, &lookup) && lookup.Temporary()
}

// learnPlace asks for the rank and size, which come in three "set" lines.
func (c *client) learnPlace(id int, timeout time.Duration) error {
	if _, err := c.call(timeout, "initack", fmt.Sprintf("cmd=initack pmiid=%d", id)); err != nil {
		return err
	}
	settings := pmiwire.Message{}
	for range 3 {
		m, _, err := c.replies.Next() // still under the call's deadline
		if err != nil {
			return fmt.Errorf("PMI initack: %w", err)
		}
		maps.Copy(settings, m)
	}
	var err error
	if c.size, err = settings.Integer("size"); err != nil {
		return err
	}
	c.rank, err = settings.Integer("rank")
	return err
}

func (c *client) handshake(timeout time.Duration, survive bool) error {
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
	if c.kvsName = named["kvsname"]; c.kvsName == "" || len(c.kvsName) >= pmiwire.MaxKVSNameBytes {
		return fmt.Errorf("%w: kvsname %.60q is not 1 to %d bytes long", pmiwire.ErrMalformed, c.kvsName, pmiwire.MaxKVSNameBytes-1)
	}
	if fd, err := welcome.Integer(pmiwire.ReportFDField); err == nil {
		c.underMpirun = true
		// A wrapper may have closed this one; the job then runs without hang reports.
		c.reports, _ = adoptSocket(fd)
	}
	if c.survives = survive && welcome[pmiwire.SurviveCommand] != ""; c.survives {
		return c.send("cmd=" + pmiwire.SurviveCommand)
	}
	return nil
}
