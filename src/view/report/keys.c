#include "view/report/keys.h"

#include <inttypes.h>
#include <strings.h>

#include "base/hex.h"
#include "base/text.h"
#include "view/memory_access.h"
#include "view/names.h"

#define NOT_APPLICABLE "N/A"
// perf's widths.
#define TIME_WIDTH 12
#define PRECISE_TIME_WIDTH 16
#define ADDRESS_WIDTH 18

static struct key_value comm_value(const struct profile *profile, uint32_t thread)
{
    return (struct key_value){.text = profile->threads.items[thread].comm};
}

static void show_comm(const struct labelling *how, uint32_t thread, struct buffer *out)
{
    text_printable(out, how->profile->threads.items[thread].comm);
}

static struct key_value host_value(const struct profile *profile, uint32_t thread)
{
    return (struct key_value){.text = profile->threads.items[thread].host};
}

static void show_host(const struct labelling *how, uint32_t thread, struct buffer *out)
{
    text_printable(out, how->profile->threads.items[thread].host);
}

static struct key_value core_value(const struct profile *profile, uint32_t thread)
{
    return (struct key_value){.text = profile->threads.items[thread].core};
}

static void show_core(const struct labelling *how, uint32_t thread, struct buffer *out)
{
    text_printable(out, how->profile->threads.items[thread].core ?: NOT_APPLICABLE);
}

// A thread goes by its last name.
static struct key_value tid_value(const struct profile *profile, uint32_t index)
{
    const struct profile_thread *thread = &profile->threads.items[index];
    return (struct key_value){
        .number = (uint32_t)thread->tid, .scope = thread->host, .preference = thread->last_time};
}

// A process goes by the last name of its main thread, if that has samples.
static struct key_value pid_value(const struct profile *profile, uint32_t index)
{
    const struct profile_thread *thread = &profile->threads.items[index];
    uint64_t is_main = thread->pid == thread->tid;
    return (struct key_value){.number = (uint32_t)thread->pid,
                              .scope = thread->host,
                              .preference = is_main << 63 | thread->last_time};
}

static void show_id_and_comm(int32_t id, const char *comm, struct buffer *out)
{
    text_signed(out, id, 0);
    buffer_char(out, ':');
    text_printable(out, comm);
}

static void show_tid(const struct labelling *how, uint32_t thread, struct buffer *out)
{
    show_id_and_comm(how->profile->threads.items[thread].tid,
                     how->profile->threads.items[thread].comm, out);
}

static void show_pid(const struct labelling *how, uint32_t thread, struct buffer *out)
{
    show_id_and_comm(how->profile->threads.items[thread].pid,
                     how->profile->threads.items[thread].comm, out);
}

static struct key_value cpu_value(const struct profile *profile, uint32_t thread)
{
    return (struct key_value){.number = profile->threads.items[thread].cpu};
}

static void show_cpu(const struct labelling *how, uint32_t thread, struct buffer *out)
{
    uint32_t cpu = how->profile->threads.items[thread].cpu;
    if (cpu == NO_CPU)
        buffer_text(out, "-001");
    else
        text_unsigned(out, cpu, 3, '0');
}

#define DEFINE_TAG_KEY(name, slot, show_tag)                                                       \
    static struct key_value name##_value(const struct profile *profile, uint32_t thread)           \
    {                                                                                              \
        struct tag tag = profile->threads.items[thread].tags->slots[slot];                         \
        return (struct key_value){tag.text, tag.number};                                           \
    }                                                                                              \
    static void show_##name(const struct labelling *how, uint32_t thread, struct buffer *out)      \
    {                                                                                              \
        struct tag tag = how->profile->threads.items[thread].tags->slots[slot];                    \
        show_tag;                                                                                  \
    }

static void show_seconds(uint64_t time, bool shows_nanoseconds, struct buffer *out)
{
    size_t end = out->size + (shows_nanoseconds ? PRECISE_TIME_WIDTH : TIME_WIDTH);
    text_seconds(out, time, 0, shows_nanoseconds);
    buffer_fill(out, ' ', end - MINIMUM(out->size, end));
}

