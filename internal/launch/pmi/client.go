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

// Client is one rank's connection to its launcher. Any goroutine may call any
// method, but PMI-1 allows one request at a time, so a Put or Get waits while
// another goroutine is in Barrier. Keep the Client reachable until Finalize:
// launchers end a job whose connection closes early.
type Client struct {
	conn        net.Conn
	rank, size  int
	kvsName     string
	timeout     time.Duration // for every request but a barrier
	underMpirun bool
	notedLoss   atomic.Bool

	mu      sync.Mutex // held from a request to its reply
	replies lineReader
	broken  error // set once replies can no longer be paired with requests

	reports   net.Conn // nil except under mpirun
	reporting sync.WaitGroup
}

func newClient(conn net.Conn, rank, size int) *Client {
	return &Client{conn: conn, rank: rank, size: size, replies: newLineReader(conn)}
}

// Rank returns this process's rank in the job.
func (c *Client) Rank() int { return c.rank }

// Size returns the number of ranks in the job.
func (c *Client) Size() int { return c.size }

// Barrier returns once every rank has entered it, and makes what they put
// before it visible. A timeout of 0 means none; after one expires, only Abort
// is of any use.
func (c *Client) Barrier(timeout time.Duration) error {
	_, err := c.call(timeout, "barrier_out", "cmd=barrier_in")
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("not all %d ranks arrived (one may have exited early, or is not an MPI program): %w", c.size, err)
	}
	return err
}

// NoteLost tells mpirun that this rank saw peer die. Call it before any
// ErrProcFailed reaches the application: then, even if this process exits
// without Abort, its status is never mistaken for the job's first failure.
// Only the first call counts, and under other launchers none does.
func (c *Client) NoteLost(peer int) {
	if c.underMpirun && !c.notedLoss.Swap(true) {
		_ = c.send(fmt.Sprintf("cmd=%s rank=%d", lostCommand, peer)) // nobody else to tell
	}
}

// Abort asks the launcher to end the job with code. Culprit is the rank whose
// death is the reason, or -1. Print the reason first, since the launcher may
// kill the process before Abort returns, and exit afterwards.
func (c *Client) Abort(code, culprit int) {
	if culprit >= 0 {
		c.NoteLost(culprit)
	}
	if code&0xff == 0 {
		code = 1 // an exit status keeps the low byte, and an abort must not look like success
	}
	if !c.underMpirun {
		time.Sleep(outputGrace)
	}
	// Staying alive keeps peers and wrappers from reporting this exit as a
	// second failure. After a loss mpirun waits for the exit instead.
	if c.send(fmt.Sprintf("cmd=abort exitcode=%d", code&0xff)) == nil && !c.notedLoss.Load() {
		time.Sleep(abortLinger)
	}
}

// Finalize tells the launcher that this rank is leaving in good order, closes
// the connection and waits for the goroutine of ServeReports.
func (c *Client) Finalize() error {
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
func (c *Client) send(line string) error {
	_, err := io.WriteString(c.conn, line+"\n")
	return err
}

// call sends a request and returns its reply, which must be the command want.
func (c *Client) call(timeout time.Duration, want, request string) (message, error) {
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
		c.broken = fmt.Errorf("%w: got %.60q in place of %s", errMalformed, reply["cmd"], want)
	case reply.failed():
		return nil, fmt.Errorf("%w: PMI %s has rc=%s msg=%q", errRefused, want, reply["rc"], reply["msg"])
	default:
		return reply, nil
	}
	return nil, c.broken
}

func (c *Client) exchange(timeout time.Duration, request string) (message, error) {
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
	reply, _, err := c.replies.next()
	return reply, err
}
