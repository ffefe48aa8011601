package mpi_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/diagnose/hang"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// A blockingCall is a call that rank 0 makes and rank 1 never answers.
type blockingCall struct {
	position string // of its row in the table
	activity string
	call     func(c *mpi.Comm)
}

func blocks(activity string, call func(c *mpi.Comm)) blockingCall {
	_, file, line, _ := runtime.Caller(1)
	return blockingCall{fmt.Sprintf("%s:%d", file, line), activity, call}
}

func (b blockingCall) name() string { return strings.Fields(b.activity)[1] }

func started(r *mpi.Request, _ error) *mpi.Request {
	_ = r.Start()
	return r
}

//nolint:errcheck // each fails when the test ends the job
var blockingCalls = func() []blockingCall {
	none, large := mpi.Buffer{}, make([]byte, 1<<20)
	return []blockingCall{
		blocks("in Recv from 1, tag 7", func(c *mpi.Comm) { c.Recv(none, 1, 7) }),
		blocks("in Recv from any, tag any", func(c *mpi.Comm) { go c.Recv(none, mpi.AnySource, mpi.AnyTag) }),
		blocks("in Send to 1, tag 7", func(c *mpi.Comm) { c.Send(mpi.Slice(large), 1, 7) }),
		blocks("in Ssend to 1, tag 7", func(c *mpi.Comm) { c.Ssend(none, 1, 7) }),
		blocks("in Sendrecv from 1, tag 8", func(c *mpi.Comm) { c.Sendrecv(mpi.Slice(large), 1, 7, none, 1, 8) }),
		blocks("in SendrecvReplace from 1, tag 8", func(c *mpi.Comm) { c.SendrecvReplace(none, 1, 7, 1, 8) }),
		blocks("in Probe from 1, tag 7", func(c *mpi.Comm) { c.Probe(1, 7) }),
		blocks("in Mprobe from 0, tag 7, on self", func(c *mpi.Comm) { c.Session().Self().Mprobe(0, 7) }),
		blocks("in SendObject to 1, tag 7", func(c *mpi.Comm) { mpi.SendObject(c, large, 1, 7) }),
		blocks("in RecvObject from 1, tag 7", func(c *mpi.Comm) { mpi.RecvObject[string](c, 1, 7) }),
		blocks("in RecvSlice from 1, tag 7", func(c *mpi.Comm) { mpi.RecvSlice[int](c, 1, 7) }),
		blocks("in Wait for Recv from 1, tag 7 (Irecv)", func(c *mpi.Comm) { c.Irecv(mpi.Ptr(new(int)), 1, 7).Wait() }),
		blocks("in Wait for Recv from 1, tag 7 (RecvInit)", func(c *mpi.Comm) { started(c.RecvInit(none, 1, 7)).Wait() }),
		blocks("in WaitContext for Ssend to 1, tag 7 (Issend)", func(c *mpi.Comm) { c.Issend(none, 1, 7).WaitContext(context.TODO()) }),
		blocks("in WaitAll for Recv from 1, tag 7 (Irecv) and 1 more", func(c *mpi.Comm) { mpi.WaitAll(c.Irecv(none, 1, 7), c.Irecv(none, 1, 8)) }),
		blocks("in WaitAny for Recv from 1, tag 7 (Irecv) and 1 more", func(c *mpi.Comm) { mpi.WaitAny(c.Irecv(none, 1, 7), c.Irecv(none, 1, 8)) }),
		blocks("in WaitSome for Recv from 1, tag 7 (Irecv) and 1 more", func(c *mpi.Comm) { mpi.WaitSome(c.Irecv(none, 1, 7), c.Irecv(none, 1, 8)) }),
		blocks("in Wait for Ibarrier #1 on world", func(c *mpi.Comm) { c.Ibarrier().Wait() }),
		blocks("in Barrier #1 on world", func(c *mpi.Comm) { c.Barrier() }),
		blocks("in Barrier #2 on world", func(c *mpi.Comm) { c.Ibarrier(); c.Barrier() }),
		blocks("in Allreduce #1 on world", func(c *mpi.Comm) { c.Allreduce(mpi.InPlace, mpi.Slice(make([]int, 1<<17)), mpi.Sum) }),
		blocks("in AllreduceValue #1 on world", func(c *mpi.Comm) { mpi.AllreduceValue(c, 1, mpi.Sum) }),
		blocks("in BcastSlice #1 on world", func(c *mpi.Comm) { mpi.BcastSlice[int](c, nil, 1) }),
		blocks("in AllgatherSlices #1 on world", func(c *mpi.Comm) { mpi.AllgatherSlices[int](c, nil) }),
		blocks("in GatherSlices #1 on world", func(c *mpi.Comm) { mpi.GatherSlices[int](c, nil, 0) }),
		blocks("in ScatterSlices #1 on world", func(c *mpi.Comm) { mpi.ScatterSlices[int](c, nil, 1) }),
		blocks("in AlltoallSlices #1 on world", func(c *mpi.Comm) { mpi.AlltoallSlices(c, make([][]int, 2)) }),
		blocks("in BcastObject #1 on world", func(c *mpi.Comm) { mpi.BcastObject(c, "", 1) }),
		blocks("in AllgatherObjects #1 on world", func(c *mpi.Comm) { mpi.AllgatherObjects(c, "") }),
		blocks("in GatherObjects #1 on world", func(c *mpi.Comm) { mpi.GatherObjects(c, "", 0) }),
		blocks("in ScatterObjects #1 on world", func(c *mpi.Comm) { mpi.ScatterObjects[string](c, nil, 1) }),
		blocks("in AllreduceExact #1 on world", func(c *mpi.Comm) { mpi.AllreduceExact(c, new(mpi.ExactSum)) }),
		blocks("in AlltoallPacked #1 on world", func(c *mpi.Comm) { mpi.AlltoallPacked[int](c, nil, []int{0, 0}) }),
		blocks("in Exchange on world", func(c *mpi.Comm) { mpi.Exchange(c, map[int][]int{1: nil}) }),
		blocks("in Wait for Send to 1, tag 7 (IsendObject)", func(c *mpi.Comm) { mpi.IsendObject(c, large, 1, 7).Wait() }),
		blocks("in Wait for Recv from 1, tag 7 (IrecvObject)", func(c *mpi.Comm) { mpi.IrecvObject(c, new(int), 1, 7).Wait() }),
		blocks("in Wait for Recv from 1, tag 8 (Isendrecv)", func(c *mpi.Comm) { c.Isendrecv(none, 1, 7, none, 1, 8).Wait() }),
		blocks("in Wait for the partitioned transfer with tag 7 on world", func(c *mpi.Comm) { started(c.PsendInit(none, 1, 1, 7)).Wait() }),
		blocks("in Wait for the partitioned transfer with tag 7 on world", func(c *mpi.Comm) { started(c.PrecvInit(none, 1, 1, 7)).Wait() }),
		blocks("in CreateGroup on world", func(c *mpi.Comm) { c.CreateGroup(c.Group(), 7) }),
		blocks("in Wait for Idup on world", func(c *mpi.Comm) { _, r := c.Idup(); r.Wait() }),
		blocks("in Dup on world", func(c *mpi.Comm) { c.Dup() }),
		blocks("in CartCreate on world", func(c *mpi.Comm) { c.CartCreate([]int{2}, []bool{true}) }),
		blocks("in Finalize", func(c *mpi.Comm) { c.Session().Finalize() }),
	}
}()

