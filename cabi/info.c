// Info objects: pairs of texts, in the order in which their keys were first set.

#include <pthread.h>
#include <string.h>

#include "objects.h"

// lock guards the pairs of every info.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static char *duplicate(const char *text) { return strcpy(allocate(strlen(text) + 1, 1), text); }

static struct pair *lookup(const struct info *info, const char *key) {
    for (int i = 0; i < info->length; i++) {
        if (strcmp(info->pairs[i].key, key) == 0) return &info->pairs[i];
    }
    return NULL;
}

static void replace_value(struct pair *p, const char *value) {
    char *old = p->value;
    p->value = duplicate(value);
    free(old);
}

static void append(struct info *info, const char *key, const char *value) {
    int n = info->length;
    if ((n & (n - 1)) == 0) { // there is room for the next power of two
        struct pair *grown = allocate(2 * n, sizeof *grown);
        if (n > 0) memcpy(grown, info->pairs, n * sizeof *grown);
        free(info->pairs);
        info->pairs = grown;
    }
    info->pairs[info->length++] = (struct pair){duplicate(key), duplicate(value)};
}

static void destroy_info(struct object *o) {
    struct info *info = (struct info *)o;
    for (int i = 0; i < info->length; i++) free(info->pairs[i].key), free(info->pairs[i].value);
    free(info->pairs);
}

struct info *new_info(const struct info *from) {
    struct info *info = new_object(KIND_INFO, sizeof *info, destroy_info);
    pthread_mutex_lock(&lock);
    for (int i = 0; from && i < from->length; i++) append(info, from->pairs[i].key, from->pairs[i].value);
    pthread_mutex_unlock(&lock);
    return info;
}

int dup_info(const struct info *from, MPI_Info *handle) { return SET(*handle, (MPI_Info)new_info(from)->object.handle); }

static int check_key(const char *key) {
    if (*key && strlen(key) < MPI_MAX_INFO_KEY) return MPI_SUCCESS;
    return fail(MPI_ERR_INFO_KEY, "the key has %zu bytes; it may have 1 to %d", strlen(key), MPI_MAX_INFO_KEY - 1);
}

int info_set(struct info *info, const char *key, const char *value) {
    if (check_key(key)) return MPI_ERR_INFO_KEY;
    if (strlen(value) > MPI_MAX_INFO_VAL) return fail(MPI_ERR_INFO_VALUE, "the value has %zu bytes; it may have %d", strlen(value), MPI_MAX_INFO_VAL);
    pthread_mutex_lock(&lock);
    struct pair *p = lookup(info, key);
    p ? replace_value(p, value) : append(info, key, value);
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

int info_delete(struct info *info, const char *key) {
    if (check_key(key)) return MPI_ERR_INFO_KEY;
    pthread_mutex_lock(&lock);
    struct pair *p = lookup(info, key);
    if (p) {
        free(p->key), free(p->value);
        memmove(p, p + 1, (info->pairs + --info->length - p) * sizeof *p);
    }
    pthread_mutex_unlock(&lock);
    return p ? MPI_SUCCESS : fail(MPI_ERR_INFO_NOKEY, "the info has no key \"%s\"", key);
}

// get copies as much of a value as fits in room bytes, and gives its whole length.
static int get(struct info *info, const char *key, long room, char *value, int *length, int *flag) {
    if (check_key(key)) return MPI_ERR_INFO_KEY;
    if (room < 0 || (room > 0 && !value)) return fail(MPI_ERR_ARG, "the buffer for the value is null, or its length is negative");
    pthread_mutex_lock(&lock);
    struct pair *p = lookup(info, key);
    if ((*flag = p != NULL)) {
        *length = strlen(p->value);
        if (room > 0) copy_text(value, room, p->value);
    }
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

int info_get_string(struct info *info, const char *key, int *buflen, char *value, int *flag) {
    int length = *buflen - 1;
    return get(info, key, *buflen, value, &length, flag) ?: SET(*buflen, length + 1);
}

int info_get(struct info *info, const char *key, int valuelen, char *value, int *flag) {
    return get(info, key, valuelen < 0 ? -1 : valuelen + 1L, value, &valuelen, flag);
}

int info_get_valuelen(struct info *info, const char *key, int *valuelen, int *flag) { return get(info, key, 0, NULL, valuelen, flag); }

int info_get_nthkey(struct info *info, int n, char *key) {
    pthread_mutex_lock(&lock);
    int length = info->length;
    if (n >= 0 && n < length) strcpy(key, info->pairs[n].key);
    pthread_mutex_unlock(&lock);
    return n >= 0 && n < length ? MPI_SUCCESS : fail(MPI_ERR_ARG, "key %d is outside [0, %d)", n, length);
}

// is_fixed reports whether a hint tells what the object is, which no later call changes.
static bool is_fixed(const char *key) {
    return strcmp(key, "mpi_memory_alloc_kinds") == 0 || strncmp(key, "coll", 4) == 0 || strncmp(key, "osc", 3) == 0 ||
           strcmp(key, "mpi_minimum_memory_alignment") == 0 || strcmp(key, "alloc_shared_noncontig") == 0;
}

int accept_hints(struct object *o, const struct info *info) {
    pthread_mutex_lock(&lock);
    for (int i = 0; info && i < info->length; i++) {
        struct pair *p = lookup(o->hints, info->pairs[i].key);
        if (p && !is_fixed(p->key)) replace_value(p, info->pairs[i].value);
    }
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}
