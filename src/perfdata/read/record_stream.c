#include "perfdata/read/record_stream.h"

#include <inttypes.h>
#include <stdio.h>

// A gap this short cannot have held compressed data, so the zstd stream survives it.
#define HARMLESS_GAP RECORD_HEADER_SIZE

void stream_log_merge(struct stream_log *into, const struct stream_log *from)
{
    for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
        into->counts.of_type[type] += from->counts.of_type[type];
    into->counts.unknown += from->counts.unknown;
    into->counts.aux_bytes += from->counts.aux_bytes;
    damage_merge(&into->damage, &from->damage);
}

void record_stream_init(struct record_stream *stream, struct source source,
                        const struct header *header, struct block_pool *pool,
                        struct stream_log *log)
{
    *stream =
        (struct record_stream){.source = source, .pool = pool, .log = log, .framer = {header}};
}

void record_stream_free(struct record_stream *stream)
{
    window_close(&stream->stored, stream->pool);
    window_close(&stream->joined, stream->pool);
    decompressor_free(&stream->decompressor, stream->pool);
    buffer_free(&stream->framer.scratch);
}

static void rewind_window(struct window *window)
{
    if (window->block)
        *window = (struct window){window->block, window->block->bytes, window->block->bytes};
}

void record_stream_set_range(struct record_stream *stream, uint64_t offset, uint64_t end)
{
    stream->source.offset = offset;
    stream->source.end = end;
    stream->source.is_exhausted = stream->has_ended = false;
    stream->seeks_record = stream->seeks_decompressed_record = stream->seeks_frame = false;
    stream->stored.start = stream->stored.end;
    if (!stream->stored.holds_records)
        rewind_window(&stream->stored);
    stream->payload_left = 0;
    stream->framer.latest_usual_time = stream->framer.vouched_time;
    decompressor_reset(&stream->decompressor);
}

void record_stream_reuse_memory(struct record_stream *stream)
{
    rewind_window(&stream->stored);
    rewind_window(&stream->decompressor.output);
}

// Begins the stretch that is being skipped, or widens it. The first cause stands.
static void widen_gap(struct record_stream *stream, uint64_t start, uint64_t end, const char *what,
                      const char *flaw)
{
    struct damage *gap = &stream->gap;
    if (gap->size) {
        end = MAXIMUM(end, gap->offset + gap->size);
        start = MINIMUM(start, gap->offset);
    } else {
        snprintf(gap->cause, sizeof gap->cause, "%s: %s", what, flaw);
    }
    gap->offset = start;
    gap->size = end - start;
}

static void report_gap(struct record_stream *stream)
{
    struct damage *gap = &stream->gap;
    if (gap->size)
        damage_add(&stream->log->damage, stream->source.name, gap->offset, gap->size, "%s",
                   gap->cause);
    gap->size = 0;
}

// Nothing more can be decompressed until a new frame begins.
static void abandon_frame(struct record_stream *stream, bool was_unverified, const char *flaw)
{
    widen_gap(stream, was_unverified ? stream->frame_start : stream->compressed_start,
              stream->compressed_end, "damaged compressed data", flaw);
    decompressor_reset(&stream->decompressor);
    stream->seeks_frame = true;
    stream->seeks_decompressed_record = false;
}

static void take_compressed(struct record_stream *stream, struct span payload, uint64_t start)
{
    struct decompressor *decompressor = &stream->decompressor;
    bool begins_frame = starts_zstd_frame(payload);
    if (begins_frame && decompressor->size_hint)
        abandon_frame(stream, decompressor->has_checksum, "a frame has no end");
    stream->compressed_start = start;
    stream->compressed_end = record_stream_offset(stream);
    if (stream->seeks_frame && !begins_frame) {
        widen_gap(stream, start, stream->compressed_end, "unreadable compressed data",
                  "the start of its frame is lost");
        return;
    }
    if (stream->seeks_frame)
        report_gap(stream);
    stream->seeks_frame = false;
    if (!decompressor->size_hint)
        stream->frame_start = start;
    decompressor_feed(decompressor, payload);
}

static struct error *decompress_more(struct record_stream *stream)
{
    const char *flaw = NULL;
    bool was_unverified = stream->decompressor.unverified > 0;
    TRY(error_context(decompressor_step(&stream->decompressor, stream->pool, &flaw),
                      "%s: at byte %" PRIu64, stream->source.name, stream->compressed_start));
    if (flaw)
        abandon_frame(stream, was_unverified, flaw);
    return NULL;
}

static bool stored_bytes_are_used_up(const struct record_stream *stream)
{
    return stream->source.is_exhausted && !window_size(&stream->stored);
}

