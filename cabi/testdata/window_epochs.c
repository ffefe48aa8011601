// Locks exclude each other, MPI_Win_test waits for every origin, and a target need make no call.

#include <sched.h>

#include "check.h"

enum { ROUNDS = 10 };
static int rank, size;
static volatile int memory[3];

static void locks_exclude(MPI_Win win) {
    for (int round = 0; round < ROUNDS; round++) {
        int pair[2];
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        MPI_Get(pair, 2, MPI_INT, 1, 0, 2, MPI_INT, win);
        for (int i = 0; i < 2; i++) {
            MPI_Win_flush(1, win);
            pair[i]++;
            MPI_Put(&pair[i], 1, MPI_INT, 1, i, 1, MPI_INT, win);
        }
        MPI_Win_unlock(1, win);
        MPI_Win_lock_all(0, win);
        MPI_Get(pair, 2, MPI_INT, 1, 0, 2, MPI_INT, win);
        MPI_Win_unlock_all(win);
        CHECK(pair[0] == pair[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(rank != 1 || memory[0] == size * ROUNDS);
}

static void test_waits_for_all_origins(MPI_Win win) {
    MPI_Group all, peers;
    int zero = 0, done;
    MPI_Win_get_group(win, &all);
    if (rank == 0) {
        MPI_Group_excl(all, 1, &zero, &peers);
        MPI_Win_post(peers, 0, win);
        MPI_Win_test(win, &done);
        CHECK(!done);
        MPI_Barrier(MPI_COMM_WORLD);
        while (!done) MPI_Win_test(win, &done);
        CHECK(memory[0] == size * (size - 1) / 2);
    } else {
        MPI_Group_incl(all, 1, &zero, &peers);
        MPI_Win_start(peers, 0, win);
        MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_complete(win);
    }
    MPI_Group_free(&all), MPI_Group_free(&peers);
}

static void target_makes_no_call(MPI_Win win) {
    int one = 1;
    if (rank == 0) {
        while (memory[2] < size - 1) sched_yield();
    } else {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, 0, 2, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(0, win);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Win win;
    MPI_Win_create((void *)memory, sizeof memory, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    locks_exclude(win);
    test_waits_for_all_origins(win);
    target_makes_no_call(win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
