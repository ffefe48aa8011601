// The records behind the handles, and what the chapters share. A function that returns an int
// returns MPI_SUCCESS or an error code, so a chain of `?:` stops at the first error.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
#include "mpi.h"
#pragma GCC visibility pop

// SET is an assignment that succeeds.
#define SET(place, value) ((place) = (value), MPI_SUCCESS)

// object.c

enum kind { KIND_COMM, KIND_DATATYPE, KIND_ERRHANDLER, KIND_FILE, KIND_GROUP, KIND_INFO, KIND_KEYVAL, KIND_OP, KIND_WIN };

// A handle below PREDEFINED is the ABI's. Any other has a slot's index in its low bits, and above
// those a count of the slot's uses, which tells a freed handle from its successor. It fits in an int.
enum { PREDEFINED = 4096, INDEX_BITS = 23, GENERATION_BITS = 6 };

// Every record begins with an object.
struct object {
    uintptr_t handle;
    enum kind kind;
    int references; // atomic
    int given; // atomic; how many of those are the application's to free
    void (*destroy)(struct object *); // lets go of what the rest of the record holds; may be NULL
    struct errhandler *errhandler;
    struct attribute *attributes;
    struct info *hints;
    char name[MPI_MAX_OBJECT_NAME];
};

extern struct object *predefined[PREDEFINED];
struct object *find_made(uintptr_t handle);

// find returns a handle's record, or NULL if that is no live object of this kind.
static inline void *find(enum kind kind, const void *handle) {
    uintptr_t value = (uintptr_t)handle;
    struct object *o = value < PREDEFINED ? predefined[value] : find_made(value);
    return o && o->kind == kind ? o : NULL;
}

void *allocate(size_t count, size_t bytes); // zeroed; ends the job if memory is out
void *new_object(enum kind, size_t bytes, void (*destroy)(struct object *));
void predefine(struct object *, enum kind, const void *handle, const char *name);
void share(struct object *); // adds a reference of the library's
void release(struct object *);
void *hand_out(struct object *); // adds one of the application's, as a new object has, and returns the handle
int take_back(struct object *);
int free_object(struct object *); // take_back, for what must not be predefined
int bad_handle(enum kind, const void *handle);
int set_name(struct object *, const char *name);
int get_name(const struct object *, char *name, int *length);
int get_null_name(const char *null, char *name, int *length);
int copy_text(char *to, size_t room, const char *text); // returns the length copied

// errors.c, errhandler.c

typedef void errhandler_function(void *handle, int *code, ...);

struct errhandler {
    struct object object;
    enum kind serves;
    errhandler_function *function; // NULL if predefined
};

extern int last_used_code;

// fail notes the cause of this thread's error, and returns its class.
int fail(int errorclass, const char *format, ...) __attribute__((format(printf, 2, 3)));
void note_failure(const char *cause, uintptr_t owner); // if owner is live, its handler gets the error
uintptr_t settle_failure(int code, const char *function); // for Error_string; returns that owner
int raise_error(int code, const char *function, enum kind, const void *handle);
struct object *default_owner(void);
int error_class(int code, int *errorclass);
int error_string(int code, char *string, int *length);
int add_error_class(int *errorclass);
int add_error_code(int errorclass, int *code);
int set_error_string(int code, const char *string);
int remove_error(int code, bool is_class);

struct file;
struct object *file_or_default(struct file *);
struct errhandler *handler_of(struct object *); // returns a new reference; takes NULL too
void inherit_errhandler(struct object *child, struct object *parent);
int create_errhandler(enum kind serves, errhandler_function *, MPI_Errhandler *);
int set_errhandler(struct object *, struct errhandler *);
int get_errhandler(struct object *, MPI_Errhandler *);
int call_errhandler(struct object *, int code);

// environment.c

enum phase { BEFORE_INIT, RUNNING, FINALIZED };
extern enum phase phase; // atomic
extern int thread_level, world_rank, world_size;

static inline enum phase current_phase(void) { return __atomic_load_n(&phase, __ATOMIC_ACQUIRE); }

struct timespec;
void begin_running(int level);
void end_running(void);
int end_job(int code);
bool is_main_thread(void);
int get_library_version(char *version, int *length);
int get_processor_name(char *name, int *length);
int alloc_mem(MPI_Aint size, struct info *, void **base);
double seconds(int (*clock)(int, struct timespec *));
int create_environment_info(int argc, char **argv, MPI_Info *);
int get_abi_info(MPI_Info *);

// info.c

struct info {
    struct object object;
    int length;
    struct pair { char *key, *value; } *pairs;
};

struct info *new_info(const struct info *copy_of); // which may be NULL
int dup_info(const struct info *, MPI_Info *);
int info_set(struct info *, const char *key, const char *value);
int info_delete(struct info *, const char *key);
int info_get_string(struct info *, const char *key, int *buflen, char *value, int *flag);
int info_get(struct info *, const char *key, int valuelen, char *value, int *flag);
int info_get_valuelen(struct info *, const char *key, int *valuelen, int *flag);
int info_get_nthkey(struct info *, int n, char *key);
int accept_hints(struct object *, const struct info *); // changes only the hints that the object has

// attributes.c

typedef int copy_function(void *handle, int keyval, void *extra_state, void *value, void *copy, int *flag);
typedef int delete_function(void *handle, int keyval, void *value, void *extra_state);

