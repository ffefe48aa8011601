// The record of a window, and queries on it.

#pragma once

// A part is a rank's memory. Its size is 0 unless this rank can load and store there.
struct win_part {
    uintptr_t base;
    MPI_Aint size, disp_unit;
};

struct win {
    struct object object;
    struct group *group;
    struct win_part *parts;
    int first_part; // the lowest rank that has given any memory, or 0

    // What the predefined attributes point to, with this rank's part.
    int flavor, model, disp_unit;
};

struct win *new_win(struct group *, int flavor, MPI_Aint disp_unit);
int get_win_name(struct win *, char *name, int *length); // takes NULL for MPI_WIN_NULL
int query_shared(struct win *, int rank, MPI_Aint *size, MPI_Aint *disp_unit, void **base);

// predefined_win_attribute reports whether keyval is predefined, and if so gives its value.
bool predefined_win_attribute(struct win *, int keyval, void **value);
