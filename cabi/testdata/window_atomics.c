// All ranks accumulate on rank 0 at once, in the types that only C has too.

#include <complex.h>
#include <stddef.h>
#include <string.h>

#include "check.h"

enum { ROUNDS = 50, PAIRS = 3, LONG = 5000, FILL = 0x5a };
static int rank, size;

struct cells {
    long tickets;
    char winner;
    long double sums[LONG]; // more than one message holds
    long double complex product;
    struct short_int { short value; int index; } least[PAIRS], swapped;
    struct long_double_int { long double value; int index; } greatest[PAIRS];
    struct mixed { char c; double d; } mixed;
};

#define AT(field) offsetof(struct cells, field)

static void contend(MPI_Win win, struct cells *own) {
    memset(own, FILL, sizeof *own);
    own->tickets = 0, own->winner = -1, own->product = 1, own->swapped.value = own->swapped.index = 0;
    static long double tiny[LONG];
    for (int i = 0; i < LONG; i++) own->sums[i] = 1, tiny[i] = i * 0x1p-60L; // which a double would lose
    struct short_int shorts[PAIRS];
    struct long_double_int longs[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        own->least[i].value = 99, own->least[i].index = own->greatest[i].index = size, own->greatest[i].value = -1;
        shorts[i] = (struct short_int){rank >= i ? -i : 5, rank}, longs[i] = (struct long_double_int){rank >= i ? 0.5L : 0.25L, rank};
    }
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock_all(0, win);
    long one = 1, ticket, drawn = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct short_int mine = {rank * ROUNDS + round, rank * ROUNDS + round}, old;
        MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, AT(tickets), MPI_SUM, win);
        MPI_Fetch_and_op(&mine, &old, MPI_SHORT_INT, 0, AT(swapped), round % 2 ? MPI_REPLACE : MPI_NO_OP, win);
        MPI_Win_flush_local(0, win);
        CHECK(old.value == old.index);
        drawn += ticket;
    }
    char me = rank, nobody = -1, found;
    long double complex factor = 2 * I;
    MPI_Compare_and_swap(&me, &nobody, &found, MPI_CHAR, 0, AT(winner), win);
    MPI_Accumulate(tiny, LONG, MPI_LONG_DOUBLE, 0, AT(sums), LONG, MPI_LONG_DOUBLE, MPI_SUM, win);
    MPI_Accumulate(&factor, 1, MPI_C_LONG_DOUBLE_COMPLEX, 0, AT(product), 1, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD, win);
    MPI_Accumulate(shorts, PAIRS, MPI_SHORT_INT, 0, AT(least), PAIRS, MPI_SHORT_INT, MPI_MINLOC, win);
    MPI_Accumulate(longs, PAIRS, MPI_LONG_DOUBLE_INT, 0, AT(greatest), PAIRS, MPI_LONG_DOUBLE_INT, MPI_MAXLOC, win);
    struct mixed mixed = {rank, rank};
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct mixed, d)}, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &type);
    MPI_Type_commit(&type);
    MPI_Accumulate(&mixed, 1, type, rank, AT(mixed), 1, type, MPI_REPLACE, win);
    MPI_Type_free(&type);
    MPI_Win_unlock_all(win);
    CHECK(own->mixed.c == rank && own->mixed.d == rank);

    long totals[] = {drawn, found == nobody}, tickets = size * ROUNDS;
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    CHECK(totals[0] == tickets * (tickets - 1) / 2 && totals[1] == 1);
    if (rank == 0) {
        long double complex product = 1;
        for (int r = 0; r < size; r++) product *= factor;
        CHECK(own->tickets == tickets && own->product == product);
        for (int i = 0; i < LONG; i++) CHECK(own->sums[i] == 1 + size * tiny[i]);
        for (int i = 0; i < PAIRS; i++) {
            CHECK(own->least[i].value == -i && own->least[i].index == i && ((char *)&own->least[i])[sizeof(short)] == FILL);
            CHECK(own->greatest[i].value == 0.5L && own->greatest[i].index == i);
        }
    }
    MPI_Win_free(&win);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    static struct cells memory;
    struct cells *allocated;
    MPI_Win win;
    MPI_Win_create(&memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    contend(win, &memory);
    MPI_Win_allocate(sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &allocated, &win);
    contend(win, allocated);
    return MPI_Finalize();
}
