// One-sided calls of rank 0 on the part of rank 1, in an allocated window.
#include <stdlib.h>
#include <string.h>

#include "twin.h"

struct one_sided {
	MPI_Win window;
	double *part;
	long calls;
	bool passive; // under MPI_Win_lock_all
	const struct access *access;
};

struct access {
	const char *name;
	void (*run)(struct workload *, long calls);
	// The result is the input of rank base and, if the access adds, that of rank 0 for each call.
	int base;
	bool adds, fetches, one_element;
};

static MPI_Win count_calls(struct workload *w, long calls) {
	struct one_sided *o = w->state;
	o->calls += calls;
	return o->window;
}

static void run_put(struct workload *w, long calls) {
	for (MPI_Win window = count_calls(w, calls); calls > 0 && w->rank == 0; calls--) {
		MPI_Put(w->send, w->count, MPI_DOUBLE, 1, 0, w->count, MPI_DOUBLE, window);
		MPI_Win_flush(1, window);
	}
}

static void run_get(struct workload *w, long calls) {
	for (MPI_Win window = count_calls(w, calls); calls > 0 && w->rank == 0; calls--) {
		MPI_Get(w->recv, w->count, MPI_DOUBLE, 1, 0, w->count, MPI_DOUBLE, window);
		MPI_Win_flush(1, window);
	}
}

static void run_accumulate(struct workload *w, long calls) {
	for (MPI_Win window = count_calls(w, calls); calls > 0 && w->rank == 0; calls--) {
		MPI_Accumulate(w->send, w->count, MPI_DOUBLE, 1, 0, w->count, MPI_DOUBLE, MPI_SUM, window);
		MPI_Win_flush(1, window);
	}
}

static void run_fetch_and_op(struct workload *w, long calls) {
	for (MPI_Win window = count_calls(w, calls); calls > 0 && w->rank == 0; calls--) {
		MPI_Fetch_and_op(w->send, w->recv, MPI_DOUBLE, 1, 0, MPI_SUM, window);
		MPI_Win_flush(1, window);
	}
}

static void run_fence(struct workload *w, long calls) {
	for (MPI_Win window = count_calls(w, calls); calls > 0; calls--) MPI_Win_fence(0, window);
}

static const struct access accesses[] = {
    {"win_put", run_put, .base = 0},
    {"win_get", run_get, .base = 1, .fetches = true},
    {"win_accumulate", run_accumulate, .base = 1, .adds = true},
    {"win_fetch_and_op", run_fetch_and_op, .base = 1, .adds = true, .fetches = true, .one_element = true},
    {"win_fence", run_fence, .base = 1, .one_element = true},
};

static void synchronize(const struct workload *w) {
	const struct one_sided *o = w->state;
	if (!o->passive) {
		MPI_Win_fence(0, o->window);
		return;
	}
	MPI_Win_sync(o->window);
	MPI_Barrier(w->comm);
	MPI_Win_sync(o->window);
}

static void fill_part(struct workload *w) {
	struct one_sided *o = w->state;
	synchronize(w);
	fill_buffers(w);
	if (w->count > 0) memcpy(o->part, w->send, w->count * sizeof(double));
	o->calls = 0;
	synchronize(w);
}

static void check_access(const struct workload *w) {
	const struct one_sided *o = w->state;
	const struct access *a = o->access;
	synchronize(w);
	if (w->rank != (a->fetches ? 0 : 1)) return;
	long additions = a->adds ? o->calls - a->fetches : 0;
	for (long i = 0; i < w->count; i++) {
		if (!a->fetches) w->recv[i] = o->part[i];
		expect(w, i, input(w, a->base, i) + additions * input(w, 0, i));
	}
}

static void close_window(struct workload *w) {
	struct one_sided *o = w->state;
	if (o->passive) MPI_Win_unlock_all(o->window);
	MPI_Win_free(&o->window);
}

bool open_window(struct workload *w, const char *name) {
	const struct access *a = accesses;
	while (strcmp(name, a->name) != 0)
		if (++a == accesses + LENGTH(accesses)) return false;
	if (w->size < 2) fail("%s needs 2 ranks", name);
	if (a->one_element) w->count = 1;
	struct one_sided *o = w->state = calloc(1, sizeof *o);
	o->access = a, o->passive = a->run != run_fence;
	MPI_Win_allocate(w->count * sizeof(double), sizeof(double), MPI_INFO_NULL, w->comm, &o->part, &o->window);
	if (o->passive) MPI_Win_lock_all(0, o->window);
	w->run = a->run, w->fill = fill_part, w->check = check_access, w->close = close_window;
	allocate(w, w->count, w->count);
	return true;
}
