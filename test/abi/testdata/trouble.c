// Rank 3 does what the argument says, while the others wait for it in a barrier.

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

static void abort_job(int number) { MPI_Abort(MPI_COMM_WORLD, 42); }

int main(int argc, char **argv) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 3) {
        if (strcmp(argv[1], "fault") == 0) *(volatile int *)NULL = 0;
        if (strcmp(argv[1], "terminate") == 0) raise(SIGTERM);
        if (strcmp(argv[1], "broken pipe") == 0) {
            int ends[2];
            CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "", 1) == 1);
        }
        if (strcmp(argv[1], "abort in a handler") == 0) {
            signal(SIGALRM, abort_job);
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
        }
        MPI_Recv(NULL, 0, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
