package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func writeFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

func TestRefusalsTakeOneLine(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "data"), "", 0o644)
	writeFile(t, filepath.Join(dir, "garbage"), "garbage", 0o755)
	writeFile(t, filepath.Join(dir, "hosts"), "localhost\n", 0o644)
	writeFile(t, filepath.Join(dir, "nested"), "# itself\n--app nested true\n", 0o644)
	writeFile(t, filepath.Join(dir, "script"), "#!/no/such/shell\n", 0o755)
	for _, tc := range []struct {
		args   string
		status int
		says   string
	}{
		{"", 2, "no program to run"},
		{"-n 1 true :", 2, "no program to run"},
		{"-n", 2, "-n must be followed by N"},
		{"-n 0 true", 2, "from 1 to 4096"},
		{"-np 1000000 true", 2, "from 1 to 4096"},
		{"-n 4096 true : -n 1 true", 2, "more than 4096 ranks"},
		{"-n 1 true : true", 2, "needs -n"},
		{"--mca btl -n 2 true", 2, "btl has no value"},
		{"--hostfile garbage/x true", 2, "garbage/x: not a directory"},
		{"-H localhost:many true", 2, "not a number of slots"},
		{"-N 1 -n 2 true", 2, "room for 1 of 2 ranks"},
		{"--nolocal true", 2, "with --host or --hostfile"},
		{"--map-by slot:NOLOCAL true", 2, "with --host or --hostfile"},
		{"--map-by=rack true", 2, "not one of slot, node"},
		{"-H localhost:2 --nooversubscribe -n 3 true", 2, "oversubscribing is forbidden"},
		{"--stdin 1 -n 1 true", 2, "has no rank 1"},
		{"--stdin all true", 2, "only one rank can read"},
		{"--output xml true", 2, "not one of tag"},
		{"--wdir missing true", 2, "--wdir: chdir missing"},
		{"--app hosts true", 2, "the file lists the programs"},
		{"--app nested", 2, "nested:2: --app: the file lists the programs"},
		{"--app data", 2, "data lists no program"},
		{"--with-ft cr true", 2, "neither ulfm nor no"},
		{"--rtos error-nonzero-status=false true", 2, "always ends the job"},
		{"-H localhost:2 --bind-to core:no-overload -n 3 true", 2, "oversubscribing is forbidden"},
		{"--tag-ouptut true", 2, "did you mean --tag-output?"},
		{"--bind-to rack true", 2, "hwthread, core"},
		{"--timeout soon true", 2, "not a number of seconds"},
		{"--tune missing.conf true", 2, `cannot read "missing.conf"`},
		{"--metrics-targets t.json true", 2, "add --mca metrics_address"},
		{"--metrics-targets t.json --mca metrics_address 65535 -n 2 true", 2, "rank 1 the port 65536"},
		{"--metrics-targets t.json --mca metrics_address host true", 2, "neither host:port nor a port"},
		{"--metrics-targets . --mca metrics_address 9400 true", 2, "not a regular file"},
		{"-n 4 no-such-program", 127, `cannot start "no-such-program": no such program`},
		{"-n 4 ./data", 126, "not an executable file"},
		{"-n 4 garbage", 126, "neither a program for this machine nor a script"},
		{"-n 4 ./script", 126, "interpreter or loader does not exist"},
	} {
		cmd := command(t, strings.Fields(tc.args)...)
		cmd.Dir = dir
		got := finish(t, cmd)
		if got.status != tc.status || !strings.Contains(got.stderr, tc.says) || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("mpirun %s: got %+v, want status %d and %q", tc.args, got, tc.status, tc.says)
		}
	}
}

func TestEnvironmentOfTheRanks(t *testing.T) {
	dir := t.TempDir()
	tune := filepath.Join(dir, "site.conf")
	writeFile(t, tune, "-x FILED=file -x BOTH=file\n", 0o644)
	const show = `echo $OMPI_COMM_WORLD_RANK$OMPI_COMM_WORLD_LOCAL_RANK$OMPI_COMM_WORLD_NODE_RANK ` +
		`$OMPI_COMM_WORLD_SIZE$OMPI_COMM_WORLD_LOCAL_SIZE$OMPI_UNIVERSE_SIZE $OMPI_MCA_btl $OMPI_MCA_p $FILED $BOTH $KEPT; ` +
		`cd / && test "$OMPI_MCA_mca_base_envar_file_prefix" -ef "$TUNE"`
	cmd := command(t, together(
		append(strings.Fields("--oversubscribe -allow-run-as-root -mca btl tcp --mca p -1 --tune site.conf -x BOTH=a=b -x KEPT"), shell(1, show)...),
		append(strings.Fields("--mca=p=2 -x BOTH=second"), shell(2, show)...))...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "OMPI_MCA_btl=shm", "KEPT=kept", "TUNE="+tune)
	got := finish(t, cmd)
	got.stdout = sortedLines(got.stdout)
	want := result{0, "000 333 tcp -1 file a=b kept|111 333 tcp 2 file second kept|222 333 tcp 2 file second kept", ""}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMetricsTargets(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "site.conf"), "metrics_address = [::1]:9500\n", 0o644)
	for flags, want := range map[string][]string{
		"--mca metrics_address 9400":             {"127.0.0.1:9400", "127.0.0.1:9401"},
		"-x OMPI_MCA_metrics_address=node7:9600": {"node7:9600", "node7:9601"},
		"--tune site.conf":                       {"[::1]:9500", "[::1]:9501"},
	} {
		cmd := command(t, strings.Fields(flags+" --metrics-targets targets.json -n 1 cat targets.json : -n 1 true")...)
		cmd.Dir = dir
		got := finish(t, cmd)
		var list []map[string][]string
		if err := json.Unmarshal([]byte(got.stdout), &list); err != nil || !reflect.DeepEqual(list, []map[string][]string{{"targets": want}}) {
			t.Errorf("%s: got %+v, %v", flags, got, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestVersionAndHelp(t *testing.T) {
	if got := mpirun(t, "--version"); got != (result{0, "Mica v1.1.0\n", ""}) {
		t.Errorf("got %+v", got)
	}
	help := mpirun(t, "--help")
	page, err := os.ReadFile("../../docs/mpirun.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range flagNames() {
		if !strings.Contains(help.stdout, name) || !strings.Contains(string(page), "`"+name) {
			t.Errorf("%s is missing from --help or from docs/mpirun.md", name)
		}
	}
}
