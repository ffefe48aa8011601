package rendezvous

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestValuesReachEveryRankOfAnySize(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 2, 3, 4, 7, 8, 9, 21, 67} {
		ranks := newTestJob(t, size).startAll()
		onEach(ranks, func(r *testRank) {
			for round := range 3 {
				if err := errors.Join(r.Put(fmt.Sprint(round, r.rank), fmt.Append(nil, 100*round+r.rank)), r.Barrier(time.Minute)); err != nil {
					t.Error(err)
				}
				for peer := range size {
					if got, _, _ := r.Get(fmt.Sprint(round, peer)); string(got) != fmt.Sprint(100*round+peer) {
						t.Errorf("rank %d of %d has %q from rank %d in round %d", r.rank, size, got, peer, round)
					}
				}
			}
			if err := r.Finalize(); err != nil || len(r.losses) > 0 {
				t.Errorf("rank %d of %d: %v, %v", r.rank, size, err, r.losses)
			}
		})
	}
}

func TestTheTreeSpansEveryJobOnItsLinks(t *testing.T) {
	for size := 1; size <= maxRanks; size += 1 + size/8 {
		links, reached, depth := slices.Collect(distances(size)), map[int]int{}, 0
		for level := []int{0}; len(level) > 0; depth++ {
			var next []int
			for _, node := range level {
				reached[node]++
				for _, child := range children(node, size) {
					if next = append(next, child); !slices.Contains(links, child-node) {
						t.Fatalf("of %d ranks, %d has no link to its child %d", size, node, child)
					}
				}
			}
			level = next
		}
		if len(reached) != size || slices.Max(slices.Collect(maps.Values(reached))) != 1 || depth > 3*len(links)+1 {
			t.Errorf("a tree of %d reaches %d ranks, in %d levels", size, len(reached), depth)
		}
	}
}

func TestAValueCanBeReadOnceAnyRankHasLeftTheBarrier(t *testing.T) {
	t.Parallel()
	ranks := newTestJob(t, 8).startAll()
	for round := range 50 {
		onEach(ranks, func(r *testRank) {
			key := fmt.Sprint(round, r.rank)
			if err := errors.Join(r.Put(key, nil), r.Barrier(time.Minute)); err != nil {
				t.Error(err)
			}
			for _, peer := range ranks {
				if _, found, _ := peer.Get(key); !found {
					t.Errorf("rank %d lacks the value of rank %d", peer.rank, r.rank)
				}
			}
		})
	}
}

func TestABarrierNamesWhatItLacks(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 3)
	tj.survive = true
	ranks := tj.startAll()
	wantText(t, fmt.Sprint(ranks[0].Barrier(time.Millisecond)), "not all 3 ranks arrived", "no word from rank 2")
	ranks[1].kill()
	wantText(t, fmt.Sprint(ranks[2].Barrier(0)), "rank 1 failed")
}

func TestADeathOrAnAbortEndsEveryRank(t *testing.T) {
	t.Parallel()
	for want, end := range map[int]func(*testRank){1: (*testRank).kill, 7: func(r *testRank) { r.Abort(7) }} {
		ranks := newTestJob(t, 19).startAll()
		end(ranks[11])
		for _, r := range slices.Delete(ranks, 11, 12) {
			if code := receive(t, r.exited, fmt.Sprint("the exit of rank ", r.rank)); code != want {
				t.Errorf("rank %d exits with %d, want %d", r.rank, code, want)
			}
		}
	}
}

// wantDeaths takes that many reports from each rank.
func wantDeaths(t *testing.T, survivors []*testRank, dead []int) {
	t.Helper()
	for _, r := range survivors {
		var told []int
		for range dead {
			l := receive(t, r.died, fmt.Sprintf("rank %d to hear of %v, beyond %v", r.rank, dead, told))
			if told = append(told, l.peer); errors.Is(l.cause, os.ErrDeadlineExceeded) {
				t.Errorf("rank %d has no proof: %v", r.rank, l)
			}
		}
		if slices.Sort(told); !slices.Equal(told, slices.Sorted(slices.Values(dead))) {
			t.Fatalf("rank %d hears of %v, want %v", r.rank, told, dead)
		}
	}
}

func TestEverySurvivorHearsOfEveryDeathOnce(t *testing.T) {
	t.Parallel()
	for seed, size := range []int{2, 3, 5, 8, 13, 32, 70} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		tj := newTestJob(t, size)
		tj.survive = true
		living := tj.startAll()
		random.Shuffle(len(living), func(i, j int) { living[i], living[j] = living[j], living[i] })
		for spared := 1 + random.IntN(min(3, size-1)); len(living) > spared; {
			victims := living[:1+random.IntN(len(living)-spared)]
			living = living[len(victims):]
			var dead []int
			pauses := map[int]time.Duration{}
			for _, r := range victims {
				dead, pauses[r.rank] = append(dead, r.rank), time.Duration(random.IntN(3000))*time.Microsecond
			}
			onEach(victims, func(r *testRank) {
				time.Sleep(pauses[r.rank]) // some die while the others mend their links
				r.kill()
			})
			wantDeaths(t, living, dead)
		}
		onEach(living, func(r *testRank) {
			if err := r.Finalize(); err != nil || len(r.exited) > 0 {
				t.Errorf("seed %d: rank %d did not end well: %v", seed, r.rank, err)
			}
		})
	}
}

