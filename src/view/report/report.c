#include "view/report/report.h"

#include "view/report/tagger.h"
#include "view/report/trace_text.h"

static struct error *find_node_labels(struct report *report)
{
    const struct key *key = key_of_graph_nodes(report->plan.graph.key);
    for (size_t i = 0; i < report->plan.columns.count; i++) {
        if (report->plan.columns.items[i]->value == key->value) {
            report->node_labels = &report->rankings[i];
            return NULL;
        }
    }
    report->node_labels = &report->own_node_labels;
    return ranking_make(&report->own_node_labels, &report->profile, key);
}

static struct error *rank_keys(struct report *report)
{
    const struct report_plan *plan = &report->plan;
    struct profile *profile = &report->profile;
    if (plan->shows_names)
        TRY(profile_demangle(profile));
    for (size_t i = 0; i < plan->columns.count; i++) {
        const struct key *key = plan->columns.items[i];
        if (!key_is_sum(key))
            TRY(ranking_make(&report->rankings[i], profile,
                             key_for_ranking(key, &report->labelling)));
    }
    bool has_nodes = plan->graph.form != GRAPH_NONE || report->options->is_explored;
    return has_nodes ? find_node_labels(report) : NULL;
}

// If `other` tells more items apart than `finest`, that becomes `own`, with the ranks of both.
static struct error *refine(const struct report *report, const struct ranking *other,
                            const struct ranking **finest, struct ranking *own)
{
    SCOPED(ranking_free) struct ranking finer = {0};
    TRY(ranking_refine(report->profile.pool, *finest, other, &finer));
    if (!finer.ranks.count)
        return NULL;
    vector_move(&own->ranks, &finer.ranks);
    vector_move(&own->examples, &finer.examples);
    *finest = own;
    return NULL;
}

// It begins with the column that has the most values, which mostly decides the others.
static struct error *make_classes(const struct report *report, size_t column_count,
                                  enum key_source source, struct item_classes *ret)
{
    const struct key_list *columns = &report->plan.columns;
    const struct ranking *finest = NULL;
    for (size_t i = 0; i < column_count; i++) {
        if (columns->items[i]->source == source &&
            (!finest || report->rankings[i].examples.count > finest->examples.count))
            finest = &report->rankings[i];
    }
    struct ranking *own = &ret->own[source];
    if (!finest) {
        TRY_ALLOC(vector_resize(&own->ranks, key_item_count(&report->profile, source)));
        finest = own;
    }
    for (size_t i = 0; i < column_count; i++) {
        if (columns->items[i]->source == source && &report->rankings[i] != finest)
            TRY(refine(report, &report->rankings[i], &finest, own));
    }
    ret->of[source] = finest->ranks.items;
    return NULL;
}

struct error *report_classify(const struct report *report, size_t column_count,
                              struct item_classes *ret)
{
    for (enum key_source source = 0; source < KEY_TABLE_COUNT; source++)
        TRY(make_classes(report, column_count, source, ret));
    return NULL;
}

void item_classes_free(struct item_classes *classes)
{
    for (size_t i = 0; i < KEY_TABLE_COUNT; i++)
        ranking_free(&classes->own[i]);
}

// As in perf, they count for nothing, not even in their callers.
static void drop_unnamed_samples(struct report *report)
{
    struct profile *profile = &report->profile;
    size_t kept = 0;
    VECTOR_FOR_EACH(entry, &profile->entries) {
        struct profile_event *event = &profile->events.items[entry->event];
        if (profile->functions.items[profile->frames.items[entry->place].function].symbol) {
            profile->entries.items[kept++] = *entry;
            continue;
        }
        event->samples -= entry->samples;
        event->weight -= entry->weight;
        event->totals.samples -= MINIMUM(entry->samples, event->totals.samples);
        event->totals.weight -= MINIMUM(entry->weight, event->totals.weight);
    }
    profile->entries.count = kept;
}

// The events' sums become those of the functions that are left, for relative shares.
static struct error *hide_functions(struct report *report)
{
    const char *name_part = report->options->name_part;
    struct profile *profile = &report->profile;
    TRY_ALLOC(report->function_is_hidden = calloc(profile->functions.count + 1, sizeof(bool)));
    bool shows_any = false;
    for (uint32_t function = 0; function < profile->functions.count; function++) {
        const char *name = profile_function_name(profile, function);
        report->function_is_hidden[function] = !name || (name_part && !strstr(name, name_part));
        shows_any |= !report->function_is_hidden[function];
    }
    VECTOR_FOR_EACH(entry, &profile->entries) {
        struct profile_event *event = &profile->events.items[entry->event];
        uint32_t function = profile->frames.items[entry->place].function;
        if (report->function_is_hidden[function]) {
            event->samples -= entry->samples;
            event->weight -= entry->weight;
        }
    }
    if (name_part && !shows_any)
        notify(recording_notifier(report->recordings.items[0]),
               "--symbol-filter: no function's name holds '%s'", name_part);
    return NULL;
}

static struct error *collect(struct report *report)
{
    SCOPED(trace_text_free) struct trace_text trace_text = {0};
    struct profile_request request = report->plan.request;
    if (report->plan.needs_trace_text) {
        TRY(trace_text_init(&trace_text, report->recordings));
        request.describer = &trace_text.describer;
    }
    SCOPED(report_tagger_free) struct report_tagger tagger = {0};
    if (report->plan.tag_flags) {
        TRY(report_tagger_init(&tagger, &report->plan, report->recordings, report->options));
        request.tagger = &tagger.tagger;
    }
    if (!report->options->counts_threads)
        return profile_collect(report->recordings, &request, &report->profile);
    request.observer = thread_counts_begin(&report->thread_counts, report->recordings);
    TRY(profile_collect(report->recordings, &request, &report->profile));
    return thread_counts_finish(&report->thread_counts);
}

