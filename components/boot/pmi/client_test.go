package pmi

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/diagnose/hang"
	server "github.com/mica-mpi/mica/internal/launch/pmi"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// startJob connects size clients to a server.
func startJob(t testing.TB, size int) (*server.Server, []*client) {
	launcher := server.NewServer(size, -1)
	clients := make([]*client, size)
	for rank := range clients {
		ours, theirs := net.Pipe()
		go launcher.Serve(rank, theirs)
		t.Cleanup(func() { ours.Close() })
		clients[rank] = newClient(ours, rank, size)
		if err := clients[rank].handshake(patience, false); err != nil {
			t.Fatal(err)
		}
	}
	return launcher, clients
}

func eachRank(t *testing.T, clients []*client, body func(*client) error) {
	var ranks sync.WaitGroup
	for _, c := range clients {
		ranks.Go(func() {
			if err := body(c); err != nil {
				t.Errorf("rank %d: %v", c.Rank(), err)
			}
		})
	}
	ranks.Wait()
}

func TestValuesOfAnyLengthArriveAfterABarrier(t *testing.T) {
	lengths := []int{0, 1, 2, 3, 20000}
	for n := 715; n < 735; n++ { // around the end of the first chunk
		lengths = append(lengths, n)
	}
	key := func(rank, n int) string {
		return fmt.Sprintf("PMI_ \\=\n%s/%d/%d", strings.Repeat("k", 100), rank, n)
	}
	value := func(rank, n int) []byte {
		v := make([]byte, n)
		for i := range v {
			v[i] = byte(i*7 + rank)
		}
		return v
	}
	_, clients := startJob(t, 3)
	eachRank(t, clients, func(c *client) error {
		for _, n := range lengths {
			if err := c.Put(key(c.Rank(), n), value(c.Rank(), n)); err != nil {
				return err
			}
		}
		if _, found, err := c.Get(key(c.Rank(), 1)); found || err != nil {
			return fmt.Errorf("before the barrier: found %v, error %w", found, err)
		}
		return c.Barrier(patience)
	})
	// Two goroutines share each client.
	eachRank(t, append(clients, clients...), func(c *client) error {
		peer := (c.Rank() + 1) % c.Size()
		for _, n := range lengths {
			if got, found, err := c.Get(key(peer, n)); !found || !bytes.Equal(got, value(peer, n)) {
				return fmt.Errorf("%d bytes: got %d, found %v, error %w", n, len(got), found, err)
			}
		}
		return nil
	})
	eachRank(t, clients, (*client).Finalize)
	if _, _, err := clients[0].Get("late"); !errors.Is(err, errFinalized) {
		t.Errorf("Get after Finalize: %v", err)
	}
}

func TestBarrierTimesOutAndAbortStillWorks(t *testing.T) {
	launcher, clients := startJob(t, 2)
	err := clients[0].Barrier(time.Millisecond)
	if !errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(err.Error(), "not all 2 ranks arrived") {
		t.Errorf("Barrier: %v", err)
	}
	if err := clients[0].Put("k", nil); err == nil {
		t.Error("Put succeeded while the barrier's reply was outstanding")
	}
	clients[0].RecordDeath(1)
	clients[0].Abort(1)
	awaitStatus(launcher, server.Status{Initialized: true, InBarrier: true, Aborted: true, AbortCode: 1, Lost: 1})
}

func TestAbortOvertakesABarrier(t *testing.T) {
	launcher, clients := startJob(t, 2)
	go clients[0].Barrier(0) //nolint:errcheck // it ends when the test closes the connection
	awaitStatus(launcher, server.Status{Initialized: true, InBarrier: true, Lost: -1})
	clients[0].RecordDeath(1)
	clients[0].Abort(7)
	awaitStatus(launcher, server.Status{Initialized: true, InBarrier: true, Aborted: true, AbortCode: 7, Lost: 1})
}

// awaitStatus returns once rank 0 has the status want, with a time for any loss.
func awaitStatus(launcher *server.Server, want server.Status) {
	matches := func(got server.Status) bool {
		timed := !got.LostAt.IsZero()
		got.LostAt = time.Time{}
		return got == want && timed == (want.Lost >= 0)
	}
	for !matches(launcher.Status()[0]) {
		<-launcher.Changed()
	}
}

func TestReportsAreServedUntilFinalize(t *testing.T) {
	_, clients := startJob(t, 1)
	var launcher net.Conn
	clients[0].reports, launcher = net.Pipe()
	want := hang.Report{Activity: "in Barrier", Details: []string{"a\nb", "c"}}
	clients[0].Supervise(&boot.Rank{Report: func() []byte { return []byte(`{"Activity": "in Barrier", "Details": ["a\nb", "c"]}`) }})
	for range 2 {
		if got, err := server.RequestReport(launcher); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	eachRank(t, clients, (*client).Finalize)
}