DEFINE_TAG_KEY(time, TAG_TIME, show_seconds(tag.number, how->shows_nanoseconds, out))
DEFINE_TAG_KEY(cgroup, TAG_CGROUP, text_printable(out, tag.text ?: NOT_APPLICABLE))
DEFINE_TAG_KEY(parent, TAG_PARENT, text_printable(out, tag.text ?: "[other]"))
DEFINE_TAG_KEY(command_line, TAG_COMMAND_LINE, text_printable(out, tag.text))

#define FOR_EACH_FIELD(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define DEFINE_FIELD_KEY(index)                                                                    \
    DEFINE_TAG_KEY(field##index, TAG_FIRST_FIELD + (index),                                        \
                   text_printable(out, tag.text ?: NOT_APPLICABLE))
FOR_EACH_FIELD(DEFINE_FIELD_KEY)

static const struct profile_function *function_of(const struct profile *profile, uint32_t frame)
{
    return &profile->functions.items[profile->frames.items[frame].function];
}

// What stands for a function that has no name.
static uint64_t nameless_offset(const struct profile *profile, uint32_t frame)
{
    return function_of(profile, frame)->is_address ? profile->frames.items[frame].offset : 0;
}

static const char *name_of(const struct profile *profile, uint32_t frame)
{
    return profile_function_name(profile, profile->frames.items[frame].function);
}

static const char *binary_of(const struct profile *profile, uint32_t frame)
{
    return function_binary_name(profile, profile->frames.items[frame].function) ?: UNKNOWN_NAME;
}

static struct key_value dso_value(const struct profile *profile, uint32_t frame)
{
    return (struct key_value){.text = binary_of(profile, frame)};
}

// NULL if nothing was mapped there.
static const struct binary *mapped_binary(const struct profile *profile, uint32_t frame)
{
    uint32_t index = function_of(profile, frame)->binary;
    return index == PROFILE_NONE ? NULL : profile->binaries.items[index].binary;
}

static struct key_value path_value(const struct profile *profile, uint32_t frame)
{
    const struct binary *binary = mapped_binary(profile, frame);
    return (struct key_value){.text = binary ? binary->path : UNKNOWN_NAME};
}

static void show_dso(const struct labelling *how, uint32_t frame, struct buffer *out)
{
    text_printable(out, (how->is_verbose ? path_value : dso_value)(how->profile, frame).text);
}

// Builds of one binary share their rows. Overloads do not, even where they are shown alike.
static struct key_value symbol_value(const struct profile *profile, uint32_t frame)
{
    const struct profile_function *function = function_of(profile, frame);
    return (struct key_value){
        .text = name_of(profile, frame),
        .number = function->symbol ? function->is_inlined : nameless_offset(profile, frame),
        .variant = function->symbol ? function->symbol->raw_name : NULL,
        .scope = binary_of(profile, frame),
    };
}

static const char *mode_mark(uint8_t mode)
{
    switch (mode) {
    case PERF_RECORD_MISC_KERNEL:
        return "[k] ";
    case PERF_RECORD_MISC_USER:
        return "[.] ";
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return "[g] ";
    case PERF_RECORD_MISC_GUEST_USER:
        return "[u] ";
    default:
        return "[H] ";
    }
}

// As "%#.*x" would: zero has no prefix.
static void show_offset(uint64_t offset, unsigned digits, struct buffer *out)
{
    if (offset)
        buffer_text(out, "0x");
    text_hex(out, offset, digits, '0');
}

static void show_if_inlined(const struct labelling *how, uint32_t frame, struct buffer *out)
{
    if (function_of(how->profile, frame)->is_inlined)
        buffer_text(out, INLINED_MARK);
}

// `digits` is for the offset that stands for nameless code.
static void show_name(const struct labelling *how, uint32_t frame, unsigned digits,
                      struct buffer *out)
{
    const char *name = name_of(how->profile, frame);
    if (how->is_brief)
        brief_function_name(name, binary_of(how->profile, frame), out);
    else if (name)
        text_printable(out, name);
    else
        show_offset(nameless_offset(how->profile, frame), digits, out);
}

