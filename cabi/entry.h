// What the generated entry points are made of.

#pragma once

#include <limits.h>
#include <time.h>

#include "objects.h"

// ENTRY defines the PMPI_ function. The MPI_ name is a weak alias, which a profiler may replace.
#define ENTRY(result, name, params) \
    result name params __attribute__((weak, alias("P" #name))); \
    result P##name params

static inline int need_running(void) {
    enum phase now = current_phase();
    if (now == RUNNING) return MPI_SUCCESS;
    return fail(MPI_ERR_OTHER, now == BEFORE_INIT ? "MPI_Init has not been called" : "MPI_Finalize has been called");
}

static inline int need_pointer(const void *pointer, const char *name) {
    return pointer ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is a null pointer", name);
}

static inline int need_object(const void *record, enum kind kind, const void *handle) {
    return record ? MPI_SUCCESS : bad_handle(kind, handle);
}

static inline int unsupported(void) { return fail(MPI_ERR_UNSUPPORTED_OPERATION, "Mica does not support this function"); }

static inline int narrow(MPI_Count n) { return n < INT_MIN || n > INT_MAX ? MPI_UNDEFINED : n; }

static inline int finish(int code, const char *function, enum kind kind, const void *owner) {
    return __builtin_expect(code == MPI_SUCCESS, true) ? code : raise_error(code, function, kind, owner);
}