// False if the decompressed bytes hold no whole record.
static bool take_decompressed(struct record_stream *stream, struct record *ret)
{
    struct window *window = &stream->decompressor.output;
    while (decompressor_available(&stream->decompressor)) {
        struct unread unread = {window->start, decompressor_available(&stream->decompressor),
                                stored_bytes_are_used_up(stream) &&
                                    decompressor_needs_input(&stream->decompressor)};
        if (stream->seeks_decompressed_record) {
            size_t skipped = 0;
            bool is_found = framer_resync(&stream->framer, unread, &skipped);
            window->start += skipped;
            if (!is_found)
                return false;
            stream->seeks_decompressed_record = false;
            report_gap(stream);
            continue;
        }
        const char *flaw = "it is itself compressed";
        enum framing framing = framer_take(&stream->framer, unread, ret, &flaw);
        if (framing == FRAMING_SHORT)
            return false;
        if (framing == FRAMING_WHOLE && !record_is_compressed(ret->type)) {
            window->start += ret->bytes.size;
            window->holds_records = true;
            return true;
        }
        widen_gap(stream, stream->compressed_start, stream->compressed_end,
                  "a bad record in compressed data", flaw ? flaw : "it is itself compressed");
        window->start++;
        stream->seeks_decompressed_record = true;
    }
    return false;
}

static struct unread stored_bytes(const struct record_stream *stream)
{
    return (struct unread){stream->stored.start, window_size(&stream->stored),
                           stream->source.is_exhausted};
}

static void skip_stored(struct record_stream *stream, size_t size, const char *flaw)
{
    uint64_t start = record_stream_offset(stream);
    stream->stored.start += size;
    widen_gap(stream, start, start + size, "a bad record", flaw);
}

// False if it needs more bytes.
static bool seek_record(struct record_stream *stream)
{
    size_t skipped = 0;
    bool is_found = framer_resync(&stream->framer, stored_bytes(stream), &skipped);
    skip_stored(stream, skipped, "");
    if (stream->gap.size > HARMLESS_GAP) {
        if (stream->decompressor.has_checksum && stream->decompressor.size_hint)
            abandon_frame(stream, true, "");
        decompressor_reset(&stream->decompressor);
        stream->seeks_frame = true;
    }
    stream->seeks_record = !is_found;
    return is_found;
}

// The whole blocks in a compressed record are worth having, even if the input ends inside it.
static bool take_cut_compressed(struct record_stream *stream, struct record *record)
{
    struct unread unread = stored_bytes(stream);
    size_t next = 0;
    if (!source_reached_eof(&stream->source) || !record_is_compressed(record->type) ||
        record->bytes.size <= unread.size || framer_resync(&stream->framer, unread, &next))
        return false;
    uint64_t start = record_stream_offset(stream);
    record->bytes.size = unread.size;
    record->event = NULL;
    stream->stored.start += unread.size;
    take_compressed(stream, record_payload(record), start);
    damage_add(&stream->log->damage, stream->source.name, stream->source.offset, 0,
               "the input ends inside a compressed record");
    return true;
}

static void skip_payload(struct record_stream *stream)
{
    size_t size = MINIMUM(stream->payload_left, window_size(&stream->stored));
    stream->stored.start += size;
    stream->payload_left -= size;
}

static void count(struct record_stream *stream, const struct record *record)
{
    struct record_counts *counts = &stream->log->counts;
    if (record_type_name(record->type))
        counts->of_type[record->type]++;
    else if (!record_is_simpleperf(record->type))
        counts->unknown++;
}

// Makes one step among the stored bytes, which may or may not give a record.
static struct error *step_stored(struct record_stream *stream, struct record *ret,
                                 bool *ret_is_taken)
{
    const char *flaw = NULL;
    enum framing framing = FRAMING_SHORT;
    if (stream->payload_left && window_size(&stream->stored))
        skip_payload(stream);
    if (window_size(&stream->stored) && (!stream->seeks_record || seek_record(stream)))
        framing = framer_take(&stream->framer, stored_bytes(stream), ret, &flaw);
    TRY(buffer_check(&stream->framer.scratch));
    if (framing == FRAMING_SHORT)
        return stream->source.is_exhausted
                   ? NULL
                   : source_fill(&stream->source, &stream->stored, stream->pool);
    if (framing == FRAMING_FLAWED) {
        if (!take_cut_compressed(stream, ret)) {
            skip_stored(stream, 1, flaw);
            stream->seeks_record = true;
        }
        return NULL;
    }
    uint64_t start = record_stream_offset(stream);
    stream->stored.start += ret->bytes.size;
    if (record_is_compressed(ret->type)) {
        count(stream, ret);
        take_compressed(stream, record_payload(ret), start);
        return NULL;
    }
    // The rounds between perf's unreadable records do not end the stretch.
    if (stream->gap.size && ret->type != RECORD_FINISHED_ROUND)
        report_gap(stream);
    if (ret->type == RECORD_AUXTRACE) {
        struct cursor body = record_body(ret);
        stream->payload_left = cursor_u64(&body);
        stream->log->counts.aux_bytes += stream->payload_left;
    }
    *ret_is_taken = stream->stored.holds_records = true;
    return NULL;
}

static void report_missing(struct record_stream *stream, const char *cause)
{
    damage_add(&stream->log->damage, stream->source.name, stream->source.offset, 0, "%s", cause);
}

