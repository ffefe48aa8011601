// A rank may start other processes, while messages are under way.

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int main(void) {
    int rank, sum, status, number = 0;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);

    pid_t child = fork();
    if (child == 0) exit(10 + rank);
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 10 + rank);

    status = system("kill -TERM $$; exit 0"); // A child inherits no blocked signal.
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);

    FILE *output = popen("echo 42", "r");
    CHECK(output && fscanf(output, "%d", &number) == 1 && number == 42 && pclose(output) == 0);

    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == 6);
    return MPI_Finalize();
}
