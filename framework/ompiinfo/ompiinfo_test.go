package ompiinfo_test

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/ompiinfo"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/params"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// demo stands for a third party's component.
type demo struct{}

func init() { coll.Register("demo", func() coll.Component { return demo{} }) }

func (demo) Query(*coll.Comm) (*coll.Module, error) {
	return &coll.Module{Declined: "it is only for show"}, nil
}

func (demo) RegisterParams(r *params.Registrar) {
	r.Enum(params.Spec{Name: "mode", Help: "How to go.", Level: 5, Scope: params.AllEq, Synonyms: []string{"pace"}}, 1, "slow", "fast")
	r.String(params.Spec{Name: "path", Help: "Where to go.", Level: 1}, "a:b")
}

func ompiInfo(args string, environ ...string) testjob.Result {
	var stdout, stderr strings.Builder
	status := ompiinfo.Run(nil, strings.Fields(args), append(environ, "OMPI_MCA_mca_base_param_files=none"), &stdout, &stderr)
	return testjob.Result{Status: status, Stdout: stdout.String(), Stderr: stderr.String()}
}

func output(t *testing.T, args string, environ ...string) string {
	t.Helper()
	result := ompiInfo(args, environ...)
	if result.Status != 0 || result.Stderr != "" {
		t.Fatalf("ompi_info %s: %+v", args, result)
	}
	return result.Stdout
}

