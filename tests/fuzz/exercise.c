#include "exercise.h"

#include "output/format.h"
#include "output/header_text.h"
#include "output/stats_text.h"

// Names come from the recording alone: the parsers of binaries have targets of their own.
static const struct symbol_options no_binaries = {.symfs = "/nonexistent", .kallsyms = "/dev/null"};

static const struct filter_options filters[] = {
    {0}, {0}, {.time = "0.000002,0.000009"}, {.cpus = "1", .comms = "child"}, {0},
};

// Whatever was read, what is written from it is sound and holds the same number of samples.
static void check_rewritten(int fd, uint64_t samples)
{
    OWNED(reader) *reader = NULL;
    FUZZ_REQUIRE(fuzz_succeeded(reader_open(fuzz_path_of(fd).text, &reader)));
    struct record record;
    do
        FUZZ_REQUIRE(fuzz_succeeded(reader_next(reader, &record)));
    while (record.bytes.size);
    FUZZ_REQUIRE(reader_damage(reader)->count == 0);
    FUZZ_REQUIRE(reader_counts(reader)->of_type[PERF_RECORD_SAMPLE] == samples);
}

static void convert(struct recording *recording, const char *format, int level)
{
    AUTO_CLOSE int fd = fuzz_file((struct span){0});
    struct conversion conversion = {.inputs = {&recording, 1},
                                    .to = {fd, "output"},
                                    .final_path = "output",
                                    .compression_level = level};
    if (fuzz_succeeded(output_format_named(format)->write(&conversion)) &&
        strncmp(format, "perf", strlen("perf")) == 0)
        check_rewritten(fd, recording_totals(recording)->samples);
}

void exercise_recording(const char *path, size_t variety)
{
    static const char *const formats[] = {"perf", "perf-pipe", "folded", "jsonl", "pprof", "json"};
    size_t choice = variety % (COUNT_OF(formats) + 1);
    const struct input_options options = {.jobs = 1,
                                          .filter = filters[variety % COUNT_OF(filters)],
                                          .symbols = no_binaries,
                                          .wall = variety % 11 == 0};
    OWNED(recording) *recording = NULL;
    if (!fuzz_succeeded(recording_open(path, &options, NULL, &recording)))
        return;
    if (choice < COUNT_OF(formats)) {
        convert(recording, formats[choice], variety % 3 == 0);
        return;
    }
    SCOPED(buffer_free) struct buffer text = {0};
    header_text(recording_header(recording), true, &text);
    fuzz_succeeded(stats_text(recording, &text));
    for (size_t i = 0; i < text.size; i++)
        FUZZ_REQUIRE(text.bytes[i] >= ' ' || text.bytes[i] == '\n');
}
