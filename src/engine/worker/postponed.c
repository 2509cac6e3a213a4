#include "engine/worker/postponed.h"

#define MOST_BYTES (12 * MIB)
// Chains, registers and stack copies have become frames by then.
#define ACCEPTED_FIELDS                                                                            \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |                 \
     PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |   \
     PERF_SAMPLE_STACK_USER)

bool postponed_accepts(const struct postponed *postponed, const struct event *event)
{
    size_t size = postponed->samples.count * sizeof(struct postponed_sample) +
                  postponed->frames.count * sizeof(struct frame) + postponed->strays.size;
    return size < MOST_BYTES && !event_samples(event, ~(uint64_t)ACCEPTED_FIELDS);
}

struct error *postponed_add(struct postponed *postponed, const struct resolved_sample *sample)
{
    struct postponed_sample kept = {
        .data_source = sample->sample.data_source,
        .weight = sample->weight,
        .time_on_cpu = sample->time_on_cpu,
        .comm = sample->comm,
        .depth = (uint32_t)sample->depth,
        .strays_size = (uint32_t)sample->strays.size,
        .stack_end = (uint8_t)sample->stack_end,
        .likely_end = (uint8_t)sample->likely_end,
    };
    memcpy(kept.fixed_fields, &sample->sample, sizeof kept.fixed_fields);
    TRY_ALLOC(vector_push(&postponed->samples, kept) &&
              vector_push(&postponed->frames, sample->place));
    for (size_t i = 0; i < sample->depth; i++)
        TRY_ALLOC(vector_push(&postponed->frames, sample->stack[i]));
    buffer_append_span(&postponed->strays, sample->strays);
    return buffer_check(&postponed->strays);
}

bool postponed_take(struct postponed *postponed, struct resolved_sample *ret)
{
    if (postponed->samples_taken == postponed->samples.count)
        return false;
    const struct postponed_sample *kept = &postponed->samples.items[postponed->samples_taken++];
    const struct frame *frames = &postponed->frames.items[postponed->frames_taken];
    postponed->frames_taken += 1 + kept->depth;
    *ret = (struct resolved_sample){
        .sample.data_source = kept->data_source,
        .weight = kept->weight,
        .comm = kept->comm,
        .place = frames[0],
        .stack = frames + 1,
        .depth = kept->depth,
        .strays = {postponed->strays.bytes + postponed->strays_taken, kept->strays_size},
        .stack_end = kept->stack_end,
        .likely_end = kept->likely_end,
        .time_on_cpu = kept->time_on_cpu,
    };
    postponed->strays_taken += kept->strays_size;
    memcpy(&ret->sample, kept->fixed_fields, sizeof kept->fixed_fields);
    return true;
}

void postponed_free(struct postponed *postponed)
{
    vector_free(&postponed->samples);
    vector_free(&postponed->frames);
    buffer_free(&postponed->strays);
    *postponed = (struct postponed){0};
}
