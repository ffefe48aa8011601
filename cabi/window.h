#pragma once

struct win {
    struct object object;
};

// predefined_win_attribute reports whether keyval is predefined, and if so gives its value.
static inline bool predefined_win_attribute(struct win *win, int keyval, void **value) { return false; }
