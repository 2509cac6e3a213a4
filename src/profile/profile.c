#include "profile/profile.h"

#include "base/containers/search.h"
#include "base/pipeline.h"
#include "base/slices.h"
#include "profile/events.h"
#include "profile/total.h"

#define NAMES_IN_A_SLICE 256

// One recording on its way into the profile.
struct reading {
    struct sink sink;
    struct recording *recording;
    uint32_t *events;             // As in `struct partial`.
    struct partial_list partials; // By worker.
    uint64_t size;                // 0 if unknown.
};

struct collection {
    struct total total;
    struct pipeline_steps steps;
    const struct profile_request *request;
    struct pool *pool;
    VECTOR(struct reading) readings;
    size_t slots[RECORDINGS_AT_ONCE]; // The places of those that are in the pipeline.
};

static struct error *take_sample(struct sink *sink, unsigned worker,
                                 const struct resolved_sample *sample, struct buffer *out)
{
    (void)out;
    return partial_add(&CONTAINER_OF(sink, struct reading, sink)->partials.items[worker], sample);
}

static struct error *observe_record(struct sink *sink, unsigned worker,
                                    const struct resolved_record *record, struct buffer *out)
{
    (void)out;
    const struct partial *partial =
        &CONTAINER_OF(sink, struct reading, sink)->partials.items[worker];
    return partial->request->observer->see(partial->request->observer, partial->recording, record);
}

// Each worker has megabytes of caches for each recording that it works on. So those that are read
// side by side share the workers out by size, twice over, since they do not keep in step.
static unsigned share_of_workers(const struct collection *collection, size_t place)
{
    const struct reading *readings = collection->readings.items;
    size_t first = place - place % RECORDINGS_AT_ONCE;
    uint64_t total = 0;
    for (size_t i = first; i < MINIMUM(first + RECORDINGS_AT_ONCE, collection->readings.count); i++)
        total += readings[i].size;
    unsigned jobs = pool_jobs(collection->pool);
    return readings[place].size && total ? (unsigned)(1 + 2 * readings[place].size * jobs / total)
                                         : jobs;
}

// Unless each needs a frame of its own.
static bool takes_strays_apart(const struct profile_request *request)
{
    return !request->addresses && (!request->unnamed_by_address || request->rare_stray_share > 0);
}

// With stacks only some samples can be summed, which saves most where nameless addresses are
// frames.
static bool takes_sums(const struct profile_request *request)
{
    return (!request->stacks || request->unnamed_by_address) && !request->pids && !request->tids &&
           !request->cpus && !request->time_step && !request->branches && !request->accesses &&
           !request->magnitudes && !request->lists_samples && !request->describer &&
           !request->tagger;
}

static struct error *read_recording(struct collection *collection, size_t place)
{
    struct reading *reading = &collection->readings.items[place];
    const struct profile_request *request = collection->request;
    const char *host = recording_header(reading->recording)->hostname ?: "[unknown]";
    struct partial_list *partials = &reading->partials;
    unsigned jobs = recording_jobs(reading->recording);
    TRY_ALLOC(partials->items = aligned_alloc(CACHE_LINE, jobs * sizeof *partials->items));
    for (unsigned worker = 0; worker < jobs; worker++)
        partials->items[partials->count++] =
            (struct partial){request, reading->events, request->hosts ? host : NULL, place, worker};
    reading->sink = (struct sink){.detail = request->stacks ? DETAIL_STACK : DETAIL_PLACE,
                                  .wants_inline = request->stacks && !request->no_inline,
                                  .wants_lines = request->lines,
                                  .takes_strays_apart = takes_strays_apart(request),
                                  .takes_sums = takes_sums(request),
                                  .wants_offsets = request->addresses || request->place_addresses,
                                  .wants_waits = request->waits,
                                  .takes_any_clock = request->takes_any_clock,
                                  .most_workers = share_of_workers(collection, place),
                                  .sample = take_sample,
                                  .record = request->observer ? observe_record : NULL};
    TRY(engine_run(reading->recording, &reading->sink));
    for (size_t i = 0; i < partials->count; i++)
        TRY(partial_finish(&partials->items[i]));
    return NULL;
}

static void free_partials(struct partial_list *partials)
{
    while (partials->count)
        partial_free(&partials->items[--partials->count]);
    free(MOVE(partials->items));
}

static struct error *read_item(struct pipeline_steps *self, unsigned worker,
                               struct pipeline_item *item)
{
    (void)worker;
    struct collection *collection = CONTAINER_OF(self, struct collection, steps);
    return read_recording(collection, collection->slots[item->slot]);
}

static struct error *add_item(struct pipeline_steps *self, const struct pipeline_item *item)
{
    struct collection *collection = CONTAINER_OF(self, struct collection, steps);
    struct reading *reading = &collection->readings.items[collection->slots[item->slot]];
    TRY(total_add(&collection->total, reading->partials,
                  binaries_list(recording_binaries(reading->recording))));
    free_partials(&reading->partials);
    recording_finish(reading->recording);
    return NULL;
}

