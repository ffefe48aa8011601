// Groups, communicators and topologies.

#include <string.h>

#include "check.h"

static int rank;

static void has_members(MPI_Group g, int n, const int *want) {
    MPI_Group world;
    int size, got[4];
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(g, &size);
    MPI_Group_translate_ranks(g, n, (int[]){0, 1, 2, 3}, world, got);
    CHECK(size == n && memcmp(got, want, n * sizeof *got) == 0);
    MPI_Group_free(&world);
}

static void groups(void) {
    MPI_Group world, odd, rest, g;
    MPI_Comm c;
    int result;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, -2}}, &odd);
    has_members(odd, 2, (int[]){3, 1});
    MPI_Group_excl(world, 1, (int[]){1}, &rest);
    MPI_Group_union(odd, rest, &g);
    has_members(g, 4, (int[]){3, 1, 0, 2});
    MPI_Group_compare(g, world, &result);
    CHECK(result == MPI_SIMILAR);
    MPI_Group_difference(rest, odd, &g);
    has_members(g, 2, (int[]){0, 2});
    MPI_Group_intersection(g, odd, &g);
    CHECK(g == MPI_GROUP_EMPTY);

    MPI_Comm_create(MPI_COMM_WORLD, odd, &c);
    CHECK((c == MPI_COMM_NULL) == (rank % 2 == 0));
    if (rank % 2) {
        MPI_Comm other;
        MPI_Comm_create_from_group(odd, "odd", MPI_INFO_NULL, MPI_ERRORS_RETURN, &other);
        MPI_Comm_compare(c, other, &result);
        CHECK(result == MPI_CONGRUENT);
        MPI_Comm_rank(other, &result);
        CHECK(result == (rank == 1));
        MPI_Comm_disconnect(&other), MPI_Comm_free(&c);
    }
}

static void hints(void) {
    MPI_Info info;
    MPI_Comm c;
    char value[20];
    int length = sizeof value, flag;
    MPI_Info_create(&info);
    MPI_Info_set(info, "for_another_library", "1");
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &c);
    MPI_Comm_set_errhandler(c, MPI_ERRORS_RETURN);
    MPI_Info_set(info, "coll_tuned_priority", "high");
    CHECK_CLASS(MPI_Comm_dup_with_info(c, info, &(MPI_Comm){0}), MPI_ERR_ARG); // a parameter is read
    MPI_Info_free(&info);
    MPI_Comm_get_info(c, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &length, value, &flag);
    CHECK(flag && length == 5 && strcmp(value, "true") == 0);
    MPI_Info_get_string(info, "for_another_library", &length, value, &flag);
    CHECK(!flag);
    MPI_Info_free(&info), MPI_Comm_free(&c);
}

static void grids(void) {
    MPI_Comm grid, dup, column;
    MPI_Request r;
    int dims[2] = {0, 0}, coords[2], source, dest, around[4] = {-1, -1, -1, -1};
    MPI_Dims_create(4, 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){0, 1}, 1, &grid);
    MPI_Comm_idup(grid, &dup, &r);
    MPI_Comm_free(&grid);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
    MPI_Cart_coords(dup, 2, 2, coords);
    MPI_Cart_rank(dup, (int[]){1, -1}, &dest);
    CHECK(coords[0] == 1 && coords[1] == 0 && dest == 3);
    MPI_Cart_shift(dup, 0, 1, &source, &dest);
    CHECK(rank < 2 ? source == MPI_PROC_NULL && dest == rank + 2 : source == rank - 2 && dest == MPI_PROC_NULL);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, around, 1, MPI_INT, dup);
    CHECK(around[rank < 2] == (rank ^ 2) && around[rank >= 2] == -1 && around[2] == (rank ^ 1) && around[3] == (rank ^ 1));
    MPI_Cart_sub(dup, (int[]){1, 0}, &column);
    MPI_Allreduce(&rank, &dest, 1, MPI_INT, MPI_SUM, column);
    CHECK(dest == rank + (rank ^ 2));
    MPI_Comm_free(&column), MPI_Comm_free(&dup);
}

static void graphs(void) {
    MPI_Comm c;
    int in, out, weighted, source, weight, neighbors[3];
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, (int[]){1}, (int[]){(rank + 1) % 4}, (int[]){10 + rank}, MPI_INFO_NULL, 0, &c);
    MPI_Dist_graph_neighbors_count(c, &in, &out, &weighted);
    MPI_Dist_graph_neighbors(c, 1, &source, &weight, 1, neighbors, MPI_UNWEIGHTED);
    CHECK(in == 1 && out == 1 && weighted && source == (rank + 3) % 4 && weight == 10 + source);
    MPI_Comm_free(&c);

    MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){2, 3, 4}, (int[]){2, 1, 0, 0}, 0, &c);
    if (rank == 3) {
        CHECK(c == MPI_COMM_NULL);
        return;
    }
    MPI_Graph_neighbors(c, 0, 3, neighbors);
    MPI_Graph_neighbors_count(c, 2, &out);
    CHECK(neighbors[0] == 2 && neighbors[1] == 1 && out == 1);
    MPI_Comm_free(&c);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    groups();
    hints();
    grids();
    graphs();
    return MPI_Finalize();
}
