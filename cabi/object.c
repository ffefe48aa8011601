// Handles, and the life of the records behind them.

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "objects.h"

enum { SLOTS = 1 << INDEX_BITS, CHUNK = 4096 };

// A slot is read with no lock, so its chunk is never freed or moved.
struct slot {
    uintptr_t handle; // the last one given out
    struct object *object; // NULL if the slot is free
    int next_free;
};

struct object *predefined[PREDEFINED];

static struct slot *chunks[SLOTS / CHUNK];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int first_free, first_unused = PREDEFINED;

static struct slot *slot_of(uintptr_t handle) {
    struct slot *chunk = __atomic_load_n(&chunks[handle % SLOTS / CHUNK], __ATOMIC_ACQUIRE);
    return chunk ? &chunk[handle % CHUNK] : NULL;
}

struct object *find_made(uintptr_t handle) {
    struct slot *s = slot_of(handle);
    return s && s->handle == handle ? s->object : NULL;
}

void *allocate(size_t count, size_t bytes) {
    void *memory = calloc(count ?: 1, bytes);
    if (!memory) {
        fprintf(stderr, "mpi: no memory is left for %zu items of %zu bytes\n", count, bytes);
        end_job(MPI_ERR_NO_MEM);
    }
    return memory;
}

static int take_slot(void) {
    int index = first_free;
    if (index) {
        first_free = slot_of(index)->next_free;
        return index;
    }
    if (first_unused == SLOTS) {
        fprintf(stderr, "mpi: %d handles are live, which is the limit; free those that are no longer needed\n", SLOTS - PREDEFINED);
        end_job(MPI_ERR_NO_MEM);
    }
    if (first_unused % CHUNK == 0) __atomic_store_n(&chunks[first_unused / CHUNK], allocate(CHUNK, sizeof(struct slot)), __ATOMIC_RELEASE);
    return first_unused++;
}

void *new_object(enum kind kind, size_t bytes, void (*destroy)(struct object *)) {
    struct object *o = allocate(1, bytes);
    o->kind = kind, o->references = o->given = 1, o->destroy = destroy;
    pthread_mutex_lock(&lock);
    int index = take_slot();
    struct slot *s = slot_of(index);
    uintptr_t generation = (s->handle / SLOTS + 1) % (1 << GENERATION_BITS);
    s->handle = o->handle = generation * SLOTS + index;
    s->object = o;
    pthread_mutex_unlock(&lock);
    return o;
}

void predefine(struct object *o, enum kind kind, const void *handle, const char *name) {
    o->kind = kind, o->handle = (uintptr_t)handle;
    set_name(o, name);
    predefined[o->handle] = o;
}

void share(struct object *o) {
    if (o->handle >= PREDEFINED) __atomic_add_fetch(&o->references, 1, __ATOMIC_RELAXED);
}

void *hand_out(struct object *o) {
    share(o);
    if (o->handle >= PREDEFINED) __atomic_add_fetch(&o->given, 1, __ATOMIC_RELAXED);
    return (void *)o->handle;
}

void release(struct object *o) {
    if (!o || o->handle < PREDEFINED || __atomic_sub_fetch(&o->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    if (o->attributes) {
        o->references = 1; // the callbacks may use the handle
        delete_attributes(o);
    }
    if (o->destroy) o->destroy(o);
    release((struct object *)o->errhandler);
    release((struct object *)o->hints);
    pthread_mutex_lock(&lock);
    struct slot *s = slot_of(o->handle);
    s->object = NULL, s->next_free = first_free;
    first_free = o->handle % SLOTS;
    pthread_mutex_unlock(&lock);
    free(o);
}

static const struct {
    const char *noun;
    int errorclass;
    const void *null;
} kinds[] = {
    [KIND_COMM] = {"communicator", MPI_ERR_COMM, MPI_COMM_NULL},
    [KIND_DATATYPE] = {"datatype", MPI_ERR_TYPE, MPI_DATATYPE_NULL},
    [KIND_ERRHANDLER] = {"error handler", MPI_ERR_ERRHANDLER, MPI_ERRHANDLER_NULL},
    [KIND_FILE] = {"file", MPI_ERR_FILE, MPI_FILE_NULL},
    [KIND_GROUP] = {"group", MPI_ERR_GROUP, MPI_GROUP_NULL},
    [KIND_INFO] = {"info", MPI_ERR_INFO, MPI_INFO_NULL},
    [KIND_KEYVAL] = {"key", MPI_ERR_KEYVAL, (void *)MPI_KEYVAL_INVALID},
    [KIND_OP] = {"operator", MPI_ERR_OP, MPI_OP_NULL},
    [KIND_WIN] = {"window", MPI_ERR_WIN, MPI_WIN_NULL},
};

int bad_handle(enum kind kind, const void *handle) {
    if (handle == kinds[kind].null) return fail(kinds[kind].errorclass, "the %s is the null handle", kinds[kind].noun);
    return fail(kinds[kind].errorclass, "%#lx is no %s: it has been freed, or was never made", (uintptr_t)handle, kinds[kind].noun);
}

int take_back(struct object *o) {
    if (o->handle < PREDEFINED) return MPI_SUCCESS;
    if (__atomic_load_n(&o->given, __ATOMIC_RELAXED) == 0) return bad_handle(o->kind, (void *)o->handle);
    __atomic_sub_fetch(&o->given, 1, __ATOMIC_RELAXED);
    release(o);
    return MPI_SUCCESS;
}

int free_object(struct object *o) {
    if (o->handle < PREDEFINED) return fail(kinds[o->kind].errorclass, "%s is predefined, and cannot be freed", o->name);
    return take_back(o);
}

int copy_text(char *to, size_t room, const char *text) {
    size_t length = strnlen(text, room - 1);
    memcpy(to, text, length);
    to[length] = '\0';
    return length;
}

int set_name(struct object *o, const char *name) {
    copy_text(o->name, sizeof o->name, name);
    return MPI_SUCCESS;
}

int get_name(const struct object *o, char *name, int *length) { return SET(*length, copy_text(name, sizeof o->name, o->name)); }

int get_null_name(const char *null, char *name, int *length) { return SET(*length, copy_text(name, MPI_MAX_OBJECT_NAME, null)); }
