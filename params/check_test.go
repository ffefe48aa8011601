package params_test

import (
	"strings"
	"testing"

	"github.com/mica-mpi/mica/params"
)

func fromEnvironment(name string) params.Sources {
	return params.Sources{Environ: []string{"OMPI_MCA_" + name + "=1"}}
}

func wantWarning(t *testing.T, s session, parts ...string) {
	t.Helper()
	warnings, err := s.Check()
	if err != nil || len(warnings) != 1 || strings.Contains(warnings[0], "\n") {
		t.Fatalf("Check() = %q, %v; want one line with %q", warnings, err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(warnings[0], part) {
			t.Errorf("warning %q lacks %q", warnings[0], part)
		}
	}
}

func TestMisspeltNamesGetOneSuggestion(t *testing.T) {
	for typo, meant := range map[string]string{
		"coll_tuned_priorty":           "coll_tuned_priority",
		"coll_tunde_priority":          "coll_tuned_priority",
		"col_tuned_priority":           "coll_tuned_priority",
		"COLL_TUNED_PRIORITY":          "coll_tuned_priority",
		"coll-tuned-priority":          "coll_tuned_priority",
		"OMPI_MCA_coll_tuned_priority": "coll_tuned_priority",
		"coll.tuned.priority":          "coll_tuned_priority",
		"coll_tuned_bcast_algo":        "coll_tuned_bcast_algorithm",
		"coll_tunde_bcst_algorithm":    "coll_tuned_bcast_algorithm",
		"btl_vader_eager_limt":         "btl_vader_eager_limit",
		"mpi_params_check":             "mpi_param_check",
		"mca_base_param_file":          "mca_base_param_files",
		"blt":                          "btl",
		"col":                          "coll",
	} {
		src := fromEnvironment(typo)
		wantWarning(t, newSession(t, src), typo, "environment", "did you mean "+meant+"?")
		src.API = api(typo, "2").API
		wantWarning(t, newSession(t, src), typo, "API", "did you mean "+meant+"?")
	}
}

func TestOpenMPINamesAreQuiet(t *testing.T) {
	for _, name := range strings.Fields(`pml mtl osc mtl_base_verbose orte_tmpdir_base opal_event_include oob_tcp_if_include
		btl_openib_eager_limit btl_uct_eager_limit coll_han_priority coll_ucc_priority btl_sm_free_list_max
		coll_adapt_inbuf_free_list_min btl_vader_fbox_size btl_tcp_progress_thread btl_base_warn_component_unused
		coll_tuned_alltoall_large_msg coll_tuned_scatter_min_procs coll_tuned_gather_algorithm_tree_fanout
		coll_sm_tree_degree mpi_warn_on_fork mpi_leave_pinned mca_base_component_show_load_errors`) {
		wantClean(t, newSession(t, fromEnvironment(name)).Set)
		wantClean(t, newSession(t, api(name, "1")).Set)
	}
}

func TestStrangeNamesWarnOnlyWhenMeantForThisProgram(t *testing.T) {
	for _, name := range []string{"weather_station", "coll_elsewhere_knob", "color"} {
		wantClean(t, newSession(t, fromEnvironment(name)).Set)
		wantWarning(t, newSession(t, api(name, "1")), name)
		wantWarning(t, newSession(t, params.Sources{Args: []string{"--mca", name, "1"}}), name, "command line")
	}
	wantWarning(t, newSession(t, fromEnvironment("btl_tcp_quux_quux_quux_quux")), "ompi_info")
	wantWarning(t, newSession(t, api("two\nlines", "1")), `two\nlines`)
	_, err := params.Load(api("", "1"))
	wantError(t, err, "no parameter name")
}

func TestComponentNamedLikeOpenMPIsOwnsItsPrefix(t *testing.T) {
	s := newSession(t, fromEnvironment("coll_demo_mdoe"))
	s.For("coll", "demo").Bool(params.Spec{Name: "mode"}, false)
	wantWarning(t, s, "did you mean coll_demo_mode?")
}

func TestCheckReportsEveryFault(t *testing.T) {
	s := newSession(t, api("coll_tuned_radix", "1", "btl_vader_eager_limit", "lots", "coll_tuned_slots", "3"))
	r := s.For("coll", "tuned")
	r.Bool(params.Spec{Name: "priority"}, false)
	r.Bool(params.Spec{Name: "a", Synonyms: []string{"radix"}}, false)
	r.Bool(params.Spec{Name: "b c"}, false)
	r.Bool(params.Spec{Name: "d", Level: 10}, false)
	r.Bool(params.Spec{Name: "e", Scope: 99}, false)
	r.Int(params.Spec{Name: "f"}, 0, 1, 2)
	r.Enum(params.Spec{Name: "g"}, 0)
	params.Parsed[int](r, params.Spec{Name: "h"}, "", nil)
	_, err := s.Check()
	wantError(t, err, `coll_tuned_radix cannot be "1" (from API): want an integer from 2 to 64`,
		`btl_vader_eager_limit cannot be "lots"`, "constant", "coll_tuned_priority is registered twice",
		"coll_tuned_radix is registered twice", "coll_tuned_b c", "level 10", "Scope(99)",
		`coll_tuned_f cannot be "0" (from default)`, "coll_tuned_g", "nil parser")
}
