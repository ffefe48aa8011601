//go:build unix

package messages

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// logLines passes on each line of a log, while there is room.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

// await returns the next line that has text.
func (l logLines) await(text string) string {
	for {
		if line := <-l; strings.Contains(line, text) {
			return line
		}
	}
}

func contains(line, text string) error {
	if !strings.Contains(line, text) {
		return fmt.Errorf("%q lacks %q", line, text)
	}
	return nil
}

// subtests runs all of its subtests at once, since they mostly wait for timers.
type subtests struct {
	t   *testing.T
	all sync.WaitGroup
}

// start runs body on each btl, with the lines that its rank logs.
func (s *subtests) start(name string, btls []string, ranks int, body func(c *mpi.Comm, log logLines) error, params ...string) {
	for _, btl := range btls {
		log := make(logLines, 64)
		opts := append(options(params), mpi.WithParam("btl", btl), mpi.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
		main := func(c *mpi.Comm) error { return body(c, log) }
		s.all.Go(func() {
			s.t.Run(name+","+btl, func(t *testing.T) {
				if btl == "inproc" {
					if err := mpi.Run(ranks, main, opts...); err != nil {
						t.Error(err)
					}
				} else if result := (testjob.Job{Ranks: ranks}).Launch(t, func() { mpi.Main(main, opts...) }); result.Status != 0 {
					t.Errorf("the job exited with %d:\n%s", result.Status, result.Stderr)
				}
			})
		})
	}
}

var everyBTL = append(processBTLs(), "inproc")

const stalledWarning = "its peers are in Finalize"

// stalledWaits are waits of rank 0 that only rank 0 can end, by an empty message with the
// tag, once the others are in Finalize.
var stalledWaits = map[string]func(c *mpi.Comm, tag int) error{
	"Recv": func(c *mpi.Comm, tag int) error { return errorOf(c.Recv(mpi.Buffer{}, mpi.AnySource, tag)) },
	"Wait": func(c *mpi.Comm, tag int) error { return errorOf(c.Irecv(mpi.Buffer{}, mpi.AnySource, tag).Wait()) },
	"Probe": func(c *mpi.Comm, tag int) error {
		return errors.Join(errorOf(c.Probe(mpi.AnySource, tag)), errorOf(c.Recv(mpi.Buffer{}, 0, tag)))
	},
	"RecvSlice": func(c *mpi.Comm, tag int) error {
		_, _, err := mpi.RecvSlice[byte](c, mpi.AnySource, tag)
		return err
	},
	"Sendrecv": func(c *mpi.Comm, tag int) error {
		return errorOf(c.Sendrecv(mpi.Buffer{}, mpi.ProcNull, 0, mpi.Buffer{}, mpi.AnySource, tag))
	},
	"WaitAll": func(c *mpi.Comm, tag int) error { return mpi.WaitAll(nil, c.Irecv(mpi.Buffer{}, mpi.AnySource, tag)) },
	"WaitContext": func(c *mpi.Comm, tag int) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		return errorOf(c.Irecv(mpi.Buffer{}, mpi.AnySource, tag).WaitContext(ctx))
	},
	"Done": func(c *mpi.Comm, tag int) error {
		r := c.Irecv(mpi.Buffer{}, mpi.AnySource, tag)
		<-r.Done()
		return r.Err()
	},
	"persistent": func(c *mpi.Comm, tag int) error {
		r, err := c.RecvInit(mpi.Buffer{}, mpi.AnySource, tag)
		return errors.Join(err, r.Start(), errorOf(r.Wait()))
	},
	"WaitAny": func(c *mpi.Comm, tag int) error {
		return withOthers(c, tag, 3, func(rs ...*mpi.Request) error { _, _, err := mpi.WaitAny(rs...); return err })
	},
	"WaitSome": func(c *mpi.Comm, tag int) error {
		return withOthers(c, tag, 5000, func(rs ...*mpi.Request) error { _, err := mpi.WaitSome(rs...); return err })
	},
}

// withOthers waits on a receive from this rank, and on count operations with the others
// that it then cancels.
func withOthers(c *mpi.Comm, tag, count int, wait func(...*mpi.Request) error) error {
	rs := []*mpi.Request{c.Irecv(mpi.Buffer{}, 0, tag)}
	for i := range count {
		start := []starter{(*mpi.Comm).Irecv, (*mpi.Comm).Issend}[i%2]
		rs = append(rs, start(c, mpi.Buffer{}, 1+i%(c.Size()-1), tag))
	}
	err := wait(rs...)
	for _, r := range rs[1:] {
		err = errors.Join(err, r.Cancel(), errorOf(r.Wait()))
	}
	return err
}

// Rank 0 has never talked to most of the others.
func TestAWaitThatNobodyCanEndWarnsAndGoesOn(t *testing.T) {
	jobs := subtests{t: t}
	defer jobs.all.Wait()
	for name, wait := range stalledWaits {
		btls := []string{"inproc"}
		if name == "Recv" || name == "WaitAny" {
			btls = everyBTL
		}
		jobs.start(name, btls, 4, func(c *mpi.Comm, log logLines) (err error) {
			if c.Rank() != 0 {
				return nil
			}
			var helper sync.WaitGroup
			helper.Go(func() { err = errors.Join(contains(log.await(stalledWarning), "tag 77"), c.Send(mpi.Buffer{}, 0, 77)) })
			waitErr := wait(c, 77)
			helper.Wait()
			return errors.Join(err, waitErr)
		})
	}
}