// A name without parameters takes in overloads and instances, which the column must tell apart.
static void show_symbols_if_several(struct report *report)
{
    size_t column = key_list_find(&report->plan.columns, key_named("symbol"));
    const char **only = &report->plan.only_values[column];
    VECTOR_FOR_EACH(entry, &report->profile.entries) {
        if (column == report->plan.columns.count || !*only)
            return;
        const char *name = profile_function_name(
            &report->profile, report->profile.frames.items[entry->place].function);
        if (name && strcmp(name, *only) != 0)
            *only = NULL;
    }
}

uint64_t report_samples(const struct report *report, struct event_set events)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < events.count; i++) {
        const struct profile_event *event = &report->profile.events.items[events.items[i]];
        bool counts_entries = report->options->is_relative && !report->plan.request.branches;
        samples += counts_entries ? event->samples : event->totals.samples;
    }
    return samples;
}

// Under --group, events that were recorded in no group at all make one.
static bool groups_all_events(const struct report *report)
{
    VECTOR_FOR_EACH(event, &report->profile.events) {
        if (event->event->group_size > 1)
            return false;
    }
    return report->options->group == CHOICE_YES;
}

// The members of a group follow their leader, in the profile as in a recording.
static bool joins_previous(const struct report *report, size_t index)
{
    const struct event *event = report->profile.events.items[index].event;
    const struct event *previous = report->profile.events.items[index - 1].event;
    return report->options->group != CHOICE_NO && event->group_leader == previous->group_leader &&
           event->index == previous->index + 1;
}

static bool is_shown(const struct report *report, const struct profile_event *event)
{
    const struct recording *first = report->recordings.items[0];
    if (event->samples)
        return true;
    if (recording_options(first)->wall || event_is_dummy(event->event))
        return false;
    return event->is_selected;
}

static struct error *list_tables(struct report *report)
{
    size_t count = report->profile.events.count;
    TRY_ALLOC(vector_reserve(&report->shown_events, count + 1));
    bool is_one_group = groups_all_events(report);
    struct event_set events = {report->shown_events.items};
    for (uint32_t event = 0; event < count; event++) {
        if (is_shown(report, &report->profile.events.items[event])) {
            report->shown_events.items[report->shown_events.count++] = event;
            events.count++;
        }
        if (event + 1 < count && (is_one_group || joins_previous(report, event + 1)))
            continue;
        if (report_samples(report, events))
            TRY_ALLOC(vector_push(&report->tables, events));
        events = (struct event_set){events.items + events.count};
    }
    return NULL;
}

// By all the keys of threads, in the order of the criteria.
static struct error *rank_threads(const struct report *report, struct ranking *ret)
{
    const struct report_plan *plan = &report->plan;
    TRY_ALLOC(vector_resize(&ret->ranks, report->profile.threads.count) &&
              vector_resize(&ret->examples, 1));
    for (size_t i = 0; i < plan->criteria.count; i++) {
        const struct key *key = plan->criteria.items[i];
        if (key->source == KEY_OF_THREAD)
            TRY(refine(report, &report->rankings[key_list_find(&plan->columns, key)],
                       &(const struct ranking *){ret}, ret));
    }
    return NULL;
}

static struct error *take_rare_strays(struct report *report)
{
    struct profile *profile = &report->profile;
    const struct report_plan *plan = &report->plan;
    report->has_rare_strays = profile->rare_strays.runs.count;
    if (report->has_rare_strays && plan->children && key_list_has(&plan->columns, "symbol")) {
        SCOPED(ranking_free) struct ranking threads = {0};
        TRY(rank_threads(report, &threads));
        TRY_ALLOC(vector_resize(&report->stray_rows, profile->events.count));
        struct stray_row_request request = {profile, &threads, plan->graph.form != GRAPH_NONE,
                                            plan->graph.order == ORDER_CALLER};
        TRY(stray_rows_sum(&request, report->stray_rows.items));
    }
    rare_strays_free(&profile->rare_strays);
    VECTOR_FOR_EACH(rows, &report->stray_rows)
        TRY(stray_rows_sort(profile->pool, rows));
    return NULL;
}

struct error *report_make(struct recording_list recordings, const struct report_options *options,
                          struct report *ret)
{
    *ret = (struct report){
        recordings,
        options,
        {&ret->profile, options->is_brief, options->is_verbose, options->shows_nanoseconds}};
    TRY(report_plan_settle(options, recordings, &ret->plan));
    TRY(collect(ret));
    show_symbols_if_several(ret);
    TRY(rank_keys(ret));
    TRY(report_classify(ret, ret->plan.columns.count, &ret->classes));
    TRY(take_rare_strays(ret));
    if (options->hides_unnamed)
        drop_unnamed_samples(ret);
    if (options->name_part || options->hides_unnamed)
        TRY(hide_functions(ret));
    return list_tables(ret);
}

void report_free(struct report *report)
{
    profile_free(&report->profile);
    for (size_t i = 0; i < MAX_KEYS; i++)
        ranking_free(&report->rankings[i]);
    ranking_free(&report->own_node_labels);
    item_classes_free(&report->classes);
    VECTOR_FOR_EACH(rows, &report->stray_rows)
        stray_rows_free(rows);
    vector_free(&report->stray_rows);
    free(MOVE(report->function_is_hidden));
    thread_counts_free(&report->thread_counts);
    vector_free(&report->tables);
    vector_free(&report->shown_events);
}
