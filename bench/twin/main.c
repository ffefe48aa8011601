// Usage: twin [--batch-time MICROSECONDSus] name:bytes...
//
// Measures each case by mpibench's method, and prints mpibench's CSV.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "twin.h"

enum { MIN_WARM_UP_CALLS = 2, BATCHES = 7, OVERLAP_SAMPLES = 3, IDLE_SECONDS = 2, SLEEP_NANOSECONDS = 500000000 };
static double batch_seconds = 0.015;

// A reading is a figure for one call, and the number of calls in a sample.
struct reading {
	double value;
	long calls;
	const char *unit;
};

static double seconds_on(clockid_t clock) {
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static double greatest(double value) {
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return value;
}

static int compare(const void *a, const void *b) {
	double x = *(const double *)a, y = *(const double *)b;
	return (x > y) - (x < y);
}

static double median(double *samples, int n) {
	qsort(samples, n, sizeof *samples, compare);
	return samples[n / 2];
}

static double time_batch(struct workload *w, long calls) {
	MPI_Barrier(MPI_COMM_WORLD);
	double start = seconds_on(CLOCK_MONOTONIC);
	w->run(w, calls);
	return greatest(seconds_on(CLOCK_MONOTONIC) - start);
}

static struct reading time_call(struct workload *w) {
	long calls = 1;
	for (int long_enough = 0; long_enough < 2;) {
		long_enough++;
		if (time_batch(w, calls) < batch_seconds) calls *= 2, long_enough = 0;
	}
	double samples[BATCHES];
	for (int i = 0; i < BATCHES; i++) samples[i] = time_batch(w, calls);
	calls *= w->messages_per_call;
	return (struct reading){1e6 * median(samples, BATCHES) / calls, calls, "us"};
}

static struct reading idle_share(struct workload *w) {
	MPI_Barrier(MPI_COMM_WORLD);
	double before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	if (w->rank == 0) nanosleep(&(struct timespec){.tv_sec = IDLE_SECONDS}, NULL);
	w->run(w, 1);
	return (struct reading){greatest(100 * (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - before) / IDLE_SECONDS), 1, "%cpu"};
}

static struct reading overlap(struct workload *w) {
	bool sleeper = w->rank == w->size - 1;
	double samples[OVERLAP_SAMPLES];
	for (int i = 0; i < OVERLAP_SAMPLES; i++) {
		MPI_Request request;
		MPI_Barrier(MPI_COMM_WORLD);
		double start = seconds_on(CLOCK_MONOTONIC);
		w->op->call(w, &request);
		if (sleeper) nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		samples[i] = greatest(sleeper ? 0 : seconds_on(CLOCK_MONOTONIC) - start);
	}
	return (struct reading){1e6 * median(samples, OVERLAP_SAMPLES), 1, "us"};
}

static void measure(const char *name, long bytes) {
	const char *workload = name;
	struct reading (*gauge)(struct workload *) = time_call;
	if (strcmp(name, "idle-recv") == 0) workload = "pingpong", gauge = idle_share;
	if (strcmp(name, "idle-barrier") == 0) workload = "barrier", gauge = idle_share;
	if (strcmp(name, "overlap") == 0) workload = "iallreduce", gauge = overlap;

	struct workload w;
	if (!open_workload(&w, workload, bytes / sizeof(double))) fail("unknown benchmark %s", name);
	w.fill(&w);
	w.run(&w, w.size > MIN_WARM_UP_CALLS ? w.size : MIN_WARM_UP_CALLS);
	w.fill(&w);
	struct reading r = gauge(&w);
	w.check(&w);
	if (w.rank == 0) printf("%s,%ld,%d,%ld,%.4f,%s\n", name, bytes, w.size, r.calls, r.value, r.unit);
	close_workload(&w);
}

static void set_batch_time(const char *text) {
	char *unit;
	batch_seconds = strtol(text, &unit, 10) / 1e6;
	if (batch_seconds <= 0 || strcmp(unit, "us") != 0) fail("--batch-time %s is not a number of microseconds, such as 15000us", text);
}

// A library is spared the cost of thread safety unless a case has several threads.
static void initialize(int argc, char **argv) {
	int wanted = MPI_THREAD_SINGLE, provided;
	for (int i = 1; i < argc; i++)
		if (threads_of(argv[i]) > 1) wanted = MPI_THREAD_MULTIPLE;
	MPI_Init_thread(NULL, NULL, wanted, &provided);
	if (provided < wanted) fail("this library lacks MPI_THREAD_MULTIPLE");
}

int main(int argc, char **argv) {
	int rank;
	initialize(argc, argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0) puts("benchmark,bytes,ranks,calls,value,unit");
	for (int i = 1; i < argc; i++) {
		char name[64], rest;
		long bytes;
		if (strcmp(argv[i], "--batch-time") == 0) {
			set_batch_time(++i < argc ? argv[i] : "");
			continue;
		}
		if (sscanf(argv[i], "%63[^:]:%18ld%c", name, &bytes, &rest) != 2 || bytes < 0 || bytes % sizeof(double) != 0 ||
		    bytes / sizeof(double) > INT_MAX)
			fail("%s is not name:bytes, with a whole number of doubles", argv[i]);
		measure(name, bytes);
	}
	return MPI_Finalize();
}