// reportsTo is a handler that passes on the hang reports in a log.
type reportsTo struct {
	slog.Handler
	reports chan hang.Report
}

func (r reportsTo) WithAttrs([]slog.Attr) slog.Handler     { return r }
func (reportsTo) Enabled(context.Context, slog.Level) bool { return true }

func (r reportsTo) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if report, ok := attr.Value.Any().(hang.Report); ok {
			select {
			case r.reports <- report:
			default:
			}
		}
	}
	return nil
}

// hangReport has rank 0 of two run body, and returns its first report after start-up.
func hangReport(t *testing.T, body func(*mpi.Comm), opts ...mpi.Option) (report hang.Report) {
	t.Helper()
	handler, over := reportsTo{slog.DiscardHandler, make(chan hang.Report, 64)}, make(chan struct{})
	errSeen := errors.New("the report has been seen")
	err := mpi.Run(2, func(c *mpi.Comm) error {
		if c.Rank() == 0 {
			body(c)
			<-over
			return nil
		}
		defer close(over)
		for expired := time.After(time.Minute); !strings.Contains(strings.Join(report.Sites, ""), "report_test.go"); {
			select {
			case report = <-handler.reports:
			case <-expired:
				return fmt.Errorf("the last report is %v", report)
			}
		}
		return errSeen
	}, append(opts, mpi.WithLogger(slog.New(handler)), mpi.WithParam("mpi_hang_timeout", "1ms"))...)
	if !errors.Is(err, errSeen) {
		t.Fatal(err)
	}
	return report
}

