package params

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// unsupportedSetting is a parameter of Open MPI's library that changes what a job
// does, and that Mica cannot obey. mpirun has a table of its own for the launcher's.
type unsupportedSetting struct {
	names string // a pattern
	// harmless reports whether a value asks for what Mica does anyway.
	harmless func(value string) bool
	instead  string
}

var unsupportedSettings = []unsupportedSetting{
	{`(mpi|opal)_abort_delay`, isOff, "an abort ends the job at once"},
	{`(mpi|opal)_abort_print_stack`, isOff, "an abort prints only its reason"},
	{`(mpi|opal)_signal`, isOneOf("6,7,8,11"), "the Go runtime handles signals; see GOTRACEBACK"},
	{`opal_stacktrace_output`, isOneOf("stderr"), "the Go runtime prints stacks on standard error"},
	{`opal_set_max_sys_limits`, isOneOf("0", "1", "openfiles"), "Go raises the limit on open files; set others with ulimit"},
	{`mpi_(show_handle_leaks|no_free_handles|show_mpi_alloc_mem_leaks)`, isOff, "Mica does not track leaked handles or memory"},
	{`mpi_show_mca_params_file`, isOneOf(), "mpi_show_mca_params prints on standard error"},
	{`mpi_preconnect_(all|mpi)`, isOff, "ranks connect when they first talk"},
	{`mpi_oversubscribe`, isOff, "set mpi_yield_when_idle"},
	{`async_mpi_(init|finalize)`, isOff, "start-up and Finalize always wait for every rank"},
	{`mpi_ft_detector`, isOff, "there are no heartbeats; a host that falls silent is given up after btl_tcp_peer_timeout"},
	{`mpi_initial_errhandler`, isOneOf("mpi_errors_return"), "calls always return their errors"},
	{`(mpi|opal)_(cuda|rocm)_support`, isOff, "buffers must be in the host's memory"},
	{`mpi_memory_alloc_kinds`, isOneOf("system", "mpi", "mpi,system", "system,mpi"), "buffers must be in the host's memory"},
	{`ompi_timing|pml_monitoring_(enable|enable_output|filename)`, isOff, "set metrics_address or mpi_spc_attach"},
	{`ompi_display_comm|hook_comm_method_(display|enable_mpi_(init|finalize))`, isOff, "set btl_base_verbose=10"},
	{`mpi_comm_verbose|coll_tuned_verbose`, isOff, "set coll_base_verbose=10"},
	{`mca_(base_)?verbose`, isOneOf("stderr", "0"), "set btl_base_verbose or coll_base_verbose, which log on standard error"},
	{`(pml_v_)?vprotocol`, func(v string) bool { return v == "" || v[0] == '^' }, "Mica does not log messages"},
	{`coll_sync_barrier_(before|after)`, isOff, "Mica adds no barriers; mpi_check_collectives finds collectives that do not match"},
	{`btl_base_(include|exclude)`, isOneOf(), "set btl"},
	{`btl_tcp_disable_family`, isOff, "list networks in btl_tcp_if_include, such as 0.0.0.0/0 for IPv4 alone"},
	{`btl_tcp_if_seq`, isOneOf(), "set btl_tcp_if_include"},
	{`btl_tcp_links`, isOneOf("1"), "two ranks share one connection"},
	{`btl_tcp_use_nagle`, isOff, "Nagle's algorithm is always off"},
	{`smsc`, admits("cma"), "set btl_shm_single_copy_mechanism=none"},
	{`btl_(sm|vader)_use_cma`, func(v string) bool { return !isOff(v) }, "set btl_shm_single_copy_mechanism=none"},
	{`mca_(base_)?component_path`, isOneOf(), "components are linked into the program"},
	{`mca_(base_)?(param_file_(prefix|path(_force)?))`, isOneOf(), "name the files by their paths, with --tune"},
	{`mca_(base_)?override_param_file`, isOneOf(), "the file is always <prefix>/etc/" + overrideFile},
	{`mca_(base_)?env_list_internal|mca_env_list(_delimiter)?`, isOneOf(), "set mca_base_env_list"},
}

// Compiled on first use: most jobs set no name that needs them.
var unsupportedPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, u := range unsupportedSettings {
		patterns = append(patterns, regexp.MustCompile("^("+u.names+")$"))
	}
	return patterns
})

// unsupported returns what to say if Mica cannot do what the setting asks, or "".
func (s setting) unsupported() string {
	for i, pattern := range unsupportedPatterns() {
		if u := unsupportedSettings[i]; pattern.MatchString(s.name) && !u.harmless(fold(s.text)) {
			return u.instead
		}
	}
	return ""
}

func isOff(value string) bool {
	on, _, err := boolKind{}.parse(value)
	return value == "" || err == nil && !on.(bool)
}

// isOneOf also accepts the empty value.
func isOneOf(values ...string) func(string) bool {
	return func(value string) bool { return value == "" || slices.Contains(values, value) }
}

func admits(component string) func(list string) bool {
	return func(list string) bool {
		names, excludes := strings.CutPrefix(list, "^")
		return list == "" || slices.Contains(strings.Split(names, ","), component) != excludes
	}
}
