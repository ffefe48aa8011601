// Bad handles and arguments are errors of their class, and the job goes on.

#include "check.h"

// Each kind is tried as zero, a small number, a wild one, another kind's handle, and a real address.
#define EACH_BAD(type, null, freed, call, want) \
    for (int i = 0; i < 7; i++) { \
        type bad = (type)(void *[]){NULL, (void *)3, (void *)-1, MPI_ERRORS_RETURN, &n, null, freed}[i]; \
        CHECK_CLASS(call, want); \
    }

static void user_op(void *in, void *inout, int *count, MPI_Datatype *type) {}
static void ignore_error(MPI_Comm *comm, int *code, ...) {}

int main(void) {
    int n = 0, m;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);

    // A freed handle stays bad when another object has taken its place.
    MPI_Comm comm, old_comm;
    MPI_Comm_dup(world, &comm), old_comm = comm, MPI_Comm_free(&comm), MPI_Comm_dup(world, &comm);
    EACH_BAD(MPI_Comm, MPI_COMM_NULL, old_comm, MPI_Comm_rank(bad, &n), MPI_ERR_COMM)
    EACH_BAD(MPI_Comm, MPI_COMM_NULL, old_comm, MPI_Barrier(bad), MPI_ERR_COMM)

    MPI_Datatype type, old_type;
    MPI_Type_dup(MPI_INT, &type), old_type = type, MPI_Type_free(&type), MPI_Type_contiguous(1, MPI_INT, &type);
    EACH_BAD(MPI_Datatype, MPI_DATATYPE_NULL, old_type, MPI_Type_size(bad, &n), MPI_ERR_TYPE)
    EACH_BAD(MPI_Datatype, MPI_DATATYPE_NULL, old_type, MPI_Send(&n, 1, bad, 0, 0, world), MPI_ERR_TYPE)
    EACH_BAD(MPI_Datatype, MPI_DATATYPE_NULL, old_type, MPI_Type_create_struct(1, (int[]){1}, (MPI_Aint[]){0}, &bad, &(MPI_Datatype){0}), MPI_ERR_TYPE)
    CHECK_CLASS(MPI_Send(&n, 1, type, 0, 0, world), MPI_ERR_TYPE); // not committed

    MPI_Op op, old_op;
    MPI_Op_create(user_op, 1, &op), old_op = op, MPI_Op_free(&op);
    EACH_BAD(MPI_Op, MPI_OP_NULL, old_op, MPI_Allreduce(&n, &m, 1, MPI_INT, bad, world), MPI_ERR_OP)

    MPI_Group group, old_group;
    MPI_Comm_group(world, &group), MPI_Group_incl(group, 1, &n, &group), old_group = group, MPI_Group_free(&group);
    EACH_BAD(MPI_Group, MPI_GROUP_NULL, old_group, MPI_Comm_create(world, bad, &(MPI_Comm){0}), MPI_ERR_GROUP)

    // Freeing a handle twice does not take its object from the others that use it.
    MPI_Datatype part, whole;
    MPI_Type_contiguous(2, MPI_INT, &part), MPI_Type_dup(part, &whole), old_type = part, MPI_Type_free(&part);
    CHECK_CLASS(MPI_Type_free(&old_type), MPI_ERR_TYPE);
    MPI_Type_get_contents(whole, 0, 0, 1, NULL, NULL, &part);
    CHECK_CLASS(MPI_Type_free(&part), MPI_SUCCESS);
    MPI_Comm_group(MPI_COMM_SELF, &group), old_group = group, MPI_Group_free(&group);
    CHECK_CLASS(MPI_Group_free(&old_group), MPI_ERR_GROUP);
    MPI_Errhandler handler, old_handler;
    MPI_Comm_create_errhandler(ignore_error, &handler), MPI_Comm_set_errhandler(comm, handler);
    old_handler = handler, MPI_Errhandler_free(&handler);
    CHECK_CLASS(MPI_Errhandler_free(&old_handler), MPI_ERR_ERRHANDLER);
    MPI_Comm_get_errhandler(comm, &handler);
    CHECK_CLASS(MPI_Errhandler_free(&handler), MPI_SUCCESS);

    MPI_Info info, old_info;
    MPI_Info_create(&info), old_info = info, MPI_Info_free(&info);
    EACH_BAD(MPI_Info, MPI_INFO_NULL, old_info, MPI_Info_set(bad, "a", "b"), MPI_ERR_INFO)

    MPI_Request request, old_request;
    MPI_Ibarrier(world, &request), old_request = request, MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Ibarrier(world, &request);
    EACH_BAD(MPI_Request, old_request, old_request, MPI_Wait(&bad, MPI_STATUS_IGNORE), MPI_ERR_REQUEST)
    EACH_BAD(MPI_Request, old_request, old_request, MPI_Waitall(1, &bad, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST)
    EACH_BAD(MPI_Message, MPI_MESSAGE_NULL, request, MPI_Mrecv(&n, 1, MPI_INT, &bad, MPI_STATUS_IGNORE), MPI_ERR_REQUEST)
    EACH_BAD(MPI_Win, MPI_WIN_NULL, comm, MPI_Win_get_attr(bad, MPI_WIN_BASE, &(void *){0}, &n), MPI_ERR_WIN)
    EACH_BAD(MPI_File, (void *)5, comm, MPI_File_get_errhandler(bad, &(MPI_Errhandler){0}), MPI_ERR_FILE)
    CHECK_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    CHECK_CLASS(MPI_Comm_set_errhandler(world, (MPI_Errhandler)comm), MPI_ERR_ERRHANDLER);
    CHECK_CLASS(MPI_Comm_set_attr(world, MPI_TAG_UB, &n), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_free(&world), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Type_free(&(MPI_Datatype){MPI_INT}), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Comm_rank(world, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(&n, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send_c(&n, 1L << 62, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send_c(&n, 1L << 55, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Status_set_elements_x(&(MPI_Status){0}, MPI_DOUBLE, 1L << 61), MPI_ERR_COUNT);
    int cyclic[] = {MPI_DISTRIBUTE_CYCLIC}, one[] = {1};
    CHECK_CLASS(MPI_Type_create_darray_c(1 << 30, 0, 1, (MPI_Count[]){1L << 62}, cyclic, one, (int[]){1 << 30}, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(&n, 1, MPI_INT, 0, MPI_ANY_TAG, world), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Isend(&n, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &request), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Bcast(&n, 1, MPI_INT, 99, world), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Allreduce(&n, &m, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allgatherv(&n, 1, MPI_INT, &m, NULL, NULL, MPI_INT, world), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_rank(world, &n, &m), MPI_ERR_TOPOLOGY);
    CHECK_CLASS(MPI_Pack(&n, 1, MPI_INT, &m, 2, &(int){0}, world), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Pack(MPI_IN_PLACE, 1, MPI_INT, &m, 4, &(int){0}, world), MPI_ERR_BUFFER);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    CHECK_CLASS(MPI_Bsend(MPI_IN_PLACE, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);

    n = 1;
    MPI_Allreduce(&n, &m, 1, MPI_INT, MPI_SUM, MPI_Comm_fromint(MPI_Comm_toint(comm)));
    CHECK(m == 4);
    return MPI_Finalize();
}
