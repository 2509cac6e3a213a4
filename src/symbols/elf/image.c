// Opens an ELF image, and loads its sections.
#include "symbols/elf/image.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "symbols/elf/decompress.h"
#include "symbols/elf/file.h"

#define COMPRESSED_WITH_ZSTD 2 // ELFCOMPRESS_ZSTD, which older headers lack.
// Deflate cannot do better than this, and real debug information comes nowhere near it.
#define MAX_COMPRESSION_RATIO 1100

// Where a section's bytes are and what they become.
struct section_storage {
    enum packing packing;
    uint64_t offset, stored_size, size;
};

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    if (image->fd >= 0)
        close(image->fd);
    VECTOR_FOR_EACH(loaded, &image->loaded)
        free(loaded->bytes);
    vector_free(&image->loaded);
    buffer_free(&image->memory);
    arena_free(&image->arena);
    free(image);
}

static struct elf_image *new_image(const char *path)
{
    OWNED(elf_image) *image = malloc(sizeof *image);
    if (!image)
        return NULL;
    *image = (struct elf_image){.fd = -1};
    image->path = arena_string(&image->arena, path);
    return image->path ? MOVE(image) : NULL;
}

struct error *elf_image_from_bytes(const char *name, struct span bytes, struct elf_image **ret)
{
    *ret = NULL;
    OWNED(elf_image) *image = new_image(name);
    TRY_ALLOC(image);
    if (packing_of(bytes) == PACKING_NONE)
        buffer_append_span(&image->memory, bytes);
    else
        TRY(decompress_within(packing_of(bytes), bytes, MAX_PACKED_ELF_SIZE, &image->memory));
    TRY(buffer_check(&image->memory));
    image->size = image->memory.size;
    bool is_elf = false;
    TRY(elf_headers_read(image, &is_elf));
    *ret = is_elf ? MOVE(image) : NULL;
    return NULL;
}

static struct error *open_packed(struct elf_image *packed, struct elf_image **ret)
{
    size_t size = packed->size;
    uint8_t magic[8];
    if (size > MAX_PACKED_ELF_SIZE || !elf_image_read(packed, 0, magic, sizeof magic) ||
        packing_of((struct span){magic, sizeof magic}) == PACKING_NONE)
        return NULL;
    AUTO_FREE uint8_t *bytes = malloc(size);
    TRY_ALLOC(bytes);
    if (!elf_image_read(packed, 0, bytes, size))
        return NULL;
    return elf_image_from_bytes(packed->path, (struct span){bytes, size}, ret);
}

struct error *elf_image_open(const char *path, struct descriptors *descriptors,
                             struct elf_image **ret)
{
    *ret = NULL;
    OWNED(elf_image) *image = new_image(path);
    TRY_ALLOC(image);
    image->descriptors = descriptors;
    image->fd = descriptors_open(descriptors, path);
    if (image->fd < 0 || fstat(image->fd, &image->status) < 0)
        return NULL;
    image->size = image->status.st_size;
    bool is_elf = false;
    TRY(elf_headers_read(image, &is_elf));
    if (!is_elf)
        return open_packed(image, ret);
    if (!descriptors_can_keep(descriptors, image->fd)) {
        close(image->fd);
        image->fd = -1;
    }
    *ret = MOVE(image);
    return NULL;
}

