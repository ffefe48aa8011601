// The predefined datatypes, and the predefined operators on those that Go has no type for.

#include <string.h>
#include <wchar.h>

#include "objects.h"

// Packed elements need not be aligned, so they are read and written by memcpy.
#define EACH(type, statement) \
    for (size_t i = 0; i < count; i++, in += sizeof(type), inout += sizeof(type)) { \
        type a, b; \
        memcpy(&a, in, sizeof a), memcpy(&b, inout, sizeof b); \
        statement; \
        memcpy(inout, &b, sizeof b); \
    } \
    return true

#define ARITHMETIC(type) \
    if (op == MPI_SUM) { EACH(type, b = a + b); } \
    if (op == MPI_PROD) { EACH(type, b = a * b); }

#define REAL_REDUCTION(name, type) \
    static bool name(MPI_Op op, const char *in, char *inout, size_t count) { \
        ARITHMETIC(type) \
        if (op == MPI_MIN) { EACH(type, b = a < b ? a : b); } \
        if (op == MPI_MAX) { EACH(type, b = a > b ? a : b); } \
        return false; \
    }

#define COMPLEX_REDUCTION(name, type) \
    static bool name(MPI_Op op, const char *in, char *inout, size_t count) { \
        ARITHMETIC(type) \
        return false; \
    }

#define PAIR_REDUCTION(name, value_type, index_type) \
    static bool name(MPI_Op op, const char *in, char *inout, size_t count) { \
        typedef struct __attribute__((packed)) { value_type value; index_type index; } pair; \
        if (op == MPI_MINLOC) { EACH(pair, if (a.value < b.value || (a.value == b.value && a.index < b.index)) b = a); } \
        if (op == MPI_MAXLOC) { EACH(pair, if (a.value > b.value || (a.value == b.value && a.index < b.index)) b = a); } \
        return false; \
    }

REAL_REDUCTION(reduce_long_double, long double)
REAL_REDUCTION(reduce_int128, __int128)
COMPLEX_REDUCTION(reduce_long_double_complex, long double _Complex)
PAIR_REDUCTION(reduce_float_int, float, int)
PAIR_REDUCTION(reduce_double_int, double, int)
PAIR_REDUCTION(reduce_long_int, long, int)
PAIR_REDUCTION(reduce_int_int, int, int)
PAIR_REDUCTION(reduce_short_int, short, int)
PAIR_REDUCTION(reduce_long_double_int, long double, int)
PAIR_REDUCTION(reduce_float_float, float, float)
PAIR_REDUCTION(reduce_double_double, double, double)

bool reduce_packed(struct datatype *t, uintptr_t op, uintptr_t in, uintptr_t inout, size_t count) {
    return t->reduce && t->reduce((MPI_Op)op, (const char *)in, (char *)inout, count);
}

static struct datatype *define(MPI_Datatype handle, const char *name, enum family family, int size, int alignment) {
    struct datatype *t = allocate(1, sizeof *t);
    predefine(&t->object, KIND_DATATYPE, handle, name);
    t->size = t->extent = t->true_extent = size, t->elements = 1, t->alignment = alignment;
    t->family = family, t->combiner = MPI_COMBINER_NAMED, t->committed = t->permanent = true;
    return t;
}

static void define_pair(MPI_Datatype handle, const char *name, MPI_Datatype value_type, MPI_Datatype index_type, packed_reduction *reduce) {
    struct datatype *value = find(KIND_DATATYPE, value_type), *index = find(KIND_DATATYPE, index_type);
    int alignment = value->alignment > index->alignment ? value->alignment : index->alignment;
    struct datatype *t = define(handle, name, C_ONLY, value->size + index->size, alignment);
    t->true_extent = (value->size > index->alignment ? value->size : index->alignment) + index->size;
    t->extent = (t->true_extent + alignment - 1) / alignment * alignment;
    t->reduce = reduce, t->elements = t->num_parts = 2, t->parts = allocate(2, sizeof *t->parts);
    t->parts[0] = (struct part){value, 1}, t->parts[1] = (struct part){index, 1};
}

#define BASIC(handle, family, type) define(handle, #handle, family, sizeof(type), _Alignof(type))
#define PAIR(handle, value, index, reduce) define_pair(handle, #handle, value, index, reduce)

