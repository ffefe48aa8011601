// The buffers and loops of each benchmark.
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "twin.h"

enum { RING_DEGREE = 2, PAGE_BYTES = 8192 };

_Noreturn void fail(const char *format, ...) {
	va_list args;
	va_start(args, format);
	fputs("twin: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	MPI_Abort(MPI_COMM_WORLD, 1);
	exit(1);
}

void *whole_pages(long count, size_t element_bytes) {
	void *memory = aligned_alloc(PAGE_BYTES, (count * element_bytes / PAGE_BYTES + 1) * PAGE_BYTES);
	if (!memory) fail("no memory for %ld elements", count);
	return memory;
}

void allocate(struct workload *w, long send_count, long recv_count) {
	w->send = whole_pages(w->send_count = send_count, sizeof(double));
	w->recv = whole_pages(w->recv_count = recv_count, sizeof(double));
}

void start_and_wait(MPI_Request *request) {
	MPI_Start(request);
	MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void run_pingpong(struct workload *w, long calls) {
	if (w->rank > 1) return;
	for (long turn = w->rank; turn < w->rank + 2 * calls; turn++) {
		if (turn % 2 == 0)
			MPI_Send(w->send, w->count, MPI_DOUBLE, 1 - w->rank, DATA_TAG, w->comm);
		else
			MPI_Recv(w->recv, w->count, MPI_DOUBLE, 1 - w->rank, DATA_TAG, w->comm, MPI_STATUS_IGNORE);
	}
}

static void run_stream(struct workload *w, long calls) {
	MPI_Request requests[WINDOW];
	for (; calls > 0 && w->rank == 0; calls--) {
		for (int i = 0; i < WINDOW; i++) MPI_Isend(w->send, w->count, MPI_DOUBLE, 1, DATA_TAG, w->comm, &requests[i]);
		MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
		MPI_Recv(NULL, 0, MPI_DOUBLE, 1, ACK_TAG, w->comm, MPI_STATUS_IGNORE);
	}
	for (; calls > 0 && w->rank == 1; calls--) {
		for (long i = 0; i < WINDOW; i++)
			MPI_Irecv(w->recv + i * w->count, w->count, MPI_DOUBLE, 0, DATA_TAG, w->comm, &requests[i]);
		MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
		MPI_Send(NULL, 0, MPI_DOUBLE, 0, ACK_TAG, w->comm);
	}
}

static void run_collective(struct workload *w, long calls) {
	MPI_Request request;
	for (; calls > 0; calls--) {
		if (++w->root == w->roots) w->root = 0;
		switch (w->form) {
		case BLOCKING:
			w->op->call(w, NULL);
			break;
		case NONBLOCKING:
			w->op->call(w, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
			break;
		case PERSISTENT:
			start_and_wait(&w->requests[w->root]);
			break;
		}
	}
}

void open_pair(struct workload *w, void (*run)(struct workload *, long), int messages_per_call) {
	if (w->size < 2) fail("a point-to-point benchmark needs at least 2 ranks");
	if (w->rank > 1) w->count = 0;
	w->run = run;
	w->messages_per_call = messages_per_call;
}

static void describe_blocks(struct workload *w, int peers) {
	if ((long)(peers - 1) * w->count > INT_MAX / (long)sizeof(double)) fail("%d blocks of this size overflow an int", peers);
	w->counts = whole_pages(peers, sizeof *w->counts);
	w->displs = whole_pages(peers, sizeof *w->displs);
	w->byte_displs = whole_pages(peers, sizeof *w->byte_displs);
	w->wide_byte_displs = whole_pages(peers, sizeof *w->wide_byte_displs);
	w->types = whole_pages(peers, sizeof *w->types);
	for (int i = 0; i < peers; i++) {
		w->counts[i] = w->count;
		w->displs[i] = i * w->count;
		w->wide_byte_displs[i] = w->byte_displs[i] = w->displs[i] * sizeof(double);
		w->types[i] = MPI_DOUBLE;
	}
}

static void open_collective(struct workload *w) {
	const int blocks[] = {[NO_BLOCK] = 0, [ONE_BLOCK] = 1, [BLOCK_PER_RANK] = w->size, [BLOCK_PER_NEIGHBOR] = RING_DEGREE};
	int send_blocks = blocks[w->op->send_blocks], recv_blocks = blocks[w->op->recv_blocks];
	w->run = run_collective;
	w->roots = w->op->direction == UNROOTED ? 1 : w->size;
	allocate(w, (long)w->count * send_blocks, (long)w->count * recv_blocks);
	describe_blocks(w, send_blocks > recv_blocks ? send_blocks : recv_blocks);
	if (w->op->recv_blocks == BLOCK_PER_NEIGHBOR) MPI_Cart_create(MPI_COMM_WORLD, 1, &w->size, (int[]){1}, 0, &w->comm);
	if (w->form == PERSISTENT) {
		w->requests = whole_pages(w->roots, sizeof *w->requests);
		for (w->root = 0; w->root < w->roots; w->root++) w->op->call(w, &w->requests[w->root]);
	}
	w->root = w->roots - 1;
}

// open_basic opens pingpong, stream or a collective: the benchmarks that can be live.
static bool open_basic(struct workload *w, const char *name) {
	if (strcmp(name, "pingpong") == 0) {
		open_pair(w, run_pingpong, 2);
		allocate(w, w->count, w->count);
	} else if (strcmp(name, "stream") == 0) {
		open_pair(w, run_stream, WINDOW);
		allocate(w, w->count, w->rank == 0 ? 0 : (long)WINDOW * w->count);
	} else {
		w->form = name[0] == 'i' ? NONBLOCKING : name[0] == 'p' ? PERSISTENT : BLOCKING;
		if (!(w->op = find_operation(name + (w->form != BLOCKING)))) return false;
		open_collective(w);
	}
	return true;
}

double input(const struct workload *w, int rank, long i) { return (i + 7919L * rank + 104729L * w->generation) % 1000003 + w->writes; }

static bool broadcasts_next(const struct workload *w) {
	return w->op && w->op->send_blocks == NO_BLOCK && w->rank == (w->root + 1) % w->roots;
}

static bool has_output(const struct workload *w) { return !w->op || w->op->direction != TO_ROOT || w->rank == w->root; }

void fill_buffers(struct workload *w) {
	bool broadcasts = broadcasts_next(w);
	w->generation++, w->writes = 0;
	for (long i = 0; i < w->send_count; i++) w->send[i] = input(w, w->rank, i);
	for (long i = 0; i < w->recv_count; i++) w->recv[i] = broadcasts ? input(w, 0, i) : SPOILED;
}

void expect(const struct workload *w, long i, double want) {
	if (w->recv[i] != want) fail("wrong result of %s on rank %d: element %ld is %g, not %g", w->name, w->rank, i, w->recv[i], want);
}

// Where both neighbors are one rank, Open MPI 5.0 delivers each block to the other's place. That is as much work.
static bool blocks_crossed(const struct workload *w) {
	return w->op && w->op->recv_blocks == BLOCK_PER_NEIGHBOR && w->size <= 2 && w->count > 0 && w->recv[0] == w->op->want(w, 1, 0);
}

static void check_buffers(const struct workload *w) {
	int crossed = blocks_crossed(w);
	for (long i = 0; i < w->recv_count && has_output(w); i++)
		expect(w, i, w->op ? w->op->want(w, i / w->count ^ crossed, i % w->count) : input(w, 1 - w->rank, i % w->count));
}

// These two take one element a step, as mpibench's do: the twin is built without vectorization.
static void increment(double *values, long count) {
	for (long i = 0; i < count; i++) values[i]++;
}

static unsigned long long sum_bits(const double *values, long count) {
	unsigned long long total = 0, bits;
	for (long i = 0; i < count; i++) memcpy(&bits, &values[i], sizeof bits), total += bits;
	return total;
}

static void run_live(struct workload *w, long calls) {
	for (; calls > 0; calls--) {
		w->writes++;
		increment(w->send, w->send_count);
		if (broadcasts_next(w)) increment(w->recv, w->recv_count);
		w->run_idle(w, 1);
		if (has_output(w)) w->checksum = sum_bits(w->recv, w->recv_count);
	}
}

static bool open_live(struct workload *w, const char *name) {
	if (strncmp(name, "live-", strlen("live-")) != 0 || !open_basic(w, name + strlen("live-"))) return false;
	w->run_idle = w->run, w->run = run_live;
	return true;
}

bool open_workload(struct workload *w, const char *name, int count) {
	*w = (struct workload){.name = name, .fill = fill_buffers, .check = check_buffers, .messages_per_call = 1, .comm = MPI_COMM_WORLD, .count = count};
	MPI_Comm_rank(w->comm, &w->rank);
	MPI_Comm_size(w->comm, &w->size);
	return open_basic(w, name) || open_live(w, name) || open_styled_pingpong(w, name) || open_ring(w, name) || open_halo(w, name) ||
	       open_constructor(w, name) || open_rate(w, name) || open_window(w, name) || open_file(w, name);
}

void close_workload(struct workload *w) {
	if (w->close) w->close(w);
	for (int root = 0; w->requests && root < w->roots; root++) MPI_Request_free(&w->requests[root]);
	if (w->comm != MPI_COMM_WORLD) MPI_Comm_free(&w->comm);
	void *owned[] = {w->state, w->send, w->recv, w->requests, w->counts, w->displs, w->byte_displs, w->wide_byte_displs, w->types};
	for (size_t i = 0; i < LENGTH(owned); i++) free(owned[i]);
}