// Reads the header of a compressed section, in the standard form or GNU's older one.
static struct section_storage compressed_storage(struct elf_image *image,
                                                 const struct elf_section *section)
{
    uint8_t bytes[sizeof(Elf64_Chdr)];
    size_t size = MINIMUM(sizeof bytes, section->size);
    if (!elf_image_read(image, section->offset, bytes, size))
        return (struct section_storage){0};
    struct cursor header = cursor_over((struct span){bytes, size}, image->swap);
    struct section_storage storage = {0};
    if (section->flags & SHF_COMPRESSED) {
        uint32_t type = cursor_u32(&header);
        storage.packing = type == COMPRESSED_WITH_ZSTD ? PACKING_ZSTD : PACKING_ZLIB;
        cursor_skip(&header, image->is_64_bit ? sizeof(uint32_t) : 0);
        storage.size = elf_word(image, &header);
        elf_word(image, &header); // The alignment.
    } else {
        storage.packing = PACKING_ZLIB;
        cursor_skip(&header, strlen("ZLIB"));
        header.swap = ELF_NATIVE_ORDER != ELFDATA2MSB;
        storage.size = cursor_u64(&header);
    }
    size_t header_size = size - cursor_left(&header);
    storage.offset = section->offset + header_size;
    storage.stored_size = section->size - header_size;
    if (header.failed || storage.size / MAX_COMPRESSION_RATIO > storage.stored_size)
        storage.size = 0;
    return storage;
}

static struct section_storage storage_of(struct elf_image *image, const struct elf_section *section)
{
    uint64_t file_size = image->size;
    if (!section || section->type == SHT_NOBITS || section->offset > file_size ||
        section->size > MINIMUM(file_size - section->offset, MAX_ELF_SECTION_SIZE))
        return (struct section_storage){0};
    if (!(section->flags & SHF_COMPRESSED) && !starts_with(section->name, ".zdebug_"))
        return (struct section_storage){PACKING_NONE, section->offset, section->size,
                                        section->size};
    struct section_storage storage = compressed_storage(image, section);
    return storage.size <= MAX_ELF_SECTION_SIZE ? storage : (struct section_storage){0};
}

size_t elf_section_size(struct elf_image *image, const struct elf_section *section)
{
    return storage_of(image, section).size;
}

struct error *elf_section_copy(struct elf_image *image, const struct elf_section *section,
                               uint8_t *bytes, size_t size, bool *ret_whole)
{
    struct section_storage storage = storage_of(image, section);
    *ret_whole = false;
    if (!size || size != storage.size)
        return NULL;
    pages_populate(bytes, size);
    if (storage.packing == PACKING_NONE) {
        *ret_whole = elf_image_read(image, storage.offset, bytes, size);
        return NULL;
    }
    AUTO_FREE uint8_t *packed = malloc(storage.stored_size + 1);
    TRY_ALLOC(packed);
    pages_populate(packed, storage.stored_size);
    if (!elf_image_read(image, storage.offset, packed, storage.stored_size))
        return NULL;
    return decompress_exactly(storage.packing, (struct span){packed, storage.stored_size}, bytes,
                              size, ret_whole);
}

struct error *elf_image_load(struct elf_image *image, const struct elf_section *section,
                             struct span *ret)
{
    *ret = (struct span){0};
    if (!section || section->type == SHT_NOBITS)
        return NULL;
    LOCK_SCOPE(&image->lock);
    VECTOR_FOR_EACH(loaded, &image->loaded) {
        if (loaded->offset == section->offset && loaded->stored_size == section->size) {
            *ret = (struct span){loaded->bytes, loaded->size};
            return NULL;
        }
    }
    size_t size = elf_section_size(image, section);
    AUTO_FREE uint8_t *bytes = malloc(size + 1);
    TRY_ALLOC(bytes);
    bytes[size] = 0;
    bool is_whole = false;
    TRY(elf_section_copy(image, section, bytes, size, &is_whole));
    size = is_whole ? size : 0;
    TRY_ALLOC(vector_push(&image->loaded,
                          (struct loaded_section){section->offset, section->size, bytes, size}));
    *ret = (struct span){MOVE(bytes), size};
    return NULL;
}

struct error *elf_image_copy_at(struct elf_image *image, uint64_t address, size_t size,
                                struct buffer *out)
{
    uint64_t offset = 0;
    if (!elf_image_offset_of(image, address, &offset))
        return NULL;
    uint8_t *room = buffer_reserve(out, size);
    TRY_ALLOC(room);
    if (elf_image_read(image, offset, room, size))
        out->size += size;
    return NULL;
}
