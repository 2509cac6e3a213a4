// Records other than samples, in perf's words.
#pragma once

#include "perfdata/record.h"

// Appends a line such as "PERF_RECORD_FORK(7:7):(1:1)" for a COMM, FORK, EXIT, MMAP, MMAP2,
// SWITCH, SWITCH_CPU_WIDE or LOST record.
void record_text(struct buffer *out, const struct record *record);
