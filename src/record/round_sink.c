// The workers' output is the records as they will be written. Only joining stacks needs them in
// order, so an unwound sample follows a `struct seen_stack`, which the step that emits takes out.
#include "record/round_sink.h"

#include "engine/recording_private.h"
#include "engine/walk_end.h"
#include "view/quality.h"

#define STACK_COPY_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
// A marker, the sampled address and the closing marker.
#define SHORTEST_USER_CHAIN 3
// Seldom by less, and mostly by far more.
#define UNWINDING_SHRINKS_BY 4
// The type of a bare record header that announces a `struct seen_stack`.
#define RECORD_SEEN_STACK UINT32_MAX
// One stack is judged for this share of those before it.
#define WALK_SHARE_DIVISOR 512
#define MOST_WALKS_FOR_EACH_JUDGED 1021
#define STACKS_TO_ADVISE_EARLY 500
#define STACKS_TO_ADVISE 10

void describe_unwound_samples(struct header *header)
{
    VECTOR_FOR_EACH(item, &header->events) {
        struct perf_event_attr *attr = &(*item)->attr;
        if (!event_copies_stacks(*item))
            continue;
        attr->sample_type &= ~(uint64_t)STACK_COPY_FIELDS;
        attr->sample_regs_user = attr->sample_stack_user = attr->exclude_callchain_user = 0;
        event_compile_plan(*item);
    }
}

static struct error *encode(struct buffer *out, const struct event *event, struct sample sample,
                            const struct buffer *chain)
{
    TRY(buffer_check(chain));
    sample.chain = buffer_span(chain);
    if (sample_encode(out, event, &sample))
        return NULL;
    return error_new("a sample of %s is too large with its call chain", event->name);
}

// Its chain becomes the kernel's frames followed by as many unwound ones as fit.
static struct error *put_unwound(const struct resolved_sample *resolved, const struct event *event,
                                 struct buffer *chain, struct buffer *out)
{
    const struct sample *sample = &resolved->sample;
    size_t kernel_count = MINIMUM(sample->chain.size / sizeof(uint64_t), MAX_STACK_DEPTH / 2);
    size_t free_bytes = MAX_RECORD_SIZE - resolved->record->bytes.size + sample->user_stack.size;
    size_t room = MINIMUM(SHORTEST_USER_CHAIN + free_bytes / sizeof(uint64_t),
                          MAX_STACK_DEPTH - kernel_count);
    const struct unwound_stack *stack = &resolved->unwound;
    chain->size = 0;
    buffer_append(chain, sample->chain.bytes, kernel_count * sizeof(uint64_t));
    buffer_append(chain, stack->chain, MINIMUM(stack->count, room - 1) * sizeof(uint64_t));
    if (stack->count >= room)
        buffer_u64(chain, stack->count == room ? stack->chain[room - 1] : CHAIN_END_CUT);
    if (stack->count && stack_may_be_joined(sample->event)) {
        record_end(out, record_begin(out, RECORD_SEEN_STACK, 0));
        seen_stack_append(out, sample, stack, room);
    }
    struct sample written = *sample;
    // So that a runtime's function has the time that the runtime spent on it.
    if (stack->count && stack->is_of_runtime && sample_mode(sample) == PERF_RECORD_MISC_USER)
        written.ip = stack->chain[1];
    return encode(out, event, written, chain);
}

// Advice needs only a share, so after the first stacks one is judged for ever more of them.
static struct error *count_walk(struct round_sink *sink, unsigned worker,
                                const struct resolved_sample *resolved)
{
    struct sample_flaws *walks = &sink->workers[worker].walks;
    uint64_t *to_skip = &sink->workers[worker].walks_to_skip;
    if (*to_skip) {
        --*to_skip;
        return NULL;
    }
    struct resolved_sample named = *resolved;
    TRY(resolve_stack(&named));
    enum stack_end end = named.stack_end ?: judge_walk_end(&named);
    uint64_t weight = MINIMUM(1 + walks->stacks / WALK_SHARE_DIVISOR, MOST_WALKS_FOR_EACH_JUDGED);
    *to_skip = weight - 1;
    walks->stacks += weight;
    walks->without_frame_pointers += end == STACK_END_BROKEN ? weight : 0;
    return NULL;
}

