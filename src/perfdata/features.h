// The header's features as bytes. One table serves files, pipes and notes alike.
#pragma once

#include "base/buffer.h"
#include "perfdata/header.h"

// perf's name for it, such as "HOSTNAME", or NULL if it is unknown.
const char *feature_name(unsigned feature);

// Fills in the header, which already has its events, and marks the feature present. It keeps no
// pointer into `bytes`. A second copy of a feature replaces the first. After an error, which gives
// the cause alone, the feature is as it was.
MUST_USE struct error *feature_decode(struct header *header, unsigned feature, struct cursor bytes);

// Whether the header has the feature and both perf 6.1 and 7.2 accept it in that kind of output.
bool feature_is_written(const struct header *header, unsigned feature, bool is_pipe);
void feature_encode(const struct header *header, unsigned feature, struct buffer *out);