__attribute__((constructor)) static void predefine_datatypes(void) {
    BASIC(MPI_PACKED, C_ONLY, char), BASIC(MPI_BYTE, UNSIGNED, char), BASIC(MPI_WCHAR, SIGNED, wchar_t);
    BASIC(MPI_CHAR, (char)-1 < 0 ? SIGNED : UNSIGNED, char);
    BASIC(MPI_SIGNED_CHAR, SIGNED, char), BASIC(MPI_UNSIGNED_CHAR, UNSIGNED, char);
    BASIC(MPI_SHORT, SIGNED, short), BASIC(MPI_UNSIGNED_SHORT, UNSIGNED, short);
    BASIC(MPI_INT, SIGNED, int), BASIC(MPI_UNSIGNED, UNSIGNED, int);
    BASIC(MPI_LONG, SIGNED, long), BASIC(MPI_UNSIGNED_LONG, UNSIGNED, long);
    BASIC(MPI_LONG_LONG_INT, SIGNED, long long), BASIC(MPI_UNSIGNED_LONG_LONG, UNSIGNED, long long);
    BASIC(MPI_INT8_T, SIGNED, int8_t), BASIC(MPI_UINT8_T, UNSIGNED, int8_t);
    BASIC(MPI_INT16_T, SIGNED, int16_t), BASIC(MPI_UINT16_T, UNSIGNED, int16_t);
    BASIC(MPI_INT32_T, SIGNED, int32_t), BASIC(MPI_UINT32_T, UNSIGNED, int32_t);
    BASIC(MPI_INT64_T, SIGNED, int64_t), BASIC(MPI_UINT64_T, UNSIGNED, int64_t);
    BASIC(MPI_AINT, SIGNED, MPI_Aint), BASIC(MPI_COUNT, SIGNED, MPI_Count), BASIC(MPI_OFFSET, SIGNED, MPI_Offset);
    BASIC(MPI_FLOAT, FLOATING, float), BASIC(MPI_DOUBLE, FLOATING, double);
    BASIC(MPI_C_BOOL, BOOLEAN, bool), BASIC(MPI_CXX_BOOL, BOOLEAN, bool);
    BASIC(MPI_C_COMPLEX, COMPLEX, float _Complex), BASIC(MPI_CXX_FLOAT_COMPLEX, COMPLEX, float _Complex);
    BASIC(MPI_C_DOUBLE_COMPLEX, COMPLEX, double _Complex), BASIC(MPI_CXX_DOUBLE_COMPLEX, COMPLEX, double _Complex);
    BASIC(MPI_LONG_DOUBLE, C_ONLY, long double)->reduce = reduce_long_double;
    BASIC(MPI_C_LONG_DOUBLE_COMPLEX, C_ONLY, long double _Complex)->reduce = reduce_long_double_complex;
    BASIC(MPI_CXX_LONG_DOUBLE_COMPLEX, C_ONLY, long double _Complex)->reduce = reduce_long_double_complex;

    // Fortran's types, with gfortran's sizes.
    BASIC(MPI_CHARACTER, SIGNED, char), BASIC(MPI_LOGICAL, SIGNED, int), BASIC(MPI_INTEGER, SIGNED, int);
    BASIC(MPI_REAL, FLOATING, float), BASIC(MPI_DOUBLE_PRECISION, FLOATING, double);
    BASIC(MPI_COMPLEX, COMPLEX, float _Complex), BASIC(MPI_DOUBLE_COMPLEX, COMPLEX, double _Complex);
    BASIC(MPI_LOGICAL1, SIGNED, int8_t), BASIC(MPI_LOGICAL2, SIGNED, int16_t), BASIC(MPI_LOGICAL4, SIGNED, int32_t);
    BASIC(MPI_LOGICAL8, SIGNED, int64_t), BASIC(MPI_LOGICAL16, C_ONLY, __int128);
    BASIC(MPI_INTEGER1, SIGNED, int8_t), BASIC(MPI_INTEGER2, SIGNED, int16_t), BASIC(MPI_INTEGER4, SIGNED, int32_t);
    BASIC(MPI_INTEGER8, SIGNED, int64_t), BASIC(MPI_INTEGER16, C_ONLY, __int128)->reduce = reduce_int128;
    BASIC(MPI_REAL2, FLOATING, int16_t), BASIC(MPI_REAL4, FLOATING, float), BASIC(MPI_REAL8, FLOATING, double);
    BASIC(MPI_REAL16, C_ONLY, __int128), BASIC(MPI_COMPLEX32, C_ONLY, __int128[2]), BASIC(MPI_COMPLEX4, C_ONLY, int16_t[2]);
    BASIC(MPI_COMPLEX8, COMPLEX, float _Complex), BASIC(MPI_COMPLEX16, COMPLEX, double _Complex);

    PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT, reduce_float_int);
    PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT, reduce_double_int);
    PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT, reduce_long_int);
    PAIR(MPI_2INT, MPI_INT, MPI_INT, reduce_int_int);
    PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT, reduce_short_int);
    PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT, reduce_long_double_int);
    PAIR(MPI_2REAL, MPI_REAL, MPI_REAL, reduce_float_float);
    PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, reduce_double_double);
    PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER, reduce_int_int);
}

int match_size(int typeclass, int size, MPI_Datatype *handle) {
    static const struct { int typeclass; MPI_Datatype types[6]; } classes[] = {
        {MPIX_TYPECLASS_LOGICAL, {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16}},
        {MPI_TYPECLASS_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
        {MPI_TYPECLASS_REAL, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}},
        {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}},
    };
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        for (const MPI_Datatype *t = classes[i].types; *t && classes[i].typeclass == typeclass; t++) {
            if (((struct datatype *)find(KIND_DATATYPE, *t))->size == size) return SET(*handle, *t);
        }
    }
    return fail(MPI_ERR_ARG, "type class %d has no datatype of %d bytes", typeclass, size);
}

int get_pair_type(struct datatype *value, struct datatype *index, MPI_Datatype *handle) {
    for (uintptr_t h = (uintptr_t)MPI_FLOAT_INT; h <= (uintptr_t)MPI_2INTEGER; h++) {
        struct datatype *t = find(KIND_DATATYPE, (void *)h);
        if (t && t->parts[0].type == value && t->parts[1].type == index) return SET(*handle, (MPI_Datatype)h);
    }
    return SET(*handle, MPI_DATATYPE_NULL);
}
