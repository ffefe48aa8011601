// mpirun: -n 2
// An MPI_Finalize that fails still ends the session, and its error goes to the program's handler.

#include "check.h"

int main(void) {
    static char data[1 << 20]; // too long to be sent before it is received
    int rank, finalized;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
        CHECK_CLASS(MPI_Bsend(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD), MPI_SUCCESS);
    }
    CHECK((MPI_Finalize() == MPI_SUCCESS) == (rank != 0));
    MPI_Finalized(&finalized);
    CHECK(finalized);
    return 0;
}
