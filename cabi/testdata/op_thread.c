// A user's operator runs on the thread that calls MPI, however long that stays away.

#include <pthread.h>
#include <unistd.h>

#include "check.h"

enum { COUNT = 50000, RANKS = 4 };

static pthread_t caller;
static int in[COUNT], out[COUNT];

static void add(void *from, void *to, int *length, MPI_Datatype *type) {
    CHECK(pthread_equal(pthread_self(), caller) && *type == MPI_INT);
    for (int i = 0; i < *length; i++) ((int *)to)[i] += ((int *)from)[i];
}

// complete expects the sum over some ranks of the elements from first on.
static void complete(MPI_Request *request, int first, int count, int ranks) {
    usleep(20000); // time for background progress
    MPI_Wait(request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) {
        CHECK(out[i] == (first + i) * ranks);
        out[i] = -1;
    }
}

int main(void) {
    int rank;
    MPI_Op op;
    MPI_Request request;
    caller = pthread_self();
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op_create(add, 1, &op);
    for (int i = 0; i < COUNT; i++) in[i] = i;

    for (int count = 8; count <= COUNT; count += COUNT - 8) {
        MPI_Allreduce(in, out, count, MPI_INT, op, MPI_COMM_WORLD);
        complete(&(MPI_Request){MPI_REQUEST_NULL}, 0, count, RANKS);
        MPI_Iallreduce(in, out, count, MPI_INT, op, MPI_COMM_WORLD, &request);
        complete(&request, 0, count, RANKS);
        MPI_Ireduce(in, out, count, MPI_INT, op, 1, MPI_COMM_WORLD, &request);
        complete(&request, 0, rank == 1 ? count : 0, RANKS);
        MPI_Iscan(in, out, count, MPI_INT, op, MPI_COMM_WORLD, &request);
        complete(&request, 0, count, rank + 1);
        MPI_Ireduce_scatter_block(in, out, count / RANKS, MPI_INT, op, MPI_COMM_WORLD, &request);
        complete(&request, rank * count / RANKS, count / RANKS, RANKS);
        MPI_Allreduce_init(in, out, count, MPI_INT, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        for (int i = 0; i < 2; i++) {
            MPI_Start(&request);
            complete(&request, 0, count, RANKS);
        }
        MPI_Request_free(&request);
    }
    MPI_Op_free(&op);
    return MPI_Finalize();
}
