// mpirun: --with-ft ulfm
// header: mica
// Buffered sends to a rank that has died keep no survivor from freeing its communicator, or finalizing.

#include <signal.h>

#include "check.h"

int main(void) {
    static char data[1 << 20]; // too long to be sent before it is received
    int rank, flag = 1;
    MPI_Comm comm;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Bsend(data, sizeof data, MPI_CHAR, 1, 0, comm);
    MPIX_Comm_agree(comm, &flag);
    if (rank == 1) raise(SIGKILL);

    CHECK_CLASS(MPI_Comm_free(&comm), MPI_SUCCESS);
    CHECK_CLASS(MPI_Finalize(), MPI_SUCCESS);
    return 0;
}
