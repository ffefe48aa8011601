package rendezvous

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/secretconn"
)

func waitingFor(timeout time.Duration) func(*settings) {
	return func(s *settings) { s.timeout = timeout }
}

// callAs proves the secret to rank 0, and says nothing yet.
func (tj *testJob) callAs() net.Conn {
	conn, err := secretconn.Client(tj.dial(), tj.secret, meetingPurpose)
	if err != nil {
		tj.t.Fatal(err)
	}
	return conn
}

func TestRanksStartInAnyOrder(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 4)
	var ranks []*testRank
	for _, rank := range []int{3, 1, 0, 2} {
		ranks = append(ranks, tj.start(rank))
		time.Sleep(30 * time.Millisecond)
	}
	tj.mustJoin(ranks...)
}

func TestTheTimeOutListsWhoNeverCame(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 8)
	zero := tj.start(0, waitingFor(3*time.Second))
	patient := tj.start(2)
	tj.dial()
	tj.mustRefuse(tj.start(1, func(s *settings) { s.secret = []byte("the secret of another job") }), "another secret")
	tj.mustRefuse(tj.start(6, waitingFor(time.Second)), "rank 6 has waited", "ranks 1, 3-5, 7 never came")
	for _, r := range []*testRank{zero, patient} {
		tj.mustRefuse(r, "mpi_startup_timeout", "ranks 1, 3-5, 7 never came; rank 6 came and left; callers with another secret: 1")
	}
}

func TestTheTimeOutNamesRankZero(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 2)
	tj.mustRefuse(tj.start(1, waitingFor(200*time.Millisecond)), "rank 0 never came", tj.address(), "refused")

	mute, err := net.Listen("tcp", tj.address())
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	tj.mustRefuse(tj.start(1, waitingFor(200*time.Millisecond)), "rank 0 never came", "says nothing")
}

func TestARankCallsAgainIfSomethingMuteHadTheAddress(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 2)
	mute, err := net.Listen("tcp", tj.address())
	if err != nil {
		t.Fatal(err)
	}
	one := tj.start(1, waitingFor(20*time.Second), func(s *settings) { s.callTimeout = time.Second })
	conn, err := mute.Accept()
	if err := errors.Join(err, mute.Close()); err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	tj.mustJoin(tj.start(0, waitingFor(20*time.Second)), one)
}

func TestAMisfitIsRefusedAndTheJobGoesOn(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 3)
	tj.job = "ours"
	zero, one, twin := tj.start(0), tj.start(1), tj.start(1)
	tj.mustRefuse(tj.start(2, func(s *settings) { s.size = 4 }), "another size", "expects 3 ranks", "rank 2 expects 4")
	tj.mustRefuse(tj.start(2, func(s *settings) { s.job = "theirs" }), "another job", `"ours"`, `"theirs"`)
	tj.mustRefuse(tj.start(2, func(s *settings) { s.secret = []byte("the secret of another job") }), "another secret")
	tj.mustRefuse(tj.start(0), "duplicate of rank 0")
	select {
	case <-one.joined:
		one, twin = twin, one
	case <-twin.joined:
	}
	tj.mustRefuse(twin, "rank 1 is a duplicate", "already has that rank")

	ranks := []*testRank{zero, one, tj.start(2)}
	tj.mustJoin(ranks...)
	tj.mustRefuse(tj.start(2), "rank 2 is a duplicate", "has started")
	onEach(ranks, func(r *testRank) {
		if err := errors.Join(r.Barrier(time.Minute), r.Finalize()); err != nil {
			t.Error(err)
		}
	})
}

func TestARankThatDiesBeforeTheStartIsReplaced(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 3)
	zero := tj.start(0)
	first := tj.callAs()
	if err := writeMessage(first, message{Hello: &hello{Rank: 1, Size: 3, Address: netip.AddrPortFrom(loopback, uint16(ReservePort(t)))}}); err != nil {
		t.Fatal(err)
	}
	first.Close()
	tj.mustRefuse(tj.start(1, waitingFor(1500*time.Millisecond)), "rank 2 never came")
	tj.mustJoin(zero, tj.start(1), tj.start(2))
}

