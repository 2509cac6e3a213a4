#include "output/script/script.h"
#include "output/common/stream.h"

#include "base/text.h"
#include "engine/tracepoint_text.h"
#include "output/script/dump.h"
#include "output/script/frame_text.h"
#include "output/script/record_text.h"
#include "view/memory_access.h"

// perf's columns.
#define COMM_WIDTH 16
#define PID_WIDTH 7
#define SECONDS_WIDTH 5
#define NUMBER_WIDTH 16
// Events are aligned to the longest name, unless that is absurd.
#define MAX_EVENT_WIDTH 512
#define KNOWN_ORIGINS 256

struct event_layout {
    uint32_t fields; // enum script_field
    bool shows_chain;
    struct span label; // The aligned name and ": ".
};

// How the last line of some thread began, up to the fraction of its time.
struct known_origin {
    const struct event_layout *layout;
    const char *comm;
    struct record_origin origin; // Its time is in whole seconds.
    size_t length;
    uint8_t text[64];
};

struct script_worker {
    struct line_cache lines;
    struct known_origin origins[KNOWN_ORIGINS];
};

struct script {
    struct sample_stream stream;
    const struct script_options *options;
    const struct recording *recording;
    struct dump dump;
    uint64_t time_since; // What a relative time is counted from. It takes a single worker.
    struct arena arena;
    struct event_layout *layouts;            // By event index.
    struct script_worker *workers[MAX_JOBS]; // Each is made by its own thread.
};

static void put_comm(struct buffer *out, struct name_cache *names, const char *comm, size_t width)
{
    size_t start = out->size;
    name_cache_put(names, out, comm);
    size_t length = out->size - start;
    if (length < width) {
        out->size = start;
        buffer_fill(out, ' ', width - length);
        name_cache_put(names, out, comm);
    }
    buffer_char(out, ' ');
}

static void put_thread(struct buffer *out, uint32_t fields, const struct record_origin *origin)
{
    text_signed(out, fields & SHOW_PID ? origin->pid : origin->tid, PID_WIDTH);
    if ((fields & SHOW_PID) && (fields & SHOW_TID)) {
        buffer_char(out, '/');
        size_t start = out->size;
        text_signed(out, origin->tid, 0);
        buffer_fill(out, ' ', PID_WIDTH - MINIMUM(out->size - start, PID_WIDTH));
    }
    buffer_char(out, ' ');
}

static void put_time(struct buffer *out, struct script *script, uint64_t time)
{
    enum time_origin origin = script->options->time_origin;
    unsigned width = SECONDS_WIDTH;
    if (UNLIKELY(origin != TIME_AS_RECORDED) && time) {
        uint64_t since = script->time_since ?: time;
        script->time_since = origin == TIME_SINCE_FIRST ? since : time;
        // A wait is printed when it ends, with the time at which it began.
        if (time < since) {
            buffer_text(out, "   -");
            width = 0;
        }
        time = time < since ? since - time : time - since;
    }
    text_seconds(out, time, width, script->options->shows_nanoseconds);
    buffer_text(out, ": ");
}

// Who, where and when: how the line of every sample and record begins.
static void put_origin(struct buffer *out, struct script *script, unsigned worker,
                       const struct event_layout *layout, const char *comm,
                       const struct record_origin *origin)
{
    if (layout->fields & SHOW_COMM)
        put_comm(out, &script->stream.names[worker], comm, layout->shows_chain ? 0 : COMM_WIDTH);
    if (layout->fields & (SHOW_PID | SHOW_TID))
        put_thread(out, layout->fields, origin);
    if (layout->fields & SHOW_CPU) {
        buffer_char(out, '[');
        if (origin->cpu == NO_CPU)
            buffer_text(out, "-01");
        else
            text_unsigned(out, origin->cpu, 3, '0');
        buffer_text(out, "] ");
    }
    if (layout->fields & SHOW_TIME)
        put_time(out, script, origin->time);
}

// The same, for a sample, whose name lasts.
static ALWAYS_INLINE void put_sample_origin(struct buffer *out, struct script *script,
                                            unsigned worker, const struct event_layout *layout,
                                            const struct resolved_sample *resolved)
{
    const struct sample *sample = &resolved->sample;
    const struct script_options *options = script->options;
    struct record_origin origin = {sample->pid, sample->tid, sample->cpu, sample->time};
    uint64_t seconds = sample->time / NANOSECONDS_PER_SECOND;
    struct known_origin *known =
        &script->workers[worker]->origins[(uint32_t)origin.tid % KNOWN_ORIGINS];
    uint8_t *room = buffer_reserve(out, sizeof known->text);
    if (known->layout == layout && known->comm == resolved->comm && known->origin.time == seconds &&
        known->origin.tid == origin.tid && known->origin.pid == origin.pid &&
        known->origin.cpu == origin.cpu && room) {
        memcpy(room, known->text, sizeof known->text);
        out->size += known->length;
        text_fraction(out, sample->time, options->shows_nanoseconds);
        buffer_text(out, ": ");
        return;
    }
    size_t start = out->size;
    put_origin(out, script, worker, layout, resolved->comm, &origin);
    if (!(layout->fields & SHOW_TIME) || options->time_origin != TIME_AS_RECORDED || out->failed)
        return;
    const uint8_t *text = out->bytes + start;
    size_t length = (size_t)((const uint8_t *)memrchr(text, '.', out->size - start) + 1 - text);
    origin.time = seconds;
    if (length <= sizeof known->text) {
        *known = (struct known_origin){layout, resolved->comm, origin, length};
        memcpy(known->text, text, length);
    }
}

