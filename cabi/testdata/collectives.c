// Collectives that move data: arguments that are not significant, odd displacements, and two groups.

#include "check.h"

enum { RANKS = 4 };

static int rank;

static void only_the_root_is_read(void) {
    int all[RANKS] = {0}, *garbage = (int *)8, mine = 10 + rank;
    if (rank == 2) {
        // The blocks lie before the address, in reverse.
        MPI_Gatherv(&mine, 1, MPI_INT, all + RANKS, (int[]){1, 1, 1, 1}, (int[]){-1, -2, -3, -4}, MPI_INT, 2, MPI_COMM_WORLD);
        for (int i = 0; i < RANKS; i++) CHECK(all[i] == 13 - i);
        MPI_Scatter(all, 1, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, 2, MPI_COMM_WORLD);
    } else {
        MPI_Gatherv(&mine, 1, MPI_INT, garbage, garbage, garbage, (MPI_Datatype)garbage, 2, MPI_COMM_WORLD);
        MPI_Scatter(garbage, -1, MPI_DATATYPE_NULL, &mine, 1, MPI_UNSIGNED, 2, MPI_COMM_WORLD);
        CHECK(mine == 13 - rank);
    }
}

static void three_forms(void) {
    int out[RANKS] = {0}, in[RANKS];
    MPI_Count counts[RANKS] = {1, 1, 1, 1};
    MPI_Aint displs[RANKS] = {12, 8, 4, 0};
    MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Request r, persistent;
    MPI_Alltoallw_init_c(out, counts, displs, types, in, counts, displs, types, MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
    for (int form = 0; form < 4; form++) {
        for (int i = 0; i < RANKS; i++) out[3 - i] = 100 * form + 10 * rank + i;
        r = MPI_REQUEST_NULL;
        if (form == 0) MPI_Alltoallw_c(out, counts, displs, types, in, counts, displs, types, MPI_COMM_WORLD);
        if (form == 1) MPI_Ialltoallw_c(out, counts, displs, types, in, counts, displs, types, MPI_COMM_WORLD, &r);
        if (form >= 2) MPI_Start(&persistent), r = persistent;
        MPI_Wait(&r, MPI_STATUS_IGNORE);
        for (int i = 0; i < RANKS; i++) CHECK(in[3 - i] == 100 * form + 10 * i + rank);
    }
    MPI_Request_free(&persistent);
}

static void columns_in_place(void) {
    int matrix[3][RANKS] = {{0}};
    MPI_Datatype strided, column;
    MPI_Type_vector(3, 1, RANKS, MPI_INT, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(int), &column);
    MPI_Type_commit(&column);
    for (int row = 0; row < 3; row++) matrix[row][rank] = RANKS * row + rank;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, matrix, 1, column, MPI_COMM_WORLD);
    for (int i = 0; i < 3 * RANKS; i++) CHECK(matrix[i / RANKS][i % RANKS] == i);
    MPI_Type_free(&strided), MPI_Type_free(&column);
}

static void two_groups(void) {
    MPI_Comm half, inter;
    int value = rank == 1 ? 55 : 0, others[3], size;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 3, 0, &half);
    MPI_Intercomm_create(half, 0, rank % 3 == 0 ? MPI_COMM_WORLD : MPI_COMM_NULL, rank == 3 ? 0 : 3, 7, &inter);
    MPI_Bcast(rank % 2 ? &value : NULL, 1, MPI_INT, rank == 3 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, inter);
    CHECK(value == (rank % 2 ? 55 : 0));
    MPI_Allgather(&rank, 1, MPI_INT, others, 1, MPI_INT, inter);
    MPI_Comm_remote_size(inter, &size);
    CHECK(rank == 3 ? size == 3 && others[2] == 2 : size == 1 && others[0] == 3);
    MPI_Comm_free(&inter), MPI_Comm_free(&half);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    only_the_root_is_read();
    three_forms();
    columns_in_place();
    two_groups();
    return MPI_Finalize();
}
