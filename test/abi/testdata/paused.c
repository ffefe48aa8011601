// After three broadcasts, rank 0 prints a line, and the job goes on once its input ends.

#include "check.h"

int main(void) {
    int rank, value = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 3; i++) MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        puts("paused");
        getchar();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
