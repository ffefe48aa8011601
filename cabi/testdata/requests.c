// Completing requests: lists, errors in statuses, cancelling, and generalized requests.

#include <pthread.h>

#include "check.h"

static MPI_Comm self;

static void lists(void) {
    int in[3], index, flag, count, indices[3];
    MPI_Request r[3] = {MPI_REQUEST_NULL};
    MPI_Status s[3];
    for (int i = 1; i < 3; i++) MPI_Irecv(&in[i], 1, MPI_INT, 0, i, self, &r[i]);
    MPI_Testany(3, r, &index, &flag, s);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Send(&(int){22}, 1, MPI_INT, 0, 2, self);
    for (flag = 0; !flag;) MPI_Request_get_status(r[2], &flag, s);
    MPI_Testall(3, r, &flag, s);
    CHECK(!flag && r[2] != MPI_REQUEST_NULL);
    MPI_Waitany(3, r, &index, s); // a request that was only inspected is still to be had
    CHECK(index == 2 && r[2] == MPI_REQUEST_NULL && s[0].MPI_TAG == 2 && in[2] == 22);
    MPI_Cancel(&r[1]);
    s[0].MPI_ERROR = -1;
    MPI_Waitsome(3, r, &count, indices, s);
    MPI_Test_cancelled(s, &flag);
    CHECK(count == 1 && indices[0] == 1 && flag && s[0].MPI_ERROR == MPI_SUCCESS);
    MPI_Waitsome(3, r, &count, indices, s);
    MPI_Waitany(3, r, &index, s);
    CHECK(count == MPI_UNDEFINED && index == MPI_UNDEFINED && s[0].MPI_SOURCE == MPI_ANY_SOURCE);
}

static void errors_in_statuses(void) {
    int in[3];
    MPI_Request r[3];
    MPI_Status s[3] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
    for (int i = 0; i < 3; i++) MPI_Irecv(&in[i], 1, MPI_INT, 0, i, self, &r[i]);
    for (int i = 0; i < 3; i++) MPI_Send((int[]){i, i}, i == 1 ? 2 : 1, MPI_INT, 0, i, self);
    // The world's errors are fatal, so this returns only by way of the requests' communicator.
    CHECK_CLASS(MPI_Waitall(3, r, s), MPI_ERR_IN_STATUS);
    CHECK(s[0].MPI_ERROR == MPI_SUCCESS && s[1].MPI_ERROR == MPI_ERR_TRUNCATE && s[2].MPI_ERROR == MPI_SUCCESS && in[2] == 2);

    MPI_Irecv(in, 1, MPI_INT, 0, 0, self, r);
    MPI_Send((int[]){0, 0}, 2, MPI_INT, 0, 0, self);
    CHECK_CLASS(MPI_Waitall(1, r, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
}

static void many(void) {
    enum { COUNT = 100000 };
    static int out[COUNT], in[COUNT];
    static MPI_Request r[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        out[i] = i;
        MPI_Irecv(&in[i], 1, MPI_INT, 0, 0, self, &r[i]);
    }
    for (int i = 0; i < COUNT; i++) MPI_Isend(&out[i], 1, MPI_INT, 0, 0, self, &r[COUNT + i]);
    MPI_Waitall(2 * COUNT, r, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++) CHECK(in[i] == i && r[i] == MPI_REQUEST_NULL);
}

struct calls { int queries, frees, cancels; };

static int on_query(void *state, MPI_Status *s) {
    ((struct calls *)state)->queries++;
    return MPI_Status_set_elements(s, MPI_INT, 5);
}

static int on_free(void *state) { return ((struct calls *)state)->frees++, MPI_SUCCESS; }
static int on_cancel(void *state, int complete) { return ((struct calls *)state)->cancels += 1 + complete, MPI_SUCCESS; }
static int wipe_request(void *request) { return *(MPI_Request *)request = NULL, MPI_SUCCESS; }
static void *complete(void *request) { return MPI_Grequest_complete(request), NULL; }

static void generalized(void) {
    struct calls calls = {0};
    MPI_Request r, copy;
    MPI_Status s;
    pthread_t thread;
    int count;
    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &r);
    MPI_Cancel(&r);
    pthread_create(&thread, NULL, complete, r);
    MPI_Wait(&r, &s);
    pthread_join(thread, NULL);
    MPI_Get_count(&s, MPI_INT, &count);
    CHECK(r == MPI_REQUEST_NULL && count == 5 && calls.queries == 1 && calls.frees == 1 && calls.cancels == 1);

    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &r);
    copy = r;
    MPI_Request_free(&r);
    CHECK(calls.frees == 1);
    MPI_Grequest_complete(copy);
    CHECK(calls.frees == 2 && calls.queries == 1);

    // The handle may lie in the state that the callback frees.
    MPI_Grequest_start(NULL, wipe_request, NULL, &r, &r);
    copy = r;
    MPI_Grequest_complete(r);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Grequest_complete(copy), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Request_free(&copy), MPI_ERR_REQUEST);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_dup(MPI_COMM_SELF, &self);
    MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
    lists();
    errors_in_statuses();
    many();
    generalized();
    return MPI_Finalize();
}
