package metrics

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/internal/job"
)

func TestATargetIsListedOnTheClientsNetwork(t *testing.T) {
	everywhere := target{Host: "node7", Listener: netip.MustParseAddrPort("[::]:9400")}
	for _, address := range []string{"172.17.0.1", "10.8.0.7", "10.9.1.7", "fd00:9::7"} {
		everywhere.Addresses = append(everywhere.Addresses, netip.MustParseAddr(address))
	}
	for _, tc := range []struct {
		target
		via      string
		sameHost bool
		want     string
	}{
		{everywhere, "10.9.0.1", false, "10.9.1.7"},
		{everywhere, "10.8.0.1", false, "10.8.0.7"},
		{everywhere, "fd00:9::1", false, "fd00:9::7"},
		{everywhere, "127.0.0.1", false, "node7"},
		{everywhere, "127.0.0.1", true, "127.0.0.1"},
		{target{Host: "node7", Listener: everywhere.Listener}, "10.9.0.1", false, "node7"},
		{target{Listener: netip.MustParseAddrPort("10.8.0.7:9400")}, "10.9.0.1", true, "10.8.0.7"},
	} {
		if got := tc.dialHost(netip.MustParseAddr(tc.via), tc.sameHost); got != tc.want {
			t.Errorf("%+v gives %s", tc, got)
		}
	}
}

func TestNoListIsGivenDuringStartUp(t *testing.T) {
	response := httptest.NewRecorder()
	new(Targets).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/targets", nil))
	if response.Code != http.StatusServiceUnavailable {
		t.Errorf("got %d: %s", response.Code, response.Body)
	}
}

// failingLauncher fails every Get once err is set.
type failingLauncher struct {
	job.Launcher
	err *error
}

func (l failingLauncher) Get(key string) ([]byte, bool, error) {
	if *l.err != nil {
		return nil, false, *l.err
	}
	return l.Launcher.Get(key)
}

func TestTheListIsWholeOrAnError(t *testing.T) {
	const ranks, silent = 1000, 5
	var failure error
	launcher, all := job.NewGoroutines(ranks), make([]Targets, ranks)
	loopback := netip.MustParseAddr("127.0.0.1")
	var started sync.WaitGroup
	for rank := range all {
		started.Go(func() {
			j, err := job.Join(failingLauncher{launcher.For(rank), &failure}, &launcher.Process, 0)
			all[rank].Job, all[rank].Logger = j, slog.Default()
			if err == nil && rank != silent {
				err = all[rank].publish(netip.AddrPortFrom(loopback, uint16(9400+rank)))
			}
			if err := errors.Join(err, j.ExchangeCards()); err != nil {
				t.Error(err)
			}
		})
	}
	started.Wait()

	groups, err := all[0].list(t.Context(), loopback)
	if err != nil || len(groups) != ranks-1 {
		t.Fatalf("%d targets: %v", len(groups), err)
	}
	if got, want := fmt.Sprint(groups[silent]), "{[127.0.0.1:9406] map[__meta_mica_host:"+Hostname()+" __meta_mica_rank:6]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	failure = errors.New("the launcher is gone")
	if groups, err := all[1].list(t.Context(), loopback); len(groups) > 0 || !strings.Contains(fmt.Sprint(err), "rank 0: the launcher is gone") {
		t.Errorf("%d targets: %v", len(groups), err)
	}
}
