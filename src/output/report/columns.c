#include "output/report/columns.h"

#include "base/slices.h"
#include "base/text.h"

// perf's least widths.
#define SHARE_WIDTH 8
#define COUNT_WIDTH 12
#define MEMORY_LEVEL_WIDTH 39
#define UNNAMED_DSO_WIDTH 16 // Of a column of binaries that holds an address with no name.

static unsigned figure_width(const struct key *key)
{
    return key_is_share(key) ? SHARE_WIDTH : COUNT_WIDTH;
}

static size_t title_width(const struct column *column)
{
    return column->title_indent + strlen(column->title);
}

struct width_finder {
    const struct table *table;
    const struct column *column;
    size_t *widths; // By slice of the rows.
};

static struct error *measure_rows(struct width_finder *finder, struct slice slice)
{
    const struct profile *profile = &finder->table->report->profile;
    const struct column *column = finder->column;
    bool is_dso = column->key == key_named("dso");
    size_t width = 0;
    for (size_t i = slice.first; i < slice.end; i++) {
        const struct histogram_row *row = &finder->table->histogram.rows.items[i];
        uint32_t rank = row_rank(row, column->key, column->ranking);
        width = MAXIMUM(width, column->cells->by_rank.items[rank].columns);
        if (is_dso && width < UNNAMED_DSO_WIDTH &&
            !profile->functions.items[profile->frames.items[row->frame].function].symbol)
            width = UNNAMED_DSO_WIDTH;
    }
    finder->widths[slice.number] = width;
    return NULL;
}
DEFINE_IN_SLICES(measure_rows, struct width_finder, SLICE_SIZE)

// As in perf, rows below the percent limit count too.
static struct error *set_natural_width(const struct table *table, struct column *column)
{
    size_t count = table->histogram.rows.count;
    AUTO_FREE size_t *widths = new_slice_counts(count);
    TRY_ALLOC(widths);
    TRY(measure_rows_in_slices(table->report->profile.pool, count,
                               &(struct width_finder){table, column, widths}));
    column->width = column->key == key_named("mem") ? MEMORY_LEVEL_WIDTH : title_width(column);
    for (size_t i = 0; i < count_slices(count, SLICE_SIZE); i++)
        column->width = MAXIMUM(column->width, widths[i]);
    return NULL;
}

// Narrows the widest column of text, again and again. Symbols are worth three times the room.
void column_layout_fit(struct column_layout *layout, size_t room)
{
    size_t used = 0;
    for (struct column *column = layout->columns; column < layout->columns + layout->column_count;
         column++) {
        if (!key_is_sum(column->key))
            column->width = MAXIMUM(MINIMUM(column->width, room), title_width(column));
        used += GUTTER_WIDTH + column->width;
    }
    for (; used > room; used--) {
        struct column *widest = NULL;
        size_t most = 0;
        for (struct column *column = layout->columns;
             column < layout->columns + layout->column_count; column++) {
            size_t claim = column->width * (column->key->flags & KEY_LONG ? 1 : 3);
            if (!key_is_sum(column->key) && column->width > title_width(column) && claim > most) {
                widest = column;
                most = claim;
            }
        }
        if (!widest)
            return;
        widest->width--;
    }
}

struct error *column_layout_make(struct column_layout *layout, const struct table *table,
                                 const struct cells *cells, const struct report_format *format)
{
    *layout = (struct column_layout){table, format};
    for (size_t i = 0; i < layout->table->column_count; i++) {
        const struct table_column *shown = &layout->table->columns[i];
        struct span title = {(const uint8_t *)shown->title, strlen(shown->title)};
        struct column *column = &layout->columns[layout->column_count++];
        *column = (struct column){shown->key, shown->ranking, &cells[shown->index], shown->title,
                                  cell_indent(shown->key, title)};
        if (key_is_sum(column->key))
            column->width = figure_width(column->key) * table->events.count;
        else if (format->widths[i])
            column->width = MAXIMUM(format->widths[i], title_width(column));
        else
            TRY(set_natural_width(table, column));
    }
    return NULL;
}

// Between separators, perf puts figures on the left of their column.
void column_print_sums(const struct column_layout *layout, const struct column *column,
                       struct row_figures figures, struct buffer *out)
{
    const struct report_format *format = layout->format;
    const struct key *key = column->key;
    unsigned width = format->separator ? 0 : figure_width(key) - 1;
    size_t start = out->size;
    for (size_t member = 0; member < layout->table->events.count; member++) {
        uint64_t sum = row_figure(figures, key, member);
        buffer_char(out, ' ');
        if (!key_is_share(key)) {
            text_unsigned(out, sum, width, ' ');
        } else {
            uint64_t whole = table_whole(layout->table, member);
            text_hot_percent(out, format->style, percent_of(sum, whole), width);
        }
    }
    if (format->separator && column < layout->columns + layout->column_count - 1 &&
        out->size - start < column->width)
        buffer_fill(out, ' ', column->width - (out->size - start));
}

void column_print_label(const struct column_layout *layout, const struct column *column,
                        struct span label, size_t columns, struct buffer *out)
{
    size_t start = out->size;
    if (columns <= column->width)
        buffer_append_span(out, label);
    else if (column->key->flags & KEY_NAMES && layout->table->report->options->is_brief)
        columns = text_shortened_name(out, label, column->width);
    else
        columns = text_shortened(out, label, column->width);
    const char *separator = layout->format->separator;
    for (size_t at = start; separator && at < out->size; at++) {
        if (out->bytes[at] == (uint8_t)*separator)
            out->bytes[at] = '.';
    }
    if (!(column->key->flags & KEY_LONG) || column < layout->columns + layout->column_count - 1)
        buffer_fill(out, ' ', column->width - columns);
}

void column_print_cell(const struct column_layout *layout, const struct column *column,
                       const struct histogram_row *row, struct buffer *out)
{
    uint32_t rank = row_rank(row, column->key, column->ranking);
    column_print_label(layout, column, cells_text(column->cells, rank),
                       column->cells->by_rank.items[rank].columns, out);
}