static struct error *put_sample(struct sink *self, unsigned worker,
                                const struct resolved_sample *resolved, struct buffer *out)
{
    struct round_sink *sink = CONTAINER_OF(self, struct round_sink, sink);
    const struct sample *sample = &resolved->sample;
    if (sample->event->index >= sink->output_header->events.count) // It is hidden.
        return sched_notes_put(&sink->sched_notes, resolved, &sink->workers[worker].chain, out);
    if (event_samples(sample->event, PERF_SAMPLE_CALLCHAIN) && !event_copies_stacks(sample->event))
        TRY(count_walk(sink, worker, resolved));
    if (sink->stores_code)
        TRY(code_counter_add(&sink->workers[worker].code, resolved));
    const struct event *event = sink->output_header->events.items[sample->event->index];
    if (event_copies_stacks(sample->event) && !event_copies_stacks(event))
        return put_unwound(resolved, event, &sink->workers[worker].chain, out);
    buffer_append_span(out, resolved->record->bytes);
    return NULL;
}

static struct error *put_record(struct sink *self, unsigned worker,
                                const struct resolved_record *resolved, struct buffer *out)
{
    (void)self, (void)worker;
    buffer_append_span(out, resolved->record->bytes);
    return NULL;
}

static struct record next_record(struct cursor *in)
{
    struct record_head head = record_head((struct span){in->at, cursor_left(in)}, false);
    return (struct record){head.type, head.misc, cursor_span(in, head.size)};
}

static struct error *emit_unwound(struct round_sink *sink, struct cursor *in)
{
    const struct seen_stack *seen = seen_stack_take(in);
    struct record record = next_record(in);
    struct known_frames hidden;
    TRY(stack_joiner_take(&sink->joiner, seen, &hidden));
    struct sample sample;
    if (!hidden.count || record_parse_whole(sink->output_header, &record) ||
        !sample_decode(&record, &sample)) {
        buffer_append_span(&sink->round->samples, record.bytes);
        return NULL;
    }
    sink->chain.size = 0;
    buffer_append(&sink->chain, sample.chain.bytes, sample.chain.size - sizeof(uint64_t));
    while (hidden.count)
        buffer_u64(&sink->chain, hidden.items[--hidden.count].address);
    buffer_u64(&sink->chain, CHAIN_END_COMPLETE);
    return encode(&sink->round->samples, record.event, sample, &sink->chain);
}

// Samples that go into the round as they are, which one copy does much faster than many.
static struct span take_plain_samples(struct cursor *in)
{
    const uint8_t *start = in->at;
    for (struct cursor ahead = *in; next_record(&ahead).type == PERF_RECORD_SAMPLE;)
        *in = ahead;
    return (struct span){start, (size_t)(in->at - start)};
}

static struct error *emit(struct sink *self, struct span bytes)
{
    struct round_sink *sink = CONTAINER_OF(self, struct round_sink, sink);
    for (struct cursor in = cursor_over(bytes, false); cursor_left(&in);) {
        buffer_append_span(&sink->round->samples, take_plain_samples(&in));
        if (!cursor_left(&in))
            break;
        struct record record = next_record(&in);
        switch (record.type) {
        case RECORD_SEEN_STACK:
            TRY(emit_unwound(sink, &in));
            continue;
        case RECORD_HEADER_EVENT_TYPE:
            sched_notes_notice(&sink->sched_notes, &record);
            break;
        case PERF_RECORD_EXIT:
            stack_joiner_forget(&sink->joiner, task_decode(&record).tid);
            break;
        case PERF_RECORD_LOST:
        case PERF_RECORD_LOST_SAMPLES:
        case PERF_RECORD_THROTTLE:
            stack_joiner_clear(&sink->joiner);
            break;
        default:
            break;
        }
        round_add(sink->round, record.type, record.bytes);
    }
    return NULL;
}

