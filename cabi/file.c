// The records of files, and queries on them.

#include "objects.h"

static void destroy_file(struct object *o) {
    struct file *f = (struct file *)o;
    release(&f->group->object);
    release(&f->etype->object);
    release(&f->filetype->object);
}

struct file *new_file(struct comm *comm, int mode) {
    struct file *f = new_object(KIND_FILE, sizeof *f, destroy_file);
    inherit_errhandler(&f->object, file_or_default(NULL));
    share(&comm->group->object);
    f->group = comm->group, f->mode = mode;
    struct datatype *byte = find(KIND_DATATYPE, MPI_BYTE);
    record_view(f, 0, byte, byte, "native");
    return f;
}

void record_view(struct file *f, MPI_Offset disp, struct datatype *etype, struct datatype *filetype, const char *datarep) {
    share(&etype->object);
    share(&filetype->object);
    release((struct object *)f->etype);
    release((struct object *)f->filetype);
    f->disp = disp, f->etype = etype, f->filetype = filetype;
    copy_text(f->datarep, sizeof f->datarep, datarep);
}

int get_view(struct file *f, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep) {
    *disp = f->disp, *etype = hand_out(&f->etype->object), *filetype = hand_out(&f->filetype->object);
    copy_text(datarep, sizeof f->datarep, f->datarep);
    return MPI_SUCCESS;
}
