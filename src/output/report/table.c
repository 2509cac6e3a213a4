#include "output/report/table.h"

#include "base/hex.h"
#include "base/pipeline.h"
#include "output/report/columns.h"
#include "output/report/graph.h"

// Rows are turned into text in pieces.
#define ROWS_IN_A_PIECE 2048
#define ROWS_IN_A_PREFETCH 64
#define PATHS_IN_A_PIECE 16384
#define PIECES_IN_FLIGHT 64
#define MOST_TEXT_IN_FLIGHT (16 * MIB)

// How many rows of each kind come before a line.
struct line_place {
    size_t rows, strays;
};

struct piece {
    struct line_place first, end;
};

struct table_printer {
    struct pipeline_steps steps;
    const struct table *table;
    const struct report_format *format;
    const struct destination *to;
    struct column_layout layout;
    size_t leading_figures;         // How many columns of sums come first.
    size_t symbol_column;           // If the table has rows of strays.
    VECTOR(struct call_tree) trees; // By worker.
    struct piece pieces[PIECES_IN_FLIGHT];
};

static void printer_free(struct table_printer *printer)
{
    VECTOR_FOR_EACH(tree, &printer->trees)
        call_tree_free(tree);
    vector_free(&printer->trees);
}

static void print_titles(const struct table_printer *printer, struct buffer *out)
{
    const struct report_format *format = printer->format;
    size_t start = out->size;
    for (size_t i = 0; i < printer->layout.column_count; i++) {
        const struct column *column = &printer->layout.columns[i];
        int width = (int)(column->width - column->title_indent);
        buffer_text(out, i ? format->separator ?: GUTTER : "# ");
        buffer_fill(out, ' ', column->title_indent);
        buffer_printf(out, "%*s", key_is_sum(column->key) ? width : -width, column->title);
    }
    text_end_line(out, format->style, start);
    if (format->separator)
        return;
    start = out->size;
    for (size_t i = 0; i < printer->layout.column_count; i++) {
        buffer_text(out, i ? GUTTER : "# ");
        buffer_fill(out, '.', printer->layout.columns[i].width);
    }
    text_end_line(out, format->style, start);
    buffer_text(out, "#\n");
}

static void begin_column(const struct report_format *format, size_t index, struct buffer *out)
{
    if (!format->separator)
        buffer_append(out, GUTTER, GUTTER_WIDTH);
    else if (index)
        buffer_text(out, format->separator);
}

struct column_range {
    size_t first, end;
};

static void print_columns(const struct table_printer *printer, const struct histogram_row *row,
                          struct row_figures figures, struct column_range columns,
                          struct buffer *out)
{
    for (size_t i = columns.first; i < columns.end; i++) {
        const struct column *column = &printer->layout.columns[i];
        begin_column(printer->format, i, out);
        if (key_is_sum(column->key))
            column_print_sums(&printer->layout, column, figures, out);
        else
            column_print_cell(&printer->layout, column, row, out);
    }
}

// What the last lines had. In a long table most of the next ones repeat it.
struct repeated_text {
    const struct row_sums *sums;
    struct buffer figures; // At the start of a row.
    // Of a stray: all that comes before its address and after it, and the address.
    uint64_t total;
    uint32_t thread;
    struct buffer before, after, label;
};

static void repeated_text_free(struct repeated_text *last)
{
    buffer_free(&last->figures);
    buffer_free(&last->before);
    buffer_free(&last->after);
    buffer_free(&last->label);
}

static void print_row(const struct table_printer *printer, uint32_t index,
                      struct repeated_text *last, struct buffer *out)
{
    const struct histogram *histogram = &printer->table->histogram;
    const struct histogram_row *row = &histogram->rows.items[index];
    struct row_figures figures = table_figures(printer->table, index);
    if (!last->sums || histogram->request.sums_modes ||
        memcmp(figures.sums, last->sums, histogram->request.event_count * sizeof *last->sums) !=
            0) {
        last->figures.size = 0;
        print_columns(printer, row, figures, (struct column_range){0, printer->leading_figures},
                      &last->figures);
    }
    last->sums = figures.sums;
    size_t start = out->size;
    buffer_append_span(out, buffer_span(&last->figures));
    print_columns(printer, row, figures,
                  (struct column_range){printer->leading_figures, printer->layout.column_count},
                  out);
    text_end_line(out, printer->format->style, start);
}

