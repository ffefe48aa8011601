// Making a communicator and freeing it.
#include <stdlib.h>
#include <string.h>

#include "twin.h"

// A place is a rank and the size of its communicator.
struct place {
	int rank, size;
};

struct constructor {
	const char *name;
	void (*prepare)(struct workload *, MPI_Comm *); // makes the parent, if that is not the world
	void (*build)(struct workload *, MPI_Comm *);
	struct place (*want)(const struct workload *);
	bool barrier;
};

struct construction {
	const struct constructor *constructor;
	MPI_Group group;
	int *index, *edges; // a ring, as MPI_Graph_create takes it
	struct place got;
};

#define STATE ((struct construction *)w->state)
#define WORLD MPI_COMM_WORLD
#define OWN_EDGES STATE->edges + 2 * w->rank
#define BUILD(name, call) \
	static void name(struct workload *w, MPI_Comm *made) { call; }

BUILD(duplicate, MPI_Comm_dup(WORLD, made))
BUILD(split, MPI_Comm_split(WORLD, 0, -w->rank, made))
BUILD(by_node, MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made))
BUILD(split_shared, MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -w->rank, MPI_INFO_NULL, made))
BUILD(create, MPI_Comm_create(WORLD, STATE->group, made))
BUILD(grid, MPI_Cart_create(WORLD, 2, (int[]){w->size, 1}, (int[]){1, 1}, 0, made))
BUILD(first_dimension, MPI_Cart_sub(w->comm, (int[]){1, 0}, made))
BUILD(graph, MPI_Graph_create(WORLD, w->size, STATE->index, STATE->edges, 0, made))
BUILD(dist_graph, MPI_Dist_graph_create(WORLD, 1, &w->rank, (int[]){2}, OWN_EDGES, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, made))
BUILD(adjacent, MPI_Dist_graph_create_adjacent(WORLD, 2, OWN_EDGES, MPI_UNWEIGHTED, 2, OWN_EDGES, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, made))
BUILD(by_parity, MPI_Comm_split(WORLD, w->rank % 2, 0, made))
BUILD(join_parities, MPI_Intercomm_create(w->comm, 0, WORLD, 1 - w->rank % 2, DATA_TAG, made))
BUILD(merge, MPI_Intercomm_merge(w->comm, w->rank % 2, made))

static void split_and_join(struct workload *w, MPI_Comm *made) {
	by_parity(w, &w->comm);
	join_parities(w, made);
	MPI_Comm_free(&w->comm);
}

static struct place place_in(MPI_Comm comm) {
	struct place p;
	MPI_Comm_rank(comm, &p.rank);
	MPI_Comm_size(comm, &p.size);
	return p;
}

static struct place same(const struct workload *w) { return (struct place){w->rank, w->size}; }
static struct place in_half(const struct workload *w) { return (struct place){w->rank / 2, (w->size + 1 - w->rank % 2) / 2}; }
static struct place merged(const struct workload *w) { return (struct place){w->rank / 2 + w->rank % 2 * ((w->size + 1) / 2), w->size}; }

static struct place reversed(const struct workload *w) {
	struct place p = place_in(w->comm);
	return (struct place){p.size - 1 - p.rank, p.size};
}

static const struct constructor constructors[] = {
	{"comm_dup", NULL, duplicate, same},
	{"comm_dup_barrier", NULL, duplicate, same, true},
	{"comm_split", NULL, split, reversed},
	{"comm_split_barrier", NULL, split, reversed, true},
	{"comm_split_shared", by_node, split_shared, reversed},
	{"comm_create", NULL, create, same},
	{"cart_create", NULL, grid, same},
	{"cart_sub", grid, first_dimension, same},
	{"graph_create", NULL, graph, same},
	{"dist_graph_create", NULL, dist_graph, same},
	{"dist_graph_create_adjacent", NULL, adjacent, same},
	{"intercomm_create", by_parity, join_parities, in_half},
	{"intercomm_merge", split_and_join, merge, merged},
};

static void run_construction(struct workload *w, long calls) {
	for (; calls > 0; calls--) {
		MPI_Comm made;
		STATE->constructor->build(w, &made);
		if (STATE->constructor->barrier) MPI_Barrier(made);
		STATE->got = place_in(made);
		MPI_Comm_free(&made);
	}
}

static void check_place(const struct workload *w) {
	struct place got = STATE->got, want = STATE->constructor->want(w);
	if (got.rank != want.rank || got.size != want.size)
		fail("wrong result of %s on rank %d: it became rank %d of %d, not %d of %d", w->name, w->rank, got.rank, got.size, want.rank, want.size);
}

static void close_construction(struct workload *w) {
	MPI_Group_free(&STATE->group);
	free(STATE->index);
	free(STATE->edges);
}

static void open_construction(struct workload *w, const struct constructor *constructor) {
	struct construction *c = w->state = whole_pages(1, sizeof *c);
	*c = (struct construction){constructor, .index = whole_pages(w->size, sizeof(int)), .edges = whole_pages(2 * w->size, sizeof(int))};
	w->run = run_construction, w->check = check_place, w->close = close_construction;
	MPI_Comm_group(WORLD, &c->group);
	for (int rank = 0; rank < w->size; rank++) {
		c->index[rank] = 2 * (rank + 1);
		c->edges[2 * rank] = (rank + w->size - 1) % w->size;
		c->edges[2 * rank + 1] = (rank + 1) % w->size;
	}
	if (constructor->prepare) {
		MPI_Comm parent;
		constructor->prepare(w, &parent);
		w->comm = parent;
	}
}

bool open_constructor(struct workload *w, const char *name) {
	for (size_t i = 0; i < LENGTH(constructors); i++)
		if (strcmp(constructors[i].name, name) == 0) return open_construction(w, &constructors[i]), true;
	return false;
}
