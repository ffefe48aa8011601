package rendezvous

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/boot"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Secret is that of every job in these tests.
const Secret = "not-for-any-log-or-report"

// ReservePort returns a port of 127.0.0.1 that refuses calls until rank 0 listens on it.
func ReservePort(t testing.TB) int {
	t.Helper()
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	err = errors.Join(err, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(fd, &syscall.SockaddrInet4{Addr: loopback.As4()}))
	bound, nameErr := syscall.Getsockname(fd)
	if err := errors.Join(err, nameErr); err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS == "linux" { // elsewhere rank 0 could not bind it as well
		t.Cleanup(func() { syscall.Close(fd) })
	} else {
		syscall.Close(fd)
	}
	return bound.(*syscall.SockaddrInet4).Port
}

// testJob is a job whose ranks are all in this process.
type testJob struct {
	t testing.TB
	settings
}

func newTestJob(t testing.TB, size int) *testJob {
	return &testJob{t, settings{
		size: size, host: loopback.String(), port: ReservePort(t), secret: []byte(Secret),
		timeout: time.Minute, peerTimeout: time.Minute, callTimeout: callTimeout, logger: slog.New(slog.DiscardHandler),
	}}
}

// testRank is a rank that is joining.
type testRank struct {
	*job
	err    error
	joined chan struct{}
	exited chan int
	died   chan loss
}

func (tj *testJob) start(rank int, alter ...func(*settings)) *testRank {
	r := &testRank{joined: make(chan struct{}), exited: make(chan int, 1), died: make(chan loss, tj.size)}
	s := tj.settings
	s.rank, s.exit = rank, func(code int) { r.exited <- code }
	for _, f := range alter {
		f(&s)
	}
	go func() {
		defer close(r.joined)
		if r.job, r.err = join(&s); r.err == nil {
			r.Supervise(&boot.Rank{Died: func(peer int, cause error) { r.died <- loss{peer, cause} }})
		}
	}()
	tj.t.Cleanup(func() {
		if r.await() == nil {
			r.kill()
		}
	})
	return r
}

func (tj *testJob) startAll() (ranks []*testRank) {
	for rank := range tj.size {
		ranks = append(ranks, tj.start(rank))
	}
	tj.mustJoin(ranks...)
	return ranks
}

func (tj *testJob) mustJoin(ranks ...*testRank) {
	tj.t.Helper()
	for _, r := range ranks {
		if err := r.await(); err != nil {
			tj.t.Fatal(err)
		}
	}
}

func (tj *testJob) mustRefuse(r *testRank, wanted ...string) {
	tj.t.Helper()
	wantText(tj.t, fmt.Sprint(r.await()), wanted...)
}

// dial connects to rank 0's port, once that is open.
func (tj *testJob) dial() net.Conn {
	for {
		if conn, err := net.Dial("tcp", tj.address()); err == nil {
			tj.t.Cleanup(func() { conn.Close() })
			return conn
		}
		time.Sleep(time.Millisecond)
	}
}

func (r *testRank) await() error {
	<-r.joined
	return r.err
}

// kill closes the rank's sockets without a word, as its kernel would.
func (r *testRank) kill() {
	r.mesh.mu.Lock()
	r.mesh.leaving = true
	r.mesh.mu.Unlock()
	r.tasks.stop()
}

func onEach(ranks []*testRank, f func(*testRank)) {
	var all sync.WaitGroup
	for _, r := range ranks {
		all.Go(func() { f(r) })
	}
	all.Wait()
}

func receive[T any](t testing.TB, from <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(20 * time.Second):
		t.Fatalf("still waiting for %s", what)
	}
	return value
}

func wantText(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from: %s", want, text)
		}
	}
	if strings.Contains(text, Secret) {
		t.Errorf("the secret shows in: %s", text)
	}
}
