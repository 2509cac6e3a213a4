// Finds the files of a binary, and accepts only the build that was recorded.
#pragma once

#include "symbols/binary_private.h"

// How much of a file without a build id is checksummed to recognize it later.
#define CHECKSUMMED_SIZE MIB

// STEP_IMAGE for a file, a module or the vdso.
MUST_USE struct error *find_image(struct binary_state *state);
// STEP_DEBUG_IMAGE.
MUST_USE struct error *find_debug_image(struct binary_state *state);

// The file into which dwz moved what `debug` shares with others, or NULL. The caller closes it.
MUST_USE struct error *find_shared_debug_image(struct binary_state *state, struct elf_image *debug,
                                               struct elf_image **ret);

static inline bool has_debug_information(const struct elf_image *image)
{
    return elf_image_section(image, ".debug_info") != NULL;
}

// A search tries one path after another, until a file fits.
struct file_search {
    struct binary_state *state;
    struct recorded_facts wanted;
    bool wants_debug_file;
    bool has_link_checksum; // Of a debug file whose binary has no build id.
    uint32_t link_checksum;

    struct elf_image *found; // The caller takes it.
    bool saw_other_build;
};

MUST_USE struct error *search_path(struct file_search *search, const char *format, ...)
    PRINTF_LIKE(2, 3);
// Tries the places where debug files are kept by build id.
MUST_USE struct error *search_by_build_id(struct file_search *search);

// Asks debuginfod, but never while recording.
MUST_USE struct error *search_servers(struct file_search *search, enum download_kind kind);

// A file of perf's cache in ~/.debug, such as "elf". False if there can be none.
MUST_USE bool build_id_cache_path(const struct binaries *binaries, const struct build_id *id,
                                  const char *leaf, char path[PATH_MAX]);
// Whether the recording's kernel release and architecture are this machine's.
bool is_recorded_on_this_release(const struct header *header);
// Takes one from the budget of open files, if there is one left.
bool claim_descriptor(struct binaries *binaries);
