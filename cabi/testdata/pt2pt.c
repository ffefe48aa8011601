// Point to point: modes, wildcards, probes, buffered sends and partitions, around a ring.

#include <string.h>

#include "check.h"

static int rank, size, left, right;

static void modes_and_statuses(void) {
    int out[3] = {rank, 10, 20}, in[5] = {0}, count;
    MPI_Request r;
    MPI_Status s = {.MPI_ERROR = 77};
    MPI_Irecv(in, 5, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &r);
    MPI_Ssend_c(out, 3, MPI_INT, right, 9, MPI_COMM_WORLD);
    MPI_Wait(&r, &s);
    MPI_Get_count(&s, MPI_INT, &count);
    CHECK(r == MPI_REQUEST_NULL && s.MPI_SOURCE == left && s.MPI_TAG == 9 && s.MPI_ERROR == 77 && count == 3);
    CHECK(in[0] == left && in[2] == 20 && in[3] == 0);
    MPI_Get_count(&s, MPI_DOUBLE, &count);
    CHECK(count == MPI_UNDEFINED);

    MPI_Recv(in, 5, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &s);
    MPI_Get_count(&s, MPI_INT, &count);
    CHECK(s.MPI_SOURCE == MPI_PROC_NULL && s.MPI_TAG == MPI_ANY_TAG && count == 0);

    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Isendrecv_replace(out, 3, MPI_INT, right, 1, left, 1, MPI_COMM_WORLD, &r);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
    CHECK(out[0] == left);
    MPI_Sendrecv(out, 1, MPI_INT, left, 2, in, 1, MPI_INT, right, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(in[0] == rank);
}

static void probes(void) {
    int out = 100 + rank, in = 0, flag;
    MPI_Message m;
    MPI_Request r[2];
    MPI_Status s;
    MPI_Isend(&out, 1, MPI_INT, right, 3, MPI_COMM_WORLD, &r[0]);
    MPI_Mprobe(left, MPI_ANY_TAG, MPI_COMM_WORLD, &m, &s);
    MPI_Iprobe(left, 3, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(s.MPI_TAG == 3 && !flag);
    MPI_Imrecv(&in, 1, MPI_INT, &m, &r[1]);
    MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
    CHECK(m == MPI_MESSAGE_NULL && in == 100 + left);

    MPI_Improbe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &flag, &m, &s);
    CHECK(flag && m == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&in, 1, MPI_INT, &m, &s);
    CHECK(m == MPI_MESSAGE_NULL && s.MPI_SOURCE == MPI_PROC_NULL);
}

static void buffered(void) {
    enum { BYTES = 1 << 20 };
    static char space[BYTES + MPI_BSEND_OVERHEAD], data[BYTES];
    void *detached;
    int detached_bytes;
    CHECK_CLASS(MPI_Bsend(data, 1, MPI_CHAR, right, 4, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach(space, sizeof space);
    memset(data, rank + 1, BYTES);
    CHECK_CLASS(MPI_Bsend(data, BYTES, MPI_CHAR, right, 4, MPI_COMM_WORLD), MPI_SUCCESS);
    CHECK_CLASS(MPI_Bsend(data, BYTES, MPI_CHAR, right, 4, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(data, BYTES, MPI_CHAR, left, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(data[0] == left + 1 && data[BYTES - 1] == left + 1);
    MPI_Buffer_detach(&detached, &detached_bytes);
    CHECK(detached == space && detached_bytes == sizeof space);

    MPI_Request send, flush;
    MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend_init(data, BYTES, MPI_CHAR, right, 5, MPI_COMM_WORLD, &send);
    for (int i = 0; i < 3; i++) {
        data[7] = i;
        MPI_Start(&send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&send);
    MPI_Comm_iflush_buffer(MPI_COMM_WORLD, &flush);
    for (int i = 0; i < 3; i++) {
        MPI_Recv(data, BYTES, MPI_CHAR, left, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(data[7] == i);
    }
    CHECK_CLASS(MPI_Wait(&flush, MPI_STATUS_IGNORE), MPI_SUCCESS);
}

static void partitions(void) {
    int out[8] = {0}, in[8], flag = 0;
    MPI_Request r[2];
    MPI_Psend_init(out, 4, 2, MPI_INT, right, 6, MPI_COMM_WORLD, MPI_INFO_NULL, &r[0]);
    MPI_Precv_init(in, 2, 4, MPI_INT, left, 6, MPI_COMM_WORLD, MPI_INFO_NULL, &r[1]);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 8; i++) out[i] = 100 * rank + 10 * round + i;
        MPI_Startall(2, r);
        MPI_Pready_range(2, 3, r[0]);
        for (flag = 0; !flag;) MPI_Parrived(r[1], 1, &flag);
        CHECK(in[4] == 100 * left + 10 * round + 4);
        MPI_Pready_list(2, (int[]){1, 0}, r[0]);
        MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
        CHECK(in[0] == 100 * left + 10 * round);
    }
    MPI_Request_free(&r[0]), MPI_Request_free(&r[1]);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    modes_and_statuses();
    probes();
    buffered();
    partitions();
    return MPI_Finalize();
}
