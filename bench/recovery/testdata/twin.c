// Open MPI's side of the recovery benchmark. job/main.go does the same in Go.
#include <mpi.h>
#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { calls_before_kill = 100 };

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_REALTIME, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(int argc, char **argv) {
	int victim = atoi(argv[1]), rank, one = 1, count, err = MPI_SUCCESS;
	MPI_Init(&argc, &argv);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int calls = 0; err == MPI_SUCCESS; calls++) {
		if (calls == calls_before_kill && rank == victim) {
			printf("killed %lld\n", now());
			raise(SIGKILL);
		}
		err = MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	}
	MPI_Comm rest;
	if (MPIX_Comm_revoke(MPI_COMM_WORLD) || MPIX_Comm_shrink(MPI_COMM_WORLD, &rest) || MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, rest))
		return 1;
	long long recovered = now();
	if (MPI_Barrier(rest))
		return 1;
	printf("recovered %lld %d\n", recovered, count);
	return MPI_Finalize();
}
