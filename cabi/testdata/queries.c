// Queries never enter Go. A thread cannot do that without getting an alternate signal stack.

#include <pthread.h>
#include <signal.h>

#include "check.h"

static int has_entered_go(void) {
    stack_t stack;
    sigaltstack(NULL, &stack);
    return !(stack.ss_flags & SS_DISABLE);
}

#define QUERY(call) CHECK((call) == MPI_SUCCESS && !has_entered_go())

static MPI_Comm grid;
static MPI_Datatype vector;
static MPI_Status status;

static void *ask(void *unused) {
    int a, b, c, d, *pointer;
    MPI_Aint lb, extent;
    MPI_Count count;
    MPI_Group group;
    MPI_Errhandler handler;
    MPI_Datatype old;
    char text[MPI_MAX_LIBRARY_VERSION_STRING];

    QUERY(MPI_Initialized(&a));
    QUERY(MPI_Finalized(&a));
    QUERY(MPI_Query_thread(&a));
    QUERY(MPI_Is_thread_main(&a));
    QUERY(MPI_Get_version(&a, &b));
    QUERY(MPI_Get_library_version(text, &a));
    QUERY(MPI_Get_processor_name(text, &a));
    QUERY(MPI_Error_class(MPI_ERR_TAG, &a));
    QUERY(MPI_Error_string(MPI_ERR_TAG, text, &a));
    QUERY(MPI_Info_get_nkeys(MPI_INFO_ENV, &a));
    QUERY(MPI_Get_address(&a, &lb));
    QUERY(MPI_Op_commutative(MPI_SUM, &a));
    CHECK(MPI_Wtime() > 0 && MPI_Wtick() > 0 && !has_entered_go());

    QUERY(MPI_Comm_rank(grid, &a));
    QUERY(MPI_Comm_size(grid, &a));
    QUERY(MPI_Comm_test_inter(grid, &a));
    QUERY(MPI_Comm_compare(grid, MPI_COMM_WORLD, &a));
    QUERY(MPI_Comm_get_name(grid, text, &a));
    QUERY(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &pointer, &a));
    QUERY(MPI_Comm_get_errhandler(grid, &handler));
    QUERY(MPI_Comm_group(grid, &group));
    QUERY(MPI_Group_rank(group, &a));
    QUERY(MPI_Group_size(group, &a));
    QUERY(MPI_Group_translate_ranks(group, 1, (int[]){2}, group, &a));
    QUERY(MPI_Topo_test(grid, &a));
    QUERY(MPI_Cart_get(grid, 1, &a, &b, &c));
    QUERY(MPI_Cart_coords(grid, 2, 1, &a));
    QUERY(MPI_Cart_rank(grid, (int[]){2}, &a));
    QUERY(MPI_Cart_shift(grid, 0, 1, &a, &b));

    QUERY(MPI_Type_size(vector, &a));
    QUERY(MPI_Type_size_c(vector, &count));
    QUERY(MPI_Type_get_extent(vector, &lb, &extent));
    QUERY(MPI_Type_get_true_extent(vector, &lb, &extent));
    QUERY(MPI_Type_get_envelope(vector, &a, &b, &c, &d));
    QUERY(MPI_Type_get_contents(vector, 3, 0, 1, (int[3]){0}, &lb, &old));
    QUERY(MPI_Pack_size(3, vector, grid, &a));
    QUERY(MPI_Get_count(&status, vector, &a));
    QUERY(MPI_Get_elements(&status, vector, &a));
    QUERY(MPI_Test_cancelled(&status, &a));

    MPI_Barrier(MPI_COMM_SELF);
    CHECK(has_entered_go());
    return unused;
}

int main(void) {
    pthread_t thread;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){4}, (int[]){1}, 0, &grid);
    MPI_Type_vector(2, 1, 3, MPI_INT, &vector);
    MPI_Type_commit(&vector);
    MPI_Sendrecv((int[4]){0}, 1, vector, 0, 0, (int[2]){0}, 2, MPI_INT, 0, 0, MPI_COMM_SELF, &status);
    CHECK(pthread_create(&thread, NULL, ask, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return MPI_Finalize();
}
