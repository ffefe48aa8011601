// Counts in a status, which holds only a number of bytes.

#include "objects.h"

static MPI_Count bytes_of(const MPI_Status *s) {
    return (MPI_Count)s->MPI_internal[STATUS_BYTES_HIGH] << 32 | (uint32_t)s->MPI_internal[STATUS_BYTES_LOW];
}

int get_count(const MPI_Status *s, struct datatype *t, MPI_Count *count) {
    MPI_Count bytes = bytes_of(s);
    return SET(*count, bytes == 0 ? 0 : t->size == 0 || bytes % t->size ? MPI_UNDEFINED : bytes / t->size);
}

enum unit { BYTES, ELEMENTS };

static MPI_Count measure(struct datatype *t, enum unit unit) { return unit == BYTES ? t->size : t->elements; }

// convert measures the start of an array of t in the other unit. It returns a negative number if
// that ends within a basic element, or overflows.
static MPI_Count convert(struct datatype *t, MPI_Count amount, enum unit from) {
    if (amount == 0 || t->size == 0) return amount == 0 ? 0 : -1;
    MPI_Count converted, rest = amount % measure(t, from);
    if (__builtin_mul_overflow(amount / measure(t, from), measure(t, !from), &converted)) return -1;
    for (MPI_Count i = 0; i < t->num_parts && rest > 0; i++) {
        MPI_Count held = t->parts[i].count * measure(t->parts[i].type, from), taken = rest < held ? rest : held;
        MPI_Count part = convert(t->parts[i].type, taken, from);
        if (part < 0) return part;
        converted += part, rest -= taken;
    }
    return rest == 0 ? converted : -1;
}

int get_elements(const MPI_Status *s, struct datatype *t, MPI_Count *count) {
    MPI_Count elements = convert(t, bytes_of(s), BYTES);
    return SET(*count, elements < 0 ? MPI_UNDEFINED : elements);
}

int set_elements(MPI_Status *s, struct datatype *t, MPI_Count count) {
    MPI_Count bytes = count < 0 ? -1 : convert(t, count, ELEMENTS);
    if (bytes < 0) return fail(MPI_ERR_COUNT, "a message of this datatype cannot have %ld elements", count);
    s->MPI_internal[STATUS_BYTES_LOW] = bytes, s->MPI_internal[STATUS_BYTES_HIGH] = bytes >> 32;
    return MPI_SUCCESS;
}
