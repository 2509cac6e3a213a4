#include "view/report/table.h"

#include "base/slices.h"
#include "view/names.h"

static struct error *list_rows(struct table *table, struct slice slice)
{
    for (size_t row = slice.first; row < slice.end; row++)
        table->order.items[row] = (struct keyed_index){0, (uint32_t)row};
    return NULL;
}
DEFINE_IN_SLICES(list_rows, struct table, SLICE_SIZE)

static struct error *choose_rows(struct table *table)
{
    const struct report *report = table->report;
    size_t count = table->histogram.rows.count;
    if (report->options->percent_limit <= 0) {
        TRY_ALLOC(vector_resize_unset(&table->order, count));
        return list_rows_in_slices(report->profile.pool, count, table);
    }
    for (uint32_t row = 0; row < count; row++) {
        uint64_t total = histogram_sums(&table->histogram, row)->total;
        if (percent_of(total, table_whole(table, 0)) >= report->options->percent_limit)
            TRY_ALLOC(vector_push(&table->order, (struct keyed_index){0, row}));
    }
    return NULL;
}

static struct error *order_rows(struct table *table)
{
    const struct report *report = table->report;
    TRY(choose_rows(table));
    TRY(table_sort(table, report->plan.criteria.items[0]));
    table->order.count = MINIMUM(table->order.count, report->options->most_rows ?: SIZE_MAX);
    return NULL;
}

// As in perf, an event's table leaves out the fields of other events. Levels need every column.
static bool lacks_field(const struct table *table, const struct key *key)
{
    const struct profile *profile = &table->report->profile;
    if (!(key->flags & KEY_ANY_FIELD) || !table->events.items ||
        table->report->options->is_hierarchy)
        return false;
    VECTOR_FOR_EACH(entry, &profile->entries) {
        for (size_t i = 0; i < table->events.count; i++) {
            if (entry->event == table->events.items[i] && key->value(profile, entry->thread).text)
                return false;
        }
    }
    return true;
}

void table_list_columns(struct table *table)
{
    const struct report_plan *plan = &table->report->plan;
    for (size_t i = 0; i < plan->columns.count; i++) {
        const struct key *key = plan->columns.items[i];
        bool is_self = key->source == KEY_OWN_SHARE && plan->children &&
                       key_list_has(&plan->columns, "overhead_children");
        if (!plan->only_values[i] && !lacks_field(table, key))
            table->columns[table->column_count++] = (struct table_column){
                key, &table->report->rankings[i], is_self ? "Self" : key->title, i};
    }
}

static struct call_threshold find_threshold(const struct graph_options *graph, uint64_t whole)
{
    double share = graph->threshold / 100;
    if (graph->form == GRAPH_FRACTAL)
        return (struct call_threshold){.share = share};
    return (struct call_threshold){share_of_weight(whole, share)};
}

static uint32_t no_stack_label(const struct report *report)
{
    return (uint32_t)report->node_labels->examples.count;
}

static struct error *prepare_graphs(struct table *table)
{
    const struct report *report = table->report;
    table->has_graphs = report->plan.graph.form != GRAPH_NONE &&
                        (report->profile.events.items[table->events.items[0]].has_stacks ||
                         recording_options(report->recordings.items[0])->wall);
    if (!table->has_graphs)
        return NULL;
    table->threshold = find_threshold(&report->plan.graph, table_whole(table, 0));
    const struct rare_strays *strays = &report->profile.rare_strays;
    const uint32_t *labels = report->node_labels->ranks.items;
    struct path_request request = {
        .least_total = table->threshold.weight,
        .frame_labels = labels,
        .no_stack_label = no_stack_label(report),
        .rare_label = report->has_rare_strays ? labels[strays->frame] : PROFILE_NONE,
        .rare_frame = report->stray_rows.items ? strays->frame : PROFILE_NONE,
    };
    return row_paths_keep(&table->histogram, request, &table->paths);
}

static struct error *sum_rows(const struct report *report, struct event_set events,
                              const struct item_classes *classes, struct table *ret)
{
    *ret = (struct table){report, events};
    struct histogram_request request = {
        .profile = &report->profile,
        .events = events.items,
        .event_count = events.count,
        .thread_classes = classes->of[KEY_OF_THREAD],
        .frame_classes = classes->of[KEY_OF_FRAME],
        .detail_classes = classes->of[KEY_OF_DETAIL],
        .with_callers = report->plan.children,
        .outermost_first = report->plan.graph.order == ORDER_CALLER,
        .sums_modes = report->plan.shows_modes,
        .function_is_hidden = report->function_is_hidden,
    };
    table_list_columns(ret);
    return histogram_build(&request, &ret->histogram);
}

struct error *table_make(const struct report *report, struct event_set events, struct table *ret)
{
    TRY(sum_rows(report, events, &report->classes, ret));
    TRY(prepare_graphs(ret));
    TRY(order_rows(ret));
    return report->stray_rows.items ? table_add_strays(ret) : NULL;
}

struct error *table_make_coarse(const struct report *report, struct event_set events,
                                const struct item_classes *classes, struct table *ret)
{
    TRY(sum_rows(report, events, classes, ret));
    return order_rows(ret);
}

void table_free(struct table *table)
{
    histogram_free(&table->histogram);
    row_paths_free(&table->paths);
    vector_free(&table->order);
    vector_free(&table->strays_before);
}

void table_show_node(const struct table *table, const struct call_node *node, struct buffer *out)
{
    const struct report *report = table->report;
    if (node->label == no_stack_label(report))
        buffer_text(out, NO_STACK_NAME);
    else
        key_of_graph_nodes(report->plan.graph.key)
            ->show(&report->labelling, report->node_labels->examples.items[node->label], out);
}

bool table_node_repeats_row(const struct table *table, uint32_t row, const struct call_node *node)
{
    const struct report *report = table->report;
    return report->plan.graph_omits_root && node->parent == 0 &&
           node->label == report->node_labels->ranks.items[table->histogram.rows.items[row].frame];
}
