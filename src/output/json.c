// The JSON of `perf data convert --to-json`, down to its indentation.
#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "output/common/data_convert.h"
#include "output/common/stream.h"
#include "output/writers.h"

#define HEADER_KEY(name) ",\n\t\t\"" name "\": "
#define SAMPLE_KEY(name) ",\n\t\t\t\"" name "\": "
#define FRAME_KEY(name) ",\n\t\t\t\t\t\"" name "\": "
#define SAMPLE_KEYS "timestamp pid tid cpu comm callchain"

struct json {
    struct sample_stream stream;
    bool has_cpus; // Some event samples the CPU, so all samples have the key.
    bool has_begun;
    uint64_t bytes_written;
};

static void json_free(struct json *json)
{
    sample_stream_free(&json->stream);
}

static void put_string(struct buffer *out, const char *key, const char *text)
{
    buffer_text(out, key);
    text_json(out, text ? text : "");
}

static void put_header(struct buffer *out, const struct header *header)
{
    char captured[64] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){header->modified_at}, &parts))
        strftime(captured, sizeof captured, "%FT%TZ", &parts);
    buffer_text(out, "{\n\t\"linux-perf-json-version\": 1,\n\t\"headers\": {\n"
                     "\t\t\"header-version\": 1");
    put_string(out, HEADER_KEY("captured-on"), captured);
    buffer_printf(out, HEADER_KEY("data-offset") "%" PRIu64, header->data_offset);
    buffer_printf(out, HEADER_KEY("data-size") "%" PRIu64, header->data_size);
    buffer_printf(out, HEADER_KEY("feat-offset") "%" PRIu64,
                  header->data_offset + header->data_size);
    put_string(out, HEADER_KEY("hostname"), header->hostname);
    put_string(out, HEADER_KEY("os-release"), header->os_release);
    put_string(out, HEADER_KEY("arch"), header->arch);
    if (header->cpu_description)
        put_string(out, HEADER_KEY("cpu-desc"), header->cpu_description);
    put_string(out, HEADER_KEY("cpuid"), header->cpu_id);
    buffer_printf(out, HEADER_KEY("nrcpus-online") "%u", header->cpus_online);
    buffer_printf(out, HEADER_KEY("nrcpus-avail") "%u", header->cpus_available);
    if (header_has_feature(header, FEATURE_CLOCK_DATA)) {
        buffer_printf(out, HEADER_KEY("clockid") "%u", header->clock.clock_id);
        buffer_printf(out, HEADER_KEY("clock-time") "%" PRIu64, header->clock.clock_ns);
        buffer_printf(out, HEADER_KEY("real-time") "%" PRIu64, header->clock.wall_ns);
    }
    put_string(out, HEADER_KEY("perf-version"), header->version);
    buffer_text(out, HEADER_KEY("cmdline") "[");
    for (size_t i = 0; i < header->command_line.count; i++)
        put_string(out, i ? ",\n\t\t\t" : "\n\t\t\t", header->command_line.items[i]);
    buffer_text(out, "\n\t\t]\n\t},\n\t\"samples\": [");
}

static void put_stack(struct buffer *out, struct name_cache *names,
                      const struct resolved_sample *sample)
{
    buffer_text(out, SAMPLE_KEY("callchain") "[");
    for (size_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = &sample->stack[i];
        if (i)
            buffer_char(out, ',');
        buffer_text(out, "\n\t\t\t\t{\n\t\t\t\t\t\"ip\": \"0x");
        text_hex(out, frame->address, 0, ' ');
        buffer_char(out, '"');
        if (frame->symbol) {
            buffer_text(out, FRAME_KEY("symbol"));
            name_cache_put(names, out, frame_function_name(frame));
            buffer_text(out, FRAME_KEY("dso"));
            name_cache_put(names, out, frame->binary->short_name);
        }
        buffer_text(out, "\n\t\t\t\t}");
    }
    buffer_text(out, "\n\t\t\t]");
}