func TestAnAbortCrossesTheDead(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 24)
	tj.survive = true
	ranks := tj.startAll()
	survivors := []*testRank{ranks[5], ranks[16]} // which have no link
	victims := slices.DeleteFunc(ranks, func(r *testRank) bool { return slices.Contains(survivors, r) })
	onEach(victims, (*testRank).kill)
	survivors[0].Abort(3)
	if code := receive(t, survivors[1].exited, "the other survivor's exit"); code != 3 {
		t.Errorf("it exits with %d", code)
	}
}

// relay stands on the path from rank 0 to rank 3, of 8, which has no link at first.
// It returns the connections that it accepts.
func relay(t *testing.T, ranks []*testRank) <-chan *net.TCPConn {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	m, accepted := ranks[0].mesh, make(chan *net.TCPConn, 16)
	m.mu.Lock()
	defer m.mu.Unlock()
	target := m.addresses[3]
	go func() {
		for {
			near, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			far, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(target))
			if err != nil {
				near.Close()
				return
			}
			_, _ = near.SetLinger(0), far.SetLinger(0)
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			accepted <- near
		}
	}()
	m.addresses[3] = addrPort(listener.Addr())
	m.dialOnce(3, time.Minute)
	return accepted
}

func TestAResetIsNoDeath(t *testing.T) {
	t.Parallel()
	ranks := newTestJob(t, 8).startAll()
	accepted := relay(t, ranks)
	conn := receive(t, accepted, "the first call")
	for linked := false; !linked; time.Sleep(time.Millisecond) {
		ranks[3].mesh.mu.Lock()
		linked = slices.ContainsFunc(slices.Collect(maps.Keys(ranks[3].mesh.links)), func(l *link) bool { return l.peer == 0 })
		ranks[3].mesh.mu.Unlock()
	}
	conn.Close()
	receive(t, accepted, "a call after the reset")
	onEach(ranks, func(r *testRank) {
		if err := r.Barrier(time.Minute); err != nil || len(r.died) > 0 {
			t.Errorf("rank %d: %v, and %d deaths", r.rank, err, len(r.died))
		}
	})
}

// poseAs has m dial the test in place of a peer to which it has no link. The function
// that it returns takes the next call, up to the caller's hello.
func (tj *testJob) poseAs(peer int, m *mesh) (accept func() *tls.Conn) {
	listener, err := tj.listen(0)
	if err != nil {
		tj.t.Fatal(err)
	}
	tj.t.Cleanup(func() { listener.Close() })
	m.mu.Lock()
	m.addresses[peer] = addrPort(listener.Addr())
	m.dialOnce(peer, time.Minute)
	m.mu.Unlock()
	g := &admitter{settings: &tj.settings, purpose: linkPurpose(m.instance, peer)}
	return func() *tls.Conn {
		_ = listener.(*net.TCPListener).SetDeadline(time.Now().Add(20 * time.Second))
		conn, err := listener.Accept()
		if err != nil {
			tj.t.Fatalf("rank %d does not call: %v", m.rank, err)
		}
		tj.t.Cleanup(func() { conn.Close() })
		secured, _, err := g.authenticate(conn)
		if err != nil {
			tj.t.Fatal(err)
		}
		return secured
	}
}

func TestACallThatIsDroppedLikeAStrangersIsNoDeath(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 8)
	accept := tj.poseAs(3, tj.startAll()[0].mesh)
	for range 2 {
		accept().NetConn().Close()
	}
}

func TestStepsThatAResetMayHaveLostAreSentAgain(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 8)
	m := tj.startAll()[0].mesh
	accept := tj.poseAs(3, m)
	conn := accept()
	wantSteps := func(numbers ...int) {
		t.Helper()
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		for _, number := range numbers {
			if got, err := readMessage(conn, 1); err != nil || got.Step != number || !slices.Equal(got.payload, []byte{byte(number)}) {
				t.Fatalf("got %+v, %v; want step %d", got, err, number)
			}
		}
	}
	greet := func() {
		if err := writeMessage(conn, message{Hello: &hello{Rank: 3}}); err != nil {
			t.Fatal(err)
		}
	}
	greet()
	for number := 1; number <= 3; number++ {
		m.sendStep(3, number, []byte{byte(number)})
		wantSteps(number)
	}
	_ = conn.NetConn().(*net.TCPConn).SetLinger(0)
	conn.NetConn().Close()
	conn = accept()
	greet()
	wantSteps(2, 3)
}

func TestSilenceIsToldToNoOtherRank(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 4)
	tj.survive = true
	ranks := tj.startAll()
	ranks[0].mesh.onConnectionEnd(1, syscall.ETIMEDOUT)
	if l := receive(t, ranks[0].died, "the loss"); l.peer != 1 || !errors.Is(l.cause, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want rank 1, with no proof", l)
	}
	ranks[3].kill()
	wantDeaths(t, ranks[:3], []int{3})
}

func TestARankTakenForDeadEnds(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 3)
	tj.survive = true
	ranks := tj.startAll()
	ranks[0].mesh.onConnectionEnd(1, io.EOF)
	if code := receive(t, ranks[1].exited, "its exit"); code != 1 {
		t.Errorf("it exits with %d", code)
	}
	wantDeaths(t, []*testRank{ranks[0], ranks[2]}, []int{1})
}
