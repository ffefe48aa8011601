package pmi

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

// abortLinger is how long Abort waits for the launcher to kill this process.
const abortLinger = time.Second

// outputGrace lets another launcher forward the reason for an abort. Hydra drops
// output that it has yet to read when the request arrives.
const outputGrace = 100 * time.Millisecond

var (
	errRefused   = errors.New("the launcher refused")
	errFinalized = errors.New("the connection to the launcher is finalized")
)

// client is one rank's connection to its launcher. Any goroutine may call any
// method, but PMI-1 allows one request at a time, so a Put or Get waits while
// another goroutine is in Barrier. Keep the client reachable until Finalize:
// launchers end a job whose connection closes early.
type client struct {
	conn        net.Conn
	rank, size  int
	kvsName     string
	timeout     time.Duration // for every request but a barrier
	underMpirun bool
	survives    bool // mpirun takes no death for a failure
	sawDeath    atomic.Bool

	mu      sync.Mutex // held from a request to its reply
	replies *pmiwire.Reader
	broken  error // set once replies can no longer be paired with requests

	reports   net.Conn // nil except under mpirun
	reporting sync.WaitGroup
}

func newClient(conn net.Conn, rank, size int) *client {
	return &client{conn: conn, rank: rank, size: size, replies: pmiwire.NewReader(conn)}
}

// Rank returns this process's rank in the job.
func (c *client) Rank() int { return c.rank }

// Size returns the number of ranks in the job.
func (c *client) Size() int { return c.size }

// Barrier returns once every rank has entered it, and makes what they put
// before it visible. A timeout of 0 means none; after one expires, only Abort
// is of any use.
func (c *client) Barrier(timeout time.Duration) error {
	_, err := c.call(timeout, "barrier_out", "cmd=barrier_in")
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("not all %d ranks arrived (one may have exited early, or is not an MPI program): %w", c.size, err)
	}
	return err
}

// RecordDeath keeps mpirun from taking this process's exit for the job's first
// failure. Only the first call counts, and under other launchers none does.
func (c *client) RecordDeath(peer int) {
	if c.underMpirun && !c.survives && !c.sawDeath.Swap(true) {
		_ = c.send(fmt.Sprintf("cmd=%s rank=%d time=%d", pmiwire.LostCommand, peer, time.Now().UnixNano())) // nobody else to tell
	}
}

// Abort asks the launcher to end the job, which may kill this process meanwhile.
func (c *client) Abort(code int) {
	if !c.underMpirun {
		time.Sleep(outputGrace)
	}
	// Staying alive keeps peers and wrappers from reporting this exit as a
	// second failure. After a loss mpirun waits for the exit instead.
	if c.send(fmt.Sprintf("cmd=abort exitcode=%d", code&0xff)) == nil && !c.sawDeath.Load() {
		time.Sleep(abortLinger)
	}
}

// Finalize tells the launcher that this rank is leaving in good order, closes
// the connection and waits for the goroutine of Supervise.
func (c *client) Finalize() error {
	_, err := c.call(c.timeout, "finalize_ack", "cmd=finalize")
	c.mu.Lock()
	c.broken = errFinalized
	c.mu.Unlock()
	c.conn.Close()
	if c.reports != nil {
		c.reports.Close()
	}
	c.reporting.Wait()
	return err
}

// send writes a line in one piece: Slurm drops a request that is split.
func (c *client) send(line string) error {
	_, err := io.WriteString(c.conn, line+"\n")
	return err
}

// call sends a request and returns its reply, which must be the command want.
func (c *client) call(timeout time.Duration, want, request string) (pmiwire.Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken != nil {
		return nil, c.broken
	}
	reply, err := c.exchange(timeout, request)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.broken = fmt.Errorf("the launcher sent no PMI %s within %v: %w", want, timeout, os.ErrDeadlineExceeded)
	case errors.Is(err, io.EOF), errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.ECONNRESET):
		c.broken = fmt.Errorf("the launcher closed the connection before PMI %s: "+
			"the job has ended, or an earlier program has used this rank's one connection", want)
	case err != nil:
		c.broken = fmt.Errorf("awaiting PMI %s: %w", want, err)
	case reply["cmd"] != want:
		c.broken = fmt.Errorf("%w: got %.60q in place of %s", pmiwire.ErrMalformed, reply["cmd"], want)
	case reply["rc"] != "" && reply["rc"] != "0": // an absent rc is success
		return nil, fmt.Errorf("%w: PMI %s has rc=%s msg=%q", errRefused, want, reply["rc"], reply["msg"])
	default:
		return reply, nil
	}
	return nil, c.broken
}

func (c *client) exchange(timeout time.Duration, request string) (pmiwire.Message, error) {
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	if err := c.conn.SetReadDeadline(deadline); err != nil {
		return nil, err
	}
	if err := c.send(request); err != nil {
		return nil, err
	}
	reply, _, err := c.replies.Next()
	return reply, err
}