// The fields lie among the sample's own keys. perf repeats a key, which hides the first value.
static struct error *put_fields(struct buffer *out, const struct tracepoint *tracepoint,
                                struct span raw)
{
    SCOPED(buffer_free) struct buffer value = {0};
    for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        buffer_text(out, has_word(SAMPLE_KEYS, field->name) ? ",\n\t\t\t\"field_" : ",\n\t\t\t\"");
        buffer_text(out, field->name);
        buffer_text(out, "\": ");
        value.size = 0;
        field_value_text(&value, field, raw);
        text_json_bytes(out, buffer_span(&value));
    }
    return buffer_check(&value);
}

// Every sample begins with a comma, and emit() drops the first.
static struct error *put_sample(struct sink *self, unsigned worker,
                                const struct resolved_sample *resolved, struct buffer *out)
{
    struct json *json = CONTAINER_OF(self, struct json, stream.sink);
    struct name_cache *names = &json->stream.names[worker];
    const struct sample *sample = &resolved->sample;
    buffer_text(out, ",\n\t\t{\n\t\t\t\"timestamp\": ");
    text_unsigned(out, sample->time, 0, ' ');
    buffer_text(out, SAMPLE_KEY("pid"));
    text_signed(out, sample->pid, 0);
    buffer_text(out, SAMPLE_KEY("tid"));
    text_signed(out, sample->tid, 0);
    if (json->has_cpus) {
        buffer_text(out, SAMPLE_KEY("cpu"));
        text_signed(out, (int32_t)sample->cpu, 0);
    }
    buffer_text(out, SAMPLE_KEY("comm"));
    name_cache_put(names, out, resolved->comm);
    put_stack(out, names, resolved);
    const struct tracepoint *tracepoint = tracepoint_of(&json->stream.tracepoints, sample->event);
    if (tracepoint)
        TRY(put_fields(out, tracepoint, sample->raw));
    buffer_text(out, "\n\t\t}");
    return NULL;
}

static struct error *write_bytes(struct json *json, struct span bytes)
{
    json->bytes_written += bytes.size;
    return file_write(json->stream.to.fd, json->stream.to.name, bytes);
}

static struct error *emit(struct sink *self, struct span bytes)
{
    struct json *json = CONTAINER_OF(self, struct json, stream.sink);
    if (json->has_begun || !bytes.size)
        return write_bytes(json, bytes);
    json->has_begun = true;
    return write_bytes(json, (struct span){bytes.bytes + 1, bytes.size - 1});
}

static void survey_events(struct json *json, const struct recording *recording)
{
    size_t count = 0;
    const struct header *header = recording_header(recording);
    VECTOR_FOR_EACH(event, &header->events) {
        json->has_cpus |= event_samples(*event, PERF_SAMPLE_CPU);
        const struct event *first = header->events.items[(*event)->first_twin];
        bool is_counted = first != *event && recording_selects_event(recording, first);
        count +=
            !event_is_dummy(*event) && recording_selects_event(recording, *event) && !is_counted;
    }
    if (count > 1)
        notify(recording_notifier(recording),
               "%s: json does not say which of the %zu events a sample is of; --event chooses one, "
               "and jsonl names them",
               recording_name(recording), count);
}

struct error *write_json(const struct conversion *conversion)
{
    static const char ending[] = "\n\t]\n}\n";
    struct recording *recording = conversion->inputs.items[0];
    const struct header *header = recording_header(recording);
    SCOPED(json_free)
    struct json json = {.stream.sink = {.detail = DETAIL_STACK, .sample = put_sample, .emit = emit},
                        .stream.to = conversion->to};
    survey_events(&json, recording);
    sample_stream_init(&json.stream, text_json);
    TRY(sample_stream_load_tracepoints(&json.stream, recording));

    SCOPED(buffer_free) struct buffer opening = {0};
    put_header(&opening, header);
    TRY(buffer_check(&opening));
    TRY(write_bytes(&json, buffer_span(&opening)));
    TRY(engine_run(recording, &json.stream.sink));
    TRY(write_bytes(&json, span_of_string(ending)));
    notify_converted(
        conversion, "JSON",
        &(struct converted_totals){json.bytes_written, recording_totals(recording)->samples});
    return NULL;
}
