// Views, hints, sizes, and the forms of a read and a write, against what stdio finds in the file.

#include <stdbool.h>
#include <string.h>

#include "check.h"

enum { RANKS = 4, FORMS = 6, HEADER = 12 };

static int rank;
static MPI_File f;

static bool hint_is(const char *key, const char *want) {
    MPI_Info info;
    char value[64];
    int length = sizeof value, flag;
    MPI_File_get_info(f, &info);
    MPI_Info_get_string(info, key, &length, value, &flag);
    MPI_Info_free(&info);
    return want ? flag && strcmp(value, want) == 0 : !flag;
}

static void open_with_hints(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_nodes", rank == 0 ? "2" : "3");
    MPI_Info_set(info, "cb_buffer_size", "many");
    MPI_Info_set(info, "no_such_hint", "1");
    MPI_File_open(MPI_COMM_WORLD, "table", MPI_MODE_RDWR | MPI_MODE_CREATE, info, &f);
    CHECK(hint_is("cb_nodes", "2") && hint_is("cb_buffer_size", "1048576") && hint_is("no_such_hint", NULL));
    MPI_Info_set(info, "cb_buffer_size", "6");
    MPI_File_set_info(f, info);
    CHECK(hint_is("cb_buffer_size", "6"));
    MPI_Info_free(&info);
}

static void view_column(void) {
    MPI_Datatype column, etype;
    MPI_Offset disp;
    MPI_Aint extent;
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Type_create_resized(MPI_INT, 0, RANKS * sizeof(int), &column);
    MPI_Type_commit(&column);
    MPI_File_set_view(f, HEADER + rank * sizeof(int), MPI_INT, column, "native", MPI_INFO_NULL);
    MPI_Type_free(&column);

    MPI_File_get_view(f, &disp, &etype, &column, datarep);
    MPI_File_get_type_extent(f, column, &extent);
    CHECK(disp == HEADER + 4 * rank && etype == MPI_INT && extent == 16 && strcmp(datarep, "native") == 0);
    MPI_Type_free(&column);
    MPI_File_get_byte_offset(f, 5, &disp);
    CHECK(disp == HEADER + 4 * rank + 5 * 16);
}

static void write_in_each_form(void) {
    int mine[FORMS], all[FORMS * RANKS + 1];
    MPI_Request requests[2];
    for (int i = 0; i < FORMS; i++) mine[i] = i * RANKS + rank;
    MPI_File_write(f, &mine[0], 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_all(f, &mine[1], 1, MPI_INT, &requests[0]);
    MPI_File_iwrite_at(f, 4, &mine[4], 1, MPI_INT, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_File_write_all_begin(f, &mine[2], 1, MPI_INT);
    MPI_File_write_all_end(f, &mine[2], MPI_STATUS_IGNORE);
    MPI_File_iwrite(f, &mine[3], 1, MPI_INT, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_File_write_at_all_c(f, 5, &mine[5], 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(f);

    FILE *plain = fopen("table", "r");
    fseek(plain, HEADER, SEEK_SET);
    CHECK(fread(all, sizeof(int), FORMS * RANKS + 1, plain) == FORMS * RANKS);
    for (int i = 0; i < FORMS * RANKS; i++) CHECK(all[i] == i);
    fclose(plain);
}

static void read_past_the_end(void) {
    int got[3] = {-1, -1, -1}, count;
    MPI_Status status;
    MPI_Request request;
    MPI_File_read_at_all_begin(f, FORMS - 2, got, 3, MPI_INT);
    MPI_File_read_at_all_end(f, got, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == 2 && got[1] == (FORMS - 1) * RANKS + rank && got[2] == -1);
    MPI_File_seek(f, -1, MPI_SEEK_END);
    MPI_File_iread(f, got, 3, MPI_INT, &request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == 1 && got[0] == got[1]);
}

static MPI_Offset size_after(int (*change)(MPI_File, MPI_Offset), MPI_Offset size) {
    change(f, size);
    MPI_File_get_size(f, &size);
    return size;
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    open_with_hints();
    view_column();
    write_in_each_form();
    read_past_the_end();
    CHECK(size_after(MPI_File_preallocate, 5000) == 5000);
    CHECK(size_after(MPI_File_preallocate, 10) == 5000);
    CHECK(size_after(MPI_File_set_size, 10) == 10);
    MPI_File_close(&f);
    return MPI_Finalize();
}
