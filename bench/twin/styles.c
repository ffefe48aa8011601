// Pingpongs by other calls than Send and Recv, and of derived types.
#include <stdlib.h>
#include <string.h>

#include "twin.h"

enum { WIDEST_STRIDE = 4, WIDEST_ROW = 16, BUFFERED_MESSAGES = 4 };

struct style {
	const char *name;
	void (*send)(struct workload *), (*recv)(struct workload *);
	// These two are NULL for contiguous data.
	void (*describe)(int count, MPI_Datatype *);
	long (*position)(int count, long k);
};

struct styled {
	const struct style *style;
	int count; // of the type
	MPI_Datatype type;
	MPI_Request sending, receiving;
	void *attached;
};

#define STATE ((struct styled *)w->state)
#define FROM_PEER 1 - w->rank, DATA_TAG, w->comm
#define IN w->send, STATE->count, STATE->type, FROM_PEER
#define OUT w->recv, STATE->count, STATE->type

static void plain_send(struct workload *w) { MPI_Send(IN); }
static void ssend(struct workload *w) { MPI_Ssend(IN); }
static void bsend(struct workload *w) { MPI_Bsend(IN); }
static void plain_recv(struct workload *w) { MPI_Recv(OUT, FROM_PEER, MPI_STATUS_IGNORE); }
static void start_send(struct workload *w) { start_and_wait(&STATE->sending); }
static void start_recv(struct workload *w) { start_and_wait(&STATE->receiving); }

static void recv_any(struct workload *w) {
	MPI_Status status;
	MPI_Recv(OUT, MPI_ANY_SOURCE, MPI_ANY_TAG, w->comm, &status);
}

static void isend(struct workload *w) {
	MPI_Request request;
	MPI_Isend(IN, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void irecv(struct workload *w) {
	MPI_Request request;
	MPI_Irecv(OUT, FROM_PEER, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void recv_by_test(struct workload *w) {
	MPI_Request request;
	MPI_Irecv(OUT, FROM_PEER, &request);
	for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void recv_by_probe(struct workload *w) {
	MPI_Status status;
	MPI_Probe(FROM_PEER, &status);
	plain_recv(w);
}

static void recv_by_iprobe(struct workload *w) {
	MPI_Status status;
	for (int found = 0; !found;) MPI_Iprobe(FROM_PEER, &found, &status);
	plain_recv(w);
}

static void recv_by_mprobe(struct workload *w) {
	MPI_Status status;
	MPI_Message message;
	MPI_Mprobe(FROM_PEER, &message, &status);
	MPI_Mrecv(OUT, &message, MPI_STATUS_IGNORE);
}

static void recv_by_improbe(struct workload *w) {
	MPI_Status status;
	MPI_Message message;
	for (int found = 0; !found;) MPI_Improbe(FROM_PEER, &found, &message, &status);
	MPI_Mrecv(OUT, &message, MPI_STATUS_IGNORE);
}

static void vector(int count, MPI_Datatype *type) { MPI_Type_vector(count, 1, WIDEST_STRIDE, MPI_DOUBLE, type); }
static long in_vector(int count, long k) { return WIDEST_STRIDE * k; }

static void indexed(int count, MPI_Datatype *type) {
	int *lengths = whole_pages(count + 2L, sizeof(int)), *displs = whole_pages(count + 2L, sizeof(int)), blocks = 0;
	for (int k = 0; k < count; k += 4) {
		lengths[blocks] = 1, displs[blocks++] = 2 * k;
		lengths[blocks] = count - k > 4 ? 3 : count - k - 1, displs[blocks++] = 2 * k + 2;
	}
	MPI_Type_indexed(blocks, lengths, displs, MPI_DOUBLE, type);
	free(lengths);
	free(displs);
}

static long in_indexed(int count, long k) { return k / 4 * 8 + (int[]){0, 2, 3, 4}[k % 4]; }

static int row_width(int count) {
	int width = WIDEST_ROW;
	while (count % width != 0) width--;
	return width;
}

static void subarray(int count, MPI_Datatype *type) {
	int width = row_width(count), rows = count / width;
	MPI_Type_create_subarray(2, (int[]){rows + 1, width + 2}, (int[]){rows, width}, (int[]){0, 1}, MPI_ORDER_C, MPI_DOUBLE, type);
}

static long in_subarray(int count, long k) {
	int width = row_width(count);
	return k / width * (width + 2) + 1 + k % width;
}

static const struct style styles[] = {
	{"pingpong_any", plain_send, recv_any},
	{"pingpong_ssend", ssend, plain_recv},
	{"pingpong_bsend", bsend, plain_recv},
	{"pingpong_nonblocking", isend, irecv},
	{"pingpong_persistent", start_send, start_recv},
	{"pingpong_test", plain_send, recv_by_test},
	{"pingpong_probe", plain_send, recv_by_probe},
	{"pingpong_iprobe", plain_send, recv_by_iprobe},
	{"pingpong_mprobe", plain_send, recv_by_mprobe},
	{"pingpong_improbe", plain_send, recv_by_improbe},
	{"pingpong_vector", plain_send, plain_recv, vector, in_vector},
	{"pingpong_indexed", plain_send, plain_recv, indexed, in_indexed},
	{"pingpong_subarray", plain_send, plain_recv, subarray, in_subarray},
};

static void run_styled(struct workload *w, long calls) {
	if (w->rank > 1) return;
	for (long turn = w->rank; turn < w->rank + 2 * calls; turn++) (turn % 2 == 0 ? STATE->style->send : STATE->style->recv)(w);
}

static void check_layout(const struct workload *w) {
	for (long i = 0, k = 0; i < w->recv_count; i++) {
		bool arrived = k < w->count && i == STATE->style->position(w->count, k);
		expect(w, i, arrived ? input(w, 1 - w->rank, i) : SPOILED);
		k += arrived;
	}
}

static void close_styled(struct workload *w) {
	if (STATE->type != MPI_DOUBLE) MPI_Type_free(&STATE->type);
	if (STATE->style->send == start_send) MPI_Request_free(&STATE->sending), MPI_Request_free(&STATE->receiving);
	if (STATE->attached) MPI_Buffer_detach(&STATE->attached, &(int){0});
	free(STATE->attached);
}

static void open_style(struct workload *w, const struct style *style) {
	open_pair(w, run_styled, 2);
	if (w->rank > 1) return;
	struct styled *s = w->state = whole_pages(1, sizeof *s);
	*s = (struct styled){style, w->count, MPI_DOUBLE};
	w->close = close_styled;
	long span = w->count;
	if (style->describe) {
		span = (long)WIDEST_STRIDE * w->count + 2 * WIDEST_ROW;
		style->describe(w->count, &s->type);
		MPI_Type_commit(&s->type);
		s->count = 1;
		w->check = check_layout;
	}
	allocate(w, span, span);
	if (style->send == start_send) MPI_Send_init(IN, &s->sending), MPI_Recv_init(OUT, FROM_PEER, &s->receiving);
	if (style->send == bsend) {
		long bytes = BUFFERED_MESSAGES * (w->count * sizeof(double) + MPI_BSEND_OVERHEAD);
		MPI_Buffer_attach(s->attached = whole_pages(bytes, 1), bytes);
	}
}

bool open_styled_pingpong(struct workload *w, const char *name) {
	for (size_t i = 0; i < LENGTH(styles); i++)
		if (strcmp(styles[i].name, name) == 0) return open_style(w, &styles[i]), true;
	return false;
}