func TestTheNextJobMayCallBeforeRankZeroHasEnded(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 2)
	ranks := tj.startAll()
	early := tj.start(1)
	time.Sleep(50 * time.Millisecond)
	onEach(ranks, func(r *testRank) { _ = r.Finalize() })
	tj.mustJoin(early, tj.start(0))
}

func TestBadClientsCostTheJobNothing(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 3)
	zero := tj.start(0)
	wantDropped := func(what string, conn net.Conn, sent []byte) {
		t.Helper()
		_, _ = conn.Write(sent)
		_ = conn.SetReadDeadline(time.Now().Add(admitTimeout / 2))
		if _, err := io.Copy(io.Discard, conn); err != nil && !isReset(err) {
			t.Errorf("%s: %v", what, err)
		}
	}
	lengths := func(header, payload uint64) []byte {
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, header), payload)
	}
	wantDropped("a web client", tj.dial(), []byte("GET / HTTP/1.1\r\n\r\n"))
	wantDropped("a long header", tj.callAs(), lengths(1<<62, 0))
	wantDropped("a long value", tj.callAs(), lengths(2, 1<<40))
	wantDropped("no JSON", tj.callAs(), append(lengths(2, 0), "}{"...))
	wantDropped("no hello", tj.callAs(), append(lengths(2, 0), "{}"...))
	outside := `{"Hello": {"Rank": 3, "Size": 3}}`
	wantDropped("no rank of the job", tj.callAs(), append(lengths(uint64(len(outside)), 0), outside...))

	oldest := tj.dial()
	for range 2 * maxUnauthenticated {
		tj.dial()
	}
	wantDropped("the oldest silent client", oldest, nil)
	ranks := []*testRank{zero, tj.start(1), tj.start(2)}
	tj.mustJoin(ranks...)

	link, err := net.Dial("tcp", zero.mesh.addresses[1].String())
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	if _, err := secretconn.Client(link, []byte("the secret of another job"), linkPurpose(zero.mesh.instance, 1)); !errors.Is(err, secretconn.ErrWrongSecret) {
		t.Errorf("a link with another secret: %v", err)
	}
	wantText(t, fmt.Sprint(zero.Put("large", make([]byte, maxPutBytes))), "the rendezvous carries 4194304")
	onEach(ranks, func(r *testRank) {
		if err := r.Barrier(time.Minute); err != nil {
			t.Error(err)
		}
	})
}

func TestLinksTakeTheFirstFreePort(t *testing.T) {
	t.Parallel()
	tj := newTestJob(t, 2)
	tj.linkPort = tj.port
	for rank, address := range tj.startAll()[0].mesh.addresses {
		if port := int(address.Port()); port <= tj.port || port > tj.port+100 {
			t.Errorf("rank %d listens on %d, with a minimum of %d", rank, port, tj.port)
		}
	}
}

func TestALongListOfRanksFitsAMessage(t *testing.T) {
	var odd []int
	for rank := 1; rank < maxRanks; rank += 2 {
		odd = append(odd, rank)
	}
	if list := rankList(odd); len(list) > maxTextBytes/2 || !strings.HasSuffix(list, "97, 99, and 8142 more") {
		t.Error(list)
	}
}

func FuzzReadMessage(f *testing.F) {
	var seed strings.Builder
	_ = writeMessage(&seed, message{Step: 1, payload: appendPair(nil, "key", []byte("value"))})
	f.Add(seed.String())
	f.Add(seed.String()[:20])
	f.Fuzz(func(t *testing.T, input string) {
		m, err := readMessage(strings.NewReader(input), 1<<10)
		if err == nil && len(m.payload) > 1<<10 {
			t.Errorf("a payload of %d bytes got through", len(m.payload))
		}
		_, _ = parsePairs(m.payload)
	})
}
