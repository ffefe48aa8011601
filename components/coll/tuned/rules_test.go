package tuned_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

const classicRules = `1
7 1
2 3
0    2 3 128
1000 0 0 0
2000 4 0 4096
`

func rulesFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my.rules")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func withRules(t *testing.T, text string) string {
	t.Helper()
	return "dynamic_rules_filename=" + rulesFile(t, text)
}

func TestRulesLieBetweenForcedAndDefault(t *testing.T) {
	rules := withRules(t, classicRules)
	newJob(rules).run(t, 3, bcast(999)).expect(t, `algorithm=chain origin="rule \(.*my.rules:4\)" segmentsize=128 chain_fanout=3`)
	newJob(rules).run(t, 3, bcast(1000)).expect(t, `algorithm=basic_linear origin=default`)
	newJob(rules).run(t, 3, bcast(2000)).expect(t, `"falling back" .*my.rules:6\)" wanted=split_binary_tree`)
	newJob(rules, "bcast_algorithm=pipeline").run(t, 3, bcast(999)).expect(t, `algorithm=pipeline origin=forced segmentsize=0`)
}

func TestJSONRulesGoByPlacement(t *testing.T) {
	j := newJob(withRules(t, `{"collectives": {"bcast": [
		{"comm_rank_distribution": "one-per-node", "rules": [{"alg": "chain"}]},
		{"comm_rank_distribution": "single-node", "rules": [{"alg": "novel"}, {"alg": "knomial", "faninout": 3}]},
	]}}`)).run(t, 3, bcast(8))
	j.expect(t, `algorithm=knomial origin="rule .*:3\)" .*knomial_radix=3`)
	j.expect(t, `level=WARN .*my.rules:3: skipping a rule`)
}

func TestBadRulesStopStartUp(t *testing.T) {
	malformed := rulesFile(t, "1\n7 1\n2 1\n0 ten 0 0\n")
	for path, want := range map[string]string{malformed: ":4: an algorithm must be", malformed + ".absent": ": no such file"} {
		err := mpi.Run(2, func(*mpi.Comm) error { return nil }, newJob("dynamic_rules_filename="+path).options...)
		if !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), path+want) {
			t.Errorf("got %v, want %s", err, path+want)
		}
	}
}

func TestRulesUnderUseDynamicRulesOffDrawOneWarning(t *testing.T) {
	malformed := rulesFile(t, "1\n7 1\n2 1\n0 ten 0 0\n")
	for path, want := range map[string][2]string{
		malformed:                  {"ignoring the rules file.*:4: an algorithm must be", "origin=default"},
		malformed + ".absent":      {"ignoring the rules file.*no such file", "origin=default"},
		rulesFile(t, classicRules): {"does not turn off the rules", `origin="rule`},
	} {
		j := newJob("use_dynamic_rules=0", "dynamic_rules_filename="+path).run(t, 3, bcast(8))
		j.expect(t, want[1])
		if j.count("level=WARN") != 1 || j.count(want[0]) != 1 {
			t.Errorf("want one warning, %q:\n%s", want[0], j.log.String())
		}
	}
}

func TestUseDynamicRulesTakesAnyValue(t *testing.T) {
	for _, value := range []string{"1", "", "perhaps"} {
		j := newJob("use_dynamic_rules="+value, "dynamic_rules_filename="+rulesFile(t, classicRules)).run(t, 3, bcast(8))
		j.expect(t, `origin="rule`)
		if j.count("level=WARN") != 0 {
			t.Errorf("%q draws a warning:\n%s", value, j.log.String())
		}
	}
}

// spy is a component that sees the table beneath it.
type spy func(*coll.Comm, coll.Table)

func (s spy) Query(c *coll.Comm) (*coll.Module, error) {
	return &coll.Module{Priority: 50, Enable: func(below coll.Table) (coll.Slots, error) {
		s(c, below)
		return nil, nil
	}}, nil
}

func TestForcedTellsModulesAbove(t *testing.T) {
	for setting, want := range map[string][]coll.Operation{
		"priority=30":                       nil,
		"scan_algorithm=ignore":             nil,
		"scan_algorithm=linear":             {coll.Scan},
		"reduce_algorithm_segmentsize=8192": {coll.Reduce},
		withRules(t, classicRules):          {coll.Bcast},
		withRules(t, "1 7 1 2 1 0 0 0 0"):   nil,
		withRules(t, `{"collectives": {"bcast": [{"comm_size_min": 3, "rules": [{"alg": 1}]}]}}`): nil,
	} {
		var got []coll.Operation
		look := spy(func(c *coll.Comm, below coll.Table) {
			for op := range coll.Operations() {
				if c.Size() == 2 && c.Rank() == 0 && below[op].Forced {
					got = append(got, op)
				}
			}
		})
		j := newJob(setting)
		j.options = append(j.options, mpi.WithParam("coll", "tuned,libnbc,spy"),
			mpi.WithComponents(coll.New("spy", func() coll.Component { return look })))
		j.run(t, 2, func(*mpi.Comm) error { return nil })
		if !slices.Equal(got, want) {
			t.Errorf("%s forces %v, want %v", setting, got, want)
		}
	}
}

func TestRanksMustReadTheSameRules(t *testing.T) {
	const param = "coll_tuned_dynamic_rules_filename"
	path := rulesFile(t, "")
	err := mpi.Run(2, func(c *mpi.Comm) error {
		// The file changes between one rank's reading and the other's.
		for rank, text := range []string{classicRules, "0"} {
			var err error
			if rank == c.Rank() {
				err = errors.Join(os.WriteFile(path, []byte(text), 0o600), c.Session().SetParam(param, path))
			}
			if err := errors.Join(err, c.Barrier()); err != nil {
				return err
			}
		}
		_, err := c.Dup()
		return err
	})
	if !errors.Is(err, mpi.ErrMismatch) || !strings.Contains(err.Error(), param) {
		t.Errorf("got %v", err)
	}
}
