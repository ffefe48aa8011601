package params_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/params"
)

func environment(variables ...string) params.Sources { return params.Sources{Environ: variables} }

func TestEnvList(t *testing.T) {
	dir := t.TempDir()
	site := writeFile(t, dir, "site", "-x A=site -x B=site\nmca_base_env_list = B=list;C=list")
	tune := writeFile(t, dir, "tune", "-x C=tune")
	files := []string{"OMPI_MCA_mca_base_param_files=" + site, "OMPI_MCA_mca_base_envar_file_prefix=" + tune}
	for _, tc := range []struct {
		environ []string
		want    string
	}{
		{[]string{"OMPI_MCA_mca_base_env_list=TOL=3;MODE=fast"}, "MODE=fast|TOL=3"},
		{[]string{"OMPI_MCA_mca_base_env_list=A=b=c; B= x,~/y;;KEPT;EMPTY=;", "KEPT=k", "HOME=" + dir}, "A=b=c|B= x,~/y|EMPTY=|KEPT=k"},
		{[]string{"OMPI_MCA_mca_base_env_list=A=1;2+B=3", "OMPI_MCA_mca_base_env_list_delimiter=+"}, "A=1;2|B=3"},
		{files, "A=site|B=list|C=tune"},
		{append(files[:2:2], "OMPI_MCA_mca_base_env_list=C=direct"), "A=site|B=site|C=direct"},
		{append(files[:2:2], "MICA_EXPORTED=A\nB=other\nC=tune"), "B=list"},
	} {
		s := newSession(t, environment(tc.environ...))
		wantClean(t, s.Set)
		if got := strings.Join(s.Exports(), "|"); got != tc.want {
			t.Errorf("%q: got %q, want %q", tc.environ, got, tc.want)
		}
	}

	s := newSession(t, environment("OMPI_MCA_mca_base_env_list=OMPI_MCA_coll_tuned_radix=7"))
	wantValue(t, s.radix, nil, 7, "environment")
	wantWarning(t, newSession(t, api("mca_base_env_list", "A=1;UNSET")), `"UNSET", which is not set`)
	wantWarning(t, newSession(t, api("mca_base_env_list", "=1")), "want VAR=value")
	wantWarning(t, newSession(t, api("mca_base_env_list", "OMPI_MCA_mca_param_files=none")), "ignoring parameter mca_param_files")
}

func TestTheJobsSecretIsExportedButNotDescribed(t *testing.T) {
	for list, want := range map[string]string{
		"A=1;MICA_JOB_SECRET=hush;B=2":          "A=1;MICA_JOB_SECRET=...",
		"MICA_JOB_SECRET;MICA_JOB_SECRET =hush": "MICA_JOB_SECRET;MICA_JOB_SECRET =...",
	} {
		s := newSession(t, api("mca_base_env_list", list))
		if !slices.Contains(s.Exports(), "MICA_JOB_SECRET=hush") {
			t.Errorf("%s exports %q", list, s.Exports())
		}
		var got string
		for _, d := range s.Values().Describe() {
			if d.Name == "mca_base_env_list" {
				got = d.Value
			}
		}
		if got != want {
			t.Errorf("%s is described as %q, want %q", list, got, want)
		}
	}
}

func TestAnOverriddenSecretIsNotQuoted(t *testing.T) {
	prefix := t.TempDir()
	writeFile(t, prefix, "etc/openmpi-mca-params-override.conf", "mca_base_env_list = A=1")
	src := api("mca_base_env_list", "MICA_JOB_SECRET=hush")
	src.Environ = []string{"OPAL_PREFIX=" + prefix}
	wantWarning(t, newSession(t, src), `"MICA_JOB_SECRET=..."`, "the site overrides it")
}

func TestTheSitesDirectories(t *testing.T) {
	sysconf, program, launcher := t.TempDir(), t.TempDir(), t.TempDir()
	first := writeFile(t, sysconf, "openmpi-mca-params.conf", "coll = first")
	second := writeFile(t, program, "etc/openmpi-mca-params.conf", "coll = second\ncoll_tuned_radix = 2")
	third := writeFile(t, launcher, "etc/openmpi-mca-params.conf", "coll = third\ncoll_tuned_radix = 3\ncoll_tuned_priority = 3")
	s := newSession(t, environment("OPAL_SYSCONFDIR="+sysconf, "OPAL_PREFIX="+program, "MICA_LAUNCHER_PREFIX="+launcher))
	wantValue(t, s.coll, nil, "first", "file ("+first+":1)")
	wantValue(t, s.radix, nil, 2, "file ("+second+":2)")
	wantValue(t, s.priority, nil, 3, "file ("+third+":3)")
}

func TestTheOverrideFile(t *testing.T) {
	prefix := t.TempDir()
	path := writeFile(t, prefix, "etc/openmpi-mca-params-override.conf", "btl_vader_eager_limit = 8")
	with := func(pairs ...string) session {
		src := api(pairs...)
		src.Environ = []string{"OPAL_PREFIX=" + prefix, "OMPI_MCA_btl_sm_eager_limit=1"}
		return newSession(t, src)
	}
	for _, s := range []session{with(), with("btl_shm_eager_limit", "2"), with("mca_base_param_files", "/dev/null")} {
		wantValue(t, s.eager, nil, 8, "file ("+path+":1)")
		wantWarning(t, s, "eager_limit", "the site overrides it", path)
	}
	wantClean(t, with("btl_shm_eager_limit", "8").Set)
	wantClean(t, with("mca_base_suppress_override_warning", "1").Set)
	wantValue(t, with("mca_base_param_files", "none").eager, nil, 1, "environment")
}

func TestWhatMicaCannotObeyDrawsOneWarning(t *testing.T) {
	for name, values := range map[string]struct{ quiet, loud string }{
		"mpi_abort_delay":              {"0", "-1"},
		"opal_abort_print_stack":       {"false", "true"},
		"mpi_show_handle_leaks":        {"0", "1"},
		"mpi_show_mca_params_file":     {"", "params.txt"},
		"opal_set_max_sys_limits":      {"1", "stacksize:unlimited"},
		"mpi_preconnect_all":           {"no", "yes"},
		"mpi_ft_detector":              {"False", "1"},
		"opal_cuda_support":            {"0", "1"},
		"pml_monitoring_enable":        {"0", "2"},
		"ompi_display_comm":            {"", "mpi_init"},
		"coll_sync_barrier_before":     {"0", "100"},
		"vprotocol":                    {"^pessimist", "pessimist"},
		"btl_tcp_disable_family":       {"0", "6"},
		"btl_tcp_links":                {"1", "4"},
		"smsc":                         {"^knem,xpmem", "^cma"},
		"mca_base_param_file_prefix":   {"", "site.conf"},
		"mca_base_override_param_file": {"", "mine.conf"},
	} {
		wantClean(t, newSession(t, api(name, values.quiet)).Set)
		wantWarning(t, newSession(t, environment("OMPI_MCA_"+name+"="+values.loud)), name, values.loud, "environment", "only Open MPI obeys")
	}
}

func TestUnregistered(t *testing.T) {
	src := api("pml", "ucx", "coll", "tuned")
	src.Environ = []string{"OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi", "OMPI_MCA_mca_base_env_list=A=1"}
	var got []string
	for _, d := range newSession(t, src).Unregistered() {
		got = append(got, d.Name+" "+d.Value+" "+d.Source)
	}
	if want := []string{"mtl ofi environment", "pml ucx API"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
