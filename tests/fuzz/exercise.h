// Does with a recording what the commands do.
#pragma once

#include "harness.h"

// `variety` chooses among the outputs and filters, so that one input costs one pass.
void exercise_recording(const char *path, size_t variety);
