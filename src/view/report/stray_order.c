// Where the rows of rare strays go among a table's others. Both kinds are already in order, so each
// of the others is sought among the strays, from where the one before it was found.
#include "base/containers/search.h"
#include "base/slices.h"
#include "view/report/table.h"

#define ROWS_IN_A_SLICE 1024

struct stray_placer {
    struct table *table;
    const struct key *symbol;
    const struct ranking *rankings[MAX_KEYS]; // By criterion.
};

static int compare_symbols(const struct stray_placer *placer, uint64_t address, uint32_t frame)
{
    const struct profile *profile = &placer->table->report->profile;
    struct key_value other = placer->symbol->value(profile, frame);
    if (other.text || address != other.number)
        return other.text ? -1 : COMPARE(address, other.number);
    return strcmp(placer->symbol->value(profile, profile->rare_strays.frame).scope, other.scope);
}

static bool stray_comes_first(const struct stray_placer *placer, size_t at, uint32_t index)
{
    const struct table *table = placer->table;
    const struct histogram_row *row = &table->histogram.rows.items[index];
    struct row_figures figures = table_figures(table, index);
    struct keyed_index row_key =
        stray_order_key(figures.sums->total, row->longest_path * table->has_graphs,
                        table->histogram.request.outermost_first);
    int order = COMPARE(whole_key(&table->strays->order.items[at]), whole_key(&row_key));
    const struct key_list *criteria = &table->report->plan.criteria;
    for (size_t i = 1; !order && i < criteria->count; i++) {
        const struct key *key = criteria->items[i];
        const struct stray_row *stray = stray_row_at(table->strays, at);
        struct histogram_row like_stray = {stray->thread, table->report->profile.rare_strays.frame};
        order = key_is_sum(key)         ? row_figure(figures, key, 0) > 0
                : key == placer->symbol ? compare_symbols(placer, stray->address, row->frame)
                                        : COMPARE(row_rank(&like_stray, key, placer->rankings[i]),
                                                  row_rank(row, key, placer->rankings[i]));
    }
    return order < 0;
}

static struct error *place_rows(struct stray_placer *placer, struct slice slice)
{
    struct table *table = placer->table;
    size_t before = 0;
    for (size_t at = slice.first; at < slice.end; at++) {
        uint32_t row = table->order.items[at].index;
        size_t step = 1;
        for (; before + step <= table->stray_count &&
               stray_comes_first(placer, before + step - 1, row);
             step *= 2)
            before += step;
        before = PARTITION_POINT(before, MINIMUM(before + step - 1, table->stray_count), stray,
                                 stray_comes_first(placer, stray, row));
        table->strays_before.items[at] = (uint32_t)before;
    }
    return NULL;
}
DEFINE_IN_SLICES(place_rows, struct stray_placer, ROWS_IN_A_SLICE)

// They stay in the histogram, where they make the columns wide enough for the strays.
static void hide_stand_ins(struct table *table)
{
    size_t kept = 0;
    VECTOR_FOR_EACH(row, &table->order) {
        if (table->histogram.rows.items[row->index].frame !=
            table->report->profile.rare_strays.frame)
            table->order.items[kept++] = *row;
    }
    table->order.count = kept;
}

struct error *table_add_strays(struct table *table)
{
    const struct report *report = table->report;
    const struct report_plan *plan = &report->plan;
    table->strays = &report->stray_rows.items[table->events.items[0]];
    table->stray_count =
        PARTITION_POINT(0, table->strays->order.count, at,
                        percent_of(stray_total_at(table->strays, at), table_whole(table, 0)) >=
                            report->options->percent_limit);
    hide_stand_ins(table);
    struct stray_placer placer = {table, key_named("symbol")};
    for (size_t i = 0; i < plan->criteria.count; i++)
        placer.rankings[i] =
            &report->rankings[key_list_find(&plan->columns, plan->criteria.items[i])];
    TRY_ALLOC(vector_resize_unset(&table->strays_before, table->order.count));
    return place_rows_in_slices(report->profile.pool, table->order.count, &placer);
}
