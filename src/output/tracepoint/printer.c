#include "output/tracepoint/printer.h"

#include "base/parallel.h"
#include "base/text.h"
#include "output/tracepoint/print_format.h"

#define SAMPLE_COPY_SIZE (MAX_RECORD_SIZE + PRINT_TREE_SLACK)

struct parsed_format {
    bool is_tried, needs_contents;
    struct tep_event *event; // NULL if the format cannot be used.
};

// One worker's libtraceevent.
struct session {
    struct tep_handle *handle;
    struct trace_seq text;
    VECTOR(struct parsed_format) formats; // By event index.
    struct arena trees;
    uint8_t *sample_copy; // Aligned, and all zeros past the sample being printed.
    const struct resolved_sample *sample;
    struct buffer scratch;
};

struct tracepoint_printer {
    const struct tracepoints *tracepoints;
    pthread_mutex_t parsing; // libtraceevent's parser keeps its state in globals.
    unsigned workers;
    struct session *sessions[];
};

static void session_destroy(struct session *session)
{
    if (!session)
        return;
    VECTOR_FOR_EACH(format, &session->formats) {
        // libtraceevent must not free the trees that it was lent.
        struct tep_print_arg *argument = format->event ? format->event->print_fmt.args : NULL;
        for (; argument; argument = argument->next)
            argument->type = TEP_PRINT_NULL;
    }
    if (session->handle)
        tep_free(session->handle);
    trace_seq_destroy(&session->text);
    vector_free(&session->formats);
    arena_free(&session->trees);
    free(session->sample_copy);
    buffer_free(&session->scratch);
    free(session);
}
DEFINE_OWNED(session, session_destroy)

static char *name_function(void *context, unsigned long long *address, char **module)
{
    const struct resolved_sample *sample = ((struct session *)context)->sample;
    struct frame frame = sample->resolver ? resolve_address(sample, *address) : (struct frame){0};
    if (!frame.symbol || !binary_is_kernel(frame.binary))
        return NULL;
    *address -= frame.offset - frame.symbol->offset;
    *module = NULL;
    return (char *)symbol_name(frame.binary, frame.symbol);
}

static struct error *session_create(const struct tracepoints *tracepoints, struct session **ret)
{
    OWNED(session) *session = calloc(1, sizeof *session);
    TRY_ALLOC(session);
    trace_seq_init(&session->text);
    session->handle = tep_alloc();
    session->sample_copy = calloc(1, SAMPLE_COPY_SIZE);
    TRY_ALLOC(session->text.buffer && session->handle && session->sample_copy);
    TRY_ALLOC(vector_resize(&session->formats, tracepoints->of_event.count));
    tep_set_long_size(session->handle, tracepoints->long_size);
    tep_set_file_bigendian(session->handle,
                           tracepoints->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    TRY_ALLOC(tep_set_function_resolver(session->handle, name_function, session) == 0);
    VECTOR_FOR_EACH(string, &tracepoints->strings) {
        // libtraceevent strips this ending, and looks for it even in a string that is too short.
        session->scratch.size = 0;
        buffer_printf(&session->scratch, "\"%s\\n\"", string->text);
        const char *quoted = buffer_string(&session->scratch);
        TRY(buffer_check(&session->scratch));
        TRY_ALLOC(tep_register_print_string(session->handle, quoted, string->address) == 0);
    }
    *ret = MOVE(session);
    return NULL;
}

// The event that libtraceevent parses has the event's index as its ID, and a 0 for each argument.
static void write_stand_in(struct buffer *out, const struct print_format *format, unsigned index)
{
    out->size = 0;
    buffer_printf(out,
                  "name: event\nID: %u\nformat:\n"
                  "\tfield:u16 common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\nprint fmt: \"%s\"",
                  index, (const char *)format->string.bytes);
    for (size_t i = 0; i < format->arguments.count; i++)
        buffer_text(out, ", 0");
    buffer_char(out, '\n');
}

// Puts the real arguments in the places of the zeros. False if they do not match.
static bool lend_arguments(struct tep_event *event, const struct print_format *format)
{
    size_t count = 0;
    for (const struct tep_print_arg *zero = event->print_fmt.args; zero; zero = zero->next)
        count++;
    if (count != format->arguments.count || (event->flags & TEP_EVENT_FL_FAILED))
        return false;
    struct tep_print_arg *place = event->print_fmt.args;
    VECTOR_FOR_EACH(argument, &format->arguments) {
        struct tep_print_arg *next = place->next;
        free(place->atom.atom);
        *place = *argument;
        place->next = next;
        place = next;
    }
    return true;
}

static struct error *parse_format(struct tracepoint_printer *printer, struct session *session,
                                  const struct tracepoint *tracepoint, unsigned index)
{
    struct parsed_format *parsed = &session->formats.items[index];
    parsed->is_tried = true;
    SCOPED(print_format_free) struct print_format format = {0};
    TRY(print_format_parse(tracepoint, printer->tracepoints->long_size, &session->trees, &format));
    if (!format.is_usable)
        return NULL;
    struct buffer *text = &session->scratch;
    write_stand_in(text, &format, index);
    TRY(buffer_check(text));
    LOCK_SCOPE(&printer->parsing);
    struct tep_event *event = NULL;
    enum tep_errno result =
        tep_parse_format(session->handle, &event, (const char *)text->bytes, text->size, "system");
    TRY_ALLOC(result != TEP_ERRNO__MEM_ALLOC_FAILED);
    if (result == TEP_ERRNO__SUCCESS && lend_arguments(event, &format))
        parsed->event = event;
    parsed->needs_contents = format.needs_contents;
    return NULL;
}

static bool holds_all_fields(const struct tracepoint *tracepoint, bool needs_contents,
                             struct span raw)
{
    if (raw.size < MAXIMUM(tracepoint->fixed_size, sizeof(uint16_t)) || raw.size > MAX_RECORD_SIZE)
        return false;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        if (tracepoint->fields[i].place == FIELD_INLINE)
            continue;
        struct cursor bytes = field_bytes(&tracepoint->fields[i], raw);
        if (bytes.failed || (needs_contents && !cursor_left(&bytes)))
            return false;
    }
    return true;
}

