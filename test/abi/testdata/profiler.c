// A profiler that counts a program's calls. It must see none that the library makes of itself.

#include <mpi.h>
#include <stdio.h>

static int allreduces, ranks;

int MPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    allreduces++;
    return PMPI_Allreduce(send, recv, count, type, op, comm);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank) {
    ranks++;
    return PMPI_Comm_rank(comm, rank);
}

int MPI_Finalize(void) {
    int code = PMPI_Finalize();
    printf("profiled %d and %d\n", allreduces, ranks);
    return code;
}
