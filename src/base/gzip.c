#include "base/gzip.h"

#define ZLIB_CONST
#include <endian.h>
#include <zlib.h>

#include "base/parallel.h"

// Pieces are deflated apart. Each ends on a byte boundary, so together they are one stream.
#define PIECE_SIZE (256 * KIB)
// More than deflateBound() allows for the empty block that ends a piece.
#define FLUSH_ROOM 16

struct piece {
    struct span input;
    struct buffer deflated;
    uint32_t checksum;
};

struct compression {
    struct parallel_work work;
    struct piece *pieces;
    size_t piece_count;
    int level;
};

static struct error *deflate_piece(struct parallel_work *self, unsigned worker, size_t index)
{
    (void)worker;
    struct compression *compression = CONTAINER_OF(self, struct compression, work);
    struct piece *piece = &compression->pieces[index];
    piece->checksum = (uint32_t)crc32_z(0, piece->input.bytes, piece->input.size);

    z_stream stream = {.next_in = piece->input.bytes, .avail_in = (uInt)piece->input.size};
    TRY_ALLOC(deflateInit2(&stream, compression->level, Z_DEFLATED, -MAX_WBITS, 8,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, piece->input.size) + FLUSH_ROOM;
    stream.next_out = buffer_reserve(&piece->deflated, stream.avail_out);
    bool is_last = index + 1 == compression->piece_count;
    int status = stream.next_out ? deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH) : Z_OK;
    piece->deflated.size = stream.total_out;
    deflateEnd(&stream);
    TRY(buffer_check(&piece->deflated));
    if (status != (is_last ? Z_STREAM_END : Z_OK) || !stream.avail_out)
        return error_new("zlib failed to compress, with status %d", status);
    return NULL;
}

static void compression_free(struct compression *compression)
{
    for (size_t i = 0; compression->pieces && i < compression->piece_count; i++)
        buffer_free(&compression->pieces[i].deflated);
    free(compression->pieces);
}

struct error *gzip_compress(struct span input, int level, unsigned jobs, struct buffer *out)
{
    SCOPED(compression_free) struct compression compression = {{deflate_piece}, .level = level};
    compression.piece_count = input.size / PIECE_SIZE + 1;
    TRY_ALLOC(compression.pieces = calloc(compression.piece_count, sizeof(struct piece)));
    struct cursor rest = cursor_over(input, false);
    for (size_t i = 0; i < compression.piece_count; i++)
        compression.pieces[i].input = cursor_span(&rest, MINIMUM(PIECE_SIZE, cursor_left(&rest)));
    TRY(parallel_for(jobs, compression.piece_count, &compression.work));

    // The magic number, "deflate", no flags, no time, no hint, "Unix".
    static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    buffer_append(out, header, sizeof header);
    uLong checksum = 0;
    for (size_t i = 0; i < compression.piece_count; i++) {
        const struct piece *piece = &compression.pieces[i];
        buffer_append_span(out, buffer_span(&piece->deflated));
        checksum = crc32_combine(checksum, piece->checksum, (z_off_t)piece->input.size);
    }
    buffer_u32(out, htole32((uint32_t)checksum));
    buffer_u32(out, htole32((uint32_t)input.size));
    return buffer_check(out);
}
