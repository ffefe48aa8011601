// Streams that run at once, each in a thread and on a communicator of its own.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "twin.h"

enum { MAX_THREADS = 64, STOP = -1 };

// The threads outlive the batches, so that their creation is not timed. The first stream is the caller's.
struct streams {
	int threads;
	long calls;
	pthread_barrier_t start, end;
	pthread_t ids[MAX_THREADS];
	struct workload each[MAX_THREADS]; // whose state is this struct
};

#define STATE ((struct streams *)w->state)

static void *serve(void *stream) {
	struct workload *w = stream;
	for (;;) {
		pthread_barrier_wait(&STATE->start);
		if (STATE->calls == STOP) return NULL;
		w->run(w, STATE->calls);
		pthread_barrier_wait(&STATE->end);
	}
}

static void run_streams(struct workload *w, long calls) {
	STATE->calls = calls;
	pthread_barrier_wait(&STATE->start);
	STATE->each->run(STATE->each, calls);
	pthread_barrier_wait(&STATE->end);
}

static void fill_streams(struct workload *w) {
	for (int i = 0; i < STATE->threads; i++) STATE->each[i].fill(&STATE->each[i]);
}

static void check_streams(const struct workload *w) {
	for (int i = 0; i < STATE->threads; i++) STATE->each[i].check(&STATE->each[i]);
}

static void close_streams(struct workload *w) {
	struct streams *all = w->state;
	all->calls = STOP;
	pthread_barrier_wait(&all->start);
	for (int i = 0; i < all->threads; i++) {
		if (i > 0) pthread_join(all->ids[i], NULL);
		all->each[i].state = NULL;
		close_workload(&all->each[i]);
	}
	pthread_barrier_destroy(&all->start);
	pthread_barrier_destroy(&all->end);
}

int threads_of(const char *name) { return strncmp(name, "rate_", strlen("rate_")) == 0 ? atoi(name + strlen("rate_")) : 0; }

bool open_rate(struct workload *w, const char *name) {
	int threads = threads_of(name);
	if (threads < 1 || threads > MAX_THREADS) return false;
	struct streams *all = w->state = whole_pages(1, sizeof *all);
	all->threads = threads;
	w->run = run_streams, w->fill = fill_streams, w->check = check_streams, w->close = close_streams;
	w->messages_per_call = threads * WINDOW;
	pthread_barrier_init(&all->start, NULL, threads);
	pthread_barrier_init(&all->end, NULL, threads);
	for (int i = 0; i < threads; i++) {
		struct workload *stream = &all->each[i];
		open_workload(stream, "stream", w->count);
		MPI_Comm_dup(MPI_COMM_WORLD, &stream->comm);
		stream->state = all;
		if (i > 0 && pthread_create(&all->ids[i], NULL, serve, stream) != 0) fail("cannot start thread %d of %s", i, name);
	}
	return true;
}
