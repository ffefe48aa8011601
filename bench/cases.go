package main

import (
	"slices"
	"strings"
)

var standardCases = []benchCase{
	{"pingpong", 8}, {"pingpong", kib}, {"pingpong", 64 * kib}, {"pingpong", 4 * mib},
	{"stream", 8}, {"stream", 64 * kib},
	{"barrier", 0},
	{"bcast", 8}, {"bcast", mib},
	{"reduce", mib},
	{"allreduce", 8}, {"allreduce", 8 * kib}, {"allreduce", mib}, {"allreduce", 16 * mib},
	{"allgather", 64 * kib}, {"alltoall", 64 * kib},
	{"iallreduce", 8}, {"iallreduce", mib}, {"pallreduce", 8},
}

var liveCases = slices.Concat(
	each([]string{"live-pingpong"}, 8, 200, kib, 12*kib, 64*kib, 500_000, 4*mib),
	each([]string{"live-stream"}, 8, 1000, 64*kib),
	each([]string{"live-bcast"}, 8, 3000, 100_000, mib),
	each([]string{"live-reduce"}, 3000, mib),
	each([]string{"live-allreduce"}, 8, 200, 8*kib, 100_000, mib, 4*mib, 16*mib),
	each([]string{"live-allgather", "live-alltoall"}, 3000, 64*kib),
	each([]string{"live-iallreduce"}, 8, 12*kib, mib),
	each([]string{"live-pallreduce"}, 8),
)

const small, medium, large = 16, 6000, 400_000

var wideCases = slices.Concat(
	each(inEveryForm(collectives), small, medium, large),
	each([]string{"pingpong_any", "pingpong_probe", "pingpong_mprobe", "pingpong_ssend", "pingpong_bsend"}, small, medium, large),
	each([]string{"pingpong_iprobe", "pingpong_improbe", "pingpong_test", "pingpong_nonblocking", "pingpong_persistent"}, small),
	each([]string{"pingpong_vector", "pingpong_indexed", "pingpong_subarray"}, small, medium, 1_500_000),
	each([]string{"sendrecv", "sendrecv_replace"}, small, 24_000, large),
	each([]string{"halo"}, 256, 2*kib),
	each(constructors, 0),
)

var nodesCases = slices.Concat(
	each([]string{"allreduce", "iallreduce", "bcast", "reduce"}, 6_000_000),
	[]benchCase{{"allgather", 500_000}, {"allreduce", 16}, {"barrier", 0}, {"alltoall", 64}},
)

var fileCases = each([]string{"file_write", "file_read", "file_write_rows", "file_read_rows"}, 128*mib)

var collectives = []string{
	"allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw", "barrier", "bcast", "exscan",
	"gather", "gatherv", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv",
	"neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw",
}

var constructors = []string{
	"comm_dup", "comm_dup_barrier", "comm_split", "comm_split_barrier", "comm_split_shared", "comm_create",
	"cart_create", "cart_sub", "graph_create", "dist_graph_create", "dist_graph_create_adjacent",
	"intercomm_create", "intercomm_merge",
}

func inEveryForm(operations []string) (names []string) {
	for _, op := range operations {
		names = append(names, op, "i"+op, "p"+op)
	}
	return names
}

// each returns every benchmark at every size, or once if it has none.
func each(benchmarks []string, sizes ...int) (cases []benchCase) {
	for _, name := range benchmarks {
		if sizeless(name) {
			cases = append(cases, benchCase{name, 0})
			continue
		}
		for _, bytes := range sizes {
			cases = append(cases, benchCase{name, bytes})
		}
	}
	return cases
}

func sizeless(benchmark string) bool {
	return strings.HasSuffix(benchmark, "barrier") || slices.Contains(slices.Concat(constructors, sizelessAccesses), strings.TrimPrefix(benchmark, "allocs-"))
}

// withoutPairs leaves out the cases in which only ranks 0 and 1 have a part.
func withoutPairs(cases []benchCase) []benchCase {
	return slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool {
		return strings.HasPrefix(c.Benchmark, "pingpong") || c.Benchmark == "stream"
	})
}

func named(cases []benchCase, names ...string) []benchCase {
	return slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool { return !slices.Contains(names, c.Benchmark) })
}