static void print_around_stray(const struct table_printer *printer, struct repeated_text *last)
{
    struct histogram_row row = {last->thread, printer->table->report->profile.rare_strays.frame};
    struct row_figures figures = {&(struct row_sums){.total = last->total}};
    size_t symbol = printer->symbol_column;
    last->before.size = last->after.size = 0;
    print_columns(printer, &row, figures, (struct column_range){0, symbol}, &last->before);
    begin_column(printer->format, symbol, &last->before);
    print_columns(printer, &row, figures,
                  (struct column_range){symbol + 1, printer->layout.column_count}, &last->after);
}

static void print_stray(const struct table_printer *printer, uint64_t address,
                        struct repeated_text *last, struct buffer *out)
{
    size_t start = out->size;
    last->label.size = 0;
    show_stray(address, &last->label);
    buffer_append_span(out, buffer_span(&last->before));
    column_print_label(&printer->layout, &printer->layout.columns[printer->symbol_column],
                       buffer_span(&last->label), last->label.size, out);
    buffer_append_span(out, buffer_span(&last->after));
    text_end_line(out, printer->format->style, start);
}

// Whether the last stray's line has its label as it is, neither cut nor altered.
static bool has_whole_label(const struct table_printer *printer, const struct repeated_text *last)
{
    return !printer->format->separator && !printer->format->style.width && !last->label.failed &&
           last->label.size <= printer->layout.columns[printer->symbol_column].width;
}

// Most lines are a copy of an earlier one, with other digits.
static void print_strays(const struct table_printer *printer, size_t first, size_t end,
                         struct repeated_text *last, struct buffer *out)
{
    const struct stray_rows *strays = printer->table->strays;
    size_t start = 0;
    size_t length = 0; // Of the line at `start`, or 0 if that cannot be copied.
    for (size_t at = first; at < end; at++) {
        if (at + ROWS_IN_A_PREFETCH < strays->order.count)
            __builtin_prefetch(stray_row_at(strays, at + ROWS_IN_A_PREFETCH));
        const struct stray_row *row = stray_row_at(strays, at);
        if (row->thread != last->thread || stray_total_at(strays, at) != last->total) {
            last->thread = row->thread;
            last->total = stray_total_at(strays, at);
            print_around_stray(printer, last);
            length = 0;
        }
        uint8_t *line = length ? buffer_reserve(out, length) : NULL;
        if (line) {
            memcpy(line, out->bytes + start, length);
            hex_write_all(line + last->before.size + last->label.size - MOST_HEX_DIGITS,
                          row->address);
            out->size += length;
        } else {
            start = out->size;
            print_stray(printer, row->address, last, out);
            length = has_whole_label(printer, last) && !out->failed ? out->size - start : 0;
        }
    }
}

// The rows lie scattered in memory, and so do their ranks, their cells and the cells' text. Short
// loops let the cache misses of many rows overlap. Unless it is inlined, gcc drops the call as
// having no effect.
static ALWAYS_INLINE void prefetch_rows(const struct table_printer *printer,
                                        const struct keyed_index *rows, size_t count)
{
    const struct histogram *histogram = &printer->table->histogram;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&histogram->rows.items[rows[i].index]);
        __builtin_prefetch(&histogram->rows.items[rows[i].index].graph);
        __builtin_prefetch(histogram_sums(histogram, rows[i].index));
        __builtin_prefetch(&histogram_sums(histogram, rows[i].index)->total);
    }
    for (size_t c = 0; c < printer->layout.column_count; c++) {
        const struct column *column = &printer->layout.columns[c];
        if (key_is_sum(column->key))
            continue;
        uint32_t ranks[ROWS_IN_A_PREFETCH];
        for (size_t i = 0; i < count; i++)
            ranks[i] =
                row_rank(&histogram->rows.items[rows[i].index], column->key, column->ranking);
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&column->cells->by_rank.items[ranks[i]]);
        for (size_t i = 0; i < count; i++) {
            struct span text = cells_text(column->cells, ranks[i]);
            __builtin_prefetch(text.bytes);
            __builtin_prefetch(text.bytes + text.size);
        }
    }
}

