#include "timeline/timeline.h"

#include <sys/mman.h>

#include "base/containers/sort.h"
#include "base/containers/string_pool.h"
#include "base/parallel.h"
#include "kernel/moved_text.h"
#include "perfdata/command_line_note.h"
#include "symbols/binary_key.h"
#include "timeline/comms.h"
#include "timeline/snapshot.h"

// A record that waits for its time.
struct pending_change {
    uint64_t time;
    struct record record; // Its bytes are at `offset` in the timeline's buffer.
    size_t offset;
};

#define IS_EARLIER(a, b) ((a)->time < (b)->time)
DEFINE_SORT(sort_changes, struct pending_change, IS_EARLIER)

struct timeline {
    struct binaries *binaries;
    VECTOR(struct pending_change) changes;
    struct buffer bytes, spare_bytes;
    uint64_t open_from; // Earlier times may have been asked about.
    struct comms comms, command_line_texts;
    struct string_pool cgroup_paths;
    struct lives lives;
    bool allows_snapshots, keeps_command_lines;
    uint64_t mapping_count;

    // Views read these under the lock. The feeding thread needs it only to change them.
    pthread_mutex_t lock;
    struct history_table names, spaces, cgroups, command_lines;
};

struct error *timeline_create(struct binaries *binaries, struct timeline **ret)
{
    struct timeline *timeline = calloc(1, sizeof *timeline);
    TRY_ALLOC(timeline);
    timeline->binaries = binaries;
    brief_mutex_init(&timeline->lock);
    *ret = timeline;
    return NULL;
}

void timeline_destroy(struct timeline *timeline)
{
    if (!timeline)
        return;
    vector_free(&timeline->changes);
    buffer_free(&timeline->bytes);
    buffer_free(&timeline->spare_bytes);
    comms_free(&timeline->comms);
    comms_free(&timeline->command_line_texts);
    history_table_free(&timeline->command_lines);
    lives_free(&timeline->lives);
    history_table_free(&timeline->names);
    history_table_free(&timeline->spaces);
    history_table_free(&timeline->cgroups);
    string_pool_free(&timeline->cgroup_paths);
    pthread_mutex_destroy(&timeline->lock);
    free(timeline);
}

static struct error *set_name(struct timeline *timeline, int32_t tid, const char *name,
                              uint64_t time)
{
    LOCK_SCOPE(&timeline->lock);
    return history_set(&timeline->names, tid, (struct version){.from = time, .name = name});
}

static struct error *set_space(struct timeline *timeline, int64_t id, struct address_space *space,
                               uint64_t time)
{
    LOCK_SCOPE(&timeline->lock);
    return history_set(&timeline->spaces, id, (struct version){.from = time, .space = space});
}

static struct error *set_command_line(struct timeline *timeline, int32_t pid, const char *text,
                                      uint64_t time)
{
    if (!timeline->keeps_command_lines ||
        history_latest(&timeline->command_lines, pid).name == text)
        return NULL;
    LOCK_SCOPE(&timeline->lock);
    return history_set(&timeline->command_lines, pid, (struct version){.from = time, .name = text});
}

// The kernel tells of no unmapping, so an allocator's mappings mostly repeat what is known.
static bool is_known(const struct address_space *space, const struct mapping *mapping)
{
    const struct mapping *known = address_space_find(space, mapping->start);
    return known && known->end >= mapping->end && known->binary == mapping->binary &&
           known->bias == mapping->bias && known->is_executable == mapping->is_executable;
}

static struct error *map(struct timeline *timeline, int64_t id, struct mapping *mapping,
                         const struct record *record, uint64_t time)
{
    struct address_space *before = history_latest(&timeline->spaces, id).space;
    if (!timeline->allows_snapshots && is_known(before, mapping))
        return NULL;
    OWNED(mapping_record) *kept = NULL;
    if (timeline->allows_snapshots) {
        TRY_ALLOC(mapping->record = kept = malloc(sizeof *kept + record->bytes.size));
        *kept = (struct mapping_record){timeline->mapping_count++, 1, *record};
        kept->record.bytes.bytes = memcpy(kept->bytes, record->bytes.bytes, record->bytes.size);
    }
    struct address_space *space = NULL;
    TRY(address_space_map(before, mapping, &timeline->spaces.spares, &space));
    return set_space(timeline, id, space, time);
}

static uint64_t end_of(uint64_t start, uint64_t length)
{
    return start + MINIMUM(length, UINT64_MAX - start);
}

