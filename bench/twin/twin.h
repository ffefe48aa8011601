// The C twin of cmd/mpibench: the same buffers, calls and checks, for any MPI 4 library.
#ifndef TWIN_H
#define TWIN_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum { WINDOW = 64, SPOILED = -1, DATA_TAG = 1, ACK_TAG = 2 };

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum form { BLOCKING, NONBLOCKING, PERSISTENT };

enum blocks { NO_BLOCK, ONE_BLOCK, BLOCK_PER_RANK, BLOCK_PER_NEIGHBOR };

struct workload;

// An operation is a collective: its buffers, its call and its result.
struct operation {
	const char *name;
	enum blocks send_blocks, recv_blocks;
	enum { UNROOTED, FROM_ROOT, TO_ROOT } direction;
	// call makes the call in the workload's form; a blocking one ignores the request.
	void (*call)(struct workload *, MPI_Request *);
	// want is element i of a block of the receive buffer.
	double (*want)(const struct workload *, int block, long i);
};

// A workload is one rank's part in a case.
struct workload {
	const char *name;
	void (*run)(struct workload *, long calls);
	// fill gives the inputs new values and spoils the outputs; check fails unless the calls since left the right ones.
	void (*fill)(struct workload *);
	void (*check)(const struct workload *);
	void (*close)(struct workload *); // may be NULL
	void *state;                      // the benchmark's own, freed after close
	int messages_per_call;
	MPI_Comm comm;
	int rank, size;
	int count; // elements in a block
	double *send, *recv;
	long send_count, recv_count;
	int generation;
	long hops; // that a ring's data has made

	// For live data.
	void (*run_idle)(struct workload *, long calls);
	long writes; // how often 1 was added to the input
	volatile unsigned long long checksum;

	// The rest is for collectives.
	const struct operation *op;
	enum form form;
	int roots, root;       // root is that of the latest call
	MPI_Request *requests; // persistent, one for each root
	int *counts, *displs, *byte_displs;
	MPI_Aint *wide_byte_displs;
	MPI_Datatype *types;
};

// workload.c
bool open_workload(struct workload *, const char *name, int count);
void close_workload(struct workload *);
void *whole_pages(long count, size_t element_bytes);
void allocate(struct workload *, long send_count, long recv_count);
void open_pair(struct workload *, void (*run)(struct workload *, long), int messages_per_call);
void fill_buffers(struct workload *);
void expect(const struct workload *, long i, double want);
void start_and_wait(MPI_Request *);
double input(const struct workload *, int rank, long i);
_Noreturn void fail(const char *format, ...);

// operations.c
const struct operation *find_operation(const char *name);

// Each of these is false for a name that is not its own.
bool open_styled_pingpong(struct workload *, const char *name);
bool open_ring(struct workload *, const char *name);
bool open_file(struct workload *, const char *name);
bool open_halo(struct workload *, const char *name);
bool open_constructor(struct workload *, const char *name);
bool open_window(struct workload *, const char *name);
bool open_rate(struct workload *, const char *name);

// threads_of is the N of rate_N, and 0 for any other benchmark.
int threads_of(const char *name);

#endif
