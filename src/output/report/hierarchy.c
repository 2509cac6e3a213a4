#include "output/report/hierarchy.h"

#include "output/report/graph.h"

#define LEVEL_INDENT 3
#define LEAST_LABEL_WIDTH 16
#define FLUSH_SIZE (64 * KIB)

struct hierarchy_printer {
    const struct hierarchy *hierarchy;
    const struct report_format *format;
    VECTOR(struct column_layout) layouts; // By level.
    size_t gap;          // Makes the labels of the first level clear the figures of the last.
    size_t label_margin; // Of the first level.
    struct call_tree tree;
    struct buffer out;
};

static void printer_free(struct hierarchy_printer *printer)
{
    vector_free(&printer->layouts);
    call_tree_free(&printer->tree);
    buffer_free(&printer->out);
}

static struct column *label_column(const struct hierarchy_printer *printer, size_t level)
{
    return &printer->layouts.items[level].columns[printer->hierarchy->levels.items[level].column];
}

#define FOR_EACH_SUM(column, layout)                                                               \
    for (const struct column *column = (layout)->columns;                                          \
         (column) < (layout)->columns + (layout)->column_count; (column)++)                        \
        if (key_is_sum((column)->key))

static struct error *lay_out(struct hierarchy_printer *printer, const struct cells *cells)
{
    size_t count = printer->hierarchy->levels.count;
    TRY_ALLOC(vector_resize(&printer->layouts, count));
    for (size_t level = 0; level < count; level++)
        TRY(column_layout_make(&printer->layouts.items[level],
                               &printer->hierarchy->levels.items[level].table, cells,
                               printer->format));
    printer->gap = printer->format->separator ? 0 : (count - 1) * LEVEL_INDENT;
    printer->label_margin = printer->gap + GUTTER_WIDTH;
    FOR_EACH_SUM(column, printer->layouts.items)
    printer->label_margin += GUTTER_WIDTH + column->width;
    size_t room = printer->format->style.width;
    for (size_t level = 0; room && level < count; level++) {
        size_t left = room - MINIMUM(room, printer->label_margin + level * LEVEL_INDENT);
        struct column *column = label_column(printer, level);
        column->width = MINIMUM(column->width, MAXIMUM(left, LEAST_LABEL_WIDTH));
    }
    return NULL;
}

static void print_titles(struct hierarchy_printer *printer)
{
    const struct report_format *format = printer->format;
    struct buffer *out = &printer->out;
    size_t start = out->size;
    buffer_text(out, "# ");
    buffer_fill(out, ' ', printer->gap);
    FOR_EACH_SUM(column, printer->layouts.items)
    buffer_printf(out, "%*s%s", (int)column->width, column->title, format->separator ?: GUTTER);
    size_t labels_start = out->size;
    size_t width = 0;
    for (size_t level = 0; level < printer->layouts.count; level++) {
        buffer_printf(out, "%s%s", level ? " / " : "", label_column(printer, level)->title);
        width = MAXIMUM(width, level * LEVEL_INDENT + label_column(printer, level)->width);
    }
    width = MAXIMUM(width, out->size - labels_start);
    text_end_line(out, format->style, start);
    if (format->separator)
        return;
    start = out->size;
    buffer_text(out, "# ");
    buffer_fill(out, '.', printer->label_margin - MINIMUM(printer->label_margin, 2 * GUTTER_WIDTH));
    buffer_text(out, GUTTER);
    buffer_fill(out, '.', width);
    text_end_line(out, format->style, start);
    buffer_text(out, "#\n");
}

static void print_label(struct hierarchy_printer *printer, const struct hierarchy_line *line)
{
    struct buffer *out = &printer->out;
    size_t start = out->size;
    const struct column_layout *layout = &printer->layouts.items[line->level];
    column_print_cell(layout, label_column(printer, line->level),
                      &layout->table->histogram.rows.items[line->row], out);
    // An id is indented to line up in a column, which would blur its level.
    size_t text = start;
    while (text < out->size && out->bytes[text] == ' ')
        text++;
    if (text > start) {
        memmove(out->bytes + start, out->bytes + text, out->size - text);
        out->size -= text - start;
    }
}

static struct error *print_line(struct hierarchy_printer *printer,
                                const struct hierarchy_line *line)
{
    const struct report_format *format = printer->format;
    const struct column_layout *layout = &printer->layouts.items[line->level];
    struct buffer *out = &printer->out;
    size_t start = out->size;
    size_t indent = (size_t)line->level * LEVEL_INDENT;
    buffer_fill(out, ' ', indent);
    FOR_EACH_SUM(column, layout)
    {
        buffer_text(out, format->separator ? "" : GUTTER);
        column_print_sums(layout, column, table_figures(layout->table, line->row), out);
        buffer_text(out, format->separator ?: "");
    }
    buffer_fill(out, ' ', format->separator ? 0 : printer->gap + GUTTER_WIDTH);
    print_label(printer, line);
    text_end_line(out, format->style, start);
    if (line->hides_all_below && !format->separator) {
        buffer_fill(out, ' ', printer->label_margin + indent + LEVEL_INDENT);
        buffer_printf(out, "no entry >= %.2f%%\n", layout->table->report->options->percent_limit);
    }
    return histogram_path_count(&layout->table->histogram, line->row)
               ? graph_write(layout->table, line->row, format, &printer->tree, out)
               : NULL;
}

struct error *hierarchy_write(const struct hierarchy *hierarchy, const struct cells *cells,
                              const struct report_format *format, const struct destination *to)
{
    SCOPED(printer_free) struct hierarchy_printer printer = {hierarchy, format};
    TRY(lay_out(&printer, cells));
    if (!format->is_quiet)
        print_titles(&printer);
    VECTOR_FOR_EACH(line, &hierarchy->lines) {
        TRY(print_line(&printer, line));
        if (printer.out.size >= FLUSH_SIZE)
            TRY(destination_flush(to, &printer.out));
    }
    return destination_flush(to, &printer.out);
}
