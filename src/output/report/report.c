#include "output/report/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/report/hierarchy.h"
#include "output/report/table.h"
#include "output/report/thread_counts.h"
#include "output/text/header.h"
#include "view/names.h"

struct report_printer {
    const struct report *report;
    struct cells cells[MAX_KEYS]; // By column.
};

static void printer_free(struct report_printer *printer)
{
    for (size_t i = 0; i < MAX_KEYS; i++)
        cells_free(&printer->cells[i]);
}

static struct error *print_brief_preamble(const struct report *report, uint64_t lost,
                                          const struct report_format *format, struct buffer *out)
{
    struct text_style style = format->style;
    SCOPED(arena_free) struct arena arena = {0};
    const char *filters =
        filters_description(recording_options(report->recordings.items[0]), &arena);
    TRY_ALLOC(filters);
    if (*filters) {
        size_t start = out->size;
        buffer_text(out, "# Narrowed by ");
        text_printable(out, filters);
        text_end_line(out, style, start);
    }
    if (lost)
        buffer_printf(out, "# Total Lost Samples: %" PRIu64 "\n", lost);
    if (report->plan.is_overview && report->profile.entries.count && !format->omits_hints) {
        size_t start = out->size;
        buffer_text(
            out, "# Hottest first. -g adds call graphs, -S NAME callers; --focus REGEX narrows.");
        text_end_line(out, style, start);
    }
    return NULL;
}

static struct error *print_preamble(const struct report *report, const struct report_format *format,
                                    struct buffer *out)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < report->recordings.count; i++) {
        struct recording *recording = report->recordings.items[i];
        if (format->shows_header)
            header_text(recording_header(recording), format->shows_full_header, out);
        lost += recording_totals(recording)->lost;
    }
    if (format->is_quiet)
        return NULL;
    if (report->options->is_brief)
        return print_brief_preamble(report, lost, format, out);
    if (!format->shows_header && !format->style.width)
        buffer_text(out, "# To display the perf.data header info, please use "
                         "--header/--header-only options.\n#\n");
    for (size_t i = 0; i < report->plan.columns.count; i++) {
        if (!report->plan.only_values[i])
            continue;
        buffer_printf(out, "# %s: ", report->plan.columns.items[i]->name);
        text_printable(out, report->plan.only_values[i]);
        buffer_char(out, '\n');
    }
    buffer_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost);
    return NULL;
}

static void print_event_names(const struct report *report, struct event_set events,
                              struct buffer *out)
{
    const struct event *leader = report->profile.events.items[events.items[0]].event;
    bool is_recorded_group = events.count > 1 && leader->group_size > 1;
    buffer_text(out, events.count > 1 ? " of events '" : " of event '");
    if (is_recorded_group) {
        const char *name = leader->group_name;
        text_printable(out, name && strcmp(name, "{anon_group}") != 0 ? name : "anon group");
        buffer_text(out, " { ");
    }
    for (size_t i = 0; i < events.count; i++) {
        buffer_text(out, i ? ", " : "");
        text_printable(out, report->profile.events.items[events.items[i]].name);
    }
    buffer_text(out, is_recorded_group ? " }'" : "'");
}

static void print_wall_time(const struct report *report, uint32_t event, struct buffer *out)
{
    uint64_t times[THREAD_PREEMPTED + 1];
    weigh_activities(&report->profile, event, times);
    double second = NANOSECONDS_PER_SECOND;
    buffer_printf(out, "# Wall time: %.3f s running, %.3f s blocked, %.3f s preempted\n",
                  (double)times[THREAD_RUNNING] / second, (double)times[THREAD_BLOCKED] / second,
                  (double)times[THREAD_PREEMPTED] / second);
}

static void print_memory_heading(const struct report *report, uint64_t whole, struct buffer *out)
{
    buffer_printf(out, "# Total weight : %" PRIu64 "\n# Sort order   :", whole);
    char separator = ' ';
    for (size_t i = 0; i < report->plan.criteria.count; i++) {
        const struct key *key = report->plan.criteria.items[i];
        if (!key_is_sum(key)) {
            buffer_printf(out, "%c%s", separator, key->name);
            separator = ',';
        }
    }
    buffer_char(out, '\n');
}

static void print_heading(const struct report *report, struct event_set events,
                          struct text_style style, struct buffer *out)
{
    uint64_t samples = report_samples(report, events);
    const char *unit = " KMG";
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    size_t start = out->size;
    buffer_printf(out, "# Samples: %" PRIu64 "%c", samples, *unit);
    print_event_names(report, events, out);
    bool is_wall = recording_options(report->recordings.items[0])->wall;
    buffer_text(out, is_wall ? " and of waits" : "");
    text_end_line(out, style, start);

    uint64_t whole = 0;
    for (size_t i = 0; i < events.count; i++)
        whole += report_whole(report, events.items[i]);
    if (report->plan.request.accesses)
        print_memory_heading(report, whole, out);
    else
        buffer_printf(out, "# %s: %" PRIu64 "\n",
                      is_wall ? "Nanoseconds of all threads" : "Event count (approx.)", whole);
    if (is_wall)
        print_wall_time(report, events.items[0], out);
    buffer_text(out, "#\n");
}

// A table that is cut to a few rows needs only their labels, and is no wider than they are.
static bool has_own_cells(const struct report *report)
{
    return report->options->most_rows && !report_is_hierarchy(report);
}

static struct error *make_own_cells(struct report_printer *printer, const struct table *table)
{
    printer_free(printer);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct table_column *column = &table->columns[i];
        if (key_is_sum(column->key))
            continue;
        AUTO_FREE bool *is_shown = calloc(column->ranking->examples.count + 1, sizeof *is_shown);
        TRY_ALLOC(is_shown);
        VECTOR_FOR_EACH(row, &table->order)
            is_shown[row_rank(&table->histogram.rows.items[row->index], column->key,
                              column->ranking)] = true;
        TRY(cells_make(&printer->cells[column->index], &printer->report->labelling, column->key,
                       column->ranking, is_shown));
    }
    return NULL;
}

static struct error *write_rows(struct report_printer *printer, struct event_set events,
                                const struct report_format *format, const struct destination *to)
{
    if (report_is_hierarchy(printer->report)) {
        SCOPED(hierarchy_free) struct hierarchy hierarchy = {0};
        TRY(hierarchy_make(printer->report, events, &hierarchy));
        return hierarchy_write(&hierarchy, printer->cells, format, to);
    }
    SCOPED(table_free) struct table table = {0};
    TRY(table_make(printer->report, events, &table));
    if (has_own_cells(printer->report))
        TRY(make_own_cells(printer, &table));
    return table_write(&table, printer->cells, format, to);
}

struct error *report_write(const struct report *report, const struct report_format *format,
                           const struct destination *to)
{
    SCOPED(printer_free) struct report_printer printer = {report};
    for (size_t i = 0; !has_own_cells(report) && i < report->plan.columns.count; i++)
        TRY(cells_make(&printer.cells[i], &report->labelling, report->plan.columns.items[i],
                       &report->rankings[i], NULL));
    SCOPED(buffer_free) struct buffer out = {0};
    TRY(print_preamble(report, format, &out));
    VECTOR_FOR_EACH(events, &report->tables) {
        if (!format->is_quiet)
            print_heading(report, *events, format->style, &out);
        TRY(destination_flush(to, &out));
        TRY(write_rows(&printer, *events, format, to));
        buffer_text(&out, "\n\n");
    }
    if (report->options->counts_threads)
        TRY(thread_counts_text(&report->thread_counts, &out));
    return destination_flush(to, &out);
}