static void end_stream(struct record_stream *stream)
{
    const struct source *source = &stream->source;
    stream->has_ended = true;
    if (stream->decompressor.unverified)
        abandon_frame(stream, true, "a frame has no end");
    bool was_reported = stream->gap.size > 0;
    report_gap(stream);
    if (source_reached_eof(source) && source->end != UNTIL_END_OF_FILE)
        damage_add(&stream->log->damage, source->name, source->offset, 0,
                   "the file is cut short: %" PRIu64 " bytes of records are missing",
                   source->end - source->offset);
    else if (stream->payload_left)
        report_missing(stream, "the data ends inside an AUX payload");
    else if (!was_reported && !decompressor_may_stop(&stream->decompressor))
        report_missing(stream,
                       "the compressed data ends in mid-block, so the last records are lost");
}

static struct error *next_piece(struct record_stream *stream, struct record *ret)
{
    struct decompressor *decompressor = &stream->decompressor;
    for (bool is_taken = false; !is_taken;) {
        if (take_decompressed(stream, ret))
            break;
        TRY(buffer_check(&stream->framer.scratch));
        if (!decompressor_needs_input(decompressor)) {
            TRY(decompress_more(stream));
        } else if (!stored_bytes_are_used_up(stream)) {
            TRY(step_stored(stream, ret, &is_taken));
        } else if (decompressor->unverified && source_reached_eof(&stream->source)) {
            decompressor->unverified =
                0; // Its checksum is cut off, but nothing says that it is wrong.
        } else {
            if (!stream->has_ended)
                end_stream(stream);
            *ret = (struct record){0};
            return NULL;
        }
    }
    count(stream, ret);
    return NULL;
}

static struct error *add_split_piece(struct record_stream *stream, const struct record *record)
{
    struct cursor body = record_body(record);
    struct span piece = cursor_rest(&body);
    if (window_size(&stream->joined) + piece.size > MAX_SECTION_SIZE)
        return error_new("%s: at byte %" PRIu64 ": a split record passes the limit of %zu MiB",
                         stream->source.name, record_stream_offset(stream), MAX_SECTION_SIZE / MIB);
    TRY(window_make_room(&stream->joined, stream->pool, piece.size + 1));
    memcpy(stream->joined.end, piece.bytes, piece.size);
    stream->joined.end += piece.size;
    return NULL;
}

static bool take_joined(struct record_stream *stream, struct record *ret)
{
    struct unread unread = {stream->joined.start, window_size(&stream->joined), true};
    stream->joined.start = stream->joined.end;
    stream->joined.holds_records = true;
    const char *flaw = NULL;
    if (framer_take(&stream->framer, unread, ret, &flaw) == FRAMING_WHOLE)
        return ret->type >= SIMPLEPERF_FIRST_TYPE || ret->type == RECORD_TRACING_DATA;
    damage_add(&stream->log->damage, stream->source.name, record_stream_offset(stream), 0,
               "a bad split record ends here: %s", flaw);
    return false;
}

static __attribute__((noinline)) struct error *next_of_any_kind(struct record_stream *stream,
                                                                struct record *ret)
{
    for (;;) {
        TRY(next_piece(stream, ret));
        if (ret->type == SIMPLEPERF_SPLIT)
            TRY(add_split_piece(stream, ret));
        else if (ret->type != SIMPLEPERF_SPLIT_END || take_joined(stream, ret))
            return NULL;
    }
}

// The window that the next record will come from.
static ALWAYS_INLINE struct window *window_at_hand(struct record_stream *stream)
{
    struct decompressor *decompressor = &stream->decompressor;
    bool is_idle = !decompressor_available(decompressor) && decompressor_needs_input(decompressor);
    return is_idle && !stream->payload_left ? &stream->stored : &decompressor->output;
}

struct sample_run record_stream_begin_run(struct record_stream *stream)
{
    const struct header *header = stream->framer.header;
    const struct window *window = window_at_hand(stream);
    size_t size = stream->gap.size || header->is_foreign_order || !header->events.count ? 0
                  : window == &stream->stored ? window_size(window)
                                              : decompressor_available(&stream->decompressor);
    return (struct sample_run){header, {window->start, size}, stream->framer.latest_usual_time};
}

void record_stream_end_run(struct record_stream *stream, const struct sample_run *run)
{
    if (!run->count)
        return;
    struct window *window = window_at_hand(stream);
    window->start += run->rest.bytes - window->start;
    window->holds_records = true;
    stream->log->counts.of_type[PERF_RECORD_SAMPLE] += run->count;
}

struct error *record_stream_next(struct record_stream *stream, struct record *ret)
{
    struct sample_run run = record_stream_begin_run(stream);
    if (UNLIKELY(!sample_run_next(&run, ret)))
        return next_of_any_kind(stream, ret);
    record_stream_end_run(stream, &run);
    return NULL;
}

struct record_place record_stream_place(const struct record_stream *stream,
                                        const struct record *record)
{
    const struct block *unpacked = stream->decompressor.output.block;
    bool was_compressed = unpacked && (uintptr_t)record->bytes.bytes - (uintptr_t)unpacked->bytes <
                                          unpacked->capacity;
    uint64_t end = record_stream_offset(stream);
    return (struct record_place){stream->source.name, was_compressed
                                                          ? stream->compressed_start
                                                          : end - MINIMUM(record->bytes.size, end)};
}
