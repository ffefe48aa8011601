// file.c

#pragma once

struct file {
    struct object object;
    struct group *group;
    int mode;
    bool atomic;

    // The view.
    MPI_Offset disp;
    struct datatype *etype, *filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
};

struct file *new_file(struct comm *, int mode);
void record_view(struct file *, MPI_Offset disp, struct datatype *etype, struct datatype *filetype, const char *datarep);
int get_view(struct file *, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep);
