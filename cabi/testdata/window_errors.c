// A wrong call on a window gives its class of error, writes nothing, and leaves the window usable.

#include <stdint.h>

#include "check.h"

static int rank, size, next, previous, data[] = {7, 7, 7, 7};

static void no_function(void *in, void *inout, int *length, MPI_Datatype *type) {}

static void bad_creation(void) {
    MPI_Win win;
    void *base;
    int last = rank == size - 1;
    CHECK_CLASS(MPI_Win_create(data, last ? -1 : 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), last ? MPI_ERR_SIZE : MPI_ERR_ARG);
    CHECK_CLASS(MPI_Win_allocate(4, !last, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), last ? MPI_ERR_DISP : MPI_ERR_ARG);
    CHECK_CLASS(MPI_Win_create(NULL, 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Win_allocate((MPI_Aint)1 << 45, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_NO_MEM);
    CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_WIN);
}

static void bad_synchronization(MPI_Win win) {
    int flag;
    CHECK_CLASS(MPI_Put(data, 1, MPI_INT, next, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock(next, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush(next, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_test(win, &flag), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock(0, next, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, next, MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    CHECK_CLASS(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT);

    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Get(data, 1, MPI_INT, previous, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock(next, win), MPI_SUCCESS);
}

// bad_accesses takes a window of two ints.
static void bad_accesses(MPI_Win win) {
    MPI_Op op;
    MPI_Request request;
    MPI_Datatype apart;
    MPI_Op_create(no_function, 1, &op);
    MPI_Type_vector(2, 1, 2, MPI_INT, &apart);
    MPI_Win_lock_all(0, win);
    CHECK_CLASS(MPI_Put(data, 2, MPI_INT, next, 0, 1, apart, win), MPI_ERR_TYPE);
    MPI_Type_commit(&apart);
    const MPI_Aint outside[] = {-1, 1, 2, INTPTR_MAX / 4, (MPI_Aint)1 << 62, INTPTR_MAX, INTPTR_MIN};
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        CHECK_CLASS(MPI_Put(data, 2, MPI_INT, next, outside[i], 2, MPI_INT, win), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(MPI_Accumulate(data, 2, MPI_INT, next, outside[i], 1, apart, MPI_SUM, win), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(MPI_Compare_and_swap(data, data, data + 2, MPI_INT64_T, next, outside[i], win), MPI_ERR_RMA_RANGE);
    }
    CHECK_CLASS(MPI_Rput(data, 2, MPI_INT, next, 0, 1, MPI_INT, win, &request), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Put(data, -1, MPI_INT, next, 0, 1, MPI_INT, win), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Put(NULL, 1, MPI_INT, next, 0, 1, MPI_INT, win), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Put(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_INT, next, 0, 1, MPI_INT, op, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_MAXLOC, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_2INT, next, 0, 1, MPI_2INT, MPI_SUM, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_FLOAT, next, 0, 1, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Fetch_and_op(data, data, MPI_INT, next, 0, MPI_SUM, win), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Compare_and_swap(data, data, data + 1, MPI_FLOAT, next, 0, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Win_attach(win, data, 4), MPI_ERR_RMA_FLAVOR);
    CHECK_CLASS(MPI_Win_unlock_all(win), MPI_SUCCESS);
    MPI_Op_free(&op), MPI_Type_free(&apart);
}

// put_alone returns the error of a put, which only the target may be able to find.
static int put_alone(int target, MPI_Aint address, int count, MPI_Win win) {
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win), MPI_SUCCESS);
    int early = MPI_Put(data, count, MPI_INT, target, address, count, MPI_INT, win), late = MPI_Win_unlock(target, win);
    return early ? early : late;
}

static void unattached_memory(void) {
    int memory[6] = {0}, unit;
    MPI_Win win;
    MPI_Aint own, theirs, bytes;
    void *base;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_attach(win, memory + 1, 2 * sizeof(int)), MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_attach(win, memory + 4, sizeof(int)), MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_detach(win, memory + 4), MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_attach(win, memory, sizeof memory), MPI_ERR_RMA_ATTACH);
    CHECK_CLASS(MPI_Win_detach(win, memory + 2), MPI_ERR_RMA_ATTACH);
    CHECK_CLASS(MPI_Win_attach(win, memory + 5, -1), MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Win_shared_query(win, 0, &bytes, &unit, &base), MPI_ERR_RMA_FLAVOR);
    MPI_Get_address(memory, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int self = 0; self < 2; self++) {
        int target = self ? rank : next;
        MPI_Aint first = self ? own : theirs;
        CHECK_CLASS(put_alone(target, 0, 1, win), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(put_alone(target, first, 2, win), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(put_alone(target, first + 2 * sizeof(int), 2, win), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(put_alone(target, first + 4 * sizeof(int), 1, win), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(put_alone(target, first + (1 + self) * sizeof(int), 1, win), MPI_SUCCESS);
    }
    MPI_Win_free(&win);
    for (int i = 0; i < 6; i++) CHECK(memory[i] == (i == 1 || i == 2 ? 7 : 0));
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    bad_creation();

    int memory[4] = {0};
    MPI_Win win;
    MPI_Win_create(memory + 1, 2 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    bad_synchronization(win);
    bad_accesses(win);
    CHECK_CLASS(MPI_Win_free(&win), MPI_SUCCESS);
    CHECK(!(memory[0] | memory[1] | memory[2] | memory[3]));

    unattached_memory();
    return MPI_Finalize();
}