static struct life *process_of(struct timeline *timeline, int32_t pid)
{
    return life_map_find(&timeline->lives.of[LIFE_OF_PROCESS], pid);
}

// A program's own code is never unmapped. What takes its place is a copy of it on huge pages, whose
// names and tables are still the file's.
static bool is_moved_program(struct timeline *timeline, const struct mmap_record *mmap)
{
    struct life *process = mmap->protection & PROT_EXEC ? process_of(timeline, mmap->pid) : NULL;
    if (!process)
        return false;
    uint64_t end = end_of(mmap->start, mmap->length);
    if (!process->program_end && !is_anonymous_mapping(mmap)) {
        process->program_start = mmap->start;
        process->program_end = end;
        return false;
    }
    return mmap->length >= SMALLEST_HUGE_PAGE && mmap->start >= process->program_start &&
           mmap->start < process->program_end &&
           end <= ROUND_UP(process->program_end, SMALLEST_HUGE_PAGE) &&
           (is_anonymous_mapping(mmap) || mmap->flags & MAP_HUGETLB);
}

static struct error *apply_mmap(struct timeline *timeline, const struct record *record,
                                uint64_t time)
{
    struct mmap_record mmap = mmap_decode(record);
    if (mmap.mode == PERF_RECORD_MISC_GUEST_USER || is_moved_program(timeline, &mmap))
        return NULL;
    int64_t id = mmap.mode == PERF_RECORD_MISC_KERNEL         ? KERNEL_ID
                 : mmap.mode == PERF_RECORD_MISC_GUEST_KERNEL ? GUEST_KERNEL_ID
                                                              : mmap.pid;
    snapshot_restore_owner(&mmap);
    struct placed_binary placed;
    TRY(binaries_for_mapping(timeline->binaries, &mmap, &placed));
    // A recorder that may not see the kernel's addresses writes zeros, for its modules too.
    if (placed.binary->kind == BINARY_KERNEL && !mmap.start && !mmap.length)
        mmap.length = UINT64_MAX;
    struct mapping mapping = {mmap.start, end_of(mmap.start, mmap.length), placed.bias,
                              placed.binary, mmap.protection & PROT_EXEC};
    return map(timeline, id, &mapping, record, time);
}

static struct error *apply_ksymbol(struct timeline *timeline, const struct record *record,
                                   uint64_t time)
{
    struct ksymbol_record ksymbol = ksymbol_decode(record);
    struct placed_binary placed = {0};
    if (!ksymbol.is_removal)
        TRY(binaries_for_ksymbol(timeline->binaries, &ksymbol, &placed));
    struct mapping mapping = {ksymbol.address, end_of(ksymbol.address, ksymbol.length), placed.bias,
                              placed.binary, true};
    return map(timeline, KERNEL_ID, &mapping, record, time);
}

// An exec leaves the old mappings, as in perf: until it returns, samples carry the old addresses.
static struct error *apply_comm(struct timeline *timeline, const struct record *record,
                                uint64_t time)
{
    struct comm_record comm = comm_decode(record);
    const char *name = comms_intern(&timeline->comms, comm.name);
    TRY_ALLOC(name);
    TRY(lives_begin(&timeline->lives, comm.pid, comm.tid, time));
    if (comm.is_exec) {
        TRY(binaries_begin_process(timeline->binaries, comm.pid, time));
        struct life *process = process_of(timeline, comm.pid);
        process->first_mapping = timeline->mapping_count;
        process->program_start = process->program_end = 0;
        TRY(set_command_line(timeline, comm.pid, NULL, time));
    }
    return set_name(timeline, comm.tid, name, time);
}

static struct error *apply_fork(struct timeline *timeline, const struct record *record,
                                uint64_t time)
{
    struct task_record task = task_decode(record);
    TRY(lives_begin(&timeline->lives, task.pid, task.tid, time));
    TRY(set_name(timeline, task.tid, history_latest(&timeline->names, task.parent_tid).name, time));
    if (task.pid == task.parent_pid || task.pid != task.tid)
        return NULL;
    bool is_synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
    if (!is_synthesized)
        TRY(binaries_begin_process(timeline->binaries, task.pid, time));
    const struct life *parent = process_of(timeline, task.parent_pid);
    struct life *child = process_of(timeline, task.pid);
    child->first_mapping = parent ? parent->first_mapping : 0;
    child->program_start = parent && !is_synthesized ? parent->program_start : 0;
    child->program_end = parent && !is_synthesized ? parent->program_end : 0;
    const char *arguments = history_latest(&timeline->command_lines, task.parent_pid).name;
    TRY(set_command_line(timeline, task.pid, is_synthesized ? NULL : arguments, time));
    struct address_space *inherited =
        is_synthesized ? NULL : history_latest(&timeline->spaces, task.parent_pid).space;
    return set_space(timeline, task.pid, address_space_share(inherited), time);
}

