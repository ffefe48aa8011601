package params_test

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/params"
)

// Every subset of the sources sets one parameter, under differing synonyms.
func TestPrecedence(t *testing.T) {
	dir := t.TempDir()
	for subset := range 1 << 7 {
		src := params.Sources{Environ: []string{"HOME=" + dir, "OPAL_PREFIX=" + dir}}
		want, source := 4096, "default"
		has := func(bit int, from string) bool {
			if subset&(1<<bit) != 0 {
				want, source = bit, from
			}
			return subset&(1<<bit) != 0
		}
		file := func(bit int, name, line string) string {
			if !has(bit, "file ("+filepath.Join(dir, name)+":2)") {
				line = ""
			}
			return writeFile(t, dir, name, "\n"+line)
		}
		file(0, "etc/openmpi-mca-params.conf", "btl_shm_eager_limit = 0")
		file(1, ".openmpi/mca-params.conf", "btl_vader_eager_limit = 1")
		right := file(2, "right", "--mca btl_shm_eager_limit 2")
		left := file(3, "left", "-x OMPI_MCA_btl_sm_eager_limit=3")
		src.Environ = append(src.Environ, "OMPI_MCA_mca_base_envar_file_prefix="+left+","+right)
		if has(4, "environment") {
			src.Environ = append(src.Environ, "OMPI_MCA_btl_shm_eager_limit=4")
		}
		if has(5, "command line") {
			src.Args = []string{"--mca", "btl_vader_eager_limit", "5"}
		}
		if has(6, "API") {
			src.API = api("btl_shm_eager_limit", "99", "btl_sm_eager_limit", "6").API
		}
		s := newSession(t, src)
		wantClean(t, s.Set)
		wantValue(t, s.eager, nil, want, source)
	}
}

func TestParamFilesReplaceTheDefaults(t *testing.T) {
	home := t.TempDir()
	writeFile(t, home, ".openmpi/mca-params.conf", "coll = user")
	a := writeFile(t, home, "a", "coll_tuned_radix = 9\ncoll_tuned_radix = 2")
	b := writeFile(t, home, "b", "coll_tuned_radix = 3\ncoll_tuned_priority = 5")
	for _, name := range []string{"mca_base_param_files", "mca_param_files"} {
		s := newSession(t, params.Sources{Environ: []string{"HOME=" + home, "OMPI_MCA_" + name + "=~/a, ~/b"}})
		wantClean(t, s.Set)
		wantValue(t, s.coll, nil, "", "default")
		wantValue(t, s.radix, nil, 2, "file ("+a+":2)")
		wantValue(t, s.priority, nil, 5, "file ("+b+":2)")
		s = newSession(t, params.Sources{Environ: []string{"HOME=" + home, "OMPI_MCA_" + name + "=None"}})
		wantValue(t, s.coll, nil, "", "default")
	}
}

func TestFaultsInFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"mca_base_param_files", "mca_base_envar_file_prefix"} {
		_, err := params.Load(api(name, dir+"/absent"))
		wantError(t, err, name, dir+"/absent", "no such file")
	}

	path := writeFile(t, dir, ".openmpi/mca-params.conf", "coll = tuned\nwhat is this")
	_, err := params.Load(params.Sources{Environ: []string{"HOME=" + dir}})
	wantError(t, err, path+":2", "name = value")

	path = writeFile(t, dir, "bad", "#\n#\ncoll_tuned_radix = 12abc")
	_, err = newSession(t, api("mca_param_files", path)).Check()
	wantError(t, err, "coll_tuned_radix", "12abc", path+":3")

	path = writeFile(t, dir, "nested", "mca_param_files = other")
	wantWarning(t, newSession(t, api("mca_param_files", path)), path+":1", "cannot choose the files")
}

