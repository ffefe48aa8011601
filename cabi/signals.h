// signals.c

#pragma once

#include <stdbool.h>

// With this model, reading it is one load.
extern __thread bool thread_is_prepared __attribute__((tls_model("initial-exec")));

int prepare_new_thread(void);
bool in_signal_handler(void);

// prepare_thread comes before a call into Go.
static inline int prepare_thread(void) { return __builtin_expect(thread_is_prepared, true) ? MPI_SUCCESS : prepare_new_thread(); }
