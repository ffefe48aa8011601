// The records of derived datatypes, and queries on them.

#include <limits.h>

#include "objects.h"
#include "_cgo_export.h"

static void destroy_datatype(struct object *o) {
    struct datatype *t = (struct datatype *)o;
    forgetDatatype(o->handle);
    for (MPI_Count i = 0; i < t->num_parts; i++) release(&t->parts[i].type->object);
    free(t->parts);
    free(t->numbers);
}

struct datatype *new_datatype(MPI_Count numbers, MPI_Count parts) {
    struct datatype *t = new_object(KIND_DATATYPE, sizeof *t, destroy_datatype);
    t->numbers = allocate(numbers, sizeof *t->numbers);
    t->parts = allocate(parts, sizeof *t->parts), t->num_parts = parts;
    return t;
}

int commit_type(MPI_Datatype handle) {
    struct datatype *t = find(KIND_DATATYPE, handle);
    if (!t) return bad_handle(KIND_DATATYPE, handle);
    if (!t->committed) t->committed = true; // other threads may be using a committed one
    return MPI_SUCCESS;
}

int free_type(struct datatype *t) {
    if (t->permanent) return fail(MPI_ERR_TYPE, "the datatype is predefined, and cannot be freed");
    bool is_last = __atomic_load_n(&t->object.references, __ATOMIC_ACQUIRE) == 1;
    return prepare_thread() ?: (is_last ? delete_attributes(&t->object) : MPI_SUCCESS) ?: free_object(&t->object); // which enters Go
}

static MPI_Count named_parts(struct datatype *t) { return t->permanent ? 0 : t->num_parts; }

int get_envelope(struct datatype *t, MPI_Count *integers, MPI_Count *addresses, MPI_Count *large_counts, MPI_Count *types, int *combiner) {
    *integers = t->num_integers, *addresses = t->num_addresses, *large_counts = t->num_large_counts, *types = named_parts(t);
    return SET(*combiner, t->combiner);
}

int get_small_envelope(struct datatype *t, int *integers, int *addresses, int *types, int *combiner) {
    if (t->num_large_counts > 0) return fail(MPI_ERR_TYPE, "the datatype was made with large counts; use MPI_Type_get_envelope_c");
    *integers = t->num_integers, *addresses = t->num_addresses, *types = named_parts(t);
    return SET(*combiner, t->combiner);
}

static int check_room(const void *array, MPI_Count room, MPI_Count needed, const char *what) {
    if (needed == 0 || (array && room >= needed)) return MPI_SUCCESS;
    return fail(MPI_ERR_ARG, "the datatype has %ld %s, but there is room for %ld", needed, what, array ? room : 0);
}

int get_contents(struct datatype *t, MPI_Count max_integers, MPI_Count max_addresses, MPI_Count max_large_counts, MPI_Count max_types,
                 int *integers, MPI_Aint *addresses, MPI_Count *large_counts, MPI_Datatype *types) {
    if (t->combiner == MPI_COMBINER_NAMED) return fail(MPI_ERR_TYPE, "%s is predefined, and has no contents", t->object.name);
    int code = check_room(integers, max_integers, t->num_integers, "integers") ?: check_room(addresses, max_addresses, t->num_addresses, "addresses")
        ?: check_room(large_counts, max_large_counts, t->num_large_counts, "large counts") ?: check_room(types, max_types, named_parts(t), "datatypes");
    if (code) return code;
    MPI_Count *number = t->numbers;
    for (MPI_Count i = 0; i < t->num_integers; i++) integers[i] = *number++;
    for (MPI_Count i = 0; i < t->num_addresses; i++) addresses[i] = *number++;
    for (MPI_Count i = 0; i < t->num_large_counts; i++) large_counts[i] = *number++;
    for (MPI_Count i = 0; i < named_parts(t); i++) types[i] = hand_out(&t->parts[i].type->object);
    return MPI_SUCCESS;
}

int pack_size(MPI_Count count, struct datatype *t, MPI_Count *size) {
    if (count < 0) return fail(MPI_ERR_COUNT, "count %ld is negative", count);
    return __builtin_mul_overflow(count, t->size, size) ? SET(*size, MPI_UNDEFINED) : MPI_SUCCESS;
}
