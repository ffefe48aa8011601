// What is pending on a communicator outlives MPI_Comm_free, and so does its error handler.

#include "check.h"

static int handled;

static void count_error(MPI_Comm *comm, int *code, ...) { handled++; }

// truncated returns a communicator on which a message is too long for the receives below.
static MPI_Comm truncated(MPI_Errhandler handler, MPI_Request *send) {
    static const int two[2];
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Isend(two, 2, MPI_INT, 0, 0, comm, send);
    return comm;
}

int main(void) {
    int n;
    MPI_Request r[2];
    MPI_Message message;
    MPI_Errhandler handler;
    MPI_Init(NULL, NULL);

    MPI_Comm comm = truncated(MPI_ERRORS_RETURN, &r[0]);
    MPI_Irecv(&n, 1, MPI_INT, 0, 0, comm, &r[1]);
    MPI_Comm_free(&comm);
    CHECK_CLASS(MPI_Waitall(2, r, (MPI_Status[2]){0}), MPI_ERR_IN_STATUS);

    MPI_Comm_create_errhandler(count_error, &handler);
    comm = truncated(handler, &r[0]);
    MPI_Recv_init(&n, 1, MPI_INT, 0, 0, comm, &r[1]);
    MPI_Errhandler_free(&handler), MPI_Comm_free(&comm);
    MPI_Start(&r[1]);
    CHECK_CLASS(MPI_Wait(&r[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(handled == 1);
    MPI_Request_free(&r[1]), MPI_Wait(&r[0], MPI_STATUS_IGNORE);

    comm = truncated(MPI_ERRORS_RETURN, &r[0]);
    MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Imrecv(&n, 1, MPI_INT, &message, &r[1]);
    CHECK_CLASS(MPI_Wait(&r[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    MPI_Wait(&r[0], MPI_STATUS_IGNORE);

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Bsend_init(&(int){7}, 1, MPI_INT, 0, 0, comm, &r[0]);
    MPI_Recv_init(&n, 1, MPI_INT, 0, 0, comm, &r[1]);
    MPI_Comm_free(&comm);
    MPI_Startall(2, r);
    MPI_Waitall(2, r, (MPI_Status[2]){0});
    CHECK(n == 7);
    MPI_Request_free(&r[0]), MPI_Request_free(&r[1]);
    return MPI_Finalize();
}
