// Loads the library with dlopen, where glibc's sigaction is the one that the program calls.

#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define CALL(function) ((__typeof__(function) *)dlsym(library, #function))

static volatile sig_atomic_t ticks;

static void tick(int number) {
    volatile char frame[256 << 10];
    for (size_t i = 0; i < sizeof frame; i += 512) frame[i] = number;
    ticks++;
}

int main(void) {
    void *library = dlopen("libmpi_abi.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return puts(dlerror()), 1;
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    CALL(MPI_Init)(NULL, NULL);
    for (int start = ticks, done = 0; !done;) {
        done = ticks - start >= 100;
        CALL(MPI_Allreduce)(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    return CALL(MPI_Finalize)();
}
