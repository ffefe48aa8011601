// Each collective's call in its three forms, and what it must deliver.
#include <string.h>

#include "twin.h"

#define CALL(Name, Iname, ...)                                                               \
	static void Name(struct workload *w, MPI_Request *request) {                             \
		switch (w->form) {                                                                   \
		case BLOCKING: MPI_##Name(__VA_ARGS__); break;                                       \
		case NONBLOCKING: MPI_##Iname(__VA_ARGS__, request); break;                          \
		case PERSISTENT: MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request); break;      \
		}                                                                                    \
	}

#define IN w->send, w->count, MPI_DOUBLE
#define OUT w->recv, w->count, MPI_DOUBLE
#define IN_V w->send, w->counts, w->displs, MPI_DOUBLE
#define OUT_V w->recv, w->counts, w->displs, MPI_DOUBLE
#define BOTH_W(displs) w->send, w->counts, displs, w->types, w->recv, w->counts, displs, w->types
#define SUM(count) w->send, w->recv, count, MPI_DOUBLE, MPI_SUM

CALL(Allgather, Iallgather, IN, OUT, w->comm)
CALL(Allgatherv, Iallgatherv, IN, OUT_V, w->comm)
CALL(Allreduce, Iallreduce, SUM(w->count), w->comm)
CALL(Alltoall, Ialltoall, IN, OUT, w->comm)
CALL(Alltoallv, Ialltoallv, IN_V, OUT_V, w->comm)
CALL(Alltoallw, Ialltoallw, BOTH_W(w->byte_displs), w->comm)
CALL(Barrier, Ibarrier, w->comm)
CALL(Bcast, Ibcast, OUT, w->root, w->comm)
CALL(Exscan, Iexscan, SUM(w->count), w->comm)
CALL(Gather, Igather, IN, OUT, w->root, w->comm)
CALL(Gatherv, Igatherv, IN, OUT_V, w->root, w->comm)
CALL(Reduce, Ireduce, SUM(w->count), w->root, w->comm)
CALL(Reduce_scatter, Ireduce_scatter, SUM(w->counts), w->comm)
CALL(Reduce_scatter_block, Ireduce_scatter_block, SUM(w->count), w->comm)
CALL(Scan, Iscan, SUM(w->count), w->comm)
CALL(Scatter, Iscatter, IN, OUT, w->root, w->comm)
CALL(Scatterv, Iscatterv, IN_V, OUT, w->root, w->comm)
CALL(Neighbor_allgather, Ineighbor_allgather, IN, OUT, w->comm)
CALL(Neighbor_allgatherv, Ineighbor_allgatherv, IN, OUT_V, w->comm)
CALL(Neighbor_alltoall, Ineighbor_alltoall, IN, OUT, w->comm)
CALL(Neighbor_alltoallv, Ineighbor_alltoallv, IN_V, OUT_V, w->comm)
CALL(Neighbor_alltoallw, Ineighbor_alltoallw, BOTH_W(w->wide_byte_displs), w->comm)

// sum adds up element i of the ranks below end.
static double sum(const struct workload *w, int end, long i) {
	double total = 0;
	for (int rank = 0; rank < end; rank++) total += input(w, rank, i);
	return total;
}

static int neighbor(const struct workload *w, int block) { return (w->rank + w->size + 2 * block - 1) % w->size; }
static long own(const struct workload *w, long i) { return (long)w->rank * w->count + i; }

#define WANT(name, value) \
	static double name(const struct workload *w, int block, long i) { return value; }

WANT(broadcast, input(w, 0, i))
WANT(gathered, input(w, block, i))
WANT(scattered, input(w, w->root, own(w, i)))
WANT(transposed, input(w, block, own(w, i)))
WANT(reduced, sum(w, w->size, i))
WANT(scattered_sum, sum(w, w->size, own(w, i)))
WANT(scanned, sum(w, w->rank + 1, i))
WANT(exscanned, w->rank == 0 ? w->recv[i] : sum(w, w->rank, i)) // undefined on rank 0
WANT(from_neighbor, input(w, neighbor(w, block), i))
WANT(swapped, input(w, neighbor(w, block), (long)(block ^ 1) * w->count + i))

static const struct operation operations[] = {
	{"allgather", ONE_BLOCK, BLOCK_PER_RANK, UNROOTED, Allgather, gathered},
	{"allgatherv", ONE_BLOCK, BLOCK_PER_RANK, UNROOTED, Allgatherv, gathered},
	{"allreduce", ONE_BLOCK, ONE_BLOCK, UNROOTED, Allreduce, reduced},
	{"alltoall", BLOCK_PER_RANK, BLOCK_PER_RANK, UNROOTED, Alltoall, transposed},
	{"alltoallv", BLOCK_PER_RANK, BLOCK_PER_RANK, UNROOTED, Alltoallv, transposed},
	{"alltoallw", BLOCK_PER_RANK, BLOCK_PER_RANK, UNROOTED, Alltoallw, transposed},
	{"barrier", NO_BLOCK, NO_BLOCK, UNROOTED, Barrier, NULL},
	{"bcast", NO_BLOCK, ONE_BLOCK, FROM_ROOT, Bcast, broadcast},
	{"exscan", ONE_BLOCK, ONE_BLOCK, UNROOTED, Exscan, exscanned},
	{"gather", ONE_BLOCK, BLOCK_PER_RANK, TO_ROOT, Gather, gathered},
	{"gatherv", ONE_BLOCK, BLOCK_PER_RANK, TO_ROOT, Gatherv, gathered},
	{"reduce", ONE_BLOCK, ONE_BLOCK, TO_ROOT, Reduce, reduced},
	{"reduce_scatter", BLOCK_PER_RANK, ONE_BLOCK, UNROOTED, Reduce_scatter, scattered_sum},
	{"reduce_scatter_block", BLOCK_PER_RANK, ONE_BLOCK, UNROOTED, Reduce_scatter_block, scattered_sum},
	{"scan", ONE_BLOCK, ONE_BLOCK, UNROOTED, Scan, scanned},
	{"scatter", BLOCK_PER_RANK, ONE_BLOCK, FROM_ROOT, Scatter, scattered},
	{"scatterv", BLOCK_PER_RANK, ONE_BLOCK, FROM_ROOT, Scatterv, scattered},
	{"neighbor_allgather", ONE_BLOCK, BLOCK_PER_NEIGHBOR, UNROOTED, Neighbor_allgather, from_neighbor},
	{"neighbor_allgatherv", ONE_BLOCK, BLOCK_PER_NEIGHBOR, UNROOTED, Neighbor_allgatherv, from_neighbor},
	{"neighbor_alltoall", BLOCK_PER_NEIGHBOR, BLOCK_PER_NEIGHBOR, UNROOTED, Neighbor_alltoall, swapped},
	{"neighbor_alltoallv", BLOCK_PER_NEIGHBOR, BLOCK_PER_NEIGHBOR, UNROOTED, Neighbor_alltoallv, swapped},
	{"neighbor_alltoallw", BLOCK_PER_NEIGHBOR, BLOCK_PER_NEIGHBOR, UNROOTED, Neighbor_alltoallw, swapped},
};

const struct operation *find_operation(const char *name) {
	for (size_t i = 0; i < LENGTH(operations); i++)
		if (strcmp(operations[i].name, name) == 0) return &operations[i];
	return NULL;
}
