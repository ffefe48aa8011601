// Every rank sends to the next while it receives from the one before.
#include <string.h>

#include "twin.h"

static void run_sendrecv(struct workload *w, long calls) {
	int next = (w->rank + 1) % w->size, previous = (w->rank + w->size - 1) % w->size;
	for (; calls > 0; calls--)
		MPI_Sendrecv(w->send, w->count, MPI_DOUBLE, next, DATA_TAG, w->recv, w->count, MPI_DOUBLE, previous, DATA_TAG, w->comm,
		             MPI_STATUS_IGNORE);
	w->hops = 1;
}

static void run_replace(struct workload *w, long calls) {
	int next = (w->rank + 1) % w->size, previous = (w->rank + w->size - 1) % w->size;
	for (; calls > 0; calls--, w->hops++)
		MPI_Sendrecv_replace(w->recv, w->count, MPI_DOUBLE, next, DATA_TAG, previous, DATA_TAG, w->comm, MPI_STATUS_IGNORE);
}

static void fill_in_place(struct workload *w) {
	fill_buffers(w);
	memcpy(w->recv, w->send, w->count * sizeof(double));
	w->hops = 0;
}

static void check_ring(const struct workload *w) {
	for (long i = 0; i < w->count; i++) expect(w, i, input(w, (w->rank + w->size - w->hops % w->size) % w->size, i));
}

bool open_ring(struct workload *w, const char *name) {
	if (strcmp(name, "sendrecv") == 0)
		w->run = run_sendrecv;
	else if (strcmp(name, "sendrecv_replace") == 0)
		w->run = run_replace, w->fill = fill_in_place;
	else
		return false;
	w->check = check_ring;
	allocate(w, w->count, w->count);
	return true;
}
