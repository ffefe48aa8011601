// mpirun: --with-ft ulfm
// header: mica
// MPI_Waitall returns after a death, even if an earlier request of its list has failed otherwise.

#include <signal.h>

#include "check.h"

int main(void) {
    int rank, data[3] = {0};
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) raise(SIGKILL);
    if (rank == 2) MPI_Send(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Request requests[3];
        MPI_Status statuses[3];
        MPI_Probe(2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(&data[0], 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&data[1], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Irecv(&data[2], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[2]);
        CHECK_CLASS(MPI_Probe(1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);

        CHECK_CLASS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
        CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_TRUNCATE);
        CHECK_CLASS(statuses[1].MPI_ERROR, MPIX_ERR_PROC_FAILED);
        CHECK_CLASS(statuses[2].MPI_ERROR, MPI_ERR_PENDING);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        CHECK_CLASS(MPI_Wait(&requests[2], MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    CHECK_CLASS(MPI_Finalize(), MPI_SUCCESS);
    return 0;
}
