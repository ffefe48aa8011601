package mpi_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"go.uber.org/fx"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

func mentionsAll(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	return nil
}

func refusedSaying(err error, parts ...string) error {
	return errors.Join(hasClass(err, mpi.ErrArg), mentionsAll(fmt.Sprint(err), parts...))
}

// logOfJob returns what a job of three ranks logs through WithLogger.
func logOfJob(t *testing.T, opts ...mpi.Option) string {
	t.Helper()
	var log bytes.Buffer
	runGoroutines(t, 3, (*mpi.Comm).Barrier, append(opts, mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))...)
	return log.String()
}

func savedAs(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASettingWithNoEffectIsReportedOnce(t *testing.T) {
	for _, tc := range []struct{ name, value, want string }{
		{"coll_adapt_priorty", "100", "did you mean coll_adapt_priority?"},
		{"metric_address", "9400", "did you mean metrics_address?"},
		{"btl", "self,vader,ugni", "names ugni, which this program lacks"},
		{"mpi_spc_attach", "all", "without mpi_spc_dump_enabled"},
		{"mpi_spc_dump_enabled", "1", "without mpi_spc_attach"},
	} {
		log := logOfJob(t, mpi.WithParam(tc.name, tc.value))
		if err := errors.Join(mentionsAll(log, "WARN", tc.name, "API", tc.want), equal("the number of lines", strings.Count(log, "\n"), 1)); err != nil {
			t.Error(err)
		}
	}
}

func TestProcessesWarnOnceForTheJob(t *testing.T) {
	result := testjob.Run(t, 4, (*mpi.Comm).Barrier, "coll_adapt_priorty=100", "pml=ob1", "btl=^openib,uct")
	if err := errors.Join(
		mentionsAll(result.Stderr, "coll_adapt_priorty", "environment", "coll_adapt_priority"),
		equal("the number of lines", strings.Count(result.Stderr+result.Stdout, "\n"), 1),
	); err != nil {
		t.Error(err, result.Stderr)
	}
}

func TestABadValueStopsStartUp(t *testing.T) {
	dir := t.TempDir()
	for _, tc := range []struct{ name, value, want string }{
		{"coll_tuned_dynamic_rules_filename", filepath.Join(dir, "missing.rules"), "no such file"},
		{"coll_tuned_dynamic_rules_filename", savedAs(t, filepath.Join(dir, "bad.rules"), "1\n7 1\n2 1\n0 one 0 0\n"), "bad.rules:4"},
		{"coll_libnbc_ibcast_knomial_radix", "1", "2"},
		{"coll_tuned_bcast_algorithm", "fastest", "binomial"},
		{"mpi_spc_attach", "OMPI_SPC_SNED", "OMPI_SPC_IALLGATHERV"},
		{"mpi_show_mca_params", "some", "enviro"},
	} {
		err := mpi.Run(2, (*mpi.Comm).Barrier, mpi.WithParam(tc.name, tc.value))
		if err := refusedSaying(err, tc.name, tc.value, "API", tc.want); err != nil {
			t.Error(err)
		}
	}
}

// Each source in turn outranks those before it, as shown by the algorithm that
// runs. None needs coll_tuned_use_dynamic_rules.
func TestPrecedenceOfSources(t *testing.T) {
	const name = "coll_tuned_bcast_algorithm"
	home, prefix := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("OPAL_PREFIX", prefix)
	var opts []mpi.Option
	var args []string
	info := mpi.Info{}
	for _, step := range []struct {
		algorithm string
		set       func(value string)
	}{
		{"basic_linear", func(v string) { savedAs(t, filepath.Join(prefix, "etc/openmpi-mca-params.conf"), name+"="+v) }},
		{"chain", func(v string) { savedAs(t, filepath.Join(home, ".openmpi/mca-params.conf"), name+" = "+v) }},
		{"pipeline", func(v string) {
			args = append(args, "--tune", savedAs(t, filepath.Join(home, "tune"), "--mca "+name+" "+v))
		}},
		{"binary_tree", func(v string) { t.Setenv("OMPI_MCA_"+name, v) }},
		{"binomial", func(v string) { args = append(args, "--mca", name, v) }},
		{"knomial", func(v string) { opts = append(opts, mpi.WithParam(name, v)) }},
		{"scatter_allgather", func(v string) { info[name] = v }},
	} {
		step.set(step.algorithm)
		flags, registry := pflag.NewFlagSet("app", pflag.ContinueOnError), prometheus.NewRegistry()
		withFlags := mpi.WithFlags(flags)
		if err := flags.Parse(args); err != nil {
			t.Fatal(err)
		}
		runGoroutines(t, 4, func(world *mpi.Comm) error {
			c, err := world.Dup(info)
			return errors.Join(err, c.Bcast(mpi.Slice(counting(0, 64)), 0), c.Free())
		}, append(opts, withFlags, mpi.WithRegisterer(registry))...)
		if err := metricsAre(registry, map[string]float64{"mica_collective_calls_total operation=bcast algorithm=" + step.algorithm: 4}); err != nil {
			t.Error(err)
		}
	}
}

func TestWithFlagsSharesTheApplicationsFlagSet(t *testing.T) {
	flags := pflag.NewFlagSet("app", pflag.ContinueOnError)
	steps, option := flags.Int("steps", 0, ""), mpi.WithFlags(flags)
	if err := refusedSaying(mpi.Run(1, (*mpi.Comm).Barrier, option), "not been parsed"); err != nil {
		t.Error(err)
	}
	if err := flags.Parse(strings.Fields("in.png --mca coll libnbc --steps 5 out.png")); err != nil {
		t.Fatal(err)
	}
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		return errors.Join(equal("bcast's provider", c.Provider("bcast"), "libnbc"), equal("--steps", *steps, 5),
			firstDifference(params.Args(flags), []string{"in.png", "out.png"}))
	}, option)
}

