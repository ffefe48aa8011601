// mpirun: --mca coll no_such_component
// Parameters are read from the environment as it is at MPI_Init, and not as it was at load.

#include "check.h"

int main(void) {
    CHECK(unsetenv("OMPI_MCA_coll") == 0); // MPI_Init would fail on it
    CHECK(setenv("OMPI_MCA_mpi_check_collectives", "true", 1) == 0);
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int rank, value = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    // Only that parameter notices that every rank takes itself for the root.
    CHECK(MPI_Bcast(&value, 1, MPI_INT, rank, MPI_COMM_WORLD) != MPI_SUCCESS);
    return MPI_Finalize();
}
