// Handlers without SA_ONSTACK, under 1 kHz timers, in and between calls.

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

enum { TICKS = 30, COUNT = 40000 };

void (*__sysv_signal(int, void (*)(int)))(int); // signal, under -std=c99

static pthread_t main_thread;
static volatile sig_atomic_t ticks, strays, profiles;

// tick needs far more stack than Go gives a handler.
static void tick(int number) {
    volatile char frame[256 << 10];
    for (size_t i = 0; i < sizeof frame; i += 512) frame[i] = number;
    ticks++;
    strays += !pthread_equal(pthread_self(), main_thread);
}

// profile may run on Go's threads too.
static void profile(int number) {
    volatile char frame[8 << 10];
    for (size_t i = 0; i < sizeof frame; i++) frame[i] = number;
    profiles = 1;
}

static void set_timer(int which, int microseconds) {
    CHECK(setitimer(which, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL) == 0);
}

static void communicate_for_ticks(void) {
    static int data[COUNT];
    int start = ticks, done = 0, size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    while (!done) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int i = 0; i < COUNT; i++) data[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, data, COUNT, MPI_INT, MPI_SUM, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++) CHECK(data[i] == i * size);
        done = ticks - start >= TICKS && profiles;
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, comm);
        MPI_Comm_free(&comm);
    }
}

// A signal that the program blocks stays pending, since no thread of Go's takes it.
static void check_blocked_signal_waits(void) {
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(sigwait(&set, &number) == 0 && number == SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static void check_meanings_are_kept(void) {
    struct sigaction now;
    CHECK(signal(SIGUSR1, tick) == SIG_DFL && sigaction(SIGUSR1, NULL, &now) == 0 && now.sa_flags & SA_RESTART);
    CHECK(__sysv_signal(SIGUSR1, tick) == tick);
    int before = ticks;
    raise(SIGUSR1);
    CHECK(ticks == before + 1 && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
    CHECK(signal(SIGKILL, tick) == SIG_ERR && sigaction(-1, &now, NULL) == -1);
}

int main(void) {
    main_thread = pthread_self();
    // Without SA_RESTART, the ticks also interrupt the system calls of MPI_Init.
    struct sigaction action = {.sa_handler = tick};
    sigaction(SIGALRM, &action, NULL);
    signal(SIGPROF, profile);
    set_timer(ITIMER_REAL, 1000);
    set_timer(ITIMER_PROF, 1000);
    MPI_Init(NULL, NULL);
    communicate_for_ticks();
    signal(SIGALRM, tick);
    communicate_for_ticks();
    sigaction(SIGALRM, &action, NULL);
    communicate_for_ticks();
    for (int start = ticks; ticks - start < TICKS;) pause();

    set_timer(ITIMER_REAL, 0);
    check_blocked_signal_waits();
    check_meanings_are_kept();
    set_timer(ITIMER_REAL, 1000);
    MPI_Finalize();
    CHECK(strays == 0);
    return 0;
}