static struct error *apply_exit(struct timeline *timeline, const struct record *record,
                                uint64_t time)
{
    return lives_end(&timeline->lives, task_decode(record).tid, time);
}

static struct error *apply_cgroup(struct timeline *timeline, const struct record *record,
                                  uint64_t time)
{
    struct cgroup_record cgroup = cgroup_decode(record);
    const char *path = string_pool_intern(&timeline->cgroup_paths, cgroup.path);
    TRY_ALLOC(path);
    LOCK_SCOPE(&timeline->lock);
    return history_set(&timeline->cgroups, (int64_t)cgroup.id,
                       (struct version){.from = time, .name = path});
}

static struct error *apply_command_line(struct timeline *timeline, const struct record *record,
                                        uint64_t time)
{
    struct command_line_note note;
    if (!command_line_note_decode(record, &note))
        return NULL;
    AUTO_FREE char *spaced = calloc(note.arguments.size + 1, 1);
    TRY_ALLOC(spaced);
    for (size_t i = 0; i < note.arguments.size; i++)
        spaced[i] = (char)(note.arguments.bytes[i] ?: ' ');
    const char *text = comms_intern(&timeline->command_line_texts, spaced);
    TRY_ALLOC(text);
    return set_command_line(timeline, note.pid, text, time);
}

typedef struct error *applier(struct timeline *timeline, const struct record *record,
                              uint64_t time);

static applier *const appliers[] = {
    [PERF_RECORD_MMAP] = apply_mmap,       [PERF_RECORD_MMAP2] = apply_mmap,
    [PERF_RECORD_KSYMBOL] = apply_ksymbol, [PERF_RECORD_COMM] = apply_comm,
    [PERF_RECORD_FORK] = apply_fork,       [PERF_RECORD_EXIT] = apply_exit,
    [PERF_RECORD_CGROUP] = apply_cgroup,   [RECORD_HEADER_EVENT_TYPE] = apply_command_line,
};

struct error *timeline_add(struct timeline *timeline, const struct record *record, uint64_t time)
{
    if (record->type >= COUNT_OF(appliers) || !appliers[record->type] ||
        (appliers[record->type] == apply_command_line && !timeline->keeps_command_lines))
        return NULL;
    struct pending_change change = {MAXIMUM(time, timeline->open_from), *record,
                                    timeline->bytes.size};
    buffer_append_span(&timeline->bytes, record->bytes);
    TRY_ALLOC(!timeline->bytes.failed && vector_push(&timeline->changes, change));
    return NULL;
}

size_t timeline_memory_for(const struct record *record)
{
    if (record->type >= COUNT_OF(appliers) || !appliers[record->type])
        return 0;
    // A mapping copies a path of its address space's tree.
    bool maps = appliers[record->type] == apply_mmap || appliers[record->type] == apply_ksymbol;
    return 2 * (record->bytes.size + sizeof(struct pending_change)) + (maps ? 2 * KIB : KIB / 4);
}

static struct error *forget_the_dead(struct timeline *timeline, uint64_t now)
{
    struct ending ending;
    while (lives_take_forgotten(&timeline->lives, LIFE_OF_THREAD, now, &ending))
        TRY(set_name(timeline, ending.id, NULL, ending.time));
    while (lives_take_forgotten(&timeline->lives, LIFE_OF_PROCESS, now, &ending)) {
        binaries_end_process(timeline->binaries, ending.id);
        TRY(set_space(timeline, ending.id, NULL, ending.time));
        TRY(set_command_line(timeline, ending.id, NULL, ending.time));
    }
    return NULL;
}

static struct error *drop_changes(struct timeline *timeline, size_t count)
{
    vector_drop_front(&timeline->changes, count);
    struct buffer kept = timeline->spare_bytes;
    kept.size = 0;
    VECTOR_FOR_EACH(change, &timeline->changes) {
        size_t offset = kept.size;
        buffer_append(&kept, timeline->bytes.bytes + change->offset, change->record.bytes.size);
        change->offset = offset;
    }
    timeline->spare_bytes = timeline->bytes;
    timeline->bytes = kept;
    return buffer_check(&kept);
}

