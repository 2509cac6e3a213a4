#include "terminal/screens/table_columns.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/text/style.h"
#include "output/text/weight.h"
#include "terminal/writing.h"
#include "view/names.h"

#define GUTTER 2
#define SHARE_WIDTH 7
#define MARK_WIDTH 2
#define INDENT 2
#define NARROWEST_TEXT 7
// A name is worth so many times the room of other text.
#define NAME_CLAIM 3
// Below this, a comparison's binaries and a thread that all rows share give way to the names.
#define WIDTH_FOR_ALL 110

static void add_column(struct table_columns *columns, struct shown_column column)
{
    columns->items[columns->count++] = column;
}

static void add_keyed_column(struct table_columns *columns, const struct exploration *exploration,
                             const struct table_column *keyed)
{
    const struct key *key = keyed->key;
    // Without a column of totals, those of the calls stand under perf's word for any share.
    bool lacks_totals = !key_list_has(&exploration->report->plan.columns, "overhead_children");
    bool has_calls = key->source == (lacks_totals ? KEY_OWN_SHARE : KEY_TOTAL_SHARE);
    const char *title = key->source == KEY_TOTAL_SHARE ? "Total"
                        : key->source == KEY_OWN_SHARE && !(has_calls && exploration->has_totals)
                            ? "Self"
                        : key == key_named("dso") ? "Binary"
                                                  : keyed->title;
    add_column(columns, (struct shown_column){keyed, FIELD_NONE, title, key_is_sum(key),
                                              key == exploration->name_key, key == key_named("dso"),
                                              has_calls});
}

static bool is_same_in_all_rows(const struct exploration *exploration,
                                const struct table_column *keyed)
{
    return keyed->key->source == KEY_OF_THREAD &&
           (keyed->ranking->examples.count == 1 || keyed->key == exploration->viewpoint.thread.key);
}

// Unless the keys were given, perf's order is turned round, so that calls stand under the names.
static void list_keyed_columns(struct table_columns *columns, const struct exploration *exploration,
                               int width)
{
    const struct table *table = &exploration->table;
    const struct report_options *options = table->report->options;
    bool is_turned = !options->sort && !options->fields && exploration->rows_are_labels;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_turned || key_is_sum(table->columns[i].key))
            add_keyed_column(columns, exploration, &table->columns[i]);
    }
    for (size_t i = table->column_count; is_turned && i--;) {
        if (!key_is_sum(table->columns[i].key) &&
            (width >= WIDTH_FOR_ALL || !is_same_in_all_rows(exploration, &table->columns[i])))
            add_keyed_column(columns, exploration, &table->columns[i]);
    }
    bool has_name = false;
    for (size_t i = 0; i < columns->count; i++)
        has_name |= columns->items[i].is_name;
    if (!has_name)
        add_column(columns, (struct shown_column){NULL, FIELD_NAME, "", .is_name = true});
}

static void list_compared_columns(struct table_columns *columns,
                                  const struct exploration *exploration, int width)
{
    const char *change = exploration->viewpoint.is_by_total ? "Total" : "Self";
    add_column(columns, (struct shown_column){NULL, FIELD_CHANGE, change, true});
    add_column(columns, (struct shown_column){NULL, FIELD_OF_OLD, "Of OLD", true});
    add_column(columns, (struct shown_column){NULL, FIELD_VERDICT, "Verdict", true});
    add_column(columns, (struct shown_column){NULL, FIELD_OLD, "OLD", true});
    add_column(columns, (struct shown_column){NULL, FIELD_NEW, "NEW", true});
    add_column(columns, (struct shown_column){NULL, FIELD_NAME, "Function", .is_name = true});
    if (width >= WIDTH_FOR_ALL)
        add_column(columns, (struct shown_column){NULL, FIELD_BINARY, "Binary", .is_binary = true});
}

static enum look show_change(const struct comparison *comparison, const struct change *change,
                             enum compared_field field, struct buffer *out)
{
    struct weight_unit unit = weight_unit_of_comparison(comparison);
    if (field == FIELD_OLD || field == FIELD_NEW) {
        text_weight(out, unit, (double)change->sides[field == FIELD_NEW].weight, false, 0);
        return LOOK_PLAIN;
    }
    if (field == FIELD_CHANGE)
        text_weight(out, unit, change_growth(change), true, 0);
    else if (field == FIELD_OF_OLD)
        buffer_printf(out, "%+.2f%%", comparison_growth_percent(comparison, change));
    else
        buffer_text(out, verdict_word(change->verdict));
    return look_of_verdict(change->verdict);
}

