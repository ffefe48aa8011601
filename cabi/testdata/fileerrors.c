// Access modes, error classes and error handlers of files.

#include <unistd.h>

#include "check.h"

static int rank, handled;
static MPI_File f;

static int open_as(const char *name, int mode) { return MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &f); }

static void opening(void) {
    CHECK_CLASS(open_as("a", MPI_MODE_CREATE), MPI_ERR_AMODE);
    CHECK_CLASS(open_as("a", MPI_MODE_RDWR | MPI_MODE_WRONLY), MPI_ERR_AMODE);
    CHECK_CLASS(open_as("a", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    CHECK_CLASS(open_as("a", MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
    CHECK_CLASS(open_as("a", MPI_MODE_RDWR | MPI_MODE_CREATE | (rank == 2 ? MPI_MODE_UNIQUE_OPEN : 0)), MPI_ERR_NOT_SAME);
    CHECK_CLASS(open_as("a", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    CHECK_CLASS(open_as(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_CLASS(open_as("", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_CLASS(MPI_File_delete("never made", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    CHECK(f == MPI_FILE_NULL);
    CHECK_CLASS(MPI_File_sync(f), MPI_ERR_FILE);

    CHECK(!open_as("a", MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL));
    CHECK_CLASS(MPI_File_read_at(f, 0, &handled, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    CHECK(!MPI_File_close(&f) && f == MPI_FILE_NULL);
    CHECK_CLASS(open_as("a", MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
    CHECK_CLASS(open_as("a/b", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);

    MPI_Request request;
    CHECK(!open_as("a", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE));
    CHECK_CLASS(MPI_File_write_ordered(f, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    CHECK_CLASS(MPI_File_iwrite_all(f, &rank, 1, MPI_INT, &request), MPI_ERR_READ_ONLY);
    CHECK_CLASS(MPI_File_preallocate(f, 8), MPI_ERR_READ_ONLY);
    CHECK(!chdir("/")); // the name was relative to another directory
    CHECK(!MPI_File_close(&f));
}

static void full_disk(void) {
    MPI_Request request;
    CHECK(!open_as("/dev/full", MPI_MODE_WRONLY));
    CHECK_CLASS(MPI_File_write_at_all(f, 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK(!MPI_File_iwrite(f, &rank, 1, MPI_INT, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK(!MPI_File_close(&f));
}

static void count_error(MPI_File *file, int *code, ...) { handled += *file == f && *code != MPI_SUCCESS; }

static void arguments(void) {
    MPI_Errhandler handler;
    MPI_File_create_errhandler(count_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    CHECK(!open_as("b", MPI_MODE_RDWR | MPI_MODE_CREATE));
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);

    CHECK_CLASS(MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK_CLASS(MPI_File_set_view(f, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek(f, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek_shared(f, rank, MPI_SEEK_SET), MPI_ERR_NOT_SAME);
    CHECK_CLASS(MPI_File_set_atomicity(f, rank == 1), MPI_ERR_NOT_SAME);
    CHECK_CLASS(MPI_File_write_all_end(f, &rank, MPI_STATUS_IGNORE), MPI_ERR_IO);
    // One rank's mistake leaves no other waiting, and nothing written.
    CHECK_CLASS(MPI_File_write_all(f, &rank, rank == 3 ? -1 : 1, MPI_INT, MPI_STATUS_IGNORE), rank == 3 ? MPI_ERR_COUNT : MPI_ERR_ARG);
    CHECK(handled == 7);
    MPI_Offset size;
    CHECK(!MPI_File_get_size(f, &size) && size == 0);
    CHECK(!MPI_File_close(&f));
}

int main(void) {
    char home[4096];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK(getcwd(home, sizeof home));
    opening();
    CHECK(!chdir(home) && access("a", F_OK) != 0);
    full_disk();
    arguments();
    return MPI_Finalize();
}
