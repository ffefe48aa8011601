// Checks for the programs of this folder. test/abi builds each against MPICH's header and library,
// and runs it on 4 ranks of Mica, over shm and over tcp, in an empty directory. A program's first
// lines may ask for more:
//
//     // mpirun: --with-ft ulfm     flags for the launcher, which may change -n too
//     // header: mica               Mica's own header, which has the MPIX calls

#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check_failed(const char *file, int line, const char *what) {
    int initialized, finalized, rank = -1;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (initialized && !finalized) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, rank, what);
    if (rank >= 0) MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static inline void check_class(const char *file, int line, const char *call, int code, int want) {
    int got = -1;
    MPI_Error_class(code, &got);
    if (got == want) return;
    char text[MPI_MAX_ERROR_STRING] = "", what[4 * MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    snprintf(what, sizeof what, "%s gave class %d (%s), want %d", call, got, text, want);
    check_failed(file, line, what);
}

// CHECK ends the job unless a condition holds.
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : check_failed(__FILE__, __LINE__, "false: " #__VA_ARGS__))

// CHECK_CLASS ends the job unless a call returns an error of that class.
#define CHECK_CLASS(call, want) check_class(__FILE__, __LINE__, #call, (call), (want))
