#include "symbols/reach.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbols/file_search.h"

#define MAX_STATUS_SIZE MIB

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

// What a process in a container takes its own pid to be: the last number of the NSpid line.
static struct error *find_own_pid(int32_t pid, long *ret)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    SCOPED(buffer_free) struct buffer status = {0};
    error_free(file_read_all(path, MAX_STATUS_SIZE, &status));
    const char *at = strstr(buffer_string(&status), "\nNSpid:");
    *ret = pid;
    for (at = at ? at + strlen("\nNSpid:") : ""; *at == '\t';) {
        char *end = NULL;
        *ret = strtol(at, &end, 10);
        at = end > at ? end : "";
    }
    return buffer_check(&status);
}

// A descriptor of a file or folder that outlives the process, or -1. Many processes share a /tmp,
// and each is held once.
static struct error *hold(struct binaries *binaries, const char *path, int *ret)
{
    *ret = -1;
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return NULL;
    LOCK_SCOPE(&binaries->lock);
    VECTOR_FOR_EACH(held, &binaries->held)
        if (held->device == status.st_dev && held->inode == status.st_ino)
            *ret = held->fd;
    if (*ret >= 0 || !claim_descriptor(binaries))
        return NULL;
    TRY_ALLOC(vector_push(&binaries->held, (struct held_file){status.st_dev, status.st_ino, fd}));
    *ret = fd;
    fd = -1;
    return NULL;
}

static struct error *locate_recorded(struct binary_state *state, enum jit_log log, const char *path)
{
    const char *symfs = state->owner->options.symfs;
    char moved[PATH_MAX];
    if (symfs && snprintf(moved, sizeof moved, "%s%s", symfs, path) < PATH_MAX &&
        access(moved, F_OK) == 0)
        path = moved;
    return jit_code_locate(state->jit, log, path);
}

struct error *reach_perf_map(struct binary_state *state)
{
    if (jit_code_is_located(state->jit, JIT_PERF_MAP))
        return NULL;
    if (!state->owner->options.is_live)
        return locate_recorded(state, JIT_PERF_MAP, state->binary.path);
    int32_t pid = (int32_t)state->key.instance;
    long own_pid = 0;
    TRY(find_own_pid(pid, &own_pid));
    // The map may not exist yet, so it is its folder that is held.
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/root/tmp", pid);
    int folder = -1;
    TRY(hold(state->owner, path, &folder));
    if (folder < 0)
        return locate_recorded(state, JIT_PERF_MAP, state->binary.path);
    snprintf(path, sizeof path, "/proc/self/fd/%d/perf-%ld.map", folder, own_pid);
    return jit_code_locate(state->jit, JIT_PERF_MAP, path);
}

struct error *reach_jitdump(struct binary_state *state, const struct mmap_record *mmap)
{
    if (jit_code_is_located(state->jit, JIT_DUMP))
        return NULL;
    char path[PATH_MAX];
    int fd = -1;
    if (state->owner->options.is_live && path_through(THROUGH_ROOT, mmap, path))
        TRY(hold(state->owner, path, &fd));
    if (fd < 0)
        return locate_recorded(state, JIT_DUMP, mmap->path);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return jit_code_locate(state->jit, JIT_DUMP, path);
}
