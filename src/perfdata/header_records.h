// The header as records: how a pipe carries it, and how a file keeps a copy that survives a kill.
#pragma once

#include "perfdata/record.h"

// What a pipe has after its first 16 bytes.
void header_records_encode_pipe(const struct header *header, struct buffer *out);
// What opens the data of a file.
void header_records_encode_file(const struct header *header, struct buffer *out);

// Whether the record does nothing but describe the recording.
bool record_only_makes_header(const struct record *record);

// Set `header` and zero the rest.
struct header_builder {
    struct header *header;
    struct buffer feature; // The pieces so far of one that comes in notes.
    uint32_t feature_number;
};

// Takes any record, and applies what it says of the header. An error gives the cause alone.
MUST_USE struct error *header_builder_take(struct header_builder *builder,
                                           const struct record *record);
void header_builder_free(struct header_builder *builder);
