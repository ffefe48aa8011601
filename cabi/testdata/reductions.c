// Reductions: C's own types, and an operator that does not commute, on a type with gaps.

#include "check.h"

enum { RANKS = 4, MOST = 8000 };

static int rank;

static void types_that_go_lacks(void) {
    long double tiny = rank == 0 ? 1 : 0x1p-60L, sum;
    MPI_Allreduce(&tiny, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == 1 + 3 * 0x1p-60L);

    struct { short value; int index; } pairs[2] = {{rank % 2, 10 - rank}, {-rank, rank}};
    MPI_Allreduce(MPI_IN_PLACE, pairs, 2, MPI_SHORT_INT, MPI_MINLOC, MPI_COMM_WORLD);
    CHECK(pairs[0].value == 0 && pairs[0].index == 8 && pairs[1].value == -3 && pairs[1].index == 3);

    struct { double value; int index; } in = {2.5, 1}, inout = {2.5, 4};
    MPI_Reduce_local(&in, &inout, 1, MPI_DOUBLE_INT, MPI_MAXLOC);
    CHECK(inout.index == 1);
}

// A number's digits are appended to those of the lower ranks. The type leaves the gap alone.
struct digits { int gap, value, scale; };

static void append(void *in, void *inout, int *count, MPI_Datatype *type) {
    struct digits *a = in, *b = inout;
    int size;
    MPI_Type_size(*type, &size); // the application has freed it, in one form
    CHECK(size == 2 * sizeof(int));
    for (int i = 0; i < *count; i++) b[i].value += a[i].value * b[i].scale, b[i].scale *= a[i].scale;
}

static int digit(int of, int element) { return (of + element) % 9 + 1; }

// digits_up_to is the oracle.
static int digits_up_to(int last, int element) { return last < 0 ? 0 : 10 * digits_up_to(last - 1, element) + digit(last, element); }

enum call { REDUCE, ALLREDUCE, SCAN, EXSCAN, SCATTER, CALLS };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

#define IN_FORM(blocking, nonblocking, ...) \
    (form == BLOCKING ? MPI_##blocking(__VA_ARGS__) : form == NONBLOCKING ? MPI_##nonblocking(__VA_ARGS__, &r) : MPI_##blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &r))

static void user_operator(enum call call, enum form form, int count, int in_place) {
    static struct digits out[MOST], in[MOST];
    MPI_Datatype fields, type;
    MPI_Op op;
    MPI_Request r = MPI_REQUEST_NULL;
    MPI_Type_create_hindexed_block(1, 2, (MPI_Aint[]){sizeof(int)}, MPI_INT, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct digits), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(append, 0, &op);
    for (int i = 0; i < count; i++) {
        out[i] = (struct digits){-1, digit(rank, i), 10};
        in[i] = in_place ? out[i] : (struct digits){-1, 0, 0};
    }
    void *send = in_place && (call != REDUCE || rank == 1) ? MPI_IN_PLACE : out;
    if (call == REDUCE) IN_FORM(Reduce, Ireduce, send, rank == 1 ? in : NULL, count, type, op, 1, MPI_COMM_WORLD);
    if (call == ALLREDUCE) IN_FORM(Allreduce, Iallreduce, send, in, count, type, op, MPI_COMM_WORLD);
    if (call == SCAN) IN_FORM(Scan, Iscan, send, in, count, type, op, MPI_COMM_WORLD);
    if (call == EXSCAN) IN_FORM(Exscan, Iexscan, send, in, count, type, op, MPI_COMM_WORLD);
    if (call == SCATTER) IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, send, in, count / RANKS, type, op, MPI_COMM_WORLD);
    MPI_Op_free(&op), MPI_Type_free(&type), MPI_Type_free(&fields);
    if (form == PERSISTENT) MPI_Start(&r);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(&r);

    int last = call == SCAN ? rank : call == EXSCAN ? rank - 1 : call == REDUCE && rank != 1 ? -1 : RANKS - 1;
    int mine = call == SCATTER ? count / RANKS : count, first = call == SCATTER ? rank * mine : 0;
    for (int i = 0; i < mine && last >= 0; i++) CHECK(in[i].value == digits_up_to(last, first + i) && in[i].gap == -1);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    types_that_go_lacks();
    for (int i = 0; i < CALLS * FORMS * 2; i++) {
        user_operator(i % CALLS, i / CALLS % FORMS, 0, i / CALLS / FORMS);
        user_operator(i % CALLS, i / CALLS % FORMS, 5, i / CALLS / FORMS);
        user_operator(i % CALLS, i / CALLS % FORMS, MOST - 1, i / CALLS / FORMS);
    }
    return MPI_Finalize();
}
