// The program's signal handlers. A goroutine's stack has no room for one, so:
//
//   - Go's own threads block signals, which then reach the program's threads;
//   - every handler gets SA_ONSTACK;
//   - a thread gets an alternate stack before it first enters Go, which would give it a small one.

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "objects.h"

// The guard is a whole number of pages, whatever their size.
enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

__thread bool thread_is_prepared __attribute__((tls_model("initial-exec")));

static sigset_t loader_mask;
static pthread_key_t stack_key;

// glibc's second name for its sigaction. Unlike dlsym's RTLD_NEXT, it is found in any order of loading.
int __sigaction(int, const struct sigaction *, struct sigaction *);

static void free_stack(void *mapping) {
    stack_t now;
    sigaltstack(NULL, &now);
    // Disabling fails if the thread exits from a handler, and is still on the stack.
    if (now.ss_sp == (char *)mapping + GUARD_BYTES && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL)) return;
    munmap(mapping, GUARD_BYTES + STACK_BYTES);
}

// Go's constructor runs between these two, since its object is linked first. All of Go's threads
// take the mask that it finds, less the faults, SIGURG, SIGCHLD and SIGPROF.
__attribute__((constructor(101))) static void block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &loader_mask);
    pthread_key_create(&stack_key, free_stack);
}

__attribute__((constructor)) static void restore_mask(void) { pthread_sigmask(SIG_SETMASK, &loader_mask, NULL); }

// add_onstack reports whether it changed the action.
static bool add_onstack(struct sigaction *action) {
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN || action->sa_flags & SA_ONSTACK) return false;
    action->sa_flags |= SA_ONSTACK;
    return true;
}

// adapt_handlers is for those that were installed past the functions below, as after dlopen.
static void adapt_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (__sigaction(number, NULL, &action) == 0 && add_onstack(&action)) __sigaction(number, &action, NULL);
    }
}

static int give_stack(void) {
    stack_t own;
    sigaltstack(NULL, &own);
    if (!(own.ss_flags & SS_DISABLE)) return MPI_SUCCESS;
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return fail(MPI_ERR_NO_MEM, "a signal stack for this thread: %s", strerror(errno));
    mprotect(mapping, GUARD_BYTES, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = mapping + GUARD_BYTES, .ss_size = STACK_BYTES}, NULL);
    pthread_setspecific(stack_key, mapping);
    return MPI_SUCCESS;
}

int prepare_new_thread(void) {
    adapt_handlers();
    return give_stack() ?: SET(thread_is_prepared, true);
}

bool in_signal_handler(void) {
    stack_t now;
    return sigaltstack(NULL, &now) == 0 && now.ss_flags & SS_ONSTACK;
}

static int set_action(int number, struct sigaction action, struct sigaction *old) {
    add_onstack(&action);
    return __sigaction(number, &action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    if (handler == SIG_ERR) return errno = EINVAL, SIG_ERR;
    struct sigaction old;
    return set_action(number, (struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old) ? SIG_ERR : old.sa_handler;
}

// These stand before glibc's in a program that is linked with the library, or preloads it.
#pragma GCC visibility push(default)

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return action ? set_action(number, *action, old) : __sigaction(number, NULL, old);
}

sighandler_t signal(int number, sighandler_t handler) { return set_handler(number, handler, SA_RESTART); }

// This is what signal means under a strict standard, such as -std=c99.
sighandler_t __sysv_signal(int number, sighandler_t handler) { return set_handler(number, handler, SA_RESETHAND | SA_NODEFER); }

#pragma GCC visibility pop
