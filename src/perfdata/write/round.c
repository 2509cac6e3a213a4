// Rounds and packers: see perfdata/write/writer.h.
#define ZSTD_STATIC_LINKING_ONLY // For the name of one parameter.
#include <zstd.h>
#include <zstd_errors.h>

#include "perfdata/write/writer.h"

// So much input fits one compressed record, even if it does not compress at all.
#define PIECE_SIZE 61440

struct packer {
    ZSTD_CCtx *context; // NULL at level 0.
};

void round_add(struct round *round, uint32_t type, struct span record)
{
    buffer_append_span(record_is_metadata(type) ? &round->metadata : &round->samples, record);
}

void round_clear(struct round *round)
{
    round->metadata.size = round->samples.size = round->packed.size = round->chunks.count = 0;
    round->first_sample_time = round->last_sample_time = 0;
}

void round_free(struct round *round)
{
    buffer_free(&round->metadata);
    buffer_free(&round->samples);
    buffer_free(&round->packed);
    vector_free(&round->chunks);
    *round = (struct round){0};
}

struct error *packer_create(int level, struct packer **ret)
{
    OWNED(packer) *packer = calloc(1, sizeof *packer);
    TRY_ALLOC(packer);
    if (level) {
        TRY_ALLOC(packer->context = ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel, level);
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_checksumFlag, 1);
#if ZSTD_VERSION_NUMBER >= 10504
        // The same bytes in a sixth less time: zstd searches the chunk in place, not a copy of it.
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_stableInBuffer, 1);
#endif
    }
    if (level == DEFAULT_COMPRESSION_LEVEL) {
        // A sixth less time for a twentieth more bytes: a table that fits the first-level cache,
        // and no entropy coding of literals, which are mostly the low bits of times and addresses.
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_hashLog, 13);
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_targetLength, 1);
    }
    *ret = MOVE(packer);
    return NULL;
}

void packer_destroy(struct packer *packer)
{
    if (packer)
        ZSTD_freeCCtx(packer->context);
    free(packer);
}

static struct error *compress_piece(ZSTD_CCtx *context, ZSTD_inBuffer *input, bool is_last,
                                    struct buffer *out)
{
    uint8_t *room = buffer_reserve(out, MAX_RECORD_SIZE);
    TRY_ALLOC(room);
    ZSTD_outBuffer output = {room, MAX_RECORD_SIZE, RECORD_HEADER_SIZE};
    size_t left =
        ZSTD_compressStream2(context, &output, input, is_last ? ZSTD_e_end : ZSTD_e_flush);
    if (ZSTD_getErrorCode(left) == ZSTD_error_memory_allocation)
        return error_no_memory();
    if (left)
        return error_new("cannot compress: %s",
                         ZSTD_isError(left) ? ZSTD_getErrorName(left) : "a record is too large");
    struct perf_event_header head = {.type = RECORD_COMPRESSED, .size = (uint16_t)output.pos};
    memcpy(room, &head, sizeof head);
    out->size += output.pos;
    return NULL;
}

// One frame, flushed at the end of each record, since perf fails on a record that yields nothing.
static struct error *compress_chunk(ZSTD_CCtx *context, struct span plain, struct buffer *out)
{
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setPledgedSrcSize(context, plain.size);
    for (ZSTD_inBuffer input = {plain.bytes}; input.size < plain.size;) {
        input.size = MINIMUM(input.size + PIECE_SIZE, plain.size);
        TRY(compress_piece(context, &input, input.size == plain.size, out));
    }
    return NULL;
}

static void describe(struct round *round, struct chunk *chunk, const struct record *record)
{
    chunk->plain_size += (uint32_t)record->bytes.size;
    uint32_t cpu = record_origin(record).cpu;
    if (cpu != NO_CPU)
        chunk->cpus |= UINT64_C(1) << cpu % 64;
    widen_times(&chunk->first_time, &chunk->last_time, record->time);
    if (record->type == PERF_RECORD_SAMPLE) {
        chunk->sample_count++;
        widen_times(&round->first_sample_time, &round->last_sample_time, record->time);
    }
}

static struct error *pack_records(struct round *round, struct packer *packer,
                                  const struct header *header, enum chunk_kind kind)
{
    const struct buffer *records = kind == CHUNK_METADATA ? &round->metadata : &round->samples;
    TRY(buffer_check(records));
    for (size_t at = 0; at < records->size;) {
        struct chunk chunk = {.offset = round->packed.size, .kind = kind};
        const uint8_t *start = records->bytes + at;
        // A small rest joins the last chunk.
        size_t left = records->size - at;
        size_t wanted = left < MAX_WRITTEN_CHUNK_SIZE ? left : ROUND_TARGET_SIZE;
        while (chunk.plain_size < wanted) {
            struct record record;
            struct span rest = {records->bytes + at, records->size - at};
            record_expect_later(rest);
            const char *flaw = record_parse(header, rest, &record);
            if (flaw)
                return error_new("cannot write a record of type %u: %s",
                                 record_head(rest, false).type, flaw);
            describe(round, &chunk, &record);
            at += record.bytes.size;
        }
        struct span plain = {start, chunk.plain_size};
        if (packer->context)
            TRY(compress_chunk(packer->context, plain, &round->packed));
        else
            buffer_append_span(&round->packed, plain);
        chunk.stored_size = (uint32_t)(round->packed.size - chunk.offset);
        TRY_ALLOC(vector_push(&round->chunks, chunk));
    }
    return buffer_check(&round->packed);
}

struct error *round_pack(struct round *round, struct packer *packer, const struct header *header)
{
    round->packed.size = round->chunks.count = 0;
    TRY(pack_records(round, packer, header, CHUNK_METADATA));
    return pack_records(round, packer, header, CHUNK_SAMPLES);
}