func decoded[T any](t *testing.T, args string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(output(t, "--json "+args)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestLineShapes(t *testing.T) {
	for args, want := range map[string]string{
		"-V": "Mica v1.1.0\n",
		"--param coll demo --level 9": `                MCA coll: demo (MCA v2.1.0, API v2.4.0, Component v1.1.0)
           MCA coll demo: ---------------------------------------------------
           MCA coll demo: parameter "coll_demo_mode" (current value: "fast", data source: default, level: 5 tuner/detail, type: int, synonyms: coll_demo_pace)
                          How to go.
                          Valid values: 0|slow, 1|fast
           MCA coll demo: parameter "coll_demo_path" (current value: "a:b", data source: default, level: 1 user/basic, type: string)
                          Where to go.
`,
		"--parseable -l 5 --params coll demo": `mca:coll:demo:version:"mca:2.1.0"
mca:coll:demo:version:"api:2.4.0"
mca:coll:demo:version:"component:1.1.0"
mca:coll:demo:param:coll_demo_mode:value:fast
mca:coll:demo:param:coll_demo_mode:source:default
mca:coll:demo:param:coll_demo_mode:status:writeable
mca:coll:demo:param:coll_demo_mode:level:5
mca:coll:demo:param:coll_demo_mode:help:How to go.
mca:coll:demo:param:coll_demo_mode:enumerator:value:0:slow
mca:coll:demo:param:coll_demo_mode:enumerator:value:1:fast
mca:coll:demo:param:coll_demo_mode:deprecated:no
mca:coll:demo:param:coll_demo_mode:type:int
mca:coll:demo:param:coll_demo_mode:synonym:name:coll_demo_pace
mca:coll:demo:param:coll_demo_mode:disabled:false
mca:coll:demo:param:coll_demo_path:value:"a:b"
mca:coll:demo:param:coll_demo_path:source:default
mca:coll:demo:param:coll_demo_path:status:read-only
mca:coll:demo:param:coll_demo_path:level:1
mca:coll:demo:param:coll_demo_path:help:Where to go.
mca:coll:demo:param:coll_demo_path:deprecated:no
mca:coll:demo:param:coll_demo_path:type:string
mca:coll:demo:param:coll_demo_path:disabled:false
`,
	} {
		if got := output(t, args); got != want {
			t.Errorf("ompi_info %s prints\n%swant\n%s", args, got, want)
		}
	}
}

func TestFlagsPickWhatIsShown(t *testing.T) {
	for _, tc := range []struct{ args, has, lacks string }{
		{"", "MCA btl: tcp (", "parameter"},
		{"--parsable", "ompi:version:full:1.1.0\n", ":param:"},
		{"--param coll demo", `"coll_demo_path"`, `"coll_demo_mode"`},
		{"--param coll demo,tuned -l 9", `"coll_tuned_priority"`, "libnbc"},
		{"--param coll all -l 9 --parsable", "mca:coll:base:param:coll:value:\n", "mca:btl"},
		{"--param all base -l 9 --parsable", "mca:mpi:base:param:mpi_param_check:value:true", "mca:coll:tuned"},
		{"-a", `"coll_libnbc_priority"`, "\x00"},
		{"--all --level 4", `"coll_demo_path"`, `"coll_demo_mode"`},
		{"-t bool -l 9", `"mpi_param_check"`, "type: int"},
		{"", "Thread support: goroutines (MPI_THREAD_MULTIPLE: yes)\n", "Libdir"},
		{"--parsable", "\npath:prefix:/", "path:libdir"},
		{"--all --parsable", "\npath:sysconfdir:/", "\x00"},
		{"--all --parsable", "\nbindings:go:yes\n", "option:threads:goroutines"},
		{"--arch", " Configured architecture: " + runtime.GOOS + "/" + runtime.GOARCH + "\n", "MCA"},
		{"-hostname --parsable", "config:host:", "package"},
		{"-c --parsable", "build:setting:GOOS:" + runtime.GOOS + "\n", "mca:"},
		{"--arch --param coll demo", `"coll_demo_path"`, "Package"},
		{"--json --arch", `"config:arch": "`, "coll_demo"},
		{"--internal --show-failed --color always", "MCA btl: tcp (", "\x1b"},
		{"-a -s --mca coll ^demo", `"coll_libnbc_priority"`, "coll_demo_path"},
		{"-a --selected-only --mca coll ^demo", "MCA coll: demo (", "coll_demo_path"},
		{"--help", "--explain", "MCA coll"},
	} {
		if got := output(t, tc.args); !strings.Contains(got, tc.has) || strings.Contains(got, tc.lacks) {
			t.Errorf("ompi_info %s should have %q and lack %q:\n%s", tc.args, tc.has, tc.lacks, got)
		}
	}
}

func TestPathsAreWhereTheSiteFileIsRead(t *testing.T) {
	prefix := t.TempDir()
	for variable, dir := range map[string]string{"OPAL_PREFIX=" + prefix: prefix + "/etc", "OPAL_SYSCONFDIR=" + prefix: prefix} {
		file := filepath.Join(dir, "openmpi-mca-params.conf")
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(file, []byte("coll_demo_path = x\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		ompiinfo.Run(nil, strings.Fields("--parsable --path sysconfdir --param coll demo"), []string{variable}, &out, &out)
		if got := out.String(); !strings.HasPrefix(got, "path:sysconfdir:"+dir+"\n") || !strings.Contains(got, "source:file ("+file) {
			t.Errorf("with %s:\n%s", variable, got)
		}
	}
	want := "                  Libdir: /opt/x/lib\n                  Prefix: /opt/x\n"
	if got := output(t, "--path libdir -path prefix", "OPAL_PREFIX=/opt/x"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestValuesAndSourcesAreCurrent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "site.conf")
	if err := os.WriteFile(file, []byte("\ncoll_demo_pace = 0\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ args, variable, want string }{
		{"--tune " + file, "", `"slow", data source: file (` + file + ":2),"},
		{"--tune " + file, "OMPI_MCA_coll_demo_mode=FAST", `"fast", data source: environment,`},
		{"-mca coll_demo_path -x", "OMPI_MCA_coll_demo_path=y", `"-x", data source: environment,`},
		{"--mca coll_demo_path=z", "", `"z", data source: environment,`},
		{"", "OMPI_MCA_coll_demo_path=two\nlines", `"two\nlines", data source`},
	} {
		if got := output(t, tc.args+" --param coll demo -l 9", tc.variable); !strings.Contains(got, tc.want) {
			t.Errorf("%+v:\n%s", tc, got)
		}
	}
	type parameter struct{ Name, Value, Default, Source, Scope string }
	all := decoded[struct{ Parameters []parameter }](t, "--mca coll_demo_mode 0").Parameters
	if want := (parameter{"coll_demo_mode", "slow", "fast", "command line", "all_eq"}); !slices.Contains(all, want) {
		t.Errorf("--json lacks %+v", want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, tc := range []struct {
		args   string
		status int
		want   string
	}{
		{"--param pml all", 1, `no framework "pml"; there are boot, btl, coll, `},
		{"--param coll ucc", 0, `no component "ucc" in coll; there are adapt, base, demo,`},
		{"--param coll --level 9", 1, "needs a framework and a component"},
		{"--level 10", 1, "outside 1 to 9"},
		{"--type float", 1, "none of int,"},
		{"--path bogus", 1, "none of all, prefix,"},
		{"--color pink", 1, "none of auto,"},
		{"--explain --arch", 1, "takes no --path"},
		{"--bogus", 1, "--bogus"},
		{"coll", 1, `unexpected argument "coll"`},
		{"--mca coll", 1, "lacks a value"},
		{"--mca coll_demo_mode 7", 1, "slow"},
		{"--mca coll_demo_mod 0", 0, "did you mean coll_demo_mode?"},
		{"--explain --mca coll_demo_mod 0", 0, "did you mean coll_demo_mode?"},
		{"--json --parsable", 1, "only one of"},
		{"-n 4", 1, "need --explain"},
		{"--nodes 2", 1, "need --explain"},
		{"--explain --nodes 8", 1, "--nodes 8 is outside 1 to 2"},
		{"--explain --nodes 0", 1, "--nodes 0 is outside"},
		{"--explain --map-by core", 1, "neither slot"},
		{"--explain --nodes 2 --mca btl shm", 1, "no transport reaches"},
		{"--explain --all", 1, "takes no --all"},
		{"--explain -n 0", 1, "outside 1 to 1024"},
		{"--explain -np 1025", 1, "outside 1 to 1024"},
		{"--explain --bytes 1x", 1, `"1x" is no size`},
		{"--explain --bytes=-1", 1, `"-1" is no size`},
		{"--explain --mca btl self", 1, `btl="self"`},
	} {
		got := ompiInfo(tc.args)
		if got.Status != tc.status || !strings.Contains(got.Stderr, tc.want) || strings.Count(got.Stderr, "\n") != 1 {
			t.Errorf("%+v: status %d, and %q", tc, got.Status, got.Stderr)
		}
	}
}

func TestExplainSaysWhoWinsAndWhy(t *testing.T) {
	const settings = "--explain -n 5 --mca coll tuned,libnbc,demo --mca btl tcp --mca coll_tuned_bcast_algorithm knomial"
	words := strings.Join(strings.Fields(output(t, settings+" --bytes 1m")), " ")
	for _, want := range []string{
		"Processes: 5, on one node, over btl tcp. Bytes: 1048576.",
		"tuned enabled with priority 30",
		"demo declined: it is only for show",
		`adapt declined: it is excluded by coll="tuned,libnbc,demo" (from command line)`,
		" bcast tuned knomial beats libnbc; declined by ",
	} {
		if !strings.Contains(words, want) {
			t.Errorf("%q is missing from: %s", want, words)
		}
	}
	if got := output(t, settings+" --parsable"); !strings.Contains(got, "explain:slot:ibcast:left_by:tuned\n") {
		t.Error(got)
	}
}

func TestExplainOpensNoMetricsPort(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	output(t, "--explain -n 1 --mca metrics_address "+busy.Addr().String())
}