// Where the function starts, and perf's letter for that kind of binary.
static void show_whereabouts(const struct profile *profile, uint32_t frame, struct buffer *out)
{
    static const char letters[] = {
        [BINARY_FILE] = 'd',  [BINARY_VDSO] = 'd',   [BINARY_JIT] = 'j',    [BINARY_DATA] = '!',
        [BINARY_WAITS] = '!', [BINARY_KERNEL] = 'k', [BINARY_MODULE] = 'K', [BINARY_KSYMBOL] = 'k',
    };
    const struct profile_function *function = function_of(profile, frame);
    const struct binary *binary = mapped_binary(profile, frame);
    buffer_printf(out, "%-#*" PRIx64 " %c ", ADDRESS_WIDTH,
                  function->symbol ? function->symbol->offset : nameless_offset(profile, frame),
                  binary ? letters[binary->kind] : '!');
}

static void show_symbol(const struct labelling *how, uint32_t frame, struct buffer *out)
{
    if (how->is_verbose)
        show_whereabouts(how->profile, frame, out);
    buffer_text(out, mode_mark(function_of(how->profile, frame)->mode));
    show_name(how, frame, MOST_HEX_DIGITS, out);
    show_if_inlined(how, frame, out);
}

void show_stray(uint64_t address, struct buffer *out)
{
    buffer_text(out, mode_mark(PERF_RECORD_MISC_USER));
    show_offset(address, MOST_HEX_DIGITS, out);
}

static const char *file_name_of(const struct profile *profile, uint32_t frame)
{
    const char *path = profile->frames.items[frame].file;
    return path ? basename(path) : NULL;
}

static uint64_t offset_in_symbol(const struct profile *profile, uint32_t frame)
{
    return profile->frames.items[frame].offset - function_of(profile, frame)->symbol->offset;
}

// Where there is no line, the address stands in for it.
static struct key_value line_value(const struct profile *profile, uint32_t index)
{
    const struct profile_frame *frame = &profile->frames.items[index];
    if (frame->file)
        return (struct key_value){file_name_of(profile, index), frame->line, frame->file};
    struct key_value value = symbol_value(profile, index);
    value.number = frame->offset;
    return value;
}

static void show_line(const struct labelling *how, uint32_t index, struct buffer *out)
{
    const struct profile_frame *frame = &how->profile->frames.items[index];
    const struct profile_function *function = function_of(how->profile, index);
    if (frame->file) {
        text_printable(out, file_name_of(how->profile, index));
        buffer_char(out, ':');
        text_unsigned(out, frame->line, 0, ' ');
    } else if (function->symbol && !function->is_inlined) {
        show_name(how, index, 0, out);
        buffer_char(out, '+');
        text_unsigned(out, offset_in_symbol(how->profile, index), 0, ' ');
    } else {
        show_dso(how, index, out);
        buffer_char(out, '[');
        text_hex(out, frame->offset, 0, '0');
        buffer_char(out, ']');
    }
}

static struct key_value file_value(const struct profile *profile, uint32_t frame)
{
    return (struct key_value){.text = file_name_of(profile, frame),
                              .variant = profile->frames.items[frame].file};
}

static void show_file(const struct labelling *how, uint32_t frame, struct buffer *out)
{
    text_printable(out, file_name_of(how->profile, frame) ?: "");
}

// Item 0, which stands for samples without a detail, has a value of its own in each key.
#define DEFINE_DETAIL_KEY(name, value_of_detail, show_detail)                                      \
    static struct key_value name##_value(const struct profile *profile, uint32_t item)             \
    {                                                                                              \
        if (!item)                                                                                 \
            return (struct key_value){.scope = NOT_APPLICABLE};                                    \
        const struct profile_detail *detail = &profile->details.items[item - 1];                   \
        return value_of_detail;                                                                    \
    }                                                                                              \
    static void show_##name(const struct labelling *how, uint32_t item, struct buffer *out)        \
    {                                                                                              \
        if (!item) {                                                                               \
            buffer_text(out, NOT_APPLICABLE);                                                      \
            return;                                                                                \
        }                                                                                          \
        const struct profile_detail *detail = &how->profile->details.items[item - 1];              \
        show_detail;                                                                               \
    }

static struct key_value number_value(uint64_t number)
{
    return (struct key_value){.number = number};
}

static void show_prediction(uint64_t flags, struct buffer *out)
{
    enum {
        MISPREDICTED = 1,
        PREDICTED = 2
    };
    buffer_text(out, flags & PREDICTED ? "N" : flags & MISPREDICTED ? "Y" : NOT_APPLICABLE);
}

static void show_cycle_count(uint64_t cycles, struct buffer *out)
{
    if (cycles)
        text_unsigned(out, cycles, 0, ' ');
    else
        buffer_char(out, '-');
}