struct error *timeline_advance(struct timeline *timeline, uint64_t time)
{
    if (time < timeline->open_from)
        return NULL;
    TRY(buffer_check(&timeline->bytes));
    TRY_ALLOC(sort_changes(timeline->changes.items, timeline->changes.count));
    size_t applied = 0;
    for (; applied < timeline->changes.count; applied++) {
        struct pending_change *change = &timeline->changes.items[applied];
        if (change->time > time)
            break;
        change->record.bytes.bytes = timeline->bytes.bytes + change->offset;
        TRY(forget_the_dead(timeline, change->time));
        TRY(appliers[change->record.type](timeline, &change->record, change->time));
    }
    timeline->open_from = time + (time < UINT64_MAX);
    TRY(forget_the_dead(timeline, time));
    return applied ? drop_changes(timeline, applied) : NULL;
}

void timeline_retire(struct timeline *timeline, uint64_t time)
{
    {
        LOCK_SCOPE(&timeline->lock);
        history_retire(&timeline->names, time);
        history_retire(&timeline->spaces, time);
        history_retire(&timeline->command_lines, time);
    }
    // A reader's outputs keep names and binaries by their addresses, so there they stay.
    if (binaries_are_live(timeline->binaries)) {
        comms_sweep(&timeline->comms, &timeline->names);
        comms_sweep(&timeline->command_line_texts, &timeline->command_lines);
        binaries_retire(timeline->binaries, time);
    }
}

void timeline_keep_command_lines(struct timeline *timeline)
{
    timeline->keeps_command_lines = true;
}

bool timeline_keeps_command_lines(const struct timeline *timeline)
{
    return timeline->keeps_command_lines;
}

void timeline_allow_snapshots(struct timeline *timeline)
{
    timeline->allows_snapshots = timeline->keeps_command_lines = true;
}

struct error *timeline_snapshot(const struct timeline *timeline, const struct event *event,
                                uint64_t time, struct buffer *out)
{
    snapshot_write_cgroups(&timeline->cgroups, event, time, out);
    snapshot_write_command_lines(&timeline->command_lines, time, out);
    return snapshot_write(&timeline->lives, &timeline->names, &timeline->spaces, event, time, out);
}

void timeline_mark_moment(const struct timeline *timeline, const struct event *event, uint64_t time,
                          struct buffer *out)
{
    snapshot_write_moment(&timeline->lives, &timeline->names, event, time, out);
}

static const char *name_at(struct timeline *timeline, const struct history_table *table, int64_t id,
                           uint64_t time)
{
    uint64_t from = 0;
    uint64_t until = UINT64_MAX;
    LOCK_SCOPE(&timeline->lock);
    return history_at(table, id, time, &from, &until).name;
}

const char *timeline_cgroup(struct timeline *timeline, uint64_t id, uint64_t time)
{
    return name_at(timeline, &timeline->cgroups, (int64_t)id, time);
}

const char *timeline_command_line(struct timeline *timeline, int32_t pid, uint64_t time)
{
    return name_at(timeline, &timeline->command_lines, pid, time);
}

void timeline_view_refresh(struct timeline_view *view, struct timeline *timeline)
{
    view->timeline = timeline;
    view->generation++;
}

static __attribute__((noinline)) void look_up(struct timeline *timeline,
                                              struct timeline_answer *answer, uint64_t time)
{
    uint64_t *from = &answer->from;
    uint64_t *until = &answer->until;
    struct thread_state *state = &answer->state;
    LOCK_SCOPE(&timeline->lock);
    state->comm = history_at(&timeline->names, answer->tid, time, from, until).name;
    state->user = history_at(&timeline->spaces, answer->pid, time, from, until).space;
    state->kernel = history_at(&timeline->spaces, KERNEL_ID, time, from, until).space;
    state->guest_kernel = history_at(&timeline->spaces, GUEST_KERNEL_ID, time, from, until).space;
    if (!state->comm && !answer->tid)
        state->comm = "swapper";
}

void timeline_view_learn(struct timeline_view *view, struct timeline_answer *answer, int32_t pid,
                         int32_t tid, uint64_t time)
{
    *answer = (struct timeline_answer){
        .pid = pid, .tid = tid, .until = UINT64_MAX, .generation = view->generation};
    look_up(view->timeline, answer, time);
}
