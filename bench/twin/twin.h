// The C twin of cmd/mpibench: the same buffers, calls and checks, for any MPI 4 library.
#ifndef TWIN_H
#define TWIN_H

#include <mpi.h>
#include <stdbool.h>

enum { WINDOW = 64, SPOILED = -1 };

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
	void (*run)(struct workload *, long calls);
	int messages_per_call;
	MPI_Comm comm;
	int rank, size;
	int count; // elements in a block
	double *send, *recv;
	long send_count, recv_count;
	int generation;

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
void fill(struct workload *);
void check(const struct workload *);
void close_workload(struct workload *);
double input(const struct workload *, int rank, long i);
_Noreturn void fail(const char *format, ...);

// operations.c
const struct operation *find_operation(const char *name);

#endif