static bool is_page_fault(const struct event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (event->attr.config == PERF_COUNT_SW_PAGE_FAULTS ||
            event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

// perf names the data address of a page fault, and of nothing else.
static void put_data_address(struct buffer *out, struct frame_style style,
                             const struct resolved_sample *sample)
{
    struct frame frame = {.address = sample->sample.address};
    style.fields &= is_page_fault(sample->sample.event) ? ~(uint32_t)SHOW_SRCLINE : 0;
    if (style.fields & (SHOW_SYM | SHOW_DSO))
        frame = resolve_address(sample, frame.address);
    frame_text(out, &style, &frame);
}

static void put_memory_fields(struct buffer *out, uint32_t fields, const struct sample *sample)
{
    if (fields & SHOW_DATA_SRC) {
        text_hex(out, sample->data_source, NUMBER_WIDTH, ' ');
        buffer_char(out, ' ');
        memory_access_text(out, sample->data_source);
    }
    bool has_three_weights = event_samples(sample->event, PERF_SAMPLE_WEIGHT_STRUCT);
    if (fields & SHOW_WEIGHT)
        text_unsigned(out, has_three_weights ? (uint32_t)sample->weight : sample->weight,
                      NUMBER_WIDTH, ' ');
    if (fields & SHOW_INS_LAT)
        text_unsigned(out, (uint16_t)(sample->weight >> 32), NUMBER_WIDTH, ' ');
    if (fields & SHOW_RETIRE_LAT)
        text_unsigned(out, sample->weight >> 48, NUMBER_WIDTH, ' ');
}

static struct error *print_sample(struct sink *self, unsigned worker,
                                  const struct resolved_sample *resolved, struct buffer *out)
{
    struct script *script = CONTAINER_OF(self, struct script, stream.sink);
    const struct sample *sample = &resolved->sample;
    const struct event_layout *layout = &script->layouts[sample->event->index];
    uint32_t fields = layout->fields;
    if (UNLIKELY(script->options->dumps_records))
        dump_sample(out, &script->dump, resolved);
    if (!fields)
        return NULL;
    struct frame_style style = {&script->stream.names[worker], fields,
                                script->options->shows_full_paths};
    if (UNLIKELY(!script->workers[worker]))
        TRY_ALLOC(script->workers[worker] = calloc(1, sizeof(struct script_worker)));
    struct line_cache *lines = &script->workers[worker]->lines;
    stack_text_expect(lines, &resolved->place);
    put_sample_origin(out, script, worker, layout, resolved);
    if (fields & SHOW_PERIOD) {
        text_unsigned(out, sample->period, 10, ' ');
        buffer_char(out, ' ');
    }
    if (fields & SHOW_EVENT)
        buffer_append_span(out, layout->label);
    if (fields & SHOW_TRACE)
        tracepoint_text(out, &script->stream.tracepoints, resolved);
    if (fields & SHOW_ADDR)
        put_data_address(out, style, resolved);
    put_memory_fields(out, fields, sample);
    if (fields & SHOW_CGROUP) {
        buffer_char(out, ' ');
        name_cache_put(style.names, out, resolve_cgroup(script->recording, resolved));
    }
    if (layout->shows_chain) {
        buffer_char(out, '\n');
        stack_text(out, &style, lines, resolved);
    } else if (fields & SHOW_IP) {
        buffer_char(out, ' ');
        frame_text(out, &style, &resolved->place);
    }
    if (fields & (SHOW_BRSTACK | SHOW_BRSTACKSYM))
        branches_text(out, &style, resolved);
    if (fields & SHOW_PHYS_ADDR)
        text_hex(out, sample->physical_address, NUMBER_WIDTH, ' ');
    buffer_char(out, '\n');
    return NULL;
}

static bool shows_record(const struct script_options *options, uint32_t type)
{
    switch (type) {
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return options->shows_tasks;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return options->shows_mappings;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return options->shows_switches;
    case PERF_RECORD_LOST:
        return options->shows_losses;
    case PERF_RECORD_CGROUP:
        return options->shows_cgroups;
    case PERF_RECORD_NAMESPACES:
        return options->shows_namespaces;
    default:
        return false;
    }
}

static struct error *print_record(struct sink *self, unsigned worker,
                                  const struct resolved_record *resolved, struct buffer *out)
{
    struct script *script = CONTAINER_OF(self, struct script, stream.sink);
    const struct record *record = resolved->record;
    if (script->options->dumps_records)
        dump_record(out, &script->dump, record);
    if (!shows_record(script->options, record->type))
        return NULL;
    // A name in a record does not last, so it cannot go through the worker's cache.
    struct event_layout layout = script->layouts[record->event->index];
    if (record->type == PERF_RECORD_COMM && (layout.fields & SHOW_COMM)) {
        SCOPED(name_cache_free) struct name_cache names = {text_printable};
        put_comm(out, &names, comm_decode(record).name, layout.shows_chain ? 0 : COMM_WIDTH);
        layout.fields &= ~(uint32_t)SHOW_COMM;
    }
    put_origin(out, script, worker, &layout, resolved->comm, &resolved->origin);
    record_text(out, record);
    return NULL;
}

static struct error *locate_record(struct sink *self, const struct record *record,
                                   struct record_place place)
{
    return dump_locate(&CONTAINER_OF(self, struct script, stream.sink)->dump, record, place);
}

static struct error *make_label(struct arena *arena, const char *name, size_t width,
                                struct span *ret)
{
    SCOPED(buffer_free) struct buffer label = {0};
    buffer_fill(&label, ' ', width - MINIMUM(strlen(name), width));
    text_printable(&label, name);
    buffer_text(&label, ": ");
    TRY(buffer_check(&label));
    *ret = (struct span){arena_copy(arena, label.bytes, label.size), label.size};
    TRY_ALLOC(ret->bytes);
    return NULL;
}

// Returns the fields that any event shows, in `ret`.
static struct error *lay_out_events(struct script *script, const struct header *header,
                                    uint32_t *ret)
{
    const struct script_options *options = script->options;
    script->layouts = ARENA_NEW(&script->arena, struct event_layout, header->events.count + 1);
    TRY_ALLOC(script->layouts);
    size_t width = 0;
    VECTOR_FOR_EACH(event, &header->events)
        width = MAXIMUM(width, strnlen((*event)->name, MAX_EVENT_WIDTH));
    *ret = 0;
    for (size_t i = 0; i < header->events.count; i++) {
        const struct event *event = header->events.items[i];
        struct event_layout *layout = &script->layouts[i];
        layout->fields = field_choice_for(&options->fields, event, !options->hides_chains);
        layout->shows_chain =
            (layout->fields & SHOW_IP) && event_has_stacks(event) && !options->hides_chains;
        TRY(make_label(&script->arena, event->name, width, &layout->label));
        *ret |= layout->fields;
        if (layout->shows_chain)
            script->stream.sink.detail = DETAIL_STACK;
    }
    return NULL;
}

static void script_free(struct script *script)
{
    for (size_t i = 0; i < MAX_JOBS; i++)
        free(script->workers[i]);
    dump_free(&script->dump);
    sample_stream_free(&script->stream);
    arena_free(&script->arena);
}

struct error *script_write(struct recording *recording, const struct script_options *options,
                           struct span preface, struct destination to)
{
    const struct header *header = recording_header(recording);
    const char *name = recording_name(recording);
    TRY(error_context(field_choice_check(&options->fields, header->events.items,
                                         header->events.count, options->complains_as_perf),
                      "%s", name));
    SCOPED(script_free)
    struct script script = {
        .stream.sink = {.wants_inline = true, .takes_strays_apart = true, .sample = print_sample},
        .options = options,
        .recording = recording,
        .stream.to = to};
    dump_init(&script.dump, header);
    uint32_t fields = 0;
    TRY(lay_out_events(&script, header, &fields));
    if ((fields & SHOW_IP || options->dumps_records) && script.stream.sink.detail == DETAIL_THREAD)
        script.stream.sink.detail = DETAIL_PLACE;
    script.stream.sink.wants_lines = fields & SHOW_SRCLINE;
    if (options->shows_tasks || options->shows_mappings || options->shows_switches ||
        options->shows_losses || options->shows_cgroups || options->shows_namespaces ||
        options->dumps_records)
        script.stream.sink.record = print_record;
    script.stream.sink.wants_verbatim = options->dumps_records;
    script.stream.sink.locate = options->dumps_records ? locate_record : NULL;
    script.stream.sink.most_workers = options->time_origin == TIME_AS_RECORDED ? 0 : 1;

    sample_stream_init(&script.stream, text_printable);
    if (fields & SHOW_TRACE)
        TRY(tracepoints_load_for_text(&script.stream.tracepoints, recording));
    TRY(file_write(to.fd, to.name, preface));
    return engine_run(recording, &script.stream.sink);
}
