#include "perfdata/index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "perfdata/format.h"

#define TRAILER_MAGIC UINT64_C(0x7865646e696d7070) // "ppmindex"
#define TRAILER_VERSION 1
#define ENTRY_SIZE 48
#define FOOTER_SIZE 48
// The checksum and the magic, which the checksum does not cover.
#define SEAL_SIZE 16

void index_encode(const struct index *index, struct data_section data, struct buffer *out)
{
    size_t start = out->size;
    VECTOR_FOR_EACH(chunk, &index->chunks) {
        buffer_u64(out, chunk->offset);
        buffer_u32(out, chunk->stored_size);
        buffer_u32(out, chunk->plain_size);
        buffer_u64(out, chunk->first_time);
        buffer_u64(out, chunk->last_time);
        buffer_u64(out, chunk->cpus);
        buffer_u32(out, chunk->sample_count);
        buffer_u32(out, chunk->kind);
    }
    buffer_u64(out, data.offset);
    buffer_u64(out, data.size);
    buffer_u64(out, index->chunks.count);
    buffer_u32(out, ENTRY_SIZE);
    buffer_u32(out, TRAILER_VERSION);
    if (out->failed)
        return;
    buffer_u64(out, XXH64(out->bytes + start, out->size - start, 0));
    buffer_u64(out, TRAILER_MAGIC);
}

struct footer {
    uint64_t chunk_count, checksum;
    uint32_t entry_size;
};

static bool decode_footer(struct span bytes, struct data_section data, struct footer *ret)
{
    struct cursor in = cursor_over(bytes, false);
    uint64_t data_offset = cursor_u64(&in);
    uint64_t data_size = cursor_u64(&in);
    ret->chunk_count = cursor_u64(&in);
    ret->entry_size = cursor_u32(&in);
    uint32_t version = cursor_u32(&in);
    ret->checksum = cursor_u64(&in);
    return cursor_u64(&in) == TRAILER_MAGIC && version == TRAILER_VERSION &&
           data_offset == data.offset && data_size == data.size && ret->entry_size >= ENTRY_SIZE &&
           ret->chunk_count <= MAX_SECTION_SIZE / ret->entry_size;
}

static struct chunk decode_chunk(struct cursor in)
{
    struct chunk chunk;
    chunk.offset = cursor_u64(&in);
    chunk.stored_size = cursor_u32(&in);
    chunk.plain_size = cursor_u32(&in);
    chunk.first_time = cursor_u64(&in);
    chunk.last_time = cursor_u64(&in);
    chunk.cpus = cursor_u64(&in);
    chunk.sample_count = cursor_u32(&in);
    chunk.kind = cursor_u32(&in);
    return chunk;
}

static struct error *decode_chunks(struct cursor in, const struct footer *footer,
                                   struct data_section data, struct index *ret)
{
    TRY_ALLOC(vector_resize(&ret->chunks, footer->chunk_count));
    uint64_t position = data.offset;
    uint64_t end = data.offset + data.size;
    VECTOR_FOR_EACH(chunk, &ret->chunks) {
        *chunk = decode_chunk(cursor_part(&in, footer->entry_size));
        if (chunk->offset < position || chunk->offset > end ||
            chunk->stored_size > end - chunk->offset || chunk->first_time > chunk->last_time ||
            chunk->last_time == UINT64_MAX) {
            ret->chunks.count = 0;
            break;
        }
        position = chunk->offset + chunk->stored_size;
    }
    return NULL;
}

struct error *index_read(int fd, const char *name, uint64_t file_size, struct data_section data,
                         struct index *ret)
{
    *ret = (struct index){0};
    if (file_size < FOOTER_SIZE)
        return NULL;
    uint8_t tail[FOOTER_SIZE];
    size_t got = 0;
    TRY(file_read_at(fd, name, file_size - sizeof tail, tail, sizeof tail, &got));
    struct footer footer;
    if (!decode_footer((struct span){tail, got}, data, &footer))
        return NULL;
    size_t size = footer.chunk_count * footer.entry_size + FOOTER_SIZE;
    if (size > file_size)
        return NULL;
    AUTO_FREE uint8_t *trailer = malloc(size);
    TRY_ALLOC(trailer);
    TRY(file_read_at(fd, name, file_size - size, trailer, size, &got));
    if (got < size || XXH64(trailer, size - SEAL_SIZE, 0) != footer.checksum)
        return NULL;
    return decode_chunks(cursor_over((struct span){trailer, size}, false), &footer, data, ret);
}
