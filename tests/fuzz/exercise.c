#include "exercise.h"

#include "../every_output.h"
#include "base/text.h"

// Names come from the recording alone: the parsers of binaries have targets of their own.
static struct symbol_options no_binaries(void)
{
    static struct fuzz_path empty_file;
    if (!empty_file.text[0])
        empty_file = fuzz_path_of(fuzz_file((struct span){0}));
    return (struct symbol_options){.symfs = "/proc/self/fdinfo", .kallsyms = empty_file.text};
}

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
    // Whether a wild time passes for damage depends on its neighbours, which sorting changes.
    const struct damage_list *damage = reader_damage(reader);
    if (damage->count && strstr(damage->listed[0].cause, "its time is far"))
        return;
    FUZZ_REQUIRE(damage->count == 0);
    FUZZ_REQUIRE(reader_counts(reader)->of_type[PERF_RECORD_SAMPLE] == samples);
}

static void check_text(int fd)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (!fuzz_succeeded(file_read_all(fuzz_path_of(fd).text, 16 * MIB, &text)))
        return;
    for (size_t i = 0; i < text.size; i++)
        FUZZ_REQUIRE(text.bytes[i] >= ' ' || text.bytes[i] == '\n' || text.bytes[i] == '\t');
}

// `variety` also picks the filter, so the choices must not go in step.
static const struct output_format *choose_output(size_t variety)
{
    size_t count = 0;
    while (any_output_at(count))
        count++;
    const struct output_format *output = any_output_at(hash_u64(variety) % count);
    return output->is_directory ? output_format_named("perf") : output;
}

void exercise_recording(const char *path, size_t variety)
{
    const struct input_options options = {.jobs = 1,
                                          .filter = filters[variety % COUNT_OF(filters)],
                                          .symbols = no_binaries(),
                                          .wall = variety % 11 == 0};
    OWNED(recording) *recording = NULL;
    struct error *error = recording_open(path, &options, NULL, &recording);
    // An error about anything but the input would leave all that follows untried.
    FUZZ_REQUIRE(!error || error->kind == ERROR_NO_MEMORY || strstr(error->message, path));
    if (!fuzz_succeeded(error))
        return;
    const struct output_format *output = choose_output(variety);
    AUTO_CLOSE int fd = fuzz_file((struct span){0});
    struct conversion job = {.inputs = {&recording, 1},
                             .to = {fd, "output"},
                             .final_path = "output",
                             .compression_level = variety % 3 == 0};
    if (!fuzz_succeeded(output->write(&job)))
        return;
    if (starts_with(output->name, "perf"))
        check_rewritten(fd, recording_totals(recording)->samples);
    else if (!output->is_binary)
        check_text(fd);
}
