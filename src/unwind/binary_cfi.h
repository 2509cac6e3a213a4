// The call frame information of one binary, each section loaded when it is first needed.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/binary.h"
#include "unwind/cfi_table.h"

// In the order of asking.
enum cfi_source {
    CFI_EH_FRAME,
    CFI_DEBUG_FRAME,
    CFI_DEBUG_FILE, // Its .debug_frame.
    CFI_SOURCE_COUNT,
};

struct binary_cfi {
    struct binary *binary;
    struct elf_image *image;
    pthread_mutex_t loading;
    atomic_uint loaded_count;
    atomic_bool lacked_memory;
    struct cfi_table tables[CFI_SOURCE_COUNT];
    uint8_t *search_copy, *frames_copy; // Of a file that has no section headers.
};

// NULL without memory.
struct binary_cfi *binary_cfi_create(struct binary *binary, struct elf_image *image);
void binary_cfi_destroy(struct binary_cfi *cfi);

// Thread-safe.
MUST_USE bool binary_cfi_find(struct binary_cfi *cfi, uint64_t address, struct cfi_entry *ret);
