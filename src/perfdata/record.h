// Records other than samples: views of their bytes, decoders and encoders.
// Every record above the reader is in this machine's byte order.
#pragma once

#include "base/containers/buffer.h"
#include "perfdata/header.h"

struct record {
    uint32_t type;
    uint16_t misc;
    struct span bytes; // The whole record, borrowed.
    // Of a kernel record: its event, and its time, or 0 if it has none. Otherwise NULL and 0,
    // but that some notes have a time.
    const struct event *event;
    uint64_t time;
    bool has_spare_bytes; // A sample is longer than its fields.
};

static inline bool record_is_simpleperf(uint32_t type)
{
    return type >= SIMPLEPERF_FIRST_TYPE && type <= SIMPLEPERF_LAST_TYPE;
}

struct record_head {
    uint32_t type;
    uint16_t misc;
    uint32_t size;
};

// All zeros if `bytes` are too few.
static ALWAYS_INLINE struct record_head record_head(struct span bytes, bool swap)
{
    if (UNLIKELY(bytes.size < RECORD_HEADER_SIZE))
        return (struct record_head){0};
    struct cursor cursor = cursor_over((struct span){bytes.bytes, RECORD_HEADER_SIZE}, swap);
    struct record_head head;
    head.type = cursor_u32(&cursor);
    head.misc = cursor_u16(&cursor);
    head.size = cursor_u16(&cursor);
    if (UNLIKELY(record_is_simpleperf(head.type)))
        head.size |= (uint32_t)head.misc << 16;
    return head;
}

// For a walk from record to record. Each one's place follows from the one before, so a miss in the
// cache would stall it.
static ALWAYS_INLINE void record_expect_later(struct span rest)
{
    const uint8_t *later = rest.bytes + MINIMUM(rest.size, 2 * KIB);
    __builtin_prefetch(later);
    __builtin_prefetch(later - MINIMUM(rest.size, CACHE_LINE));
}

// Takes the record at the start of `bytes` and finds its event and time. Returns NULL, or the
// reason why it is malformed. The decoders succeed on a record that passed.
const char *record_parse(const struct header *header, struct span bytes, struct record *ret);
// The same for a record whose type, misc and bytes are set.
const char *record_parse_whole(const struct header *header, struct record *record);

// The size that a kernel record's contents account for, or 0 if its type does not tell.
size_t record_size_used(const struct record *record);

enum shape_trait {
    SHAPE_HAS_STRING = 1 << 0,
    SHAPE_HAS_ARRAY = 1 << 1,     // Its size does not follow from its type.
    SHAPE_ENDS_IN_WORDS = 1 << 2, // They fill what `layout` leaves.
    SHAPE_IS_METADATA = 1 << 3,
};

extern const struct record_shape {
    const char *name;
    uint8_t fixed_size; // The least that the body holds. A string or an array may follow that.
    const char *layout; // For swapping: the widths of the numbers that come before any text.
    unsigned traits;
} record_shapes[RECORD_TYPE_LIMIT];

// perf's name, such as "MMAP2", or NULL if the type is unknown.
static inline const char *record_type_name(uint32_t type)
{
    return type < RECORD_TYPE_LIMIT ? record_shapes[type].name : NULL;
}

// Whether it changes what later samples mean. These get chunks of their own.
static inline bool record_is_metadata(uint32_t type)
{
    return type >= RECORD_FIRST_USER_TYPE || record_shapes[type].traits & SHAPE_IS_METADATA;
}

static inline uint8_t record_mode(const struct record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

// What follows the record header, less the trailer of a kernel record.
struct cursor record_body(const struct record *record);

#define NO_CPU UINT32_MAX

// From a sample, or the trailer of another kernel record. What is not there is -1, NO_CPU or 0.
struct record_origin {
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t time, id;
};

// From words at the positions that a decoding plan gives.
static ALWAYS_INLINE struct record_origin origin_at(struct span words, uint16_t tid, uint16_t time,
                                                    uint16_t id, uint16_t cpu)
{
    uint64_t thread = tid == PLAN_ABSENT ? UINT64_MAX : span_u64(words, tid);
    uint64_t processor = cpu == PLAN_ABSENT ? UINT64_MAX : span_u64(words, cpu);
    uint32_t halves[4];
    memcpy(&halves[0], &thread, sizeof thread);
    memcpy(&halves[2], &processor, sizeof processor);
    return (struct record_origin){(int32_t)halves[0], (int32_t)halves[1], halves[2],
                                  span_u64(words, time), span_u64(words, id)};
}

// MMAP or MMAP2.
struct mmap_record {
    int32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    struct build_id build_id;
    uint32_t protection, flags; // PROT_* and MAP_*; inferred for MMAP.
    uint8_t mode;
    const char *path;
};

struct comm_record {
    int32_t pid, tid;
    bool is_exec;
    const char *name;
};

// FORK or EXIT.
struct task_record {
    int32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

struct ksymbol_record {
    uint64_t address;
    uint32_t length;
    uint16_t kind;
    bool is_removal;
    const char *name;
};

struct read_record {
    int32_t pid, tid;
    uint64_t count; // In a group, the leader's.
};

// As /proc/PID/ns calls each of those in a NAMESPACES record. NULL past the last.
static inline const char *namespace_name(size_t index)
{
    static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    return index < COUNT_OF(names) ? names[index] : NULL;
}

struct cgroup_record {
    uint64_t id;
    const char *path;
};

struct record_origin record_origin(const struct record *record);
struct mmap_record mmap_decode(const struct record *record);
struct comm_record comm_decode(const struct record *record);
struct task_record task_decode(const struct record *record);
struct ksymbol_record ksymbol_decode(const struct record *record);
struct read_record read_decode(const struct record *record);
struct cgroup_record cgroup_decode(const struct record *record);
// A BUILD_ID record. The path is borrowed.
struct build_id_entry build_id_decode(const struct record *record);
// The same from the body of an entry of the feature.
struct build_id_entry build_id_take(struct cursor *body, uint16_t misc, bool has_pid);
// The count in a LOST or LOST_SAMPLES record.
uint64_t lost_decode(const struct record *record);

// Appends a record header, and returns its place for record_end().
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);
// Pads to a multiple of 8 and fills in the size, which the caller keeps within MAX_RECORD_SIZE.
void record_end(struct buffer *out, size_t start);
// Pads, appends the trailer that `event` calls for, and ends the record.
void record_end_with_origin(struct buffer *out, size_t start, const struct event *event,
                            const struct record_origin *origin);

// Each appends a whole record. A mapping becomes an MMAP2, with its build id if it has one.
// But `perf sched` knows only MMAP, so one of the kernel's becomes that, after a BUILD_ID record.
void mmap_encode(struct buffer *out, const struct mmap_record *mmap, const struct event *event,
                 const struct record_origin *origin);
void comm_encode(struct buffer *out, const struct comm_record *comm, const struct event *event,
                 const struct record_origin *origin);
void ksymbol_encode(struct buffer *out, const struct ksymbol_record *ksymbol,
                    const struct event *event, const struct record_origin *origin);
void cgroup_encode(struct buffer *out, const struct cgroup_record *cgroup,
                   const struct event *event, const struct record_origin *origin);
void task_encode(struct buffer *out, uint32_t type, uint16_t misc, const struct task_record *task,
                 const struct event *event, const struct record_origin *origin);
