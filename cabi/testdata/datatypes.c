// Datatypes: bounds, envelopes, absolute addresses, and arrays against plain loops.

#include <stddef.h>
#include <string.h>

#include "check.h"

// pick returns how many ints count elements of a type take from an origin, and puts them in picked.
static int pick(const void *origin, int count, MPI_Datatype type, int *picked) {
    MPI_Status s;
    int n;
    MPI_Type_commit(&type);
    MPI_Sendrecv(origin, count, type, 0, 0, picked, 1000, MPI_INT, 0, 0, MPI_COMM_SELF, &s);
    MPI_Get_count(&s, MPI_INT, &n);
    MPI_Type_free(&type);
    return n;
}

static int numbers[1000], picked[1000];

static void before_the_origin(void) {
    MPI_Datatype t;
    MPI_Aint lb, extent, places[2];
    MPI_Type_vector(3, 1, -2, MPI_INT, &t);
    MPI_Type_get_true_extent(t, &lb, &extent);
    CHECK(lb == -16 && extent == 20);
    CHECK(pick(&numbers[10], 2, t, picked) == 6 && memcmp(picked, (int[]){10, 8, 6, 15, 13, 11}, 24) == 0);

    MPI_Type_create_resized(MPI_INT, 0, -12, &t);
    CHECK(pick(&numbers[10], 3, t, picked) == 3 && memcmp(picked, (int[]){10, 7, 4}, 12) == 0);

    int on_stack = -5;
    MPI_Get_address(&on_stack, &places[0]), MPI_Get_address(&numbers[42], &places[1]);
    MPI_Type_create_hindexed(2, (int[]){1, 2}, places, MPI_INT, &t);
    CHECK(pick(MPI_BOTTOM, 1, t, picked) == 3 && memcmp(picked, (int[]){-5, 42, 43}, 12) == 0);
}

static void structs(void) {
    struct inner { long double x; char c; };
    struct outer { struct inner in; short s; };
    MPI_Datatype inner, outer;
    MPI_Aint lb, extent;
    MPI_Status s;
    int count, position = 0;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct inner, c)}, (MPI_Datatype[]){MPI_LONG_DOUBLE, MPI_CHAR}, &inner);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct outer, s)}, (MPI_Datatype[]){inner, MPI_SHORT}, &outer);
    MPI_Type_free(&inner);
    MPI_Type_commit(&outer);
    MPI_Type_get_extent(outer, &lb, &extent);
    CHECK(lb == 0 && extent == sizeof(struct outer));

    struct outer from[2] = {{{1.5L, 'a'}, 7}, {{2.5L, 'b'}, 8}}, to[2] = {{{0, 0}, 0}, {{0, 0}, -1}};
    char packed[100];
    MPI_Pack(from, 2, outer, packed, sizeof packed, &position, MPI_COMM_SELF);
    CHECK(position == 2 * (sizeof(long double) + 3));
    MPI_Sendrecv(packed, position - 2, MPI_PACKED, 0, 0, to, 2, outer, 0, 0, MPI_COMM_SELF, &s);
    CHECK(to[0].s == 7 && to[1].in.x == 2.5L && to[1].in.c == 'b' && to[1].s == -1);
    MPI_Get_elements(&s, outer, &count);
    CHECK(count == 5);
    MPI_Get_count(&s, outer, &count);
    CHECK(count == MPI_UNDEFINED);
    MPI_Type_free(&outer);
}

static void envelopes(void) {
    MPI_Datatype t, large, old;
    int integers[2], counts[3], combiner, size;
    MPI_Aint stride;
    MPI_Count n[4], values[3], bytes;
    MPI_Type_create_hvector(3, 2, 40, MPI_SHORT_INT, &t);
    MPI_Type_get_envelope(t, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK(combiner == MPI_COMBINER_HVECTOR && counts[0] == 2 && counts[1] == 1 && counts[2] == 1);
    MPI_Type_get_contents(t, 2, 1, 1, integers, &stride, &old);
    CHECK(integers[0] == 3 && integers[1] == 2 && stride == 40 && old == MPI_SHORT_INT);

    MPI_Type_vector_c(1L << 32, 1, 2, t, &large);
    MPI_Type_free(&t);
    MPI_Type_size(large, &size), MPI_Type_size_c(large, &bytes);
    CHECK(size == MPI_UNDEFINED && bytes == 36L << 32);
    MPI_Type_get_envelope_c(large, &n[0], &n[1], &n[2], &n[3], &combiner);
    CHECK(n[0] == 0 && n[1] == 0 && n[2] == 3 && n[3] == 1);
    MPI_Type_get_contents_c(large, 0, 0, 3, 1, NULL, NULL, values, &old);
    MPI_Type_size(old, &size);
    CHECK(values[0] == 1L << 32 && values[2] == 2 && size == 36);
    MPI_Type_free(&old), MPI_Type_free(&large);
}

// A matrix of 11 by 7 is dealt to 3 by 2 ranks: its rows in pairs, round and round, and its columns in halves.
static void distributed_arrays(int order) {
    for (int rank = 0; rank < 6; rank++) {
        MPI_Datatype t;
        MPI_Type_create_darray(6, rank, 2, (int[]){11, 7}, (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK},
                               (int[]){2, MPI_DISTRIBUTE_DFLT_DARG}, (int[]){3, 2}, order, MPI_INT, &t);
        int n = pick(numbers, 2, t, picked), found = 0;
        for (int i = 0; i < 2 * 77; i++) {
            int row = order == MPI_ORDER_C ? i % 77 / 7 : i % 11, column = order == MPI_ORDER_C ? i % 7 : i % 77 / 11;
            if (row / 2 % 3 == rank / 2 && column / 4 == rank % 2) CHECK(picked[found++] == i);
        }
        CHECK(found == n);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (int i = 0; i < 1000; i++) numbers[i] = i;
    before_the_origin();
    structs();
    envelopes();
    distributed_arrays(MPI_ORDER_C);
    distributed_arrays(MPI_ORDER_FORTRAN);
    MPI_Datatype box;
    MPI_Type_create_subarray(2, (int[]){4, 5}, (int[]){2, 2}, (int[]){1, 3}, MPI_ORDER_FORTRAN, MPI_INT, &box);
    CHECK(pick(numbers, 1, box, picked) == 4 && memcmp(picked, (int[]){13, 14, 17, 18}, 16) == 0);
    return MPI_Finalize();
}