static enum look show_share(const struct exploration *exploration, uint64_t weight,
                            struct buffer *out)
{
    double percent = percent_of(weight, exploration->whole);
    text_percent(out, percent, SHARE_WIDTH);
    return look_of_percent(percent);
}

static enum look show_row_cell(const struct exploration *exploration,
                               const struct shown_column *column, uint32_t row, struct buffer *out)
{
    if (column->is_name) {
        buffer_text(out, exploration->measure->row_names.items[row]);
        return LOOK_PLAIN;
    }
    if (!column->keyed) {
        const struct compared_function *function = &exploration->comparison->functions.items[row];
        enum cost cost = exploration->viewpoint.is_by_total ? COST_TOTAL : COST_SELF;
        if (column->is_figure)
            return show_change(exploration->comparison, &function->costs[cost], column->field, out);
        text_printable(out, function->binary ?: "");
        return LOOK_DIM;
    }
    const struct table *table = &exploration->table;
    const struct key *key = column->keyed->key;
    if (key_is_share(key))
        return show_share(exploration, row_figure(table_figures(table, row), key, 0), out);
    if (key_is_sum(key)) {
        text_unsigned(out, row_figure(table_figures(table, row), key, 0), 0, ' ');
        return LOOK_PLAIN;
    }
    const struct ranking *ranking = column->keyed->ranking;
    key->show(&table->report->labelling,
              ranking->examples.items[row_rank(&table->histogram.rows.items[row], key, ranking)],
              out);
    return LOOK_DIM;
}

static enum look show_call_cell(const struct table_lines *lines, const struct shown_column *column,
                                const struct outline_item *item, struct buffer *out)
{
    const struct exploration *exploration = lines->outline.exploration;
    struct explored_place place = outline_place(&lines->outline, item);
    if (column->is_name) {
        exploration_show_label(exploration, item->label, out);
        return place.kind == FLAME_GAP ? LOOK_DIM : LOOK_PLAIN;
    }
    if (column->is_binary && place.frame != PROFILE_NONE)
        key_named("dso")->show(&(struct labelling){place.profile}, place.frame, out);
    if (!column->is_figure)
        return LOOK_DIM;
    if (exploration->comparison) {
        struct change change = outline_change(&lines->outline, item);
        return show_change(exploration->comparison, &change, column->field, out);
    }
    if (column->has_calls)
        return show_share(exploration, outline_weight(item), out);
    return LOOK_PLAIN;
}

// Replaces the text.
static enum look show_cell(const struct table_lines *lines, const struct shown_column *column,
                           const struct table_line *line, struct buffer *out)
{
    out->size = 0;
    if (line->kind == LINE_MORE) {
        bool is_of_callers = lines->outline.items.items[line->item].direction == TO_CALLERS;
        if (column->is_name)
            buffer_printf(out, "%" PRIu32 " more %s", line->hidden,
                          is_of_callers ? "callers" : "callees");
        return LOOK_DIM;
    }
    enum look look =
        line->kind == LINE_ROW
            ? show_row_cell(lines->outline.exploration, column, line->row, out)
            : show_call_cell(lines, column, &lines->outline.items.items[line->item], out);
    if (column->is_binary && strcmp(buffer_string(out), "[kernel.kallsyms]") == 0) {
        out->size = 0;
        buffer_text(out, "[kernel]");
    }
    return look;
}

static int indent_of(const struct table_columns *columns, const struct table_line *line)
{
    return INDENT * (int)(line->indent - MINIMUM(line->indent, columns->hidden_indent));
}

// Narrows the widest column of text, again and again.
static void shrink_to(struct table_columns *columns, int room)
{
    int used = -GUTTER;
    for (size_t i = 0; i < columns->count; i++)
        used += GUTTER + columns->items[i].width;
    for (; used > room; used--) {
        struct shown_column *widest = NULL;
        int most = 0;
        for (struct shown_column *column = columns->items; column < columns->items + columns->count;
             column++) {
            int claim = column->width * (column->is_name ? 1 : NAME_CLAIM);
            if (!column->is_figure && column->width > NARROWEST_TEXT && claim > most) {
                widest = column;
                most = claim;
            }
        }
        if (!widest)
            return;
        widest->width--;
    }
}

