#include "symbols/reach.h"

#include <inttypes.h>
#include <stdio.h>

#include "symbols/file_search.h"

enum way {
    THROUGH_ROOT,
    THROUGH_MAP_FILES,
    THROUGH_EXE,
    THROUGH_OWN_ROOT,
    WAYS
};

// map_files serves for any deleted file, but only to a privileged user; exe serves for the program.
static bool path_through(enum way way, const struct mmap_record *mmap, char path[PATH_MAX])
{
    switch (way) {
    case THROUGH_ROOT:
        return snprintf(path, PATH_MAX, "/proc/%d/root%s", mmap->pid, mmap->path) < PATH_MAX;
    case THROUGH_MAP_FILES:
        return snprintf(path, PATH_MAX, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid,
                        mmap->start, mmap->start + mmap->length) < PATH_MAX;
    case THROUGH_EXE:
        return snprintf(path, PATH_MAX, "/proc/%d/exe", mmap->pid) < PATH_MAX;
    default:
        return snprintf(path, PATH_MAX, "%s", mmap->path) < PATH_MAX;
    }
}

static struct error *open_mapped(const struct mmap_record *mmap, const struct build_id *id,
                                 struct elf_image **ret)
{
    for (enum way way = 0; way < WAYS && !*ret; way++) {
        char path[PATH_MAX];
        OWNED(elf_image) *image = NULL;
        if (path_through(way, mmap, path))
            TRY(elf_image_open(path, &image));
        if (image && (id->size ? build_id_equal(id, &image->build_id)
                               : elf_image_inode(image) == mmap->inode))
            *ret = MOVE(image);
    }
    return NULL;
}

struct error *reach_file(struct binary_state *state, const struct mmap_record *mmap)
{
    struct build_id id;
    {
        LOCK_SCOPE(&state->lock);
        if (state->is_reached)
            return NULL;
        state->facts.pid = mmap->pid;
        id = state->facts.build_id;
    }
    OWNED(elf_image) *image = NULL;
    if (mmap->path[0] == '/')
        TRY(open_mapped(mmap, &id, &image));
    LOCK_SCOPE(&state->lock);
    if (image && !state->is_reached) {
        state->is_reached = true;
        if (claim_descriptor(state->owner))
            state->reached = MOVE(image);
    }
    return NULL;
}
