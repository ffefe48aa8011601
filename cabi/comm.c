// The records of communicators, and queries on them.

#include "objects.h"

static void destroy_comm(struct object *o) {
    struct comm *c = (struct comm *)o;
    release((struct object *)c->group);
    release((struct object *)c->remote);
    free_topology(&c->topology);
}

struct comm *new_comm(uintptr_t predefined_handle) {
    struct comm *c;
    if (predefined_handle) {
        c = allocate(1, sizeof *c);
        predefine(&c->object, KIND_COMM, (void *)predefined_handle, predefined_handle == (uintptr_t)MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    } else {
        c = new_object(KIND_COMM, sizeof *c, destroy_comm);
    }
    c->topology.kind = MPI_UNDEFINED;

    struct info *hints = c->object.hints = new_info(NULL);
    info_set(hints, "mpi_assert_no_any_tag", "false");
    info_set(hints, "mpi_assert_no_any_source", "false");
    info_set(hints, "mpi_assert_exact_length", "false");
    info_set(hints, "mpi_assert_allow_overtaking", "false");
    info_set(hints, "mpi_assert_strict_persistent_collective_ordering", "false");
    info_set(hints, "mpi_memory_alloc_kinds", "mpi,system");
    return c;
}

int need_inter(struct comm *c) { return c->remote ? MPI_SUCCESS : fail(MPI_ERR_COMM, "this call needs an intercommunicator"); }

int compare_comms(struct comm *a, struct comm *b) {
    if (a == b) return MPI_IDENT;
    if (!a->remote != !b->remote) return MPI_UNEQUAL;
    int local = compare_groups(a->group, b->group), remote = a->remote ? compare_groups(a->remote, b->remote) : MPI_IDENT;
    if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL) return MPI_UNEQUAL;
    return local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
}
