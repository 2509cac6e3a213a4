// Reads the records of a file, pipe or directory in input order: decompressed, native and checked.
// It steps over damage and keeps a list of it.
#pragma once

#include "perfdata/damage.h"
#include "perfdata/index.h"
#include "perfdata/record.h"

struct reader;

// `path` may be "-". It reads as far as the header needs, which in a pipe is up to the first data.
MUST_USE struct error *reader_open(const char *path, struct reader **ret);
void reader_close(struct reader *reader);
DEFINE_OWNED(reader, reader_close)

// The path, or "standard input".
const char *reader_name(const struct reader *reader);
const struct header *reader_header(const struct reader *reader);

// The record is borrowed until the next call. At the end its `bytes` are empty. Records that only
// make up the header or wrap other records are counted, but not returned.
MUST_USE struct error *reader_next(struct reader *reader, struct record *ret);

struct record_counts {
    uint64_t of_type[RECORD_TYPE_LIMIT];
    uint64_t unknown;   // Records of other types.
    uint64_t aux_bytes; // Payloads of AUXTRACE records, which are skipped.
};

// Both cover what has been read so far.
const struct record_counts *reader_counts(const struct reader *reader);
const struct damage_list *reader_damage(const struct reader *reader);
