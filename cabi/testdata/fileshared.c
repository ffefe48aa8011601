// The shared file pointer and atomic mode, which need no call from any other rank.

#include <string.h>
#include <unistd.h>

#include "check.h"

static int rank, size;
static MPI_File f;

static void open_as(const char *name, int mode) { MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &f); }

static MPI_Offset shared_position(void) {
    MPI_Offset position;
    MPI_File_get_position_shared(f, &position);
    MPI_Barrier(MPI_COMM_WORLD); // before any rank moves it
    return position;
}

static void without_rank_0(void) {
    open_as("log", MPI_MODE_RDWR | MPI_MODE_CREATE);
    MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(f, 1);
    if (rank > 0) {
        MPI_Request request;
        MPI_File_write_shared(f, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_iwrite_shared(f, &rank, 1, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    // Rank 0 makes no call until every value is there.
    FILE *plain = fopen("log", "r");
    for (int sum = 0, value; rank == 0 && sum != size * (size - 1); usleep(1000)) {
        for (rewind(plain), fflush(plain), sum = 0; fread(&value, sizeof value, 1, plain) == 1;) sum += value;
    }
    fclose(plain);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(shared_position() == 2 * (size - 1));
    MPI_File_seek_shared(f, -2, MPI_SEEK_CUR);
    CHECK(shared_position() == 2 * (size - 2));
    MPI_File_seek_shared(f, 1, MPI_SEEK_END);
    CHECK(shared_position() == 2 * size - 1);
    MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    CHECK(shared_position() == 0);
    MPI_File_close(&f);
}

static void in_order(void) {
    char mine[3], text[32] = "";
    memset(mine, 'a' + rank, sizeof mine);
    open_as("text", MPI_MODE_WRONLY | MPI_MODE_CREATE);
    MPI_File_write_ordered(f, mine, rank, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&f);

    open_as("text", MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL);
    MPI_File_write_ordered_begin(f, mine, 1, MPI_CHAR);
    MPI_File_write_ordered_end(f, mine, MPI_STATUS_IGNORE);
    MPI_File_set_view(f, MPI_DISPLACEMENT_CURRENT, MPI_SHORT, MPI_SHORT, "internal", MPI_INFO_NULL);
    MPI_File_write_ordered(f, mine, 1, MPI_SHORT, MPI_STATUS_IGNORE);
    MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_File_write_at(f, 0, mine, 1, MPI_SHORT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(!MPI_File_close(&f));

    FILE *plain = fopen("text", "r");
    CHECK(fgets(text, sizeof text, plain) && strcmp(text, "bccdddabcdaabbccdd") == 0);
    fclose(plain);
}

// Each block is a system call of its own, so only atomic mode keeps a read from seeing two writers.
static void atomically(void) {
    enum { BLOCKS = 200 };
    int values[BLOCKS], flag;
    MPI_Datatype sparse;
    MPI_Type_create_resized(MPI_INT, 0, 64, &sparse);
    MPI_Type_commit(&sparse);
    open_as("atomic", MPI_MODE_RDWR | MPI_MODE_CREATE);
    MPI_File_set_view(f, 0, MPI_INT, sparse, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(f, 1);
    MPI_File_get_atomicity(f, &flag);
    CHECK(flag);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < BLOCKS; i++) values[i] = round * size + rank;
        (round % 4 ? MPI_File_write_at : MPI_File_write_at_all)(f, 0, values, BLOCKS, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(f, 0, values, BLOCKS, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < BLOCKS; i++) CHECK(values[i] == values[0]);
    }
    MPI_File_close(&f);
    MPI_Type_free(&sparse);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    without_rank_0();
    in_order();
    atomically();
    return MPI_Finalize();
}