// The fields of perf_mem_data_src that name the level: mem_lvl, mem_lvl_num, mem_remote, mem_hops.
#define MEMORY_LEVEL(source)                                                                       \
    ((source) & (UINT64_C(0x3fff) << 5 | UINT64_C(0x1f) << 33 | UINT64_C(0x7) << 43))

DEFINE_DETAIL_KEY(dso_from, dso_value(profile, detail->from), show_dso(how, detail->from, out))
DEFINE_DETAIL_KEY(dso_to, dso_value(profile, detail->to), show_dso(how, detail->to, out))
DEFINE_DETAIL_KEY(symbol_from, symbol_value(profile, detail->from),
                  show_symbol(how, detail->from, out))
DEFINE_DETAIL_KEY(symbol_to, symbol_value(profile, detail->to), show_symbol(how, detail->to, out))
DEFINE_DETAIL_KEY(mispredict, number_value(detail->flags), show_prediction(detail->flags, out))
DEFINE_DETAIL_KEY(cycles, number_value(detail->latency), show_cycle_count(detail->latency, out))
DEFINE_DETAIL_KEY(latency, number_value(detail->latency),
                  text_unsigned(out, detail->latency, 0, ' '))
DEFINE_DETAIL_KEY(level, number_value(MEMORY_LEVEL(detail->flags)),
                  memory_level_text(out, detail->flags))
DEFINE_DETAIL_KEY(trace, (struct key_value){.text = detail->text}, buffer_text(out, detail->text))

#define OF_THREAD(stem, flags) KEY_OF_THREAD, flags, stem##_value, show_##stem
#define OF_FRAME(stem, flags) KEY_OF_FRAME, flags, stem##_value, show_##stem
#define OF_DETAIL(stem, flags) KEY_OF_DETAIL, flags, stem##_value, show_##stem
#define THREADS (KEY_COMMS | KEY_TIDS | KEY_HOSTS | KEY_NUMBERED)
#define SYMBOLS (KEY_NAMES | KEY_LONG)

// A shortened name means the first key that it fits.
static const struct key keys[] = {
    {"pid", "Pid:Command", OF_THREAD(tid, THREADS)},
    {"comm", "Command", OF_THREAD(comm, KEY_COMMS)},
    {"dso", "Shared Object", OF_FRAME(dso, 0)},
    {"symbol", "Symbol", OF_FRAME(symbol, SYMBOLS)},
    {"cpu", "CPU", OF_THREAD(cpu, KEY_CPUS)},
    {"srcline", "Source:Line", OF_FRAME(line, KEY_LINES | KEY_ADDRESSES | KEY_LONG)},
    {"srcfile", "Source File", OF_FRAME(file, KEY_LINES | KEY_LONG)},
    {"trace", "Trace output", OF_DETAIL(trace, KEY_TRACE)},
    {"tid", "Tid:Command", OF_THREAD(tid, THREADS)},
    {"tgid", "Tgid:Command", OF_THREAD(pid, THREADS | KEY_PIDS)},
    {"host", "Host", OF_THREAD(host, KEY_HOSTS)},
    {"core", "Core", OF_THREAD(core, KEY_CORES)},
    {"overhead", "Overhead", KEY_OWN_SHARE},
    {"overhead_children", "Children", KEY_TOTAL_SHARE},
    {"sample", "Samples", KEY_SAMPLES},
    {"period", "Period", KEY_PERIOD},
    {"dso_from", "Source Shared Object", OF_DETAIL(dso_from, KEY_BRANCHES)},
    {"dso_to", "Target Shared Object", OF_DETAIL(dso_to, KEY_BRANCHES)},
    {"symbol_from", "Source Symbol", OF_DETAIL(symbol_from, KEY_BRANCHES | SYMBOLS)},
    {"symbol_to", "Target Symbol", OF_DETAIL(symbol_to, KEY_BRANCHES | SYMBOLS)},
    {"mispredict", "Branch Mispredicted", OF_DETAIL(mispredict, KEY_BRANCHES)},
    {"cycles", "Basic Block Cycles", OF_DETAIL(cycles, KEY_BRANCHES)},
    {"local_weight", "Local Weight", OF_DETAIL(latency, KEY_ACCESSES)},
    {"mem", "Memory access", OF_DETAIL(level, KEY_ACCESSES)},
    {"time", "Time", OF_THREAD(time, KEY_TAG(TAG_TIME))},
    {"cgroup", "Cgroup", OF_THREAD(cgroup, KEY_TAG(TAG_CGROUP) | KEY_LONG)},
    {"parent", "Parent symbol", OF_THREAD(parent, KEY_TAG(TAG_PARENT))},
    {"overhead_sys", "sys", KEY_KERNEL_SHARE},
    {"overhead_us", "usr", KEY_USER_SHARE},
    {"cmdline", "Command Line", OF_THREAD(command_line, KEY_TAG(TAG_COMMAND_LINE) | KEY_LONG)},
};
_Static_assert(COUNT_OF(keys) + MAX_FIELD_KEYS <= MAX_KEYS, "a list has room for every key");