static struct error *collect_several(struct collection *collection, struct profile *profile)
{
    OWNED(pipeline) *pipeline = NULL;
    TRY(pipeline_create(collection->pool, &collection->steps, RECORDINGS_AT_ONCE, SIZE_MAX,
                        &pipeline));
    for (size_t place = 0, slot = 0; place < collection->readings.count; place++) {
        TRY(pipeline_reserve(pipeline, &slot));
        collection->slots[slot] = place;
        pipeline_submit(pipeline, 0);
    }
    TRY(pipeline_drain(pipeline));
    struct total *total = &collection->total;
    TRY(partial_finish(&total->partial));
    return partials_merge((struct partial_list){&total->partial, 1},
                          (struct binary_list){total->binaries.items, total->binaries.count},
                          collection->pool, profile);
}

static struct error *collect_one(struct collection *collection, struct profile *profile)
{
    struct reading *reading = collection->readings.items;
    TRY(read_recording(collection, 0));
    return partials_merge(reading->partials, binaries_list(recording_binaries(reading->recording)),
                          collection->pool, profile);
}

static void collection_free(struct collection *collection)
{
    VECTOR_FOR_EACH(reading, &collection->readings) {
        free_partials(&reading->partials);
        free(reading->events);
    }
    vector_free(&collection->readings);
    total_free(&collection->total);
}

static struct error *collect(struct recording_list recordings,
                             const struct profile_request *request, struct profile *profile)
{
    SCOPED(collection_free)
    struct collection collection = {
        {{request}, profile}, {read_item, add_item}, request, recording_pool(recordings.items[0])};
    TRY_ALLOC(vector_resize(&collection.readings, recordings.count));
    for (size_t i = 0; i < recordings.count; i++) {
        struct reading *reading = &collection.readings.items[i];
        reading->recording = recordings.items[i];
        struct reader *reader = recording_reader(reading->recording);
        reading->size = reader ? reader_size(reader) : 0;
        size_t event_count = recording_header(reading->recording)->events.count;
        TRY_ALLOC(reading->events = calloc(event_count + 1, sizeof *reading->events));
        TRY(profile_add_events(profile, reading->recording, !request->parts_twins,
                               reading->events));
    }
    TRY(recordings.count == 1 ? collect_one(&collection, profile)
                              : collect_several(&collection, profile));
    VECTOR_FOR_EACH(reading, &collection.readings)
        profile_add_totals(profile, reading->recording, reading->events);
    return NULL;
}

struct error *profile_collect(struct recording_list recordings,
                              const struct profile_request *request, struct profile *ret)
{
    *ret = (struct profile){0};
    struct error *error = recordings.count ? collect(recordings, request, ret) : NULL;
    if (error)
        profile_free(ret);
    return error;
}

void rare_strays_free(struct rare_strays *strays)
{
    vector_free(&strays->runs);
    VECTOR_FOR_EACH(arena, &strays->arenas)
        arena_free(arena);
    vector_free(&strays->arenas);
}

void profile_free(struct profile *profile)
{
    vector_free(&profile->events);
    VECTOR_FOR_EACH(binary, &profile->binaries)
        binary_release(binary->binary);
    vector_free(&profile->binaries);
    vector_free(&profile->functions);
    vector_free(&profile->frames);
    vector_free(&profile->nodes);
    vector_free(&profile->threads);
    vector_free(&profile->details);
    vector_free(&profile->entries);
    vector_free(&profile->samples);
    rare_strays_free(&profile->rare_strays);
    string_pool_free(&profile->strings);
    symbol_pool_free(&profile->symbols);
    tag_pool_free(&profile->tags);
}

const char *profile_function_name(const struct profile *profile, uint32_t function)
{
    const struct profile_function *found = &profile->functions.items[function];
    if (!found->symbol)
        return NULL;
    return symbol_name(profile->binaries.items[found->binary].binary, found->symbol);
}

static struct error *demangle(const struct profile *profile, struct slice slice)
{
    const struct profile_function *functions = profile->functions.items;
    const struct symbol *items[NAMES_IN_A_SLICE];
    for (size_t at = slice.first; at < slice.end;) {
        uint32_t binary = functions[at].binary;
        struct symbol_list symbols = {items};
        for (; at < slice.end && functions[at].binary == binary; at++) {
            if (functions[at].symbol)
                items[symbols.count++] = functions[at].symbol;
        }
        if (symbols.count)
            symbols_demangle(profile->binaries.items[binary].binary, symbols);
    }
    return NULL;
}
DEFINE_IN_SLICES(demangle, const struct profile, NAMES_IN_A_SLICE)

struct error *profile_demangle(const struct profile *profile)
{
    return demangle_in_slices(profile->pool, profile->functions.count, profile);
}

bool profile_stack_ends_at(const struct profile *profile, uint32_t stack, uint32_t frame)
{
    const struct profile_node *nodes = profile->nodes.items;
    for (; stack != PROFILE_NONE && nodes[stack].frame != frame; stack = nodes[stack].caller) {
        uint32_t function = profile->frames.items[nodes[stack].frame].function;
        if (!profile->functions.items[function].is_inlined)
            return function == profile->frames.items[frame].function;
    }
    return stack != PROFILE_NONE;
}

static const struct profile_entry *first_entry_from(const struct profile *profile, uint32_t event)
{
    const struct profile_entry *entries = profile->entries.items;
    return entries + PARTITION_POINT(0, profile->entries.count, i, entries[i].event < event);
}

struct entry_range profile_entries_of(const struct profile *profile, uint32_t event)
{
    return (struct entry_range){first_entry_from(profile, event),
                                first_entry_from(profile, event + 1)};
}
