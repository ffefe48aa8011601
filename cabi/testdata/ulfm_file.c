// mpirun: --with-ft ulfm
// header: mica
// After a death, a file's calls that need the other ranks name that death, and the rest go on.

#include <signal.h>

#include "check.h"

static void use_after_death(MPI_File plain, MPI_File atomic, int rank) {
    MPI_Offset position;
    CHECK_CLASS(MPI_File_sync(plain), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_File_sync(atomic), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_File_write_shared(plain, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_File_get_position_shared(plain, &position), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_File_write(atomic, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_File_write(plain, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
}

int main(void) {
    int rank, flag = 1;
    MPI_File plain, atomic;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, "plain", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &plain), MPI_SUCCESS);
    CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, "atomic", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &atomic), MPI_SUCCESS);
    CHECK_CLASS(MPI_File_set_atomicity(atomic, 1), MPI_SUCCESS);
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    if (rank == 1) raise(SIGKILL);

    CHECK_CLASS(MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    use_after_death(plain, atomic, rank);
    CHECK_CLASS(MPI_Finalize(), MPI_SUCCESS);
    return 0;
}
