// Error classes, codes and their texts. Mica's own codes are the classes themselves.

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "objects.h"

#define CLASS(name, text) [name] = #name ": " text

static const char *const class_texts[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid operator"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    CLASS(MPI_ERR_OTHER, "call failed"),
    CLASS(MPI_ERR_INTERN, "internal error"),
    CLASS(MPI_ERR_PENDING, "request still pending"),
    CLASS(MPI_ERR_IN_STATUS, "the statuses have the errors"),
    CLASS(MPI_ERR_ACCESS, "permission denied"),
    CLASS(MPI_ERR_AMODE, "invalid access mode"),
    CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    CLASS(MPI_ERR_BASE, "invalid base address"),
    CLASS(MPI_ERR_CONVERSION, "conversion failed"),
    CLASS(MPI_ERR_DISP, "invalid displacement"),
    CLASS(MPI_ERR_DUP_DATAREP, "data representation already registered"),
    CLASS(MPI_ERR_FILE_EXISTS, "file exists"),
    CLASS(MPI_ERR_FILE_IN_USE, "file in use"),
    CLASS(MPI_ERR_FILE, "invalid file"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO, "invalid info"),
    CLASS(MPI_ERR_IO, "file access failed"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    CLASS(MPI_ERR_NAME, "no such service name"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_NOT_SAME, "ranks disagree"),
    CLASS(MPI_ERR_NO_SPACE, "no space left"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    CLASS(MPI_ERR_PORT, "invalid port"),
    CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "file is read-only"),
    CLASS(MPI_ERR_RMA_ATTACH, "memory cannot be attached"),
    CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    CLASS(MPI_ERR_RMA_RANGE, "access outside a window"),
    CLASS(MPI_ERR_RMA_SHARED, "memory cannot be shared"),
    CLASS(MPI_ERR_RMA_SYNC, "wrong synchronization of a window"),
    CLASS(MPI_ERR_SERVICE, "invalid service name"),
    CLASS(MPI_ERR_SIZE, "invalid size"),
    CLASS(MPI_ERR_SPAWN, "spawn failed"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_WIN, "invalid window"),
    CLASS(MPI_ERR_RMA_FLAVOR, "wrong flavor of window"),
    CLASS(MPI_ERR_PROC_ABORTED, "peer aborted"),
    CLASS(MPI_ERR_VALUE_TOO_LARGE, "value too large"),
    CLASS(MPI_ERR_SESSION, "invalid session"),
    CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    CLASS(MPI_ERR_ABI, "invalid use of the ABI"),
    CLASS(MPIX_ERR_PROC_FAILED, "peer failed"),
    CLASS(MPIX_ERR_PROC_FAILED_PENDING, "possible sender failed"),
    CLASS(MPIX_ERR_REVOKED, "communicator revoked"),
};

enum { CLASSES = sizeof class_texts / sizeof *class_texts, FIRST_USER_CODE = MPI_ERR_LASTCODE + 1 };

// A thread's error is noted where it is found, and settled as its call returns. Error_string gives
// the cause of the last one, for as long as the thread has no other.
struct failure {
    char noted[MPI_MAX_ERROR_STRING], settled[MPI_MAX_ERROR_STRING];
    uintptr_t owner;
    int code;
};

// It is not __thread: dlopen has little room for the thread-local data of a library with Go in it.
static pthread_key_t failure_key;

__attribute__((constructor)) static void create_failure_key(void) { pthread_key_create(&failure_key, free); }

static struct failure *thread_failure(void) {
    struct failure *failure = pthread_getspecific(failure_key);
    if (!failure) pthread_setspecific(failure_key, failure = allocate(1, sizeof *failure));
    return failure;
}

int fail(int errorclass, const char *format, ...) {
    struct failure *failure = thread_failure();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->noted, sizeof failure->noted, format, arguments);
    va_end(arguments);
    return errorclass;
}

void note_failure(const char *cause, uintptr_t owner) {
    struct failure *failure = thread_failure();
    copy_text(failure->noted, sizeof failure->noted, cause);
    failure->owner = owner;
}

uintptr_t settle_failure(int code, const char *function) {
    struct failure *failure = thread_failure();
    uintptr_t owner = failure->owner;
    snprintf(failure->settled, sizeof failure->settled, "%.50s%s%.400s", function, *failure->noted ? ": " : "", failure->noted);
    failure->code = code, failure->owner = 0, *failure->noted = '\0';
    return owner;
}

// The application's classes and codes, from FIRST_USER_CODE on. A free entry has the class 0.
static struct user_error { int errorclass; char *text; } *user_errors;
static int user_error_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int last_used_code = MPI_ERR_LASTCODE;

