// Square tiles on a periodic grid swap their outer rows and columns.
#include <string.h>

#include "twin.h"

enum { EDGES = 4 }; // above, below, left, right

struct halo {
	long inner[EDGES], border[EDGES], stride[EDGES];
	int neighbors[EDGES], counts[EDGES];
	MPI_Aint send_displs[EDGES], recv_displs[EDGES];
	MPI_Datatype types[EDGES];
	MPI_Request request;
};

#define STATE ((struct halo *)w->state)

static void run_halo(struct workload *w, long calls) {
	for (; calls > 0; calls--) start_and_wait(&STATE->request);
}

static void check_halo(const struct workload *w) {
	const struct halo *h = w->state;
	for (int e = 0; e < EDGES && w->count > 0; e++) {
		int from = e ^ 1;
		// See blocks_crossed in workload.c.
		if (h->neighbors[e] == h->neighbors[from] && w->recv[h->border[e]] == input(w, h->neighbors[e], h->inner[e])) from = e;
		for (long k = 0; k < w->count; k++)
			expect(w, h->border[e] + k * h->stride[e], input(w, h->neighbors[e], h->inner[from] + k * h->stride[e]));
	}
}

static void close_halo(struct workload *w) {
	MPI_Request_free(&STATE->request);
	for (int e = 0; e < EDGES; e++) MPI_Type_free(&STATE->types[e]);
}

bool open_halo(struct workload *w, const char *name) {
	if (strcmp(name, "halo") != 0) return false;
	long n = w->count, side = n + 2;
	struct halo *h = w->state = whole_pages(1, sizeof *h);
	*h = (struct halo){
		.inner = {side + 1, n * side + 1, side + 1, side + n},
		.border = {1, (n + 1) * side + 1, side, side + n + 1},
		.stride = {1, 1, side, side},
	};
	w->run = run_halo, w->check = check_halo, w->close = close_halo;
	allocate(w, side * side, side * side);
	int dims[2] = {0};
	MPI_Dims_create(w->size, 2, dims);
	MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){1, 1}, 0, &w->comm);
	for (int dim = 0; dim < 2; dim++) MPI_Cart_shift(w->comm, dim, 1, &h->neighbors[2 * dim], &h->neighbors[2 * dim + 1]);
	for (int e = 0; e < EDGES; e++) {
		h->counts[e] = 1;
		h->send_displs[e] = h->inner[e] * sizeof(double);
		h->recv_displs[e] = h->border[e] * sizeof(double);
		MPI_Type_vector(n, 1, h->stride[e], MPI_DOUBLE, &h->types[e]);
		MPI_Type_commit(&h->types[e]);
	}
	MPI_Neighbor_alltoallw_init(w->send, h->counts, h->send_displs, h->types, w->recv, h->counts, h->recv_displs, h->types, w->comm,
	                            MPI_INFO_NULL, &h->request);
	return true;
}