func TestHangReportNamesTheCallAndItsLine(t *testing.T) {
	for _, check := range []string{"", "mpi_check_collectives", "mpi_check_buffers", "mpi_sync_sends"} {
		var opts []mpi.Option
		if check != "" {
			opts = append(opts, mpi.WithParam(check, "true"))
		}
		for _, b := range blockingCalls {
			report, want := hangReport(t, b.call, opts...), b.activity
			if !slices.Equal(report.Sites, []string{b.name() + " at " + b.position}) {
				t.Errorf("%s %s: the sites are %q, want %s", check, want, report.Sites, b.position)
			}
			if check != "" { // a check may hide what the call waits for
				want = "in " + b.name()
			} else if line := want + " at " + b.position; report.Details[0] != line {
				t.Errorf("the details begin %q, want %q", report.Details[0], line)
			}
			if !strings.HasPrefix(report.Activity, want) || b.name() != "Mprobe" && strings.Contains(report.String(), "Mprobe") {
				t.Errorf("%s %s: got %v", check, want, report)
			}
		}
	}
}

func TestTimeoutGivesEveryBlockedCallsLine(t *testing.T) {
	const goroutines = 100
	kinds := slices.DeleteFunc(slices.Clone(blockingCalls), func(b blockingCall) bool {
		return !slices.Contains([]string{"RecvObject", "WaitAny", "AllreduceValue"}, b.name())
	})
	_, file, line, _ := runtime.Caller(0)
	poll := func(c *mpi.Comm) { _, _, _ = c.Iprobe(0, 0) }
	receive := func(c *mpi.Comm, tag int) { _, _ = c.Recv(mpi.Buffer{}, 0, tag) }
	main := func() {
		mpi.Main(func(c *mpi.Comm) error {
			switch rank := c.Rank(); {
			case rank < len(kinds):
				kinds[rank].call(c)
			case rank == len(kinds):
				for tag := range goroutines {
					go receive(c, tag)
				}
			default:
				for ; ; time.Sleep(time.Millisecond) {
					poll(c)
				}
			}
			select {}
		})
	}
	want := []string{
		fmt.Sprintf("rank 3: Recv at %s:%d\n", file, line+2), fmt.Sprintf("(one of %d goroutines there)", goroutines),
		fmt.Sprintf("rank 4: Iprobe at %s:%d\n", file, line+1), "rank 4 is polling with Iprobe",
	}
	for rank, b := range kinds {
		want = append(want, fmt.Sprintf("rank %d is %s", rank, b.activity), fmt.Sprintf("rank %d: %s at %s\n", rank, b.name(), b.position))
	}
	// On a busy machine the time may be up before the ranks have started.
	for timeout := time.Second; ; timeout *= 3 {
		got := testjob.Job{Ranks: len(kinds) + 2, Timeout: timeout}.Launch(t, main)
		missing := slices.IndexFunc(want, func(text string) bool { return !strings.Contains(got.Stderr, text) })
		if missing < 0 {
			return
		}
		if timeout > 20*time.Second {
			t.Fatalf("%q is missing from:\n%s", want[missing], got.Stderr)
		}
	}
}

