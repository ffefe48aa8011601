// The records of windows, and queries on them.

#include "entry.h"

static void destroy_win(struct object *o) {
    struct win *win = (struct win *)o;
    release(&win->group->object);
    free(win->parts);
}

struct win *new_win(struct group *group, int flavor, MPI_Aint disp_unit) {
    struct win *win = new_object(KIND_WIN, sizeof *win, destroy_win);
    share(&group->object);
    win->group = group, win->parts = allocate(group->size, sizeof *win->parts);
    win->flavor = flavor, win->model = MPI_WIN_UNIFIED, win->disp_unit = narrow(disp_unit);

    struct info *hints = win->object.hints = new_info(NULL);
    info_set(hints, "no_locks", "false");
    info_set(hints, "accumulate_ordering", "rar,raw,war,waw");
    info_set(hints, "accumulate_ops", "same_op_no_op");
    info_set(hints, "mpi_accumulate_granularity", "0");
    info_set(hints, "same_size", "false");
    info_set(hints, "same_disp_unit", "false");
    info_set(hints, "mpi_memory_alloc_kinds", "mpi,system");
    return win;
}

int get_win_name(struct win *win, char *name, int *length) {
    return win ? get_name(&win->object, name, length) : SET(*length, copy_text(name, MPI_MAX_OBJECT_NAME, "MPI_WIN_NULL"));
}

int query_shared(struct win *win, int rank, MPI_Aint *size, MPI_Aint *disp_unit, void **base) {
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC) return fail(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    if (rank == MPI_PROC_NULL) rank = win->first_part;
    if (rank < 0 || rank >= win->group->size) return fail(MPI_ERR_RANK, "rank %d is outside [0, %d)", rank, win->group->size);
    struct win_part *part = &win->parts[rank];
    *size = part->size, *disp_unit = part->disp_unit;
    return SET(*base, (void *)part->base);
}

bool predefined_win_attribute(struct win *win, int keyval, void **value) {
    struct win_part *own = &win->parts[win->group->rank];
    switch (keyval) {
    case MPI_WIN_BASE: *value = (void *)own->base; return true;
    case MPI_WIN_SIZE: *value = &own->size; return true;
    case MPI_WIN_DISP_UNIT: *value = &win->disp_unit; return true;
    case MPI_WIN_CREATE_FLAVOR: *value = &win->flavor; return true;
    case MPI_WIN_MODEL: *value = &win->model; return true;
    default: return false;
    }
}