static struct error *print_piece(struct pipeline_steps *steps, unsigned worker,
                                 struct pipeline_item *item)
{
    struct table_printer *printer = CONTAINER_OF(steps, struct table_printer, steps);
    const struct piece *piece = &printer->pieces[item->slot];
    const struct table *table = printer->table;
    SCOPED(repeated_text_free) struct repeated_text last = {.thread = PROFILE_NONE};
    size_t stray = piece->first.strays;
    for (size_t at = piece->first.rows; at < piece->end.rows; at++) {
        if ((at - piece->first.rows) % ROWS_IN_A_PREFETCH == 0)
            prefetch_rows(printer, &table->order.items[at],
                          MINIMUM(piece->end.rows - at, ROWS_IN_A_PREFETCH));
        pipeline_may_emit(item);
        print_strays(printer, stray, table_strays_before(table, at), &last, &item->out);
        stray = table_strays_before(table, at);
        uint32_t row = table->order.items[at].index;
        print_row(printer, row, &last, &item->out);
        if (histogram_path_count(&table->histogram, row))
            TRY(graph_write(table, row, printer->format, &printer->trees.items[worker],
                            &item->out));
    }
    print_strays(printer, stray, piece->end.strays, &last, &item->out);
    TRY_ALLOC(!last.figures.failed && !last.before.failed && !last.after.failed &&
              !last.label.failed);
    return NULL;
}

static struct error *write_piece(struct pipeline_steps *steps, const struct pipeline_item *item)
{
    const struct destination *to = CONTAINER_OF(steps, struct table_printer, steps)->to;
    return file_write(to->fd, to->name, buffer_span(&item->out));
}

// The rows with graphs mostly come first, and past the last of them no row needs a look.
static struct piece take_piece(const struct table *table, struct line_place first,
                               size_t *paths_left)
{
    struct line_place end = first;
    size_t paths = 0;
    for (size_t room = ROWS_IN_A_PIECE; paths < PATHS_IN_A_PIECE; end.rows++, room--) {
        size_t strays = MINIMUM(table_strays_before(table, end.rows) - end.strays, room);
        end.strays += strays;
        room -= strays;
        if (!room || end.rows == table->order.count)
            break;
        if (paths < *paths_left)
            paths += histogram_path_count(&table->histogram, table->order.items[end.rows].index);
    }
    *paths_left -= paths;
    return (struct piece){first, end};
}

static struct error *print_rows(struct table_printer *printer)
{
    struct pool *pool = recording_pool(printer->table->report->recordings.items[0]);
    TRY_ALLOC(vector_resize(&printer->trees, pool_jobs(pool)));
    OWNED(pipeline) *pipeline = NULL;
    TRY(pipeline_create(pool, &printer->steps, PIECES_IN_FLIGHT, MOST_TEXT_IN_FLIGHT, &pipeline));
    size_t paths_left = printer->table->paths.paths.count;
    size_t slot = 0;
    for (struct line_place next = {0};
         next.rows < printer->table->order.count || next.strays < printer->table->stray_count;) {
        TRY(pipeline_reserve(pipeline, &slot));
        printer->pieces[slot] = take_piece(printer->table, next, &paths_left);
        next = printer->pieces[slot].end;
        pipeline_submit(pipeline, 0);
    }
    return pipeline_drain(pipeline);
}

struct error *table_write(const struct table *table, const struct cells *cells,
                          const struct report_format *format, const struct destination *to)
{
    SCOPED(printer_free)
    struct table_printer printer = {{print_piece, write_piece}, table, format, to};
    TRY(column_layout_make(&printer.layout, table, cells, format));
    if (format->style.width)
        column_layout_fit(&printer.layout, format->style.width);
    while (printer.leading_figures < printer.layout.column_count &&
           key_is_sum(printer.layout.columns[printer.leading_figures].key))
        printer.leading_figures++;
    while (table->strays &&
           printer.layout.columns[printer.symbol_column].key != key_named("symbol"))
        printer.symbol_column++;
    SCOPED(buffer_free) struct buffer titles = {0};
    if (!format->is_quiet)
        print_titles(&printer, &titles);
    TRY(destination_flush(to, &titles));
    return print_rows(&printer);
}
