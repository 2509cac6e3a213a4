// Tracing data, and a sample to print by its formats.
// The input is a u16 size, that many raw bytes, and then tracing data with formats of IDs 1 and 2.
#include "harness.h"
#include "output/ctf/samples.h"
#include "output/tracepoint/printer.h"

static void try_sample(const struct tracepoints *tracepoints, struct tracepoint_printer *printer,
                       const struct resolved_sample *sample)
{
    SCOPED(buffer_free) struct buffer first = {0};
    SCOPED(buffer_free) struct buffer second = {0};
    if (fuzz_succeeded(tracepoint_print(printer, 0, sample, &first)) &&
        fuzz_succeeded(tracepoint_print(printer, 1, sample, &second))) {
        const char *text = buffer_string(&first);
        FUZZ_REQUIRE(!strpbrk(text, "\n\033"));
        FUZZ_REQUIRE(strcmp(text, buffer_string(&second)) == 0);
    }
    SCOPED(ctf_metadata_free) struct ctf_metadata metadata = {0};
    ctf_describe_samples(&metadata, sample->sample.event, tracepoints, false);
    ctf_put_sample(&first, sample, tracepoints, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over((struct span){bytes, size}, false);
    struct span raw = cursor_span(&input, cursor_u16(&input));
    SCOPED(header_free) struct header header = {.tracing_data = cursor_rest(&input)};
    for (uint64_t id = 1; id <= 2; id++) {
        struct perf_event_attr attr = {
            .type = PERF_TYPE_TRACEPOINT, .config = id, .sample_type = PERF_SAMPLE_RAW};
        if (!fuzz_succeeded(header_add_event(&header, &attr, NULL)))
            return 0;
    }
    SCOPED(tracepoints_free) struct tracepoints tracepoints = {0};
    OWNED(tracepoint_printer) *printer = NULL;
    if (!fuzz_succeeded(tracepoints_load(&tracepoints, &header, "input", NULL)) ||
        !fuzz_succeeded(tracepoint_printer_create(&tracepoints, 2, &printer)))
        return 0;
    VECTOR_FOR_EACH(event, &header.events)
        try_sample(&tracepoints, printer,
                   &(struct resolved_sample){.sample = {.event = *event, .raw = raw}});
    return 0;
}
