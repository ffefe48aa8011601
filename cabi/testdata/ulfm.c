// mpirun: --with-ft ulfm
// header: mica
// The survivors of a death learn of it, agree, shrink and go on.

#include <signal.h>

#include "check.h"

int main(void) {
    int rank, n, flag;
    MPI_Comm comm, shrunk, again;
    MPI_Group world, failed;
    MPI_Request r;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_group(comm, &world);
    MPI_Irecv(&n, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &r);
    flag = 1;
    MPIX_Comm_agree(comm, &flag);
    if (rank == 1) raise(SIGKILL);

    CHECK_CLASS(MPI_Recv(&n, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    MPI_Status s;
    CHECK_CLASS(MPI_Waitall(1, &r, &s), MPI_ERR_IN_STATUS);
    CHECK(s.MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING && r != MPI_REQUEST_NULL);
    int index;
    CHECK_CLASS(MPI_Waitsome(2, (MPI_Request[]){MPI_REQUEST_NULL, r}, &n, &index, &s), MPI_ERR_IN_STATUS);
    CHECK(n == 1 && index == 1 && s.MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_CLASS(MPI_Testsome(1, &r, &n, &index, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
    CHECK(n == 1 && index == 0 && r != MPI_REQUEST_NULL);
    MPIX_Comm_get_failed(comm, &failed);
    MPI_Group_translate_ranks(failed, 1, (int[]){0}, world, &n);
    CHECK(n == 1);
    MPIX_Comm_ack_failed(comm, 4, &n);
    CHECK(n == 1);
    MPI_Request agreement;
    flag = ~(1 << rank);
    MPIX_Comm_iagree(comm, &flag, &agreement);
    CHECK_CLASS(MPI_Wait(&agreement, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK(flag == ~0xd);

    if (rank == 0) MPIX_Comm_revoke(comm);
    CHECK_CLASS(MPI_Wait(&r, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    MPIX_Comm_is_revoked(comm, &flag);
    CHECK(flag);
    MPIX_Comm_shrink(comm, &shrunk);
    MPIX_Comm_ishrink(shrunk, &again, &r);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
    MPI_Allreduce(&rank, &n, 1, MPI_INT, MPI_SUM, again);
    CHECK(n == 5);

    // Rank 0's Idup cannot be complete before the others have begun theirs.
    MPI_Comm early, split;
    if (rank == 0) {
        MPI_Comm_idup(again, &early, &r);
        CHECK_CLASS(MPI_Comm_split_type(early, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &split), MPI_ERR_COMM);
        CHECK_CLASS(MPI_Reduce_scatter(&rank, &n, (int[]){1, 0, 0}, MPI_INT, MPI_SUM, early), MPI_ERR_COMM);
    }
    MPI_Barrier(shrunk);
    if (rank != 0) MPI_Comm_idup(again, &early, &r);
    CHECK_CLASS(MPI_Wait(&r, MPI_STATUS_IGNORE), MPI_SUCCESS);
    return MPI_Finalize();
}
