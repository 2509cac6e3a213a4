#include "record/output.h"

#include <errno.h>
#include <fcntl.h>

#include "record/mapped_binaries.h"
#include "record/output_file.h"

struct output {
    const struct output_settings *settings;
    struct halt *halt;
    struct notifier *notifier;
    // The writer sets features while other threads read the recording's header, so it has a copy.
    // That borrows all but its arena and its build ids.
    struct header header;
    struct mapped_binaries binaries;
    struct output_file file;
    int stream_fd;
    struct writer *writer; // NULL between files.
    struct file_series series;
    VECTOR(struct parcel) history;
    struct output_totals totals; // Of the finished files.
    atomic_uint_fast64_t full_files;
    bool is_at_limit;
};

static struct error *open_place(struct output *output)
{
    const struct output_settings *settings = output->settings;
    if (settings->path)
        return output_file_open(settings->path, &output->file);
    output->file = (struct output_file){
        {fcntl(settings->stream_fd, F_DUPFD_CLOEXEC, 0), "standard output"}, true};
    return output->file.to.fd < 0 ? error_system(errno, "standard output") : NULL;
}

static struct error *begin_file(struct output *output)
{
    if (output->file.to.fd < 0)
        TRY(open_place(output));
    output->header.build_ids.count = 0;
    header_set_feature(&output->header, FEATURE_BUILD_ID, false);
    struct writer_options options = {output->file.is_stream, output->settings->compression_level};
    return writer_create(output->file.to, &output->header, options, &output->writer);
}

static struct error *end_file(struct output *output, bool joins_series)
{
    TRY(mapped_binaries_describe(&output->binaries, &output->header));
    TRY(writer_finish(output->writer));
    struct writer_totals written = writer_totals(output->writer);
    writer_destroy(MOVE(output->writer));
    output->totals.written.samples += written.samples;
    output->totals.written.plain_bytes += written.plain_bytes;
    output->totals.written.stored_bytes += written.stored_bytes;
    output->totals.written.output_bytes += written.output_bytes;
    output->totals.name = output->file.to.name;
    atomic_store(&output->full_files, ++output->totals.files);
    TRY(output_file_close(&output->file));
    if (!joins_series)
        return NULL;
    TRY(file_series_add(&output->series, output->settings->path, output->settings->most_files));
    output->totals.name = *vector_last(&output->series.paths);
    notify(output->notifier, "[ perfmill record: wrote %s ]", output->totals.name);
    return NULL;
}

static struct error *write_history(struct output *output)
{
    TRY(begin_file(output));
    VECTOR_FOR_EACH(parcel, &output->history)
        TRY(writer_put_round(output->writer, &parcel->round, true));
    return NULL;
}

static void forget_oldest(struct output *output, size_t count)
{
    for (size_t i = 0; i < count; i++)
        round_free(&output->history.items[i].round);
    vector_drop_front(&output->history, count);
}

static struct error *remember(struct output *output, struct parcel *parcel)
{
    TRY_ALLOC(vector_push(&output->history, *parcel));
    parcel->round = (struct round){0};
    struct round *kept = &vector_last(&output->history)->round;
    buffer_free(&kept->metadata);
    buffer_free(&kept->samples);
    size_t parts = 0;
    for (size_t i = output->history.count; parcel->begins_part && i-- > 0;) {
        parts += output->history.items[i].begins_part;
        if (parts > HISTORY_PARTS) {
            forget_oldest(output, i);
            break;
        }
    }
    return NULL;
}

static void check_sizes(struct output *output)
{
    const struct output_settings *settings = output->settings;
    uint64_t size = output->writer ? writer_totals(output->writer).output_bytes : 0;
    if (settings->file_extent.bytes && size >= settings->file_extent.bytes)
        atomic_store(&output->full_files, output->totals.files + 1);
    if (settings->most_bytes &&
        output->totals.written.output_bytes + size >= settings->most_bytes) {
        notify(output->notifier, "the recording has reached --max-size, and ends here");
        output->is_at_limit = true;
        halt_request(output->halt);
    }
}

static struct error *put_parcel(struct output *output, struct parcel *parcel)
{
    if (!output->file.is_stream)
        TRY(mapped_binaries_scan(&output->binaries, &output->header,
                                 buffer_span(&parcel->round.metadata)));
    if (output->settings->keeps_history) {
        TRY(remember(output, parcel));
        if (parcel->ends_file) {
            TRY(write_history(output));
            TRY(end_file(output, true));
        }
    } else {
        TRY(writer_put_round(output->writer, &parcel->round, true));
        if (parcel->ends_file) {
            TRY(end_file(output, true));
            mapped_binaries_free(&output->binaries);
            TRY(begin_file(output));
        }
    }
    check_sizes(output);
    return NULL;
}

static struct error *explain_failure(const struct output *output, struct error *error)
{
    if (!error || !output->writer || output->file.is_stream)
        return error;
    OWNED(error) *cause = error;
    return error_new("%s; the recording ends here, and what was written is readable",
                     cause->message);
}

struct error *output_put(struct output *output, struct parcel *parcel)
{
    return output->is_at_limit ? NULL : explain_failure(output, put_parcel(output, parcel));
}

struct error *output_finish(struct output *output)
{
    if (output->settings->keeps_history)
        TRY(explain_failure(output, write_history(output)));
    return explain_failure(output, end_file(output, output->settings->switches_files));
}

DEFINE_OWNED(output, output_destroy)

struct error *output_create(const struct output_settings *settings, const struct header *header,
                            struct halt *halt, struct notifier *notifier, struct output **ret)
{
    OWNED(output) *output = malloc(sizeof *output);
    TRY_ALLOC(output);
    *output = (struct output){settings, halt, notifier, *header, .file.to.fd = -1};
    output->header.arena = (struct arena){0};
    memset(&output->header.build_ids, 0, sizeof output->header.build_ids);
    // Even with a history, so that a path that cannot be written is refused now.
    TRY(open_place(output));
    output->stream_fd = output->file.is_stream ? output->file.to.fd : -1;
    if (!settings->keeps_history)
        TRY(begin_file(output));
    *ret = MOVE(output);
    return NULL;
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    if (output->writer)
        writer_destroy(output->writer);
    error_free(output_file_close(&output->file));
    forget_oldest(output, output->history.count);
    vector_free(&output->history);
    file_series_free(&output->series);
    mapped_binaries_free(&output->binaries);
    vector_free(&output->header.build_ids);
    arena_free(&output->header.arena);
    free(output);
}

struct output_totals output_totals(const struct output *output)
{
    return output->totals;
}

uint64_t output_full_files(const struct output *output)
{
    return atomic_load(&output->full_files);
}

int output_stream_fd(const struct output *output)
{
    return output->stream_fd;
}
