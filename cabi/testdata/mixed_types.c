// A receiver may name another type than the sender did, and gets the bytes.

#include "check.h"

int main(void) {
    int rank, count;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int sent[] = {-1, rank};
    unsigned received[2];
    MPI_Status status;
    MPI_Sendrecv(sent, 2, MPI_INT, rank ^ 1, 0, received, 2, MPI_UNSIGNED, rank ^ 1, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_SHORT, &count);
    CHECK(received[0] == ~0u && received[1] == (unsigned)(rank ^ 1) && count == 4);

    double value = rank == 0 ? 2.5 : 0;
    MPI_Bcast(&value, rank == 0 ? 1 : sizeof value, rank == 0 ? MPI_DOUBLE : MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK(value == 2.5);

    unsigned all[4];
    MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_UNSIGNED, MPI_COMM_WORLD);
    for (unsigned i = 0; i < 4; i++) CHECK(all[i] == i);
    return MPI_Finalize();
}
