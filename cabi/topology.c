// Queries on topologies. Ranks are never reordered.

#include <string.h>

#include "objects.h"

struct ints copy_ints(int length, const int *items) {
    if (length == 0) return (struct ints){0};
    return (struct ints){length, memcpy(allocate(length, sizeof *items), items, length * sizeof *items)};
}

#define LISTS(t) (struct ints *[]){&t->dims, &t->periods, &t->index, &t->edges, &t->sources, &t->source_weights, &t->dests, &t->dest_weights, NULL}

void copy_topology(struct topology *to, struct topology *from) {
    *to = *from;
    for (struct ints **list = LISTS(to); *list; list++) **list = copy_ints((*list)->length, (*list)->items);
}

void free_topology(struct topology *t) {
    for (struct ints **list = LISTS(t); *list; list++) free((*list)->items);
}

int need_topology(struct comm *c, int kind) {
    if (c->topology.kind == kind) return MPI_SUCCESS;
    return fail(MPI_ERR_TOPOLOGY, "the communicator is no %s", kind == MPI_CART ? "grid" : kind == MPI_GRAPH ? "graph" : "distributed graph");
}

static int check_rank(struct comm *c, int rank) {
    return rank >= 0 && rank < c->group->size ? MPI_SUCCESS : fail(MPI_ERR_RANK, "rank %d is outside [0, %d)", rank, c->group->size);
}

static int check_array(const int *array, int length) {
    return length == 0 || (length > 0 && array) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "an array is a null pointer, or its length %d is negative", length);
}

// give copies as much of a list as there is room for.
static int give(struct ints list, int room, int *to) {
    int n = list.length < room ? list.length : room, code = check_array(to, n);
    if (code == MPI_SUCCESS && n > 0) memcpy(to, list.items, n * sizeof *to);
    return code;
}

int map_ranks(struct comm *c, long long ranks, int *newrank) {
    if (ranks < 0 || ranks > c->group->size) return fail(MPI_ERR_ARG, "the topology has %lld ranks, and the communicator %d", ranks, c->group->size);
    return SET(*newrank, c->group->rank < ranks ? c->group->rank : MPI_UNDEFINED);
}

int cart_map(struct comm *c, int ndims, const int *dims, int *newrank) {
    if (check_array(dims, ndims)) return MPI_ERR_ARG;
    long long ranks = 1;
    for (int i = 0; i < ndims && ranks <= c->group->size; i++) {
        if (dims[i] < 1) return fail(MPI_ERR_DIMS, "dimension %d has the size %d", i, dims[i]);
        ranks *= dims[i];
    }
    return map_ranks(c, ranks, newrank);
}

int cart_coords(struct comm *c, int rank, int maxdims, int *coords) {
    struct ints dims = c->topology.dims;
    int code = need_topology(c, MPI_CART) ?: check_rank(c, rank) ?: check_array(coords, dims.length);
    if (code) return code;
    if (maxdims < dims.length) return fail(MPI_ERR_ARG, "there is room for %d of %d dimensions", maxdims, dims.length);
    for (int i = dims.length - 1; i >= 0; rank /= dims.items[i--]) coords[i] = rank % dims.items[i];
    return MPI_SUCCESS;
}

int cart_get(struct comm *c, int maxdims, int *dims, int *periods, int *coords) {
    return cart_coords(c, c->group->rank, maxdims, coords) ?: give(c->topology.dims, maxdims, dims) ?: give(c->topology.periods, maxdims, periods);
}

// on_grid returns a coordinate, wrapped around if its dimension is periodic, or -1 if it is off the grid.
static int on_grid(struct topology *t, int dim, long long coord) {
    int size = t->dims.items[dim];
    if (t->periods.items[dim]) return (coord % size + size) % size;
    return coord >= 0 && coord < size ? coord : -1;
}

int cart_rank(struct comm *c, const int *coords, int *rank) {
    struct topology *t = &c->topology;
    int code = need_topology(c, MPI_CART) ?: check_array(coords, t->dims.length), found = 0;
    for (int i = 0; i < t->dims.length && code == MPI_SUCCESS; i++) {
        int coord = on_grid(t, i, coords[i]);
        if (coord < 0) code = fail(MPI_ERR_ARG, "coordinate %d is outside [0, %d) in dimension %d, which is not periodic", coords[i], t->dims.items[i], i);
        found = found * t->dims.items[i] + coord;
    }
    return code ?: SET(*rank, found);
}

static int shifted(struct comm *c, int dim, long long steps) {
    struct ints dims = c->topology.dims;
    int stride = 1, rank = c->group->rank;
    for (int i = dim + 1; i < dims.length; i++) stride *= dims.items[i];
    int from = rank / stride % dims.items[dim], to = on_grid(&c->topology, dim, from + steps);
    return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride;
}

int cart_shift(struct comm *c, int direction, int disp, int *source, int *dest) {
    int ndims = c->topology.dims.length;
    if (need_topology(c, MPI_CART)) return MPI_ERR_TOPOLOGY;
    if (direction < 0 || direction >= ndims) return fail(MPI_ERR_DIMS, "direction %d is outside [0, %d)", direction, ndims);
    return SET(*source, shifted(c, direction, -(long long)disp)) ?: SET(*dest, shifted(c, direction, disp));
}

int graph_get(struct comm *c, int maxindex, int maxedges, int *index, int *edges) {
    return need_topology(c, MPI_GRAPH) ?: give(c->topology.index, maxindex, index) ?: give(c->topology.edges, maxedges, edges);
}

static struct ints neighbors_of(struct topology *t, int rank) {
    int first = rank > 0 ? t->index.items[rank - 1] : 0;
    return (struct ints){t->index.items[rank] - first, t->edges.items + first};
}

int graph_neighbors_count(struct comm *c, int rank, int *count) {
    return need_topology(c, MPI_GRAPH) ?: check_rank(c, rank) ?: SET(*count, neighbors_of(&c->topology, rank).length);
}

int graph_neighbors(struct comm *c, int rank, int maxneighbors, int *neighbors) {
    return need_topology(c, MPI_GRAPH) ?: check_rank(c, rank) ?: give(neighbors_of(&c->topology, rank), maxneighbors, neighbors);
}

int dist_graph_neighbors_count(struct comm *c, int *indegree, int *outdegree, int *weighted) {
    struct topology *t = &c->topology;
    return need_topology(c, MPI_DIST_GRAPH) ?: SET(*indegree, t->sources.length) ?: SET(*outdegree, t->dests.length) ?: SET(*weighted, t->weighted);
}

static int give_weights(struct ints weights, int room, int *to) { return to == MPI_UNWEIGHTED || to == MPI_WEIGHTS_EMPTY ? MPI_SUCCESS : give(weights, room, to); }

int dist_graph_neighbors(struct comm *c, int maxin, int *sources, int *source_weights, int maxout, int *dests, int *dest_weights) {
    struct topology *t = &c->topology;
    return need_topology(c, MPI_DIST_GRAPH) ?: give(t->sources, maxin, sources) ?: give(t->dests, maxout, dests)
        ?: give_weights(t->source_weights, maxin, source_weights) ?: give_weights(t->dest_weights, maxout, dest_weights);
}
