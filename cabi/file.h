#pragma once

struct file {
    struct object object;
};