func TestExports(t *testing.T) {
	dir := t.TempDir()
	strong := writeFile(t, dir, "strong", "-x A=1 -x KEPT -x UNSET -x OMPI_MCA_coll=tuned")
	weak := writeFile(t, dir, "weak", "-x A=2 -x B='x y' -x EMPTY=")
	src := api("mca_base_envar_file_prefix", strong+","+weak)
	src.Environ = []string{"KEPT=k", "A=0"}
	if got, want := load(t, src).Exports(), []string{"A=1", "B=x y", "EMPTY=", "KEPT=k"}; !slices.Equal(got, want) {
		t.Errorf("Exports() = %q, want %q", got, want)
	}
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("app", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntP("steps", "s", 0, "")
	params.AddFlags(flags)
	params.AddFlags(flags)
	return flags
}

func parseFlags(t *testing.T, args ...string) *pflag.FlagSet {
	t.Helper()
	flags := newFlags()
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags
}

func TestCommandLine(t *testing.T) {
	for _, tc := range []struct {
		line, coll string
		priority   int
		rest       string
	}{
		{"--mca coll ^tuned --mca coll_tuned_priority 5", "^tuned", 5, ""},
		{"in --mca coll=a=b -s 3 mid --mca coll_tuned_priority 5 out", "a=b", 5, "in mid out"},
		{"--mca coll_tuned_priority -105 in --mca coll a=b", "a=b", -105, "in"},
		{"--mca coll_tuned_priority=-1k --mca coll x --mca coll= in", "", -1024, "in"},
		{"--mca coll x --mca coll_tuned_priority -1 -- --mca coll y", "x", -1, "--mca coll y"},
	} {
		args := strings.Fields(tc.line)
		flags := parseFlags(t, args...)
		for _, src := range []params.Sources{{Args: args}, {Flags: flags}} {
			s := newSession(t, src)
			wantClean(t, s.Set)
			wantValue(t, s.coll, nil, tc.coll, "command line")
			wantValue(t, s.priority, nil, tc.priority, "command line")
		}
		if rest := strings.Join(params.Args(flags), " "); rest != tc.rest {
			t.Errorf("%s: Args() = %q, want %q", tc.line, rest, tc.rest)
		}
	}
	s := newSession(t, params.Sources{Args: strings.Fields("-test.v -mca coll -odd --tune absent")})
	wantValue(t, s.coll, nil, "-odd", "command line")
}

func TestCommandLineFaults(t *testing.T) {
	for _, line := range []string{"--mca coll", "in --mca coll --mca btl tcp"} {
		args := strings.Fields(line)
		for _, src := range []params.Sources{{Args: args}, {Flags: parseFlags(t, args...)}} {
			_, err := params.Load(src)
			wantError(t, err, "--mca coll lacks a value")
		}
	}
	_, err := params.Load(params.Sources{Args: []string{"--mca"}})
	wantError(t, err, "--mca lacks a value")
	_, err = params.Load(params.Sources{Flags: newFlags()})
	wantError(t, err, "Parse")

	if newFlags().Parse(strings.Fields("--mca coll x -1")) == nil {
		t.Error("a stray -1 was accepted")
	}
	flags := newFlags()
	flags.BoolP("once", "1", false, "")
	if flags.Parse(strings.Fields("--mca coll_tuned_priority -15")) == nil {
		t.Error("-15 was split between --mca and the application's -1")
	}
}

func TestTuneFlag(t *testing.T) {
	dir := t.TempDir()
	a := writeFile(t, dir, "a", "--mca coll a")
	b := writeFile(t, dir, "b", "--mca coll b -mca coll_tuned_radix 8")
	for _, args := range [][]string{{"--tune", a + "," + b}, {"--tune", a, "--tune", b}} {
		s := newSession(t, params.Sources{Flags: parseFlags(t, args...)})
		wantValue(t, s.coll, nil, "a", "file ("+a+":1)")
		wantValue(t, s.radix, nil, 8, "file ("+b+":1)")
	}
}
