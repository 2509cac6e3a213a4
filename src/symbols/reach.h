// While recording: gets hold of what a running process has mapped, through its own view of the
// file system, so that it can still be read after the process has gone.
#pragma once

#include "symbols/binary_private.h"

// Does nothing once the binary has been reached.
MUST_USE struct error *reach_file(struct binary_state *state, const struct mmap_record *mmap);
// These tell JIT code where its logs are. They serve for reading too, with the recorded paths.
MUST_USE struct error *reach_perf_map(struct binary_state *state);
MUST_USE struct error *reach_jitdump(struct binary_state *state, const struct mmap_record *mmap);
