// The records other than samples that become CTF events with --all.
#pragma once

#include "output/ctf/metadata.h"
#include "output/format.h"

DEFINE_MAP(build_id_of_path, const char *, const struct build_id *, hash_string, EQUAL_STRINGS)

struct ctf_non_samples {
    enum non_samples level;
    uint32_t first_class_id;
    struct build_id_of_path build_ids; // From the header, for mappings that carry none.
};

// Borrows the header. The classes follow those of its events.
MUST_USE struct error *ctf_non_samples_init(struct ctf_non_samples *non_samples,
                                            const struct header *header, enum non_samples level);
void ctf_non_samples_free(struct ctf_non_samples *non_samples);

void ctf_describe_non_samples(struct ctf_metadata *metadata,
                              const struct ctf_non_samples *non_samples);
// Appends an entry (see streams.h), if the record is of a kind that was asked for.
void ctf_put_non_sample(struct buffer *out, const struct ctf_non_samples *non_samples,
                        const struct resolved_record *resolved);
