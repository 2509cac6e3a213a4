#include "output/report/trace_text.h"

static struct error *describe(struct sample_describer *self, size_t recording, unsigned worker,
                              const struct resolved_sample *sample, struct buffer *out)
{
    struct trace_text *text = CONTAINER_OF(self, struct trace_text, describer);
    return tracepoint_print(text->recordings.items[recording].printer, worker, sample, out);
}

struct error *trace_text_init(struct trace_text *text, struct recording_list recordings)
{
    text->describer.describe = describe;
    TRY_ALLOC(vector_resize(&text->recordings, recordings.count));
    for (size_t i = 0; i < recordings.count; i++) {
        const struct recording *recording = recordings.items[i];
        struct traced_recording *traced = &text->recordings.items[i];
        TRY(tracepoints_load(&traced->tracepoints, recording_header(recording),
                             recording_name(recording), recording_notifier(recording)));
        TRY(tracepoint_printer_create(&traced->tracepoints, recording_jobs(recording),
                                      &traced->printer));
    }
    return NULL;
}

void trace_text_free(struct trace_text *text)
{
    VECTOR_FOR_EACH(traced, &text->recordings) {
        if (traced->printer)
            tracepoint_printer_destroy(traced->printer);
        tracepoints_free(&traced->tracepoints);
    }
    vector_free(&text->recordings);
}
