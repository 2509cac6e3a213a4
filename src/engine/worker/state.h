// What the files of this folder share.
#pragma once

#include "engine/filter/matcher.h"
#include "engine/resolver/resolver.h"
#include "engine/worker/postponed.h"
#include "engine/worker/sum_list.h"
#include "engine/worker/worker.h"

// In entries.
#define PREFETCH_DISTANCE 6

struct worker {
    struct recording *recording;
    const struct header *header;
    const struct filter *filter;
    struct sink *sink;
    unsigned index;
    struct buffer *out; // NULL for a fold.
    struct tally tally;
    struct resolver resolver;
    struct matcher matcher;
    struct resolved_sample resolved;
    bool prefilters;           // Most samples can be dropped before their places are named.
    bool has_fast_path;        // It only counts those, or else sums: see engine/worker/fast_path.h.
    size_t lone_size;          // 0, or it sums only records of this size: see there.
    size_t entries_to_preload; // It looks ahead in batches until it has seen so many more.
    bool may_postpone;
    struct postponed postponed;
    struct block_pool pool;
    struct record_stream chunk_stream;
    entry_list entries; // From that.
    struct {
        int32_t tid;
        const char *name;
    } stand_in;
    struct timeline_view view;
    struct sum_list sum_list;
    struct address_sums sums;
};