static bool is_predefined(int code) {
    return (code >= 0 && code < CLASSES && class_texts[code]) || (code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC) ||
           code == MPI_ERR_LASTCODE;
}

// user_error needs the lock.
static struct user_error *user_error(int code) {
    if (code < FIRST_USER_CODE || code - FIRST_USER_CODE >= user_error_count) return NULL;
    struct user_error *e = &user_errors[code - FIRST_USER_CODE];
    return e->errorclass ? e : NULL;
}

static int no_such_code(int code) { return fail(MPI_ERR_ARG, "%d is %s", code, is_predefined(code) ? "predefined" : "no error code"); }

int error_class(int code, int *errorclass) {
    if (is_predefined(code)) return SET(*errorclass, code);
    pthread_mutex_lock(&lock);
    struct user_error *e = user_error(code);
    int result = e ? SET(*errorclass, e->errorclass) : no_such_code(code);
    pthread_mutex_unlock(&lock);
    return result;
}

int error_string(int code, char *string, int *length) {
    if (is_predefined(code)) {
        const char *text = code < CLASSES ? class_texts[code] : code == MPI_ERR_LASTCODE ? "MPI_ERR_LASTCODE" : "error of the tool interface";
        struct failure *failure = thread_failure();
        bool is_last = code != MPI_SUCCESS && code == failure->code;
        return SET(*length, snprintf(string, MPI_MAX_ERROR_STRING, "%s%s%.430s", text, is_last ? ", in " : "", is_last ? failure->settled : ""));
    }
    pthread_mutex_lock(&lock);
    struct user_error *e = user_error(code);
    int result = e ? SET(*length, copy_text(string, MPI_MAX_ERROR_STRING, e->text ?: "")) : no_such_code(code);
    pthread_mutex_unlock(&lock);
    return result;
}

static void find_last_class(void) {
    int code = FIRST_USER_CODE + user_error_count - 1;
    while (code >= FIRST_USER_CODE && user_errors[code - FIRST_USER_CODE].errorclass != code) code--;
    last_used_code = code;
}

// add_error adds a code of a class, or with 0 a class.
static int add_error(int errorclass, int *code) {
    pthread_mutex_lock(&lock);
    int i = user_error_count;
    while (i > 0 && !user_errors[i - 1].errorclass) i--;
    struct user_error *grown = realloc(user_errors, (i + 1) * sizeof *grown);
    if (grown) {
        *code = FIRST_USER_CODE + i;
        grown[i] = (struct user_error){errorclass ?: *code, NULL};
        user_errors = grown, user_error_count = i + 1;
        find_last_class();
    }
    pthread_mutex_unlock(&lock);
    return grown ? MPI_SUCCESS : fail(MPI_ERR_NO_MEM, "no memory is left for an error code");
}

int add_error_class(int *errorclass) { return add_error(0, errorclass); }

int add_error_code(int errorclass, int *code) {
    int its_class;
    if (errorclass == MPI_SUCCESS || error_class(errorclass, &its_class) || its_class != errorclass) {
        return fail(MPI_ERR_ARG, "%d is no error class", errorclass);
    }
    return add_error(errorclass, code);
}

int set_error_string(int code, const char *string) {
    if (string && strlen(string) >= MPI_MAX_ERROR_STRING) return fail(MPI_ERR_ARG, "the text is longer than MPI_MAX_ERROR_STRING");
    pthread_mutex_lock(&lock);
    struct user_error *e = user_error(code);
    int result = !e ? no_such_code(code) : !string && !e->text ? fail(MPI_ERR_ARG, "error code %d has no text", code) : MPI_SUCCESS;
    if (result == MPI_SUCCESS) {
        free(e->text);
        e->text = string ? strdup(string) : NULL;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static int check_removable(int code, bool is_class) {
    struct user_error *e = user_error(code);
    if (!e) return no_such_code(code);
    if (is_class != (e->errorclass == code)) return fail(MPI_ERR_ARG, "%d is an error %s", code, is_class ? "code" : "class");
    if (e->text) return fail(MPI_ERR_ARG, "%d still has its text; remove that first", code);
    for (int i = 0; i < user_error_count; i++) {
        if (user_errors[i].errorclass == code && &user_errors[i] != e) return fail(MPI_ERR_ARG, "class %d still has the code %d", code, FIRST_USER_CODE + i);
    }
    return MPI_SUCCESS;
}

int remove_error(int code, bool is_class) {
    pthread_mutex_lock(&lock);
    int result = check_removable(code, is_class) ?: SET(user_error(code)->errorclass, 0);
    find_last_class();
    pthread_mutex_unlock(&lock);
    return result;
}
