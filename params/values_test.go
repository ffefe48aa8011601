package params_test

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/params"
)

type info = map[string]string

func with(t testing.TB, v *params.Values, i info) *params.Values {
	t.Helper()
	v, err := v.With(i)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestChangeSparesEarlierSnapshots(t *testing.T) {
	s := newSession(t, api())
	before := s.Values()
	if s.Values() != before {
		t.Error("an unchanged set made a second snapshot")
	}
	if err := s.Change("coll_tuned_ibcast_algorithm", "Chain"); err != nil {
		t.Fatal(err)
	}
	wantError(t, s.Change("coll_tuned_priority", "1"), "coll_tuned_priority", "read-only")
	wantError(t, s.Change("coll_tuned_slots", "1"), "constant")
	wantError(t, s.Change("coll_tuned_bcast_algorithm", "3"), "2|binomial")
	wantError(t, s.Change("coll_tuned_radx", "3"), "did you mean coll_tuned_radix?")
	wantError(t, s.Change("coll_ucc_priority", "3"), "Mica lacks")
	wantValue(t, s.algorithm, before, 0, "default")
	wantValue(t, s.algorithm, s.Values(), 1, "API")
	wantValue(t, s.algorithm, nil, 1, "API")
	wantClean(t, s.Set)
}

func TestInfo(t *testing.T) {
	s := newSession(t, api("coll_tuned_priority", "1"))
	base := s.Values()
	parent := with(t, base, info{"coll_tuned_priority": "2", "coll": "^sm"})
	child := with(t, parent, info{"coll_tuned_priority": "3", "coll_tuned_bcast_algorithm": "1", "coll_tuned_ibcast_algorithm": "chain"})
	wantValue(t, s.priority, base, 1, "API")
	wantValue(t, s.priority, nil, 1, "API")
	wantValue(t, s.priority, parent, 2, "Info")
	wantValue(t, s.priority, child, 3, "Info")
	wantValue(t, s.coll, child, "^sm", "Info")

	foreign := info{"mpi_assert_no_any_tag": "true", "coll_ucc_priority": "9", "collective_buffering": "true", "color": "red"}
	if with(t, base, nil) != base || with(t, base, foreign) != base {
		t.Error("an Info that sets nothing made a new snapshot")
	}
	for key, want := range map[string]string{
		"coll_tuned_radix":    "from 2 to 64",
		"coll_tuned_slots":    "constant",
		"coll_tuned_priorty":  "did you mean coll_tuned_priority?",
		"col_tuned_priority":  "did you mean coll_tuned_priority?",
		"coll_elsewhere_knob": "unknown",
		"btl_sm_eager_limit":  "only coll",
	} {
		_, err := base.With(info{key: "1"})
		wantError(t, err, key, want, "Info")
	}
	_, err := base.With(info{"coll_tuned_bcast_algorithm": "1", "coll_tuned_ibcast_algorithm": "2"})
	wantError(t, err, "coll_tuned_bcast_algorithm and coll_tuned_ibcast_algorithm")
}

func TestRegistrationAfterASnapshot(t *testing.T) {
	s := newSession(t, api("coll_late_x", "5"))
	early := s.Values()
	late := s.For("coll", "late").Int(specX, 0, 0, 9)
	wantValue(t, late, early, 5, "API")
	wantValue(t, late, with(t, early, info{"coll_late_x": "6"}), 6, "Info")
}

func TestDigest(t *testing.T) {
	digest := func(pairs ...string) uint64 { return newSession(t, api(pairs...)).Values().Digest("coll") }
	want := digest("coll_tuned_priority", "1k", "coll_tuned_bcast_algorithm", "BINOMIAL")
	v := newSession(t, api("coll_base_verbose", "9", "btl", "tcp", "coll_tuned_radix", "4")).Values()
	if v.Digest("coll") != digest() || v.Digest("btl") == v.Digest("coll") {
		t.Error("the digest depends on a source, a local parameter or another framework")
	}
	if with(t, v, info{"coll_tuned_priority": "1024", "coll_tuned_ibcast_algorithm": "2"}).Digest("coll") != want {
		t.Error("two spellings of the same values have different digests")
	}
	seen := make(map[uint64]bool)
	for priority := 2; priority < 22; priority++ {
		for radix := 2; radix < 22; radix++ {
			seen[digest("coll_tuned_priority", strconv.Itoa(priority), "coll_tuned_radix", strconv.Itoa(radix))] = true
		}
	}
	if len(seen) != 400 {
		t.Errorf("400 configurations have %d digests", len(seen))
	}
}

func TestDescribe(t *testing.T) {
	all := newSession(t, api("coll_tuned_bcast_algorithm", "2", "btl_sm_eager_limit", "8k")).Values().Describe()
	if !slices.IsSortedFunc(all, func(a, b params.Description) int { return strings.Compare(a.Name, b.Name) }) {
		t.Error("not sorted by name")
	}
	for _, want := range []params.Description{{
		Name: "coll_tuned_bcast_algorithm", Framework: "coll", Component: "tuned", Type: "int", Help: "How to broadcast.",
		Level: 5, Scope: params.AllEq, Synonyms: []string{"coll_tuned_ibcast_algorithm"},
		Enumerators: []params.Enumerator{{Value: 0, Name: "ignore"}, {Value: 1, Name: "chain"}, {Value: 2, Name: "binomial"}},
		Default:     "ignore", Value: "binomial", Source: "API", Settable: true,
	}, {
		Name: "btl_shm_eager_limit", Framework: "btl", Component: "shm", Type: "size_t", Level: 9,
		Synonyms: []string{"btl_sm_eager_limit", "btl_vader_eager_limit"}, Default: "4096", Value: "8192", Source: "API",
	}, {
		Name: "btl", Framework: "btl", Component: "base", Type: "string", Level: 9, Source: "default",
	}} {
		i := slices.IndexFunc(all, func(d params.Description) bool { return d.Name == want.Name })
		if i < 0 || !reflect.DeepEqual(all[i], want) {
			t.Errorf("no %+v in %+v", want, all)
		}
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	s := newSession(t, api())
	allocs := testing.AllocsPerRun(100, func() {
		v := with(t, s.Values(), nil)
		_, _, _ = s.radix.In(v), s.coll.Get(), v.Digest("coll")
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestConcurrentUse(t *testing.T) {
	s := newSession(t, api())
	var wg sync.WaitGroup
	for g := range 4 {
		wg.Go(func() {
			name := "coll_own_p" + strconv.Itoa(g)
			own := s.For("coll", "own").Int(params.Spec{Name: "p" + strconv.Itoa(g), Scope: params.All}, 0, 0, 999)
			for i := range 200 {
				if err := s.Change(name, strconv.Itoa(i)); err != nil {
					t.Error(err)
				}
				v, err := s.Values().With(info{"coll_tuned_radix": "8"})
				if err != nil || own.In(v) != i || s.radix.In(v) != 8 || v.Digest("coll") == s.Values().Digest("coll") {
					t.Errorf("snapshot after change %d of %s is wrong (error %v)", i, name, err)
				}
			}
		})
	}
	wg.Wait()
	wantClean(t, s.Set)
}

// fullSession registers about as many parameters as the built-in components do.
func fullSession(b *testing.B, names []string) session {
	s := newSession(b, params.Sources{Environ: []string{"HOME=/nonexistent", "OMPI_MCA_coll=^sm"}})
	r := s.For("coll", "tuned")
	for _, name := range names {
		r.Int(params.Spec{Name: name, Scope: params.All}, 4, 0, 64)
	}
	if _, err := s.Check(); err != nil {
		b.Fatal(err)
	}
	return s
}

func manyNames() (names []string) {
	for i := range 158 {
		names = append(names, "allreduce_algorithm_fanout"+strconv.Itoa(i))
	}
	return names
}

func BenchmarkStartUp(b *testing.B) {
	names := manyNames()
	b.ReportAllocs()
	for b.Loop() {
		fullSession(b, names).Values().Digest("coll")
	}
}

func BenchmarkInfo(b *testing.B) {
	v, i := fullSession(b, manyNames()).Values(), info{"coll_tuned_priority": "5"}
	b.ReportAllocs()
	for b.Loop() {
		with(b, v, i).Digest("coll")
	}
}
