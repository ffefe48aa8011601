// The state of the library, and what it says of itself and of the process.

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "objects.h"
#include "_cgo_export.h"

enum phase phase;
int thread_level, world_rank, world_size;

static pthread_t main_thread;
static struct info environment;
static int process_argc;
static char **process_argv;

static void set_number(struct info *info, const char *key, int value) {
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    info_set(info, key, text);
}

static const char *level_name(int level) {
    switch (level) {
    case MPI_THREAD_SINGLE: return "MPI_THREAD_SINGLE";
    case MPI_THREAD_FUNNELED: return "MPI_THREAD_FUNNELED";
    case MPI_THREAD_SERIALIZED: return "MPI_THREAD_SERIALIZED";
    default: return "MPI_THREAD_MULTIPLE";
    }
}

static void describe_process(struct info *info, int argc, char **argv) {
    char text[MPI_MAX_INFO_VAL];
    if (argc > 0) {
        copy_text(text, sizeof text, argv[0]);
        info_set(info, "command", text);
    }
    size_t used = 0;
    for (int i = 1; i < argc && used < sizeof text; i++) used += snprintf(text + used, sizeof text - used, i > 1 ? " %s" : "%s", argv[i]);
    if (used > 0) info_set(info, "argv", text);
    struct utsname system;
    if (uname(&system) == 0) {
        info_set(info, "host", system.nodename);
        info_set(info, "arch", system.machine);
    }
    if (getcwd(text, sizeof text)) info_set(info, "wdir", text);
}

// glibc passes a constructor the arguments of main.
__attribute__((constructor)) static void predefine_environment(int argc, char **argv) {
    process_argc = argc, process_argv = argv;
    predefine(&environment.object, KIND_INFO, MPI_INFO_ENV, "MPI_INFO_ENV");
}

int create_environment_info(int argc, char **argv, MPI_Info *handle) {
    struct info *info = new_info(NULL);
    describe_process(info, argv ? argc : process_argc, argv ?: process_argv);
    return SET(*handle, (MPI_Info)info->object.handle);
}

void begin_running(int level) {
    thread_level = level, main_thread = pthread_self();
    describe_process(&environment, process_argc, process_argv);
    set_number(&environment, "maxprocs", world_size);
    info_set(&environment, "thread_level", level_name(level));
    // A launcher reads a pipe, and kills the ranks when one fails. Their last lines must not be lost.
    if (world_size > 1) setlinebuf(stdout);
    __atomic_store_n(&phase, RUNNING, __ATOMIC_RELEASE);
}

void end_running(void) { __atomic_store_n(&phase, FINALIZED, __ATOMIC_RELEASE); }

int end_job(int code) {
    fflush(NULL);
    // A handler may have interrupted Go, which cannot be entered again. The launcher ends the other ranks.
    if (current_phase() == RUNNING && !in_signal_handler()) abortJob(code);
    _exit(code & 0xff ?: 1);
}

bool is_main_thread(void) { return pthread_equal(pthread_self(), main_thread); }

int get_library_version(char *version, int *length) {
    return SET(*length, snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Mica " MICA_VERSION ", standard ABI %d.%d", MPI_ABI_VERSION, MPI_ABI_SUBVERSION));
}

int get_processor_name(char *name, int *length) {
    if (gethostname(name, MPI_MAX_PROCESSOR_NAME)) return fail(MPI_ERR_OTHER, "gethostname: %s", strerror(errno));
    return SET(*length, strlen(name));
}

int alloc_mem(MPI_Aint size, struct info *info, void **base) {
    if (size < 0) return fail(MPI_ERR_SIZE, "size %ld is negative", size);
    size_t alignment = 64; // a cache line
    char asked[32];
    int found = false;
    if (info) info_get(info, "mpi_minimum_memory_alignment", sizeof asked - 1, asked, &found);
    if (found && strtoul(asked, NULL, 10) > alignment) alignment = strtoul(asked, NULL, 10);
    int error = posix_memalign(base, alignment, size ?: 1);
    if (error) return fail(error == ENOMEM ? MPI_ERR_NO_MEM : MPI_ERR_ARG, "%ld bytes aligned to %zu: %s", size, alignment, strerror(error));
    return MPI_SUCCESS;
}

double seconds(int (*clock)(int, struct timespec *)) {
    struct timespec t;
    clock(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int get_abi_info(MPI_Info *handle) {
    struct info *info = new_info(NULL);
    set_number(info, "mpi_aint_size", sizeof(MPI_Aint));
    set_number(info, "mpi_count_size", sizeof(MPI_Count));
    set_number(info, "mpi_offset_size", sizeof(MPI_Offset));
    return SET(*handle, (MPI_Info)info->object.handle);
}
