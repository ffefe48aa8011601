// Groups.

#include <string.h>

#include "objects.h"

static struct group empty = {.rank = MPI_UNDEFINED};

__attribute__((constructor)) static void predefine_empty(void) { predefine(&empty.object, KIND_GROUP, MPI_GROUP_EMPTY, "MPI_GROUP_EMPTY"); }

static void destroy_group(struct object *o) { free(((struct group *)o)->members); }

struct group *new_group(int size, const int *members) {
    if (size == 0) return &empty;
    struct group *g = new_object(KIND_GROUP, sizeof *g, destroy_group);
    g->size = size, g->rank = MPI_UNDEFINED, g->members = copy_ints(size, members).items;
    for (int i = 0; i < size; i++) {
        if (members[i] == world_rank) g->rank = i;
    }
    return g;
}

// finish_group frees members.
static int finish_group(int size, int *members, MPI_Group *handle) {
    *handle = (MPI_Group)new_group(size, members)->object.handle;
    free(members);
    return MPI_SUCCESS;
}

// ranks_in returns the rank in g of each world rank, or MPI_UNDEFINED. The caller frees it.
static int *ranks_in(struct group *g) {
    int *ranks = allocate(world_size, sizeof *ranks);
    for (int i = 0; i < world_size; i++) ranks[i] = MPI_UNDEFINED;
    for (int i = 0; i < g->size; i++) ranks[g->members[i]] = i;
    return ranks;
}

static int check_rank(struct group *g, long long rank) {
    return rank >= 0 && rank < g->size ? MPI_SUCCESS : fail(MPI_ERR_RANK, "rank %lld is outside [0, %d)", rank, g->size);
}

static int check_list(int n, const void *list) {
    return n == 0 || (n > 0 && list) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "the list is a null pointer, or its length %d is negative", n);
}

int translate_ranks(struct group *from, int n, const int *ranks, struct group *to, int *translated) {
    int code = check_list(n, ranks) ?: check_list(n, translated), *in_to = ranks_in(to);
    for (int i = 0; i < n && code == MPI_SUCCESS; i++) {
        code = ranks[i] == MPI_PROC_NULL ? SET(translated[i], MPI_PROC_NULL) : check_rank(from, ranks[i]) ?: SET(translated[i], in_to[from->members[ranks[i]]]);
    }
    free(in_to);
    return code;
}

// keep writes the members of g that are in other, or those that are not, and returns their number.
static int keep(struct group *g, struct group *other, bool in_other, int *members) {
    int n = 0, *ranks = ranks_in(other);
    for (int i = 0; i < g->size; i++) {
        if ((ranks[g->members[i]] != MPI_UNDEFINED) == in_other) members[n++] = g->members[i];
    }
    free(ranks);
    return n;
}

int compare_groups(struct group *a, struct group *b) {
    if (a->size != b->size) return MPI_UNEQUAL;
    if (a == b || memcmp(a->members, b->members, a->size * sizeof(int)) == 0) return MPI_IDENT;
    int *common = allocate(a->size, sizeof *common), n = keep(a, b, true, common);
    free(common);
    return n == a->size ? MPI_SIMILAR : MPI_UNEQUAL;
}

int group_union(struct group *a, struct group *b, MPI_Group *handle) {
    int *members = allocate(a->size + b->size, sizeof *members);
    int n = keep(a, &empty, false, members);
    return finish_group(n + keep(b, a, false, members + n), members, handle);
}

int group_filter(struct group *g, struct group *other, bool in_other, MPI_Group *handle) {
    int *members = allocate(g->size, sizeof *members);
    return finish_group(keep(g, other, in_other, members), members, handle);
}

// A choice is some ranks of a group, each at most once.
struct choice {
    struct group *group;
    bool *chosen;
    int size, *members;
};

static struct choice begin_choice(struct group *g) {
    return (struct choice){g, allocate(g->size, sizeof(bool)), 0, allocate(g->size, sizeof(int))};
}

static int choose(struct choice *c, long long rank) {
    if (check_rank(c->group, rank)) return MPI_ERR_RANK;
    if (c->chosen[rank]) return fail(MPI_ERR_RANK, "rank %lld is listed twice", rank);
    c->chosen[rank] = true;
    return SET(c->members[c->size++], c->group->members[rank]);
}

// end_choice makes a group of the choice, or of the rest, unless code is an error.
static int end_choice(struct choice *c, int code, bool include, MPI_Group *handle) {
    if (!include) {
        c->size = 0;
        for (int i = 0; i < c->group->size; i++) {
            if (!c->chosen[i]) c->members[c->size++] = c->group->members[i];
        }
    }
    free(c->chosen);
    if (code) free(c->members);
    return code ?: finish_group(c->size, c->members, handle);
}

int group_pick(struct group *g, int n, const int *ranks, bool include, MPI_Group *handle) {
    struct choice c = begin_choice(g);
    int code = check_list(n, ranks);
    for (int i = 0; i < n && code == MPI_SUCCESS; i++) code = choose(&c, ranks[i]);
    return end_choice(&c, code, include, handle);
}

static int choose_range(struct choice *c, long long first, long long last, long long stride) {
    if (stride == 0 || (last - first) * stride < 0) return fail(MPI_ERR_ARG, "a stride of %lld does not lead from %lld to %lld", stride, first, last);
    int code = MPI_SUCCESS;
    for (long long i = 0; i <= (last - first) / stride && code == MPI_SUCCESS; i++) code = choose(c, first + i * stride);
    return code;
}

int group_pick_ranges(struct group *g, int n, int ranges[][3], bool include, MPI_Group *handle) {
    struct choice c = begin_choice(g);
    int code = check_list(n, ranges);
    for (int i = 0; i < n && code == MPI_SUCCESS; i++) code = choose_range(&c, ranges[i][0], ranges[i][1], ranges[i][2]);
    return end_choice(&c, code, include, handle);
}
