// A small recording, cut at every byte and damaged at every byte.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/engine.h"
#include "small_recording.h"

struct outcome {
    struct sink sink;
    bool is_refused, is_damaged;
    unsigned intact; // A bit for each sample that came out as it went in.
    unsigned altered;
};

static struct error *take_sample(struct sink *self, unsigned worker,
                                 const struct resolved_sample *resolved, struct buffer *out)
{
    (void)worker, (void)out;
    struct outcome *outcome = CONTAINER_OF(self, struct outcome, sink);
    const struct sample *sample = &resolved->sample;
    uint64_t n = sample->period;
    if (n >= 1 && n <= SMALL_SAMPLES && sample->time == 1000 * n && sample->ip % 0x1000 == n)
        outcome->intact |= 1U << (n - 1);
    else
        outcome->altered++;
    return NULL;
}

static struct outcome read_bytes(struct span bytes)
{
    SCOPED(memory_file_close) struct memory_file file = memory_file_create(bytes);
    struct outcome outcome = {.sink = {.detail = DETAIL_THREAD, .sample = take_sample}};
    const struct input_options options = {.jobs = 1};
    OWNED(recording) *recording = NULL;
    OWNED(error) *error = recording_open(file.path, &options, NULL, &recording);
    outcome.is_refused = error;
    if (error) {
        assert_non_null(strstr(error->message, file.path));
        return outcome;
    }
    assert_null(engine_run(recording, &outcome.sink));
    outcome.is_damaged = recording_totals(recording)->damage.count;
    return outcome;
}

// Where the parts of a recording lie.
struct layout {
    struct buffer bytes;
    size_t data_start, data_end;
    size_t first_data; // Of the first record from the kernel, or compressed.
    VECTOR(size_t) boundaries;
    size_t sample_ends[SMALL_SAMPLES]; // Of the record that holds each sample.
};

static void layout_free(struct layout *layout)
{
    buffer_free(&layout->bytes);
    vector_free(&layout->boundaries);
}

static void lay_out(struct writer_options options, struct layout *layout)
{
    SCOPED(memory_file_close) struct memory_file file = memory_file_create((struct span){0});
    assert_null(small_recording_write(file.fd, options, NULL));
    memory_file_read(&file, &layout->bytes);
    struct span bytes = buffer_span(&layout->bytes);
    layout->data_start = options.is_pipe ? PIPE_HEADER_SIZE : span_u64(bytes, 5);
    layout->data_end = options.is_pipe ? bytes.size : layout->data_start + span_u64(bytes, 6);
    size_t samples = 0;
    size_t frames = 0;
    for (size_t at = layout->data_start; at < layout->data_end;) {
        struct perf_event_header head;
        memcpy(&head, bytes.bytes + at, sizeof head);
        if (!layout->first_data &&
            (head.type == PERF_RECORD_FORK || head.type == RECORD_COMPRESSED))
            layout->first_data = at;
        at += head.size;
        assert_true(vector_push(&layout->boundaries, at));
        size_t held = head.type == PERF_RECORD_SAMPLE;
        if (head.type == RECORD_COMPRESSED && frames++ % 2)
            held = SMALL_SAMPLES_PER_ROUND;
        while (held--)
            layout->sample_ends[samples++] = at;
    }
    assert_int_equal(samples, SMALL_SAMPLES);
}

static bool is_boundary(const struct layout *layout, size_t offset)
{
    VECTOR_FOR_EACH(boundary, &layout->boundaries) {
        if (*boundary == offset)
            return true;
    }
    return false;
}

static void cut_everywhere(struct writer_options options)
{
    SCOPED(layout_free) struct layout layout = {0};
    lay_out(options, &layout);
    for (size_t size = 0; size <= layout.bytes.size; size++) {
        struct outcome outcome = read_bytes((struct span){layout.bytes.bytes, size});
        unsigned whole = 0;
        for (size_t n = 0; n < SMALL_SAMPLES; n++)
            whole |= (unsigned)(layout.sample_ends[n] <= size) << n;
        if (outcome.is_refused && size < layout.first_data)
            continue;
        // A stream that ends between records cannot be told from a complete one.
        bool is_noticeable =
            size < layout.data_end && !(options.is_pipe && is_boundary(&layout, size));
        if (outcome.is_refused || (outcome.intact & whole) != whole || outcome.altered ||
            (is_noticeable && !outcome.is_damaged) ||
            (size == layout.bytes.size && outcome.is_damaged))
            fail_msg("cut to %zu bytes: samples %#x for %#x, refused %d, damaged %d", size,
                     outcome.intact, whole, outcome.is_refused, outcome.is_damaged);
    }
}

static void damage_everywhere(struct writer_options options)
{
    SCOPED(layout_free) struct layout layout = {0};
    lay_out(options, &layout);
    bool is_checksummed = options.compression_level;
    for (size_t at = 0; at < layout.bytes.size; at++) {
        layout.bytes.bytes[at] ^= 0xa5;
        struct outcome outcome = read_bytes(buffer_span(&layout.bytes));
        layout.bytes.bytes[at] ^= 0xa5;
        if (at < (options.is_pipe ? layout.first_data : layout.data_start))
            continue; // With the events' description damaged, any orderly outcome will do.
        int lost = SMALL_SAMPLES - __builtin_popcount(outcome.intact);
        int most_lost = at >= layout.data_end ? 0 : is_checksummed ? SMALL_SAMPLES_PER_ROUND : 2;
        if (outcome.is_refused || lost > most_lost ||
            (is_checksummed && (outcome.altered || (lost && !outcome.is_damaged))))
            fail_msg("byte %zu: samples %#x, %u altered, refused %d, damaged %d", at,
                     outcome.intact, outcome.altered, outcome.is_refused, outcome.is_damaged);
    }
}

#define FOR_BOTH_LEVELS(name, check, is_pipe)                                                      \
    static void name##_plain(void **state)                                                         \
    {                                                                                              \
        (void)state;                                                                               \
        check((struct writer_options){is_pipe, 0});                                                \
    }                                                                                              \
    static void name##_compressed(void **state)                                                    \
    {                                                                                              \
        (void)state;                                                                               \
        check((struct writer_options){is_pipe, 1});                                                \
    }
FOR_BOTH_LEVELS(cut_file, cut_everywhere, false)
FOR_BOTH_LEVELS(cut_pipe, cut_everywhere, true)
FOR_BOTH_LEVELS(damaged_file, damage_everywhere, false)
FOR_BOTH_LEVELS(damaged_pipe, damage_everywhere, true)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cut_file_plain),     cmocka_unit_test(cut_file_compressed),
        cmocka_unit_test(cut_pipe_plain),     cmocka_unit_test(cut_pipe_compressed),
        cmocka_unit_test(damaged_file_plain), cmocka_unit_test(damaged_file_compressed),
        cmocka_unit_test(damaged_pipe_plain), cmocka_unit_test(damaged_pipe_compressed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