#define FIELD_KEY(index) {"", "", OF_THREAD(field##index, KEY_TAG(TAG_FIRST_FIELD + (index)))},

struct key key_of_field(size_t index, const char *name)
{
    static const struct key fields[] = {FOR_EACH_FIELD(FIELD_KEY)};
    _Static_assert(COUNT_OF(fields) == MAX_FIELD_KEYS, "each slot has a key");
    struct key key = fields[index];
    key.name = key.title = name;
    return key;
}

size_t key_list_find(const struct key_list *list, const struct key *key)
{
    size_t at = 0;
    while (at < list->count && list->items[at] != key)
        at++;
    return at;
}

void key_list_add(struct key_list *list, const struct key *key)
{
    if (key_list_find(list, key) == list->count)
        list->items[list->count++] = key;
}

const struct key *key_at(size_t index)
{
    return index < COUNT_OF(keys) ? &keys[index] : NULL;
}

const struct key *key_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strncasecmp(keys[i].name, name, strlen(name)) == 0)
            return &keys[i];
    }
    return NULL;
}

const struct key *key_for_ranking(const struct key *key, const struct labelling *how)
{
    static const struct key paths = {"", "", KEY_OF_FRAME, 0, path_value, show_dso};
    return how->is_verbose && key->value == dso_value ? &paths : key;
}

static void show_function_node(const struct labelling *how, uint32_t frame, struct buffer *out)
{
    show_name(how, frame, 0, out);
    show_if_inlined(how, frame, out);
}

static void show_address_node(const struct labelling *how, uint32_t frame, struct buffer *out)
{
    const struct profile_function *function = function_of(how->profile, frame);
    show_name(how, frame, 0, out);
    if (how->profile->frames.items[frame].file) {
        buffer_char(out, ' ');
        show_line(how, frame, out);
    } else if (function->symbol && !function->is_inlined) {
        buffer_text(out, " +");
        text_unsigned(out, offset_in_symbol(how->profile, frame), 0, ' ');
    }
    show_if_inlined(how, frame, out);
}

// The frames of a profile that has addresses are already distinct.
static struct key_value address_node_value(const struct profile *profile, uint32_t frame)
{
    return (struct key_value){.text = name_of(profile, frame), .number = frame};
}

static struct key_value line_node_value(const struct profile *profile, uint32_t index)
{
    const struct profile_frame *frame = &profile->frames.items[index];
    if (!frame->file)
        return line_value(profile, index);
    return (struct key_value){name_of(profile, index), frame->line, frame->file,
                              binary_of(profile, index)};
}

const struct key *key_of_graph_nodes(enum graph_key key)
{
    enum {
        PLACES = KEY_NAMES | KEY_ADDRESSES | KEY_LINES
    };
    static const struct key nodes[] = {
        [GRAPH_BY_FUNCTION] = {"", "", KEY_OF_FRAME, KEY_NAMES, symbol_value, show_function_node},
        [GRAPH_BY_ADDRESS] = {"", "", KEY_OF_FRAME, PLACES, address_node_value, show_address_node},
        [GRAPH_BY_LINE] = {"", "", KEY_OF_FRAME, PLACES, line_node_value, show_address_node},
    };
    return &nodes[key];
}

size_t key_item_count(const struct profile *profile, enum key_source source)
{
    return source == KEY_OF_THREAD  ? profile->threads.count
           : source == KEY_OF_FRAME ? profile->frames.count
                                    : profile->details.count + 1;
}