// Only the members count: rank 3 stays out of Finalize until it hears from rank 0.
func TestAWaitOnASubcommunicatorWarns(t *testing.T) {
	jobs := subtests{t: t}
	defer jobs.all.Wait()
	for name, create := range map[string]func(c *mpi.Comm) (*mpi.Comm, error){
		"split": func(c *mpi.Comm) (*mpi.Comm, error) { return c.Split(c.Rank()/3, 0) },
		"inter": func(c *mpi.Comm) (*mpi.Comm, error) {
			color := []int{0, 1, 1, 0}[c.Rank()]
			half, err := c.Split(color, 0)
			if err != nil {
				return nil, err
			}
			return half.IntercommCreate(0, c, 1-color, 5)
		},
	} {
		jobs.start(name, everyBTL, 4, func(c *mpi.Comm, log logLines) error {
			sub, err := create(c)
			switch {
			case err == nil && c.Rank() == 0:
				r, warning := sub.Irecv(mpi.Buffer{}, mpi.AnySource, 77), make(chan string)
				go func() {
					line := log.await(stalledWarning)
					_ = r.Cancel() // a receive can always be asked
					warning <- line
				}()
				return errors.Join(errorOf(r.Wait()), contains(<-warning, "tag 77"), c.Send(mpi.Buffer{}, 3, 0))
			case err == nil && c.Rank() == 3:
				return errorOf(c.Recv(mpi.Buffer{}, 0, 0))
			}
			return err
		})
	}
}

// Rank 2 can still end each wait of rank 0. It does so once a wait that began after them
// has drawn its warning.
func TestNoWarningWhileOneRankCanStillSend(t *testing.T) {
	jobs := subtests{t: t}
	defer jobs.all.Wait()
	jobs.start("waits", everyBTL, 3, func(c *mpi.Comm, log logLines) error {
		pair, err := c.Split(c.Rank()/2, 0)
		switch {
		case err != nil || c.Rank() == 1:
			return err
		case c.Rank() == 2:
			return errors.Join(errorOf(c.Recv(mpi.Buffer{}, 0, 0)), c.Send(mpi.Buffer{}, 0, 1), c.Send(mpi.Buffer{}, 0, 2))
		}
		unawaited, fromFinalized := pair.Irecv(mpi.Buffer{}, mpi.AnySource, 3), c.Irecv(mpi.Buffer{}, 1, 2)
		results := make(chan error)
		go func() { results <- errorOf(c.Recv(mpi.Buffer{}, mpi.AnySource, 1)) }()
		go func() {
			_, _, err := mpi.WaitAny(fromFinalized, c.Irecv(mpi.Buffer{}, 2, 2))
			results <- err
		}()
		for range 2 {
			go func() { results <- errorOf(pair.Recv(mpi.Buffer{}, mpi.AnySource, 77)) }()
			line := log.await(stalledWarning)
			err = errors.Join(err, equal("the number of waits in "+line, strings.Count(line, "tag "), 1), contains(line, "tag 77"),
				pair.Send(mpi.Buffer{}, 0, 77), <-results)
		}
		return errors.Join(err, c.Send(mpi.Buffer{}, 2, 0), <-results, <-results, unawaited.Cancel(), fromFinalized.Cancel())
	})
}

func TestASendThatTheLimitHoldsUpNamesIt(t *testing.T) {
	jobs := subtests{t: t}
	defer jobs.all.Wait()
	const limit, messages = "mpi_unexpected_limit", 100
	sendAll := func(c *mpi.Comm) (err error) {
		for i := 0; i < messages && err == nil; i++ {
			err = c.Send(mpi.Slice(make([]byte, 64)), 1, 0)
		}
		return err
	}
	jobs.start("in_the_hang_report", everyBTL, 2, func(c *mpi.Comm, log logLines) error {
		if c.Rank() == 1 {
			err := errorOf(c.Recv(mpi.Buffer{}, 0, 1))
			for range messages {
				err = errors.Join(err, errorOf(c.Recv(mpi.Slice(make([]byte, 64)), 0, 0)))
			}
			return err
		}
		released := make(chan error)
		go func() {
			released <- errors.Join(contains(log.await(limit), "Send to 1, tag 0"), c.Send(mpi.Buffer{}, 1, 1))
		}()
		return errors.Join(sendAll(c), <-released)
	}, limit+"=4096", "mpi_hang_timeout=100ms")
	jobs.start("when_the_receiver_is_in_Finalize", everyBTL, 2, func(c *mpi.Comm, _ logLines) error {
		if c.Rank() == 1 {
			return nil
		}
		err := sendAll(c)
		return errors.Join(hasClass(err, mpi.ErrProcFailed), contains(fmt.Sprint(err), limit),
			equal("the limit named for an Ssend", strings.Contains(fmt.Sprint(c.Ssend(mpi.Buffer{}, 1, 0)), limit), false))
	}, limit+"=4096")
}
