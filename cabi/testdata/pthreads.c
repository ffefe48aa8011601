// Under MPI_THREAD_MULTIPLE, 64 threads communicate at once. They leave nothing behind.

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "check.h"

enum { THREADS = 64, ROUNDS = 5 };

static MPI_Comm comms[THREADS];
static int rank;

// work returns the thread's signal stack.
static void *work(void *argument) {
    int thread = (intptr_t)argument, is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    for (int round = 0; round < ROUNDS; round++) {
        int sent = 1000 * thread + 10 * round + rank, received, sum;
        MPI_Sendrecv(&sent, 1, MPI_INT, rank ^ 1, thread, &received, 1, MPI_INT, rank ^ 1, thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(received == (sent ^ 1));
        MPI_Request request;
        MPI_Iallreduce(&sent, &sum, 1, MPI_INT, MPI_SUM, comms[thread], &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sum == 4 * (sent - rank) + 6);
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    return stack.ss_sp;
}

// Freeing a datatype enters Go, so it too gives the thread its large signal stack.
static void *free_type(void *type) {
    stack_t stack;
    MPI_Type_free(type);
    sigaltstack(NULL, &stack);
    CHECK(stack.ss_size >= 1 << 20);
    return NULL;
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int generation = 0; generation < 2; generation++) {
        pthread_t threads[THREADS];
        int unmapped = 0;
        for (intptr_t i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
        for (int i = 0; i < THREADS; i++) {
            void *stack;
            CHECK(pthread_join(threads[i], &stack) == 0 && stack);
            unmapped += msync(stack, 1, MS_ASYNC) == -1;
        }
        CHECK(unmapped > THREADS / 2); // Go may have mapped something else at a few of the addresses.
    }
    MPI_Datatype type;
    pthread_t thread;
    MPI_Type_dup(MPI_INT, &type);
    CHECK(pthread_create(&thread, NULL, free_type, &type) == 0 && pthread_join(thread, NULL) == 0);
    return MPI_Finalize();
}
