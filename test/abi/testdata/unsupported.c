// Calls each function that it is given, and its large-count form, with all arguments zero.

#define _GNU_SOURCE
#include <dlfcn.h>

#include "check.h"

// On Linux a function ignores the arguments that it does not have.
typedef int function(long, long, long, long, long, long, long, long, long, long, long, long, long, long);

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 1; i < argc; i++) {
        for (int large = 0; large <= 1; large++) {
            char name[128];
            snprintf(name, sizeof name, "%s%s", argv[i], large ? "_c" : "");
            function *call = (function *)dlsym(RTLD_DEFAULT, name);
            CHECK(call || large);
            if (call) check_class(__FILE__, __LINE__, name, call(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), MPI_ERR_UNSUPPORTED_OPERATION);
        }
    }
    return MPI_Finalize();
}
