package params_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// session is a set with a few parameters of each shape.
type session struct {
	*params.Set
	priority, radix, algorithm, verbose, eager *params.Param[int]
	coll                                       *params.Param[string]
}

func newSession(t testing.TB, src params.Sources) session {
	t.Helper()
	s := session{Set: load(t, src)}
	tuned := s.For("coll", "tuned")
	s.priority = tuned.Int(params.Spec{Name: "priority"}, 30, math.MinInt, math.MaxInt)
	s.radix = tuned.Int(params.Spec{Name: "radix", Scope: params.All}, 4, 2, 64)
	s.algorithm = tuned.Enum(params.Spec{
		Name: "bcast_algorithm", Help: "How to broadcast.", Level: 5, Scope: params.AllEq, Synonyms: []string{"ibcast_algorithm"},
	}, 0, "ignore", "chain", "binomial")
	tuned.Int(params.Spec{Name: "slots", Scope: params.Constant}, 66, 0, 66)
	s.coll = s.For("coll", "base").String(params.Spec{Scope: params.AllEq}, "")
	s.verbose = s.For("coll", "base").Verbosity(params.Spec{Name: "verbose", Scope: params.Local})
	s.For("btl", "").String(params.Spec{}, "")
	s.eager = s.For("btl", "shm", "sm", "vader").Size(params.Spec{Name: "eager_limit"}, 4096, 0, math.MaxInt)
	s.For("btl", "tcp").String(params.Spec{Name: "if_include"}, "")
	s.For("mpi", "").Bool(params.Spec{Name: "param_check"}, true)
	return s
}

func load(t testing.TB, src params.Sources) *params.Set {
	t.Helper()
	s, err := params.Load(src)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// api returns sources that set each name to the value after it.
func api(pairs ...string) params.Sources {
	var src params.Sources
	for i := 0; i < len(pairs); i += 2 {
		src.API = append(src.API, params.Setting{Name: pairs[i], Value: pairs[i+1]})
	}
	return src
}

func writeFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantClean(t *testing.T, s *params.Set) {
	t.Helper()
	if warnings, err := s.Check(); err != nil || len(warnings) > 0 {
		t.Errorf("Check() = %q, %v; want nothing", warnings, err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !errors.Is(err, errs.ErrArg) {
		t.Fatalf("error is %v; want ErrArg with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func wantValue[T comparable](t *testing.T, p *params.Param[T], v *params.Values, value T, source string) {
	t.Helper()
	if p.In(v) != value || p.Source(v) != source || p.IsDefault(v) != (source == "default") {
		t.Errorf("%s is %v from %s; want %v from %s", p.Name(), p.In(v), p.Source(v), value, source)
	}
}
