// Operators.

#include <limits.h>

#include "objects.h"

static void define(MPI_Op handle, const char *name) {
    struct op *op = allocate(1, sizeof *op);
    predefine(&op->object, KIND_OP, handle, name);
    op->commutes = handle != MPI_REPLACE && handle != MPI_NO_OP;
}

#define DEFINE(handle) define(handle, #handle)

__attribute__((constructor)) static void predefine_ops(void) {
    DEFINE(MPI_SUM), DEFINE(MPI_PROD), DEFINE(MPI_MIN), DEFINE(MPI_MAX), DEFINE(MPI_MINLOC), DEFINE(MPI_MAXLOC);
    DEFINE(MPI_LAND), DEFINE(MPI_LOR), DEFINE(MPI_LXOR), DEFINE(MPI_BAND), DEFINE(MPI_BOR), DEFINE(MPI_BXOR);
    DEFINE(MPI_REPLACE), DEFINE(MPI_NO_OP);
}

int create_op(MPI_User_function *function, MPI_User_function_c *large_function, int commutes, MPI_Op *handle) {
    if (!function && !large_function) return fail(MPI_ERR_ARG, "the function is a null pointer");
    struct op *op = new_object(KIND_OP, sizeof *op, NULL);
    op->function = function, op->large_function = large_function, op->commutes = commutes;
    return SET(*handle, (MPI_Op)op->object.handle);
}

void apply_user_op(struct op *op, uintptr_t in, uintptr_t inout, MPI_Count count, struct datatype *t) {
    for (MPI_Count done = 0, most = op->function ? INT_MAX : count; done < count; done += most) {
        MPI_Datatype handle = (MPI_Datatype)t->object.handle;
        MPI_Count length = count - done < most ? count - done : most;
        void *from = (void *)(in + done * t->extent), *to = (void *)(inout + done * t->extent);
        op->function ? op->function(from, to, &(int){length}, &handle) : op->large_function(from, to, &length, &handle);
    }
}
