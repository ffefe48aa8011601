package adapt_test

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func bcast(bytes int) func(*mpi.Comm) error {
	return func(c *mpi.Comm) error { return c.Bcast(mpi.Slice(make([]byte, bytes)), 0) }
}

func reduce(bytes int) func(*mpi.Comm) error {
	return func(c *mpi.Comm) error {
		return c.Reduce(mpi.Slice(make([]int64, bytes/8)), mpi.Slice(make([]int64, bytes/8)), mpi.Sum, 0)
	}
}

func TestSettingsAct(t *testing.T) {
	for _, tc := range []struct {
		ranks     int
		settings  string
		call      func(*mpi.Comm) error
		key, want string
	}{
		{2, "bcast_segment_size=0", bcast(1 << 20), "segments", "1"},
		{2, "ibcast_segment_size=100", bcast(950), "segments", "10"},
		{2, "ireduce_segment_size=100", reduce(968), "segments", "11"},
		{2, "reduce_segment_size=1", reduce(80), "segments", "10"},
		{2, "", reduce(0), "segments", "1"},
		{2, "*_segment_size=8", bcast(800), "most_in_flight", "2,3"},
		{2, "*_segment_size=8 ibcast_max_send_requests=5 ibcast_max_recv_requests=7", bcast(800), "most_in_flight", "5,7"},
		{2, "*_segment_size=8 ireduce_max_send_requests=4 ireduce_max_recv_requests=6", reduce(800), "most_in_flight", "4,6"},
		{2, "*_segment_size=8 context_free_list_max=1", bcast(800), "most_in_flight", "1"},
		{2, "*_segment_size=8 inbuf_free_list_max=1", reduce(800), "most_in_flight", "1,2"},
		{2, "", bcast(8), "tree", "binomial"},
		{3, "*_algorithm=0", bcast(8), "tree", "linear"},
		{8, "*_algorithm=0", bcast(8), "tree", "binomial"},
		{8, "*_algorithm=0 *_segment_size=8", reduce(32), "tree", "binary"},
		{8, "*_algorithm=0 *_segment_size=8", reduce(800), "tree", "pipeline"},
	} {
		var log journal
		runRanks(t, tc.ranks, "verbose=60 "+tc.settings, tc.call, log.option())
		if got := log.values("finished", tc.key); got != tc.want {
			t.Errorf("%d ranks with %q: %s is %s, want %s", tc.ranks, tc.settings, tc.key, got, tc.want)
		}
	}
}

func TestEachTreeByNumberAndByName(t *testing.T) {
	// These are the children of the ranks that have any, among 6 ranks with root 3.
	for number, want := range map[int]string{
		1: "[0],[1 5 4],[2],[]", 2: "[1],[4 0 2],[5],[]", 3: "[0 2],[1],[4 5],[]",
		4: "[0],[1],[2],[4],[5],[]", 5: "[4 0 1 2],[5],[]", 6: "[4 5 2 1 0],[]",
	} {
		for _, value := range []string{strconv.Itoa(number), strings.ToUpper(trees[number])} {
			var log journal
			runRanks(t, 6, "verbose=10", func(world *mpi.Comm) error {
				c, err := world.Dup(mpi.Info{"coll_adapt_ibcast_algorithm": value})
				if err != nil {
					return err
				}
				return c.Bcast(mpi.Buffer{}, 3)
			}, log.option())
			if got := log.values("built a tree", "children"); got != want {
				t.Errorf("tree %s has the children %s, want %s", value, got, want)
			}
		}
	}
}

func TestSynchronousSendWaitsForTheReceiver(t *testing.T) {
	for op, start := range map[string]func(*mpi.Comm) *mpi.Request{
		"bcast":  func(c *mpi.Comm) *mpi.Request { return c.Ibcast(mpi.Ptr(new(int)), 0) },
		"reduce": func(c *mpi.Comm) *mpi.Request { return c.Ireduce(mpi.Ptr(new(int)), mpi.Ptr(new(int)), mpi.Sum, 1) },
	} {
		for _, synchronous := range []bool{true, false} {
			runRanks(t, 2, fmt.Sprintf("%s_synchronous_send=%v", op, synchronous), func(c *mpi.Comm) error {
				if c.Rank() == 1 {
					_, err := c.Recv(mpi.Buffer{}, 0, 0)
					return cmp.Or(err, wait(start(c)))
				}
				request := start(c)
				if !synchronous {
					<-request.Done()
				} else if _, done, _ := request.Test(); done {
					return errors.New("the sender finished before the receiver started")
				}
				return cmp.Or(c.Send(mpi.Buffer{}, 1, 0), wait(request))
			})
		}
	}
}

func TestSetUpIsLazyAndLoggedOnlyWhenVerbose(t *testing.T) {
	for _, tc := range []struct {
		settings string
		call     func(*mpi.Comm) error
		want     string
	}{
		{"verbose=10", (*mpi.Comm).Barrier, ""},
		{"verbose=10", bcast(1), "min 64, max 1024, inc 32"},
		{"verbose=10 context_free_list_min=3 context_free_list_max=9 context_free_list_inc=2", bcast(1), "min 3, max 9, inc 2"},
		{"", bcast(1), ""},
	} {
		var log journal
		runRanks(t, 2, tc.settings, tc.call, log.option())
		if got := log.values("set up", "contexts"); got != tc.want {
			t.Errorf("with %q, set up contexts %q, want %q", tc.settings, got, tc.want)
		}
	}
}

func TestBadSettingsStopStartUp(t *testing.T) {
	for _, setting := range []string{"bcast_algorithm=7", "reduce_max_recv_requests=0", "inbuf_free_list_max=0", "context_free_list_inc=0", "bcast_segment_size=-1"} {
		name, _, _ := strings.Cut(setting, "=")
		if err := mpi.Run(1, bcast(1), with(setting)...); !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want ErrArg naming it", setting, err)
		}
	}
}
