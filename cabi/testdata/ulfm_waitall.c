// mpirun: --with-ft ulfm
// header: mica
// MPI_Waitall and MPI_Testall report a death, even behind another error, or after it has been inspected.

#include <signal.h>

#include "check.h"

static void complete(int by_testing, int inspected) {
    int data[3] = {0}, flag;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Probe(2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&data[0], 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&data[1], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(&data[2], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[2]);
    CHECK_CLASS(MPI_Probe(1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    for (int i = 0; inspected && i < 2; i++) MPI_Request_get_status(requests[i], &flag, MPI_STATUS_IGNORE);

    CHECK_CLASS(by_testing ? MPI_Testall(3, requests, &flag, statuses) : MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(statuses[2].MPI_ERROR, MPI_ERR_PENDING);
    MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Wait(&requests[2], MPI_STATUS_IGNORE), MPI_SUCCESS);
}

int main(void) {
    int rank, too_long[2] = {0};
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) raise(SIGKILL);
    for (int way = 0; way < 4; way++) {
        if (rank == 2) MPI_Send(too_long, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
        if (rank == 0) complete(way % 2, way / 2);
    }
    CHECK_CLASS(MPI_Finalize(), MPI_SUCCESS);
    return 0;
}
