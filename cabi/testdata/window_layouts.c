// Each flavor of window: its attributes and hints, and accesses with derived types on either side.

#include <stdint.h>
#include <string.h>

#include "check.h"

enum { N = 16 };
static int rank, size, next, previous;

static MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

static void *attribute(MPI_Win win, int key) {
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static int has_hint(MPI_Win win, const char *key, const char *want) {
    MPI_Info info;
    char value[64] = "";
    int length = sizeof value, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return found && strcmp(value, want) == 0;
}

static int note_deletion(MPI_Win win, int key, void *value, void *extra) {
    ++*(int *)value;
    return MPI_SUCCESS;
}

// exercise takes the displacement of the next rank's first int, and that from one int to the next.
static void exercise(MPI_Win win, int *own, MPI_Aint first, int step) {
    int sent[N], got[N] = {0};
    for (int i = 0; i < N; i++) own[i] = -1, sent[i] = 100 * rank + i;
    MPI_Datatype t;
    MPI_Type_vector(3, 1, -2, MPI_INT, &t);
    MPI_Datatype backward = committed(t);
    MPI_Type_create_hindexed_block(1, 2, (MPI_Aint[]){-4 * (int)sizeof(int)}, MPI_INT, &t);
    MPI_Datatype before_origin = committed(t);
    MPI_Aint addresses[2];
    MPI_Get_address(&sent[9], &addresses[0]), MPI_Get_address(&sent[7], &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &t);
    MPI_Datatype absolute = committed(t);

    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(sent, 1, MPI_INT, next, first + step, 1, MPI_INT, win);
    MPI_Put(sent + 1, 3, MPI_INT, next, first + 6 * step, 1, backward, win);
    MPI_Put(MPI_BOTTOM, 1, absolute, next, first + (N + 2) * step, 1, before_origin, win); // from past the end
    MPI_Accumulate(sent + 14, 1, backward, next, first + 8 * step, 3, MPI_INT, MPI_SUM, win);
    MPI_Put(sent, N, MPI_INT, MPI_PROC_NULL, -1, N, MPI_INT, win);
    MPI_Put(NULL, 0, MPI_INT, next, first + 1000 * step, 0, MPI_INT, win);
    MPI_Win_fence(0, win);
    int p = 100 * previous, want[N] = {-1, p, p + 3, -1, p + 2, -1, p + 1, -1, p + 13, p + 11, p + 9, -1, -1, -1, p + 9, p + 7};
    CHECK(memcmp(own, want, sizeof want) == 0);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);

    MPI_Request requests[2];
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Rget(got + 4, 1, backward, next, first + 8 * step, 3, MPI_INT, win, &requests[0]);
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, got + 10, 1, before_origin, next, first + 14 * step, 2, MPI_INT, MPI_NO_OP, win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    p = 100 * rank;
    CHECK(memcmp(got, (int[N]){p + 9, 0, p + 11, 0, p + 13, 0, p + 9, p + 7}, sizeof got) == 0);
    MPI_Win_unlock(next, win);

    int key, deletions = 0;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, &key, NULL);
    MPI_Win_set_attr(win, key, &deletions);
    MPI_Win_free(&win);
    CHECK(win == MPI_WIN_NULL && deletions == 1);
    MPI_Win_free_keyval(&key);
    MPI_Type_free(&backward), MPI_Type_free(&before_origin), MPI_Type_free(&absolute);
}

// The ranks count displacements in different units.
static int unit_of(int r) { return 1 << r % 3; }

static void check_attributes(MPI_Win win, int flavor, void *base, MPI_Aint bytes, int unit) {
    CHECK(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR) == flavor && *(int *)attribute(win, MPI_WIN_MODEL) == MPI_WIN_UNIFIED);
    CHECK(attribute(win, MPI_WIN_BASE) == base && *(MPI_Aint *)attribute(win, MPI_WIN_SIZE) == bytes);
    CHECK(*(int *)attribute(win, MPI_WIN_DISP_UNIT) == unit);
}

static void shared_parts_lie_end_to_end(void) {
    MPI_Comm node;
    MPI_Win win;
    char *own, *whole, *theirs;
    int me, ranks, unit;
    MPI_Aint bytes, before = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &me), MPI_Comm_size(node, &ranks);
    MPI_Win_allocate_shared(3 * me, unit_of(me), MPI_INFO_NULL, node, &own, &win);
    for (int i = 0; i < 3 * me; i++) own[i] = me;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &whole);
    for (int r = 1; r < ranks; r++, before += bytes) {
        MPI_Win_shared_query(win, r, &bytes, &unit, &theirs);
        CHECK(theirs == whole + before && bytes == 3 * r && unit == unit_of(r) && theirs[bytes - 1] == r);
    }
    CHECK(has_hint(win, "alloc_shared_noncontig", "false"));
    MPI_Win_free(&win), MPI_Comm_free(&node);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    int memory[N], *allocated;
    MPI_Win win;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "none"), MPI_Info_set(info, "mpi_minimum_memory_alignment", "512");

    MPI_Win_create(memory, sizeof memory, unit_of(rank), info, MPI_COMM_WORLD, &win);
    check_attributes(win, MPI_WIN_FLAVOR_CREATE, memory, sizeof memory, unit_of(rank));
    CHECK(has_hint(win, "accumulate_ordering", "none") && has_hint(win, "no_locks", "false"));
    exercise(win, memory, 0, sizeof(int) / unit_of(next));

    MPI_Win_allocate(sizeof memory + rank, unit_of(rank), info, MPI_COMM_WORLD, &allocated, &win);
    check_attributes(win, MPI_WIN_FLAVOR_ALLOCATE, allocated, sizeof memory + rank, unit_of(rank));
    CHECK((uintptr_t)allocated % 512 == 0 && has_hint(win, "mpi_minimum_memory_alignment", "512"));
    exercise(win, allocated, 0, sizeof(int) / unit_of(next));

    MPI_Aint address;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    check_attributes(win, MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1);
    MPI_Win_attach(win, memory + 9, (N - 9) * sizeof(int)), MPI_Win_attach(win, memory, 9 * sizeof(int)); // an access spans both
    MPI_Get_address(memory, &address);
    MPI_Sendrecv_replace(&address, 1, MPI_AINT, previous, 0, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    exercise(win, memory, address, sizeof(int));

    shared_parts_lie_end_to_end();
    MPI_Info_free(&info);
    return MPI_Finalize();
}
