// A cube in a file, of which each rank writes or reads a tile.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "twin.h"

enum { PATH_BYTES = 4096 };

struct cube {
	char directory[PATH_BYTES], path[PATH_BYTES + sizeof "/cube"];
	MPI_Datatype tile;
	bool reads;
};

#define STATE ((struct cube *)w->state)

static void access_cube(const struct workload *w, bool reads) {
	MPI_File file;
	if (!reads && w->rank == 0) unlink(STATE->path);
	MPI_File_open(w->comm, STATE->path, reads ? MPI_MODE_RDONLY : MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
	MPI_File_set_view(file, 0, MPI_DOUBLE, STATE->tile, "native", MPI_INFO_NULL);
	if (reads)
		MPI_File_read_all(file, w->recv, w->recv_count, MPI_DOUBLE, MPI_STATUS_IGNORE);
	else
		MPI_File_write_all(file, w->send, w->send_count, MPI_DOUBLE, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
}

static void run_cube(struct workload *w, long calls) {
	for (; calls > 0; calls--) access_cube(w, STATE->reads);
}

// A peer's close need not wait for the other ranks, so the barriers keep reads and writes apart.
static void fill_cube(struct workload *w) {
	fill_buffers(w);
	MPI_Barrier(w->comm);
	if (STATE->reads) access_cube(w, false);
	MPI_Barrier(w->comm);
}

static void check_cube(const struct workload *w) {
	if (!STATE->reads) access_cube(w, true);
	for (long i = 0; i < w->recv_count; i++) expect(w, i, input(w, w->rank, i));
}

static void close_cube(struct workload *w) {
	MPI_Barrier(w->comm);
	if (w->rank == 0) unlink(STATE->path), rmdir(STATE->directory);
	MPI_Type_free(&STATE->tile);
}

bool open_file(struct workload *w, const char *name) {
	const char *names[] = {"file_write", "file_read", "file_write_rows", "file_read_rows"};
	size_t which = 0;
	while (which < LENGTH(names) && strcmp(name, names[which]) != 0) which++;
	if (which == LENGTH(names)) return false;

	int edge = 0, grid[3] = {0}, size[3], start[3];
	while ((edge + 1L) * (edge + 1) * (edge + 1) <= w->count) edge++;
	MPI_Dims_create(w->size, 3, grid);
	if (edge < grid[0]) fail("%s needs a larger cube for %d ranks", name, w->size);
	for (int dim = 2, rest = w->rank; dim >= 0; dim--) {
		int tiles = grid[which >= 2 ? 2 - dim : dim];
		start[dim] = edge * (rest % tiles) / tiles;
		size[dim] = edge * (rest % tiles + 1) / tiles - start[dim];
		rest /= tiles;
	}
	struct cube *c = w->state = whole_pages(1, sizeof *c);
	c->reads = which % 2 == 1;
	MPI_Type_create_subarray(3, (int[]){edge, edge, edge}, size, start, MPI_ORDER_C, MPI_DOUBLE, &c->tile);
	MPI_Type_commit(&c->tile);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);

	const char *temporary = getenv("TMPDIR");
	snprintf(c->directory, PATH_BYTES, "%s/twinXXXXXX", temporary && *temporary ? temporary : "/tmp");
	if (w->rank == 0 && !mkdtemp(c->directory)) fail("cannot make the directory %s", c->directory);
	MPI_Bcast(c->directory, PATH_BYTES, MPI_CHAR, 0, w->comm);
	snprintf(c->path, sizeof c->path, "%s/cube", c->directory);

	long elements = (long)size[0] * size[1] * size[2];
	allocate(w, elements, elements);
	w->run = run_cube, w->fill = fill_cube, w->check = check_cube, w->close = close_cube;
	return true;
}
