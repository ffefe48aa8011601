// Attributes, error handlers and the application's own error codes.

#include <string.h>

#include "check.h"

static char deleted[10];

static int copy_next(MPI_Comm comm, int key, void *state, void *value, void *copy, int *flag) {
    *(char **)copy = (char *)value + 1, *flag = 1;
    return state ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *state) {
    strncat(deleted, value, 1);
    return MPI_Barrier(comm); // a callback may communicate, even within MPI_Finalize
}

static void attributes(void) {
    MPI_Comm first, second;
    int key, stale, failing, flag, *tag_ub;
    char *value;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_ub, &flag);
    CHECK(flag && *tag_ub >= 32767);
    MPI_Comm_dup(MPI_COMM_WORLD, &first);
    MPI_Comm_set_errhandler(first, MPI_ERRORS_RETURN);
    MPI_Comm_create_keyval(copy_next, note_deletion, &key, NULL);
    MPI_Comm_set_attr(first, key, "z");
    MPI_Comm_set_attr(first, key, "ab");
    MPI_Comm_dup(first, &second);
    MPI_Comm_get_attr(second, key, &value, &flag);
    CHECK(flag && *value == 'b');
    stale = key;
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free_keyval(&stale); // the attributes keep their key
    MPI_Comm_free(&second);
    CHECK(strcmp(deleted, "zb") == 0);

    MPI_Comm_create_keyval(copy_next, MPI_COMM_NULL_DELETE_FN, &failing, &failing);
    MPI_Comm_set_attr(first, failing, "x");
    CHECK_CLASS(MPI_Comm_dup(first, &second), MPI_ERR_OTHER);
    CHECK(second == MPI_COMM_NULL);
    MPI_Comm_free(&first);
    CHECK(strcmp(deleted, "zbba") == 0);

    *deleted = '\0';
    for (int i = 0; i < 3; i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, &"123"[i]);
    }
}

static MPI_Comm handled_on;
static int handled_code;

static void handler(MPI_Comm *comm, int *code, ...) { handled_on = *comm, handled_code = *code; }

static void handlers(void) {
    MPI_Errhandler h;
    MPI_Comm parent, child;
    int errorclass, code, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_create_errhandler(handler, &h);
    MPI_Comm_set_errhandler(parent, h);
    MPI_Errhandler_free(&h);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, 99, 0, child), MPI_ERR_RANK);
    MPI_Error_string(handled_code, text, &length);
    CHECK(handled_on == child && strstr(text, "MPI_Send") && strstr(text, "99") && length == (int)strlen(text));

    MPI_Add_error_class(&errorclass);
    MPI_Add_error_code(errorclass, &code);
    MPI_Add_error_string(code, "100% mine");
    MPI_Comm_call_errhandler(child, code);
    MPI_Error_string(handled_code, text, &length);
    CHECK(strcmp(text, "100% mine") == 0 && errorclass > MPI_ERR_LASTCODE);
    CHECK_CLASS(code, errorclass);
    MPI_Remove_error_string(code), MPI_Remove_error_code(code), MPI_Remove_error_class(errorclass);
    MPI_Comm_free(&child);
}

int main(void) {
    MPI_Init(NULL, NULL);
    handlers();
    attributes();
    MPI_Finalize();
    CHECK(strcmp(deleted, "321") == 0);
    return 0;
}
