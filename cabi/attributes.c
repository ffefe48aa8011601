// Attributes of communicators, datatypes and windows. No lock is held during a callback, which may
// communicate, or change the very attributes that it serves.

#include <limits.h>
#include <pthread.h>

#include "objects.h"

struct keyval {
    struct object object;
    enum kind serves;
    copy_function *copy;
    delete_function *delete;
    void *extra_state;
    bool freed; // atomic; the key lives on while attributes have it
};

// An object's attributes are a list, the newest first. Each holds a reference to its key.
struct attribute {
    struct keyval *key;
    void *value;
    struct attribute *next;
};

// lock guards every list.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int create_keyval(enum kind serves, copy_function *copy, delete_function *delete, int *keyval, void *extra_state) {
    struct keyval *key = new_object(KIND_KEYVAL, sizeof *key, NULL);
    key->serves = serves, key->copy = copy, key->delete = delete, key->extra_state = extra_state;
    return SET(*keyval, key->object.handle);
}

static int find_key(enum kind serves, int keyval, struct keyval **key) {
    if (keyval > 0 && keyval < PREDEFINED) return fail(MPI_ERR_KEYVAL, "key %d is predefined, or no key", keyval);
    if (!(*key = find(KIND_KEYVAL, (void *)(intptr_t)keyval))) return bad_handle(KIND_KEYVAL, (void *)(intptr_t)keyval);
    return (*key)->serves == serves ? MPI_SUCCESS : fail(MPI_ERR_KEYVAL, "key %d was made for another kind of object", keyval);
}

int free_keyval(enum kind serves, int *keyval) {
    struct keyval *key;
    int code = find_key(serves, *keyval, &key);
    if (code == MPI_SUCCESS && !__atomic_exchange_n(&key->freed, true, __ATOMIC_RELAXED)) release(&key->object);
    return code ?: SET(*keyval, MPI_KEYVAL_INVALID);
}

// link_to returns the link that leads to key's attribute, or to the end. It needs the lock.
static struct attribute **link_to(struct object *o, struct keyval *key) {
    struct attribute **link = &o->attributes;
    while (*link && (*link)->key != key) link = &(*link)->next;
    return link;
}

static bool lookup(struct object *o, struct keyval *key, void **value) {
    pthread_mutex_lock(&lock);
    struct attribute *a = *link_to(o, key);
    if (a) *value = a->value;
    pthread_mutex_unlock(&lock);
    return a != NULL;
}

static void store(struct object *o, struct keyval *key, void *value) {
    pthread_mutex_lock(&lock);
    struct attribute *a = *link_to(o, key);
    if (!a) {
        a = allocate(1, sizeof *a);
        a->key = key, a->next = o->attributes;
        o->attributes = a;
        share(&key->object);
    }
    a->value = value;
    pthread_mutex_unlock(&lock);
}

static int from_callback(int code, const char *which, int keyval) {
    return code ? fail(code, "the %s callback of key %d has failed", which, keyval) : code;
}

// call_delete does nothing if o has no such attribute.
static int call_delete(struct object *o, struct keyval *key) {
    void *value;
    int keyval = key->object.handle;
    if (!key->delete || !lookup(o, key, &value)) return MPI_SUCCESS;
    return from_callback(key->delete((void *)o->handle, keyval, value, key->extra_state), "delete", keyval);
}

// remove_attribute keeps the attribute if its callback fails.
static int remove_attribute(struct object *o, struct keyval *key) {
    int code = call_delete(o, key);
    if (code) return code;
    pthread_mutex_lock(&lock);
    struct attribute **link = link_to(o, key), *a = *link;
    if (a) *link = a->next;
    pthread_mutex_unlock(&lock);
    if (a) release(&key->object);
    free(a);
    return MPI_SUCCESS;
}

int set_attribute(struct object *o, int keyval, void *value) {
    struct keyval *key;
    int code = find_key(o->kind, keyval, &key) ?: call_delete(o, key);
    if (code == MPI_SUCCESS) store(o, key, value);
    return code;
}

// predefined_comm_attribute returns the value of a predefined key, or NULL if it has none.
static int *predefined_comm_attribute(int keyval) {
    static int tag_ub = INT_MAX, io = MPI_ANY_SOURCE, host = MPI_PROC_NULL, wtime_is_global = false;
    switch (keyval) {
    case MPI_TAG_UB: return &tag_ub;
    case MPI_IO: return &io;
    case MPI_HOST: return &host;
    case MPI_WTIME_IS_GLOBAL: return &wtime_is_global;
    case MPI_LASTUSEDCODE: return &last_used_code;
    case MPI_UNIVERSE_SIZE: return &world_size;
    default: return NULL;
    }
}

int get_attribute(struct object *o, int keyval, void **value, int *flag) {
    if (o->kind == KIND_COMM && keyval >= MPI_TAG_UB && keyval <= MPI_UNIVERSE_SIZE) {
        int *known = predefined_comm_attribute(keyval);
        if (known) *value = known;
        return SET(*flag, known != NULL);
    }
    if (o->kind == KIND_WIN && predefined_win_attribute((struct win *)o, keyval, value)) return SET(*flag, true);
    struct keyval *key;
    return find_key(o->kind, keyval, &key) ?: SET(*flag, lookup(o, key, value));
}

int delete_attribute(struct object *o, int keyval) {
    struct keyval *key;
    return find_key(o->kind, keyval, &key) ?: remove_attribute(o, key);
}

// keys_of returns a reference to each key of o, the newest first, and then NULL.
static struct keyval **keys_of(struct object *o) {
    pthread_mutex_lock(&lock);
    size_t n = 0;
    for (struct attribute *a = o->attributes; a; a = a->next) n++;
    struct keyval **keys = allocate(n + 1, sizeof *keys), **next = keys;
    for (struct attribute *a = o->attributes; a; a = a->next) share(&(*next++ = a->key)->object);
    pthread_mutex_unlock(&lock);
    return keys;
}

static int copy_attribute(struct object *to, struct object *from, struct keyval *key) {
    void *value, *copy = NULL;
    int keyval = key->object.handle, flag = false, code = MPI_SUCCESS;
    if (!key->copy || !lookup(from, key, &value)) return MPI_SUCCESS;
    if (key->copy == (copy_function *)MPI_COMM_DUP_FN) { // each kind's has this value
        copy = value, flag = true;
    } else {
        code = from_callback(key->copy((void *)from->handle, keyval, key->extra_state, value, &copy, &flag), "copy", keyval);
    }
    if (code == MPI_SUCCESS && flag) store(to, key, copy);
    return code;
}

int copy_attributes(struct object *to, struct object *from) {
    struct keyval **keys = keys_of(from), **key = keys;
    int code = MPI_SUCCESS;
    while (*key) key++;
    while (key > keys) {
        key--;
        code = code ?: copy_attribute(to, from, *key);
        release(&(*key)->object);
    }
    free(keys);
    return code;
}

int delete_attributes(struct object *o) {
    int code = MPI_SUCCESS;
    while (o->attributes && code == MPI_SUCCESS) { // a callback may set more
        struct keyval **keys = keys_of(o);
        for (struct keyval **key = keys; *key; key++) {
            code = code ?: remove_attribute(o, *key);
            release(&(*key)->object);
        }
        free(keys);
    }
    return code;
}