func TestStalledWarningNamesTheCallAndItsLine(t *testing.T) {
	b := blocks("in RecvObject from any, tag 3", func(c *mpi.Comm) { _, _, _ = mpi.RecvObject[int](c, mpi.AnySource, 3) })
	log, logWriter := io.Pipe()
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			return nil
		}
		var receiver sync.WaitGroup
		defer receiver.Wait()
		receiver.Go(func() { b.call(c) })
		if line, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, b.activity+" at "+b.position) {
			t.Errorf("got %s", line)
		}
		log.Close()
		return mpi.SendObject(c, 1, 0, 3)
	}, mpi.WithLogger(slog.New(slog.NewTextHandler(logWriter, nil))))
}

func TestErrorsNameTheCallThatWasMade(t *testing.T) {
	bad := mpi.View([]int{}, 1, nil)
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		cart, err := c.CartCreate([]int{1}, []bool{false})
		if err != nil {
			return err
		}
		_, noContext := c.Irecv(mpi.Buffer{}, mpi.ProcNull, 0).WaitContext(nil) //nolint:staticcheck // the mistake under test
		message, _, _ := c.Mprobe(mpi.ProcNull, 0)
		_, _, recvObject := mpi.RecvObject[int](c, 5, 0)
		_, _, recvSlice := mpi.RecvSlice[int](c, 5, 0)
		_, _, shift := cart.Shift(3, 1)
		for call, err := range map[string]error{
			"SendObject": mpi.SendObject(c, 1, 5, 0), "RecvObject": recvObject, "RecvSlice": recvSlice,
			"Message.Recv": failureOf(message.Recv(bad)), "Message.Irecv": message.Irecv(bad).Err(), "WaitContext": noContext,
			"AllreduceValue": failureOf(mpi.AllreduceValue(c, 1, nil)), "ExscanValue": failureOf(mpi.ExscanValue(c, 1, nil)),
			"BcastSlice": failureOf(mpi.BcastSlice(c, []int{}, 5)), "BcastObject": failureOf(mpi.BcastObject(c, 1, 5)),
			"GatherSlices": failureOf(mpi.GatherSlices(c, []int{}, 5)), "GatherObjects": failureOf(mpi.GatherObjects(c, 1, 5)),
			"ScatterSlices": failureOf(mpi.ScatterSlices[int](c, nil, 0)), "ScatterObjects": failureOf(mpi.ScatterObjects[int](c, nil, 0)),
			"AllgatherSlices": failureOf(mpi.AllgatherSlices(c, []string{})), "AllgatherObjects": failureOf(mpi.AllgatherObjects(c, func() {})),
			"AlltoallSlices": failureOf(mpi.AlltoallSlices[int](c, nil)), "Cart.Sub": failureOf(cart.Sub(nil)),
			"Coords": failureOf(cart.Coords(5)), "RankAt": failureOf(cart.RankAt(nil)), "Shift": shift,
		} {
			if text := fmt.Sprint(err); !strings.HasPrefix(text, "mpi: "+call+" on rank 0: ") && !strings.HasPrefix(text, "mpi: "+call+": ") || strings.Count(text, "mpi: ") > 1 {
				t.Errorf("%s: got %q", call, text)
			}
		}
		return nil
	})
}

func TestMismatchNamesTheHelper(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) (err error) {
		if c.Rank() == 0 {
			_, err = mpi.BcastObject(c, "", 0)
		} else {
			err = c.Barrier()
		}
		if !strings.Contains(fmt.Sprint(err), "root 0) through BcastObject; rank 1 called Barrier") {
			t.Errorf("got %v", err)
		}
		return nil
	}, mpi.WithParam("mpi_check_collectives", "true"))
}