int create_keyval(enum kind serves, copy_function *, delete_function *, int *keyval, void *extra_state);
int free_keyval(enum kind serves, int *keyval);
int set_attribute(struct object *, int keyval, void *value);
int get_attribute(struct object *, int keyval, void **value, int *flag);
int delete_attribute(struct object *, int keyval);
int copy_attributes(struct object *to, struct object *from);
int delete_attributes(struct object *);

// group.c

struct group {
    struct object object;
    int size, rank;
    int *members; // their world ranks
};

struct group *new_group(int size, const int *members);
int translate_ranks(struct group *from, int n, const int *ranks, struct group *to, int *translated);
int compare_groups(struct group *, struct group *);
int group_union(struct group *, struct group *, MPI_Group *);
int group_filter(struct group *, struct group *other, bool in_other, MPI_Group *);
int group_pick(struct group *, int n, const int *ranks, bool include, MPI_Group *);
int group_pick_ranges(struct group *, int n, int ranges[][3], bool include, MPI_Group *);

// comm.c, topology.c

struct ints { int length, *items; };

struct topology {
    int kind;
    struct ints dims, periods;                                // of MPI_CART
    struct ints index, edges;                                 // of MPI_GRAPH
    struct ints sources, source_weights, dests, dest_weights; // of MPI_DIST_GRAPH
    bool weighted;
};

struct comm {
    struct object object;
    struct group *group, *remote; // remote is NULL in an intracommunicator
    struct topology topology;
};

struct comm *new_comm(uintptr_t predefined_handle); // or 0
int need_inter(struct comm *);
int compare_comms(struct comm *, struct comm *);

struct ints copy_ints(int length, const int *items);
void copy_topology(struct topology *to, struct topology *from);
void free_topology(struct topology *);
int need_topology(struct comm *, int kind);
int map_ranks(struct comm *, long long ranks, int *newrank);
int cart_map(struct comm *, int ndims, const int *dims, int *newrank);
int cart_get(struct comm *, int maxdims, int *dims, int *periods, int *coords);
int cart_rank(struct comm *, const int *coords, int *rank);
int cart_coords(struct comm *, int rank, int maxdims, int *coords);
int cart_shift(struct comm *, int direction, int disp, int *source, int *dest);
int graph_get(struct comm *, int maxindex, int maxedges, int *index, int *edges);
int graph_neighbors_count(struct comm *, int rank, int *count);
int graph_neighbors(struct comm *, int rank, int maxneighbors, int *neighbors);
int dist_graph_neighbors_count(struct comm *, int *indegree, int *outdegree, int *weighted);
int dist_graph_neighbors(struct comm *, int maxin, int *sources, int *source_weights, int maxout, int *dests, int *dest_weights);

// datatype.c, predefined.c

// A family says how the predefined operators treat a predefined type.
enum family { DERIVED, SIGNED, UNSIGNED, FLOATING, COMPLEX, BOOLEAN, C_ONLY };

// A packed_reduction applies a predefined operator to packed elements that Go has no type for. It
// reports whether the operator has a meaning, even for no elements.
typedef bool packed_reduction(MPI_Op, const char *in, char *inout, size_t count);

struct datatype {
    struct object object;
    MPI_Count size, lb, extent, true_lb, true_extent;
    MPI_Count elements; // how many basic elements it holds
    bool committed;
    bool permanent; // predefined, or a Fortran kind, which is never freed

    // Of a predefined type.
    enum family family;
    int alignment;
    packed_reduction *reduce; // of the family C_ONLY; may be NULL

    // The arguments of the constructor. A predefined pair has its two parts, too.
    int combiner;
    MPI_Count num_integers, num_addresses, num_large_counts, num_parts;
    MPI_Count *numbers; // the integers, then the addresses, then the large counts
    struct part { struct datatype *type; MPI_Count count; } *parts; // count is of all its blocks together
};

struct datatype *new_datatype(MPI_Count numbers, MPI_Count parts);
int commit_type(MPI_Datatype);
int free_type(struct datatype *);
int get_envelope(struct datatype *, MPI_Count *integers, MPI_Count *addresses, MPI_Count *large_counts, MPI_Count *types, int *combiner);
int get_small_envelope(struct datatype *, int *integers, int *addresses, int *types, int *combiner);
int get_contents(struct datatype *, MPI_Count max_integers, MPI_Count max_addresses, MPI_Count max_large_counts, MPI_Count max_types,
                 int *integers, MPI_Aint *addresses, MPI_Count *large_counts, MPI_Datatype *types);
int pack_size(MPI_Count count, struct datatype *, MPI_Count *size);
int match_size(int typeclass, int size, MPI_Datatype *);
int get_pair_type(struct datatype *value, struct datatype *index, MPI_Datatype *);
bool reduce_packed(struct datatype *, uintptr_t op, uintptr_t in, uintptr_t inout, size_t count);

// status.c

// The fields of MPI_internal. A status is aligned only as an int is.
enum { STATUS_BYTES_LOW, STATUS_BYTES_HIGH, STATUS_CANCELLED };

int get_count(const MPI_Status *, struct datatype *, MPI_Count *count);
int get_elements(const MPI_Status *, struct datatype *, MPI_Count *count);
int set_elements(MPI_Status *, struct datatype *, MPI_Count count);

// op.c

struct op {
    struct object object;
    bool commutes;
    MPI_User_function *function; // both are NULL if it is predefined
    MPI_User_function_c *large_function;
};

int create_op(MPI_User_function *, MPI_User_function_c *, int commutes, MPI_Op *);
void apply_user_op(struct op *, uintptr_t in, uintptr_t inout, MPI_Count count, struct datatype *);

#include "file.h"
#include "signals.h"
#include "window.h"