struct error *round_sink_init(struct round_sink *sink, struct recording *recording,
                              const struct header *output_header, struct round *round)
{
    bool joins_stacks = header_has_event(recording->header, event_copies_stacks) &&
                        !header_has_event(output_header, event_copies_stacks);
    *sink = (struct round_sink){
        .sink = {.wants_verbatim = true,
                 .takes_any_order = !joins_stacks, // Ring by ring, the records compress better.
                 .sample = put_sample,
                 .record = put_record,
                 .emit = emit},
        .recording = recording,
        .output_header = output_header,
        .round = round,
        .unwinds = joins_stacks,
    };
    return name_collector_create(recording->binaries, &sink->sink.names);
}

size_t round_sink_size_of(const struct round_sink *sink, size_t ring_bytes)
{
    return sink->unwinds ? ring_bytes / UNWINDING_SHRINKS_BY : ring_bytes;
}

static void forget_code(struct round_sink *sink)
{
    for (size_t i = 0; i < MAX_JOBS; i++)
        code_counter_free(&sink->workers[i].code);
    code_collector_free(&sink->code);
}

void round_sink_free(struct round_sink *sink)
{
    forget_code(sink);
    stack_joiner_clear(&sink->joiner);
    buffer_free(&sink->chain);
    for (size_t i = 0; i < MAX_JOBS; i++)
        buffer_free(&sink->workers[i].chain);
    name_collector_destroy(sink->sink.names);
}

static struct error *flush(struct round_sink *sink, bool ends_part)
{
    for (size_t i = 0; i < recording_jobs(sink->recording); i++)
        TRY(code_collector_take(&sink->code, &sink->workers[i].code));
    TRY(code_collector_flush(&sink->code, ends_part, sink->sink.names, &sink->round->metadata));
    return name_collector_flush(sink->sink.names, &sink->round->metadata);
}

struct error *round_sink_flush(struct round_sink *sink)
{
    return flush(sink, false);
}

struct error *round_sink_end_part(struct round_sink *sink)
{
    TRY(flush(sink, true));
    forget_code(sink);
    return NULL;
}

void round_sink_advise(struct round_sink *sink, bool is_end)
{
    struct sample_flaws walks = {0};
    for (size_t i = 0; !sink->has_advised && i < recording_jobs(sink->recording); i++)
        sample_flaws_add(&walks, &sink->workers[i].walks);
    if (walks.stacks < (is_end ? STACKS_TO_ADVISE : STACKS_TO_ADVISE_EARLY) ||
        !lacks_frame_pointers(&walks))
        return;
    sink->has_advised = true;
    notify(sink->recording->notifier,
           "%.0f%% of the stacks so far are broken: -g follows frame pointers, and this code has "
           "none; record without -g, which needs none, or build with -fno-omit-frame-pointer",
           percent_of(walks.without_frame_pointers, walks.stacks));
}

// A join may add them to a stack without any worker having seen them in this part.
static struct error *name_known_frames(struct round_sink *sink, uint64_t time)
{
    AUTO_FREE struct timeline_view *view = calloc(1, sizeof *view);
    TRY_ALLOC(view);
    timeline_view_refresh(view, sink->recording->timeline);
    MAP_FOR_EACH(slot, &sink->joiner.threads) {
        const struct address_space *space =
            timeline_view_thread(view, slot->value.pid, slot->key, time)->user;
        VECTOR_FOR_EACH(frame, &slot->value.frames) {
            const struct mapping *mapping = address_space_find(space, frame->address - 1);
            if (mapping)
                name_collector_add(sink->sink.names, mapping->binary,
                                   frame->address - 1 - mapping->bias);
        }
    }
    return NULL;
}

struct error *round_sink_begin_part(struct round_sink *sink, uint64_t time,
                                    struct name_collector **ret_earlier)
{
    *ret_earlier = MOVE(sink->sink.names);
    TRY(name_collector_create(sink->recording->binaries, &sink->sink.names));
    TRY(name_known_frames(sink, time));
    sched_notes_repeat(&sink->sched_notes, time, &sink->round->metadata);
    return timeline_snapshot(sink->recording->timeline, sink->output_header->events.items[0], time,
                             &sink->round->metadata);
}
