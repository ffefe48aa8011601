// Error handlers. They run in C, on the caller's thread, after Go has returned.

#include <pthread.h>
#include <stdio.h>

#include "objects.h"

static struct errhandler are_fatal, abort_job, return_code;

// default_file holds the handler of MPI_FILE_NULL.
static struct object default_file = {.handle = (uintptr_t)MPI_FILE_NULL, .kind = KIND_FILE, .errhandler = &return_code};

// lock guards every object's errhandler. While that is NULL, errors are fatal.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void predefine_errhandlers(void) {
    predefine(&are_fatal.object, KIND_ERRHANDLER, MPI_ERRORS_ARE_FATAL, "MPI_ERRORS_ARE_FATAL");
    predefine(&abort_job.object, KIND_ERRHANDLER, MPI_ERRORS_ABORT, "MPI_ERRORS_ABORT");
    predefine(&return_code.object, KIND_ERRHANDLER, MPI_ERRORS_RETURN, "MPI_ERRORS_RETURN");
}

struct object *file_or_default(struct file *file) { return file ? &file->object : &default_file; }

struct errhandler *handler_of(struct object *o) {
    pthread_mutex_lock(&lock);
    struct errhandler *handler = o && o->errhandler ? o->errhandler : &are_fatal;
    share(&handler->object);
    pthread_mutex_unlock(&lock);
    return handler;
}

void inherit_errhandler(struct object *child, struct object *parent) { child->errhandler = handler_of(parent); }

int create_errhandler(enum kind serves, errhandler_function *function, MPI_Errhandler *handle) {
    if (!function) return fail(MPI_ERR_ARG, "the function is a null pointer");
    struct errhandler *handler = new_object(KIND_ERRHANDLER, sizeof *handler, NULL);
    handler->serves = serves, handler->function = function;
    return SET(*handle, (MPI_Errhandler)handler->object.handle);
}

int set_errhandler(struct object *o, struct errhandler *handler) {
    if (handler->function && handler->serves != o->kind) return fail(MPI_ERR_ERRHANDLER, "the error handler was made for another kind of object");
    share(&handler->object);
    pthread_mutex_lock(&lock);
    struct errhandler *old = o->errhandler;
    o->errhandler = handler;
    pthread_mutex_unlock(&lock);
    release((struct object *)old);
    return MPI_SUCCESS;
}

int get_errhandler(struct object *o, MPI_Errhandler *handle) {
    struct errhandler *handler = handler_of(o);
    *handle = hand_out(&handler->object);
    release(&handler->object);
    return MPI_SUCCESS;
}

static void end_job_for(int code) {
    char text[MPI_MAX_ERROR_STRING];
    int length, errorclass;
    if (error_string(code, text, &length) || length == 0) snprintf(text, sizeof text, "error code %d", code);
    if (current_phase() == BEFORE_INIT) {
        fprintf(stderr, "mpi: %s\n", text);
    } else {
        fprintf(stderr, "mpi: rank %d: %s\n", world_rank, text);
    }
    end_job(error_class(code, &errorclass) || errorclass > MPI_ERR_LASTCODE ? MPI_ERR_OTHER : errorclass);
}

// invoke takes the reference, and returns the code as the handler has left it.
static int invoke(struct errhandler *handler, uintptr_t handle, int code) {
    errhandler_function *function = handler->function;
    bool returns = handler == &return_code;
    release(&handler->object); // first, since the function may throw or jump
    if (function) {
        function(&handle, &code);
    } else if (!returns) {
        end_job_for(code);
    }
    return code;
}

int call_errhandler(struct object *o, int code) {
    settle_failure(code, "the application");
    invoke(handler_of(o), o->handle, code);
    return MPI_SUCCESS;
}

// An error that belongs to no object goes to MPI_COMM_SELF. Until that is given a handler it goes
// to MPI_COMM_WORLD, as programs written before MPI-4 expect.
struct object *default_owner(void) {
    if (current_phase() != RUNNING) return NULL;
    struct object *self = find(KIND_COMM, MPI_COMM_SELF);
    return self->errhandler ? self : find(KIND_COMM, MPI_COMM_WORLD);
}

int raise_error(int code, const char *function, enum kind kind, const void *handle) {
    uintptr_t blamed = settle_failure(code, function);
    struct object *o = blamed < PREDEFINED ? predefined[blamed] : find_made(blamed);
    o = o ?: find(kind, handle) ?: kind == KIND_FILE ? &default_file : default_owner();
    if (o && o->kind == KIND_ERRHANDLER) {
        share(o);
        return invoke((struct errhandler *)o, (uintptr_t)MPI_COMM_NULL, code);
    }
    return invoke(handler_of(o), o ? o->handle : 0, code);
}
