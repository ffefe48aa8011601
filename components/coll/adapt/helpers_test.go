package adapt_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var trees = []string{"tuned", "binomial", "in_order_binomial", "binary", "pipeline", "chain", "linear"}

// starved leaves each free list a single item.
const starved = "context_free_list_min=1 context_free_list_max=1 inbuf_free_list_min=1 inbuf_free_list_max=1"

// with raises adapt's priority, and applies settings such as "*_algorithm=3 verbose=10",
// in which a star stands for both operations.
func with(settings string) []mpi.Option {
	opts := []mpi.Option{mpi.WithParam("coll_adapt_priority", "100")}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		for _, op := range []string{"bcast", "reduce"} {
			opts = append(opts, mpi.WithParam("coll_adapt_"+strings.Replace(name, "*", op, 1), value))
		}
	}
	return opts
}

func runRanks(t testing.TB, ranks int, settings string, body func(*mpi.Comm) error, opts ...mpi.Option) {
	t.Helper()
	if err := mpi.Run(ranks, body, append(with(settings), opts...)...); err != nil {
		t.Errorf("%d ranks with %q: %v", ranks, settings, err)
	}
}

func wait(r *mpi.Request) error {
	_, err := r.Wait()
	return err
}

// ramp returns start, start+step, start+2*step...
func ramp(n, start, step int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(start + i*step)
	}
	return s
}

func same[T comparable](got, want []T) error {
	for i := range want {
		if got[i] != want[i] {
			return fmt.Errorf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
	return nil
}

// journal is a log handler that keeps each record's attributes, by message.
type journal struct {
	mu      sync.Mutex
	records map[string][]map[string]string
}

func (j *journal) option() mpi.Option { return mpi.WithLogger(slog.New(j)) }

func (j *journal) Enabled(context.Context, slog.Level) bool { return true }
func (j *journal) WithAttrs([]slog.Attr) slog.Handler       { return j }
func (j *journal) WithGroup(string) slog.Handler            { return j }

func (j *journal) Handle(_ context.Context, r slog.Record) error {
	attrs := map[string]string{}
	r.Attrs(func(a slog.Attr) bool {
		attrs[a.Key] = a.Value.String()
		return true
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.records == nil {
		j.records = map[string][]map[string]string{}
	}
	j.records[r.Message] = append(j.records[r.Message], attrs)
	return nil
}

// values returns the distinct values of an attribute, sorted and joined by commas.
func (j *journal) values(message, key string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	seen := map[string]bool{}
	for _, attrs := range j.records[message] {
		seen[attrs[key]] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(seen)), ",")
}