static struct error *print_by_format(const struct tracepoints *tracepoints, struct session *session,
                                     const struct resolved_sample *sample, struct buffer *out)
{
    struct span raw = sample->sample.raw;
    unsigned index = sample->sample.event->index;
    uint8_t *copy = memcpy(session->sample_copy, raw.bytes, raw.size);
    copy[tracepoints->is_big_endian] = (uint8_t)index;
    copy[!tracepoints->is_big_endian] = (uint8_t)(index >> 8);

    struct trace_seq *text = &session->text;
    struct tep_record record = {.data = copy, .size = (int)raw.size, .record_size = (int)raw.size};
    session->sample = sample;
    trace_seq_reset(text);
    tep_print_event(session->handle, text, &record, "%s", TEP_PRINT_INFO);
    memset(copy, 0, raw.size);
    TRY_ALLOC(text->state == TRACE_SEQ__GOOD);
    if (text->len && text->buffer[text->len - 1] == '\n')
        text->len--;
    trace_seq_terminate(text);
    text_printable(out, text->buffer);
    return NULL;
}

static struct error *print_fields(struct buffer *scratch, const struct tracepoint *tracepoint,
                                  struct span raw, struct buffer *out)
{
    scratch->size = 0;
    for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
        buffer_text(scratch, i > tracepoint->common_count ? " " : "");
        buffer_text(scratch, tracepoint->fields[i].name);
        buffer_char(scratch, '=');
        field_value_text(scratch, &tracepoint->fields[i], raw);
    }
    text_printable(out, buffer_string(scratch));
    return buffer_check(scratch);
}

struct error *tracepoint_print(struct tracepoint_printer *printer, unsigned worker,
                               const struct resolved_sample *sample, struct buffer *out)
{
    const struct event *event = sample->sample.event;
    const struct tracepoint *tracepoint = tracepoint_of(printer->tracepoints, event);
    if (!tracepoint)
        return NULL;
    if (!printer->sessions[worker])
        TRY(session_create(printer->tracepoints, &printer->sessions[worker]));
    struct session *session = printer->sessions[worker];
    const struct parsed_format *parsed = &session->formats.items[event->index];
    if (!parsed->is_tried)
        TRY(parse_format(printer, session, tracepoint, event->index));
    if (parsed->event && holds_all_fields(tracepoint, parsed->needs_contents, sample->sample.raw))
        return print_by_format(printer->tracepoints, session, sample, out);
    return print_fields(&session->scratch, tracepoint, sample->sample.raw, out);
}

struct error *tracepoint_printer_create(const struct tracepoints *tracepoints, unsigned workers,
                                        struct tracepoint_printer **ret)
{
    struct tracepoint_printer *printer =
        calloc(1, sizeof *printer + workers * sizeof printer->sessions[0]);
    TRY_ALLOC(printer);
    *printer = (struct tracepoint_printer){tracepoints, PTHREAD_MUTEX_INITIALIZER, workers};
    tep_set_loglevel(TEP_LOG_NONE);
    *ret = printer;
    return NULL;
}

void tracepoint_printer_destroy(struct tracepoint_printer *printer)
{
    if (!printer)
        return;
    for (unsigned i = 0; i < printer->workers; i++)
        session_destroy(printer->sessions[i]);
    pthread_mutex_destroy(&printer->parsing);
    free(printer);
}
