package params

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// absentFrameworks are the frameworks and layers of Open MPI 4 and 5 and of
// their run-time systems that Mica does not have. Of osc it has only the
// components that register a prefix.
//
//nolint:misspell // names, not words
var absentFrameworks = strings.Fields(`
	accelerator allocator atomic backtrace bcol bml common compress crcp crs dfs dl dpm dss errmgr ess event
	fbtl fcoll filem fs gds grpcomm hook hwloc if initial installdirs io iof memchecker memcpy memheap memory
	mpool mtl notifier num odls ompi oob op opal orte osc oshmem part patcher plm pmix pml prte pstat ras rcache
	reachable regx rmaps rml routed rtc rte sbgp schizo scoll sharedfp shmem smsc snapc spml sshmem sstore state
	threads timer topo vprotocol`)

// absentComponents are Open MPI's components that Mica does not have.
var absentComponents = map[string][]string{
	"coll": strings.Fields("accelerator acoll basic cuda demo fca ftagree hcoll inter ml monitoring portals4 self sync ucc xhc"),
	"btl":  strings.Fields("ofi openib portals4 scif smcuda template uct ugni usnic"),
}

// inAbsentPart reports whether name belongs to one of those.
func inAbsentPart(name string) bool {
	framework, rest, _ := strings.Cut(name, "_")
	component, _, _ := strings.Cut(rest, "_")
	return slices.Contains(absentFrameworks, framework) || slices.Contains(absentComponents[framework], component)
}

// openMPINames matches Open MPI's names in the parts that Mica does have. The
// patterns are narrow, since whatever they match is never reported as a typo.
var openMPINames = []string{
	`(coll|btl)_[a-z]+_(\w+_)?free_list_(num|min|max|inc)`,
	`(coll|btl|osc)_[a-z0-9]+_(major|minor|release)_version`,

	`coll_libnbc_(priority|ibcast_knomial_radix|ibcast_skip_dt_decision)`,
	`coll_libnbc_i(allgather|allreduce|bcast|exscan|reduce|scan)_algorithm`,
	`coll_adapt_(priority|verbose)`,
	`coll_adapt_i?(bcast|reduce)_(algorithm|segment_size|max_(send|recv)_requests|synchronous_send)`,
	`coll_tuned_(priority|verbose|init_(tree|chain)_fanout|use_dynamic_rules|dynamic_rules_filename)`,
	`coll_tuned_(allgatherv?|allreduce|alltoallv?|barrier|bcast|exscan|gather|reduce(_scatter(_block)?)?|scan|scatter)` +
		`_algorithm(_count|_segmentsize|_(tree|chain)_fanout|_max_requests|_knomial_radix)?`,
	`coll_tuned_(alltoall|scatter)_((small|intermediate|large)_msg|min_procs|max_requests)`,
	`coll_han_(priority|verbose|reproducible|use_\w+|\w+_(segsize|(up|low|dynamic_\w+)_module)|alltoallv?_\w+` +
		`|dynamic_rules_filename|dump_dynamic_rules|max_dynamic_errors|packbuf_\w+)`,
	`coll_sm_(priority|control_size|fragment_size|comm_in_use_flags|comm_num_segments|tree_degree|info_num_procs|shared_mem_used_data)`,

	`btl_base_(include|exclude|warn_\w+|thread_multiple_override|want_fork_support)`,
	`btl_(self|sm|vader|tcp)_(exclusivity|flags|atomic_flags|latency|bandwidth|(rndv_)?eager_limit|max_send_size` +
		`|(get|put)_(limit|alignment)|(min_)?rdma_pipeline_(send_length|frag_size|size)|(cuda|accelerator)_\w+)`,
	`btl_(sm|vader)_(fbox_(threshold|max|size)|memcpy_limit|log_attach_align|segment_size|max_inline_send|backing_directory` +
		`|single_copy_mechanism|knem_(dma_min|max_simultaneous)|(use|have)_(knem|cma)(_support)?` +
		`|max_procs|mpool|mpool_min_size|fifo_size|fifo_lazy_free|num_fifos|sm_extra_procs)`,
	`btl_tcp_(links|if_(include|exclude|seq)|sndbuf|rcvbuf|endpoint_cache|use_nagle|port_(min|range)_v[46]` +
		`|progress_thread|warn_all_unfound_interfaces|disable_family|(bandwidth|latency)_\S+)`,

	`osc_sm_(priority|backing_directory)`,
	`osc_pt2pt_(priority|no_locks|buffer_size|receive_count)`,

	`mpi_(param_check|oversubscribe|yield_when_idle|event_tick_rate|show_handle_leaks|no_free_handles` +
		`|show_mpi_alloc_mem_leaks|show_mca_params(_file)?|preconnect_(all|mpi)|(have|use)_sparse_group_storage` +
		`|(built_with_)?(cuda|rocm)_support|common_cuda_\w+|add_procs_cutoff|dynamics_enabled|compat_mpi3` +
		`|abort_(delay|print_stack)|spc_(attach|dump_enabled)|warn_on_fork|leave_pinned(_pipeline)?` +
		`|keep_(peer|fqdn)_hostnames|paffinity_alone|ddt_\w+|ft_\w+|memory_alloc_kinds|signal|initial_errhandler` +
		`|comm_verbose|pmix_connect_timeout)`,
	`async_mpi_(init|finalize)`,
	`mca_(base_)?(component_\w+|verbose|env_list(_delimiter|_internal)?|override_param_file|suppress_override_warning` +
		`|param_file_(prefix|path(_force)?)|var_dump_color)`,
}

// Compiled on first use: most jobs set no name that needs it.
var openMPIPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(openMPINames, "|") + ")$")
})

func isOpenMPIName(name string) bool { return openMPIPattern().MatchString(name) }