// onProcessesWith runs main on two ranks, and returns their standard error.
func onProcessesWith(t *testing.T, main func() error, settings ...string) string {
	t.Helper()
	result := testjob.Job{Ranks: 2, Params: settings}.Launch(t, func() {
		if err := main(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	})
	if result.Status != 0 {
		t.Fatalf("the job exited with %d:\n%s", result.Status, result.Stderr)
	}
	return result.Stderr
}

func TestSetParamAppliesToLaterCommunicators(t *testing.T) {
	onProcessesWith(t, func() error {
		s, err := mpi.Init(mpi.WithParam("coll", "tuned,libnbc"))
		if err != nil {
			return err
		}
		err = s.SetParam("coll", "libnbc")
		later, dupErr := s.World().Dup()
		described := s.Params()
		d := described[slices.IndexFunc(described, func(d params.Description) bool { return d.Name == "coll" })]
		return errors.Join(err, dupErr,
			equal("the world's provider", s.World().Provider("bcast"), "tuned"),
			equal("the later provider", later.Provider("bcast"), "libnbc"),
			equal("the description", d.Value+" from "+d.Source, "libnbc from API"),
			refusedSaying(s.SetParam("coll_tuned_priority", "5"), "coll_tuned_priority", "read-only"),
			refusedSaying(s.SetParam("btl_tcp_tls", "true"), "btl_tcp_tls", "read-only"),
			refusedSaying(s.SetParam("mpi_unexpected_limit", "1m"), "mpi_unexpected_limit", "read-only"),
			refusedSaying(s.SetParam("coll_tuned_bcst_algorithm", "1"), "did you mean coll_tuned_bcast_algorithm?"),
			refusedSaying(s.SetParam("coll_tuned_bcast_algorithm", "99"), "99", "binomial"),
			s.Finalize())
	})
}

func TestModuleServesAnFxApplicationAndFinalizesOnStop(t *testing.T) {
	onProcessesWith(t, func() error {
		var world *mpi.Comm
		var session *mpi.Session
		app := fx.New(fx.NopLogger, mpi.Module(mpi.WithParam("coll", "libnbc")), fx.Populate(&world, &session),
			fx.Invoke(func(lifecycle fx.Lifecycle, c *mpi.Comm) { lifecycle.Append(fx.StopHook(c.Barrier)) }))
		if err := app.Start(context.Background()); err != nil {
			return err
		}
		sum, err := mpi.AllreduceValue(world, world.Rank()+1, mpi.Sum)
		return errors.Join(err, equal("the sum", sum, 3), equal("the world", world, session.World()),
			equal("the provider", world.Provider("allreduce"), "libnbc"),
			app.Stop(context.Background()), hasClass(world.Barrier(), mpi.ErrFinalized))
	})
}

func TestModuleFailsTheApplicationOnABadValue(t *testing.T) {
	app := fx.New(fx.NopLogger, mpi.Module(mpi.WithParam("mpi_param_check", "perhaps")))
	if err := refusedSaying(app.Err(), "mpi_param_check", "perhaps"); err != nil {
		t.Error(err)
	}
}

func TestVerbosityExplainsSelection(t *testing.T) {
	collLog := logOfJob(t, mpi.WithParam("coll_base_verbose", "10"), mpi.WithParam("coll", "^tuned"))
	btlLog := logOfJob(t, mpi.WithParam("btl_base_verbose", "info"), mpi.WithParam("btl", "^tcp"))
	if err := errors.Join(
		equal("the log by default", logOfJob(t), ""),
		mentionsAll(collLog, "msg=selected rank=0 framework=coll comm=world component=libnbc priority=10 slots=allgather,",
			`component=tuned reason="it is excluded by coll=\"^tuned\" (from API)"`, "component=adapt reason="),
		mentionsAll(btlLog, "msg=selected rank=0 framework=btl peer=1 component=inproc", `component=tcp reason="it is excluded`),
		equal("the number of btl lines under coll_base_verbose", strings.Count(collLog, "framework=btl"), 0),
		equal("the number of coll lines under btl_base_verbose", strings.Count(btlLog, "framework=coll"), 0),
	); err != nil {
		t.Error(err)
	}
}

func TestVerbosityMayBeRaisedLater(t *testing.T) {
	log := onProcessesWith(t, func() error {
		s, err := mpi.Init()
		if err != nil {
			return err
		}
		_, infoErr := s.Self().Dup(mpi.Info{"coll_base_verbose": "10", "coll_libnbc_priority": "11"})
		_, quietErr := s.Self().Dup(mpi.Info{"coll_libnbc_priority": "12"})
		err = errors.Join(infoErr, quietErr, s.SetParam("coll_base_verbose", "10"), s.SetParam("btl_base_verbose", "10"))
		_, setErr := s.Self().Dup(mpi.Info{"coll_libnbc_priority": "13"})
		return errors.Join(err, setErr, errorOf(s.Self().Sendrecv(mpi.Buffer{}, 0, 0, mpi.Buffer{}, 0, 0)), s.Finalize())
	})
	if err := errors.Join(
		mentionsAll(log, "libnbc priority=11", "libnbc priority=13", "framework=btl peer=0 component=self"),
		equal("the number of lines of the quiet communicator", strings.Count(log, "priority=12"), 0),
	); err != nil {
		t.Error(err)
	}
}

func TestRankZeroShowsTheParametersThatWereSet(t *testing.T) {
	file := savedAs(t, filepath.Join(t.TempDir(), "site.conf"), "# tuned here\ncoll_tuned_priority = 0x20\n")
	show := func(sources string) string {
		return onProcessesWith(t, func() error {
			mpi.Main((*mpi.Comm).Barrier, mpi.WithParam("coll_tuned_bcast_algorithm", "6"))
			return nil
		}, "mpi_show_mca_params="+sources, "mca_base_param_files="+file)
	}
	if err := errors.Join(
		equal("the list", show("file,API"), "coll_tuned_bcast_algorithm=binomial (API)\ncoll_tuned_priority=32 (file ("+file+":2))\n"),
		mentionsAll(show("enviro"), "mpi_show_mca_params=enviro (environment)\n"),
		equal("the number of lines of a default", strings.Count(show("all"), "coll_libnbc_priority=10 (default)\n"), 1),
	); err != nil {
		t.Error(err)
	}
}