void table_columns_fit(struct table_columns *columns, const struct table_lines *lines,
                       size_t first_shown, struct area area)
{
    const struct exploration *exploration = lines->outline.exploration;
    columns->count = 0;
    if (exploration->report)
        list_keyed_columns(columns, exploration, area.width);
    else
        list_compared_columns(columns, exploration, area.width);
    size_t end = MINIMUM(first_shown + (size_t)area.height, lines->all.count);
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < columns->count; i++) {
        struct shown_column *column = &columns->items[i];
        int *widest = &columns->widest[column->keyed ? column->keyed->index : column->field];
        *widest = MAXIMUM(*widest, canvas_columns(column->title) + 1);
        for (const struct table_line *line = lines->all.items + first_shown;
             line < lines->all.items + end; line++) {
            show_cell(lines, column, line, &text);
            int before = column->is_name ? indent_of(columns, line) + 2 * MARK_WIDTH : 0;
            *widest = MAXIMUM(*widest, before + canvas_columns(buffer_string(&text)));
        }
        int least = column->is_name ? area.width / 2 : 0;
        column->width = MINIMUM(MAXIMUM(*widest, least), area.width);
    }
    shrink_to(columns, area.width);
}

static void write_cell(struct area *cell, const struct shown_column *column, enum look look,
                       const char *text)
{
    if (column->is_figure)
        area_take_left(cell, cell->width - canvas_columns(text));
    area_write_shortened(cell, look, text);
}

void table_columns_draw_titles(const struct table_columns *columns,
                               const struct exploration *exploration, struct area area)
{
    enum key_source sorted = exploration->viewpoint.is_by_total ? KEY_TOTAL_SHARE : KEY_OWN_SHARE;
    SCOPED(buffer_free) struct buffer title = {0};
    for (const struct shown_column *column = columns->items;
         column < columns->items + columns->count; column++) {
        struct area cell = area_take_left(&area, column->width);
        area_take_left(&area, GUTTER);
        area_take_left(&cell, column->is_name && exploration->has_stacks ? MARK_WIDTH : 0);
        bool is_sorted =
            column->keyed ? column->keyed->key->source == sorted : column->field == FIELD_CHANGE;
        title.size = 0;
        buffer_printf(&title, "%s%s", is_sorted && exploration->has_totals ? "↓" : "",
                      column->title);
        write_cell(&cell, column, LOOK_STRONG, buffer_string(&title));
    }
}

static void draw_marks(const struct table_columns *columns, const struct table_lines *lines,
                       const struct table_line *line, struct area *cell)
{
    if (!lines->outline.exploration->has_stacks)
        return;
    area_take_left(cell, MINIMUM(indent_of(columns, line), cell->width * 2 / 3));
    area_write(cell, LOOK_DIM, line->is_open ? "- " : line->can_open ? "+ " : "  ");
    if (line->kind != LINE_ROW)
        area_write(cell, LOOK_ACCENT,
                   lines->outline.items.items[line->item].direction == TO_CALLERS ? "← " : "→ ");
}

// A call repeats neither its row's thread nor the binary above it, which leaves room for its name.
static bool takes_the_rest(const struct table_columns *columns, const struct shown_column *column,
                           const struct table_line *line)
{
    for (const struct shown_column *next = column + 1; next < columns->items + columns->count;
         next++) {
        if (!column->is_name || line->kind == LINE_ROW || next->is_figure ||
            (next->is_binary && !line->is_in_same_binary))
            return false;
    }
    return !column->is_figure;
}

void table_columns_draw_line(const struct table_columns *columns, const struct table_lines *lines,
                             const struct table_line *line, struct area area)
{
    const struct report *report = lines->outline.exploration->report;
    SCOPED(buffer_free) struct buffer text = {0};
    for (const struct shown_column *column = columns->items;
         column < columns->items + columns->count; column++) {
        struct area cell = area_take_left(
            &area, takes_the_rest(columns, column, line) ? area.width : column->width);
        area_take_left(&area, GUTTER);
        enum look look = show_cell(lines, column, line, &text);
        if (column->is_name)
            draw_marks(columns, lines, line, &cell);
        if (column->is_name && (!report || report->options->is_brief))
            write_name(&cell, look, buffer_string(&text));
        else
            write_cell(&cell, column, look, buffer_string(&text));
    }
}
