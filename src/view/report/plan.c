#include "view/report/plan.h"

#include "base/suggest.h"
#include "base/text.h"

#define DEFAULT_KEYS "comm,dso,symbol"
#define DEFAULT_BRANCH_KEYS "comm,dso_from,symbol_from,symbol_to,cycles"
#define DEFAULT_MEMORY_KEYS "local_weight,mem,symbol,dso"
#define DEFAULT_GRAPH_THRESHOLD 0.5

// Those of perf that perfmill lacks.
static const char unsupported_keys[] =
    "latency overhead_guest_sys overhead_guest_us latency_children"
    " weight1 weight2 weight3 ins_lat retire_lat p_stage_cyc op cache memory snoop dtlb"
    " comm_nodigit socket weight transaction symbol_size dso_size cgroup_id"
    " ipc_null code_page_size local_ins_lat local_p_stage_cyc addr local_retire_lat simd type"
    " typeoff symoff typecln parallelism abort in_tx srcline_from srcline_to ipc_lbr addr_from"
    " addr_to symbol_daddr dso_daddr locked tlb dcacheline symbol_iaddr phys_daddr data_page_size"
    " blocked";

// What any event of any recording samples.
struct contents {
    bool has_stacks, has_branches, has_accesses;
    bool has_only_tracepoints;
    bool is_about_branches; // Each recording has them for their own sake, not to find callers.
};

bool key_list_has(const struct key_list *list, const char *name)
{
    return key_list_find(list, key_named(name)) < list->count;
}

static void add_keys(struct key_list *list, const struct key_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        key_list_add(list, more->items[i]);
}

static struct error *refuse_key(const char *name)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (has_word(unsupported_keys, name))
        return error_usage("perf's key '%s' is not supported", name);
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; key_at(i); i++) {
        suggestion_offer(&suggestion, key_at(i)->name);
        buffer_printf(&text, "%s%s", i ? ", " : "", key_at(i)->name);
    }
    if (suggestion.best)
        return error_usage("unknown key '%s'; did you mean '%s'?", name, suggestion.best);
    return error_usage("unknown key '%s'; the keys are %s, and the fields that `perfmill evlist "
                       "--trace-fields` lists",
                       name, buffer_string(&text));
}

// Where a word that is no built-in key is looked up. Without it, such a word is passed over.
struct field_lookup {
    struct field_keys *keys;
    struct recording_list recordings;
};

static struct error *add_field_keys(const char *name, const struct field_lookup *lookup,
                                    struct key_list *list)
{
    struct key_list found = {0};
    TRY(field_keys_find(lookup->keys, lookup->recordings, name, &found));
    add_keys(list, &found);
    return found.count ? NULL : refuse_key(name);
}

static struct error *parse_keys(const char *text, const struct field_lookup *lookup,
                                struct key_list *list)
{
    if (!text)
        return NULL;
    AUTO_FREE char *copy = strdup(text + (*text == '+'));
    TRY_ALLOC(copy);
    char *rest = NULL;
    char *name = strtok_r(copy, ", ", &rest);
    if (!name)
        return error_usage("the list of keys is empty");
    for (; name; name = strtok_r(NULL, ", ", &rest)) {
        const struct key *key = key_named(name);
        if (key)
            key_list_add(list, key);
        else if (lookup)
            TRY(add_field_keys(name, lookup, list));
    }
    return NULL;
}

// A list that begins with '+' adds to the default.
static bool replaces_default(const char *list)
{
    return list && *list != '+';
}

static unsigned flags_of(const struct key_list *list)
{
    unsigned flags = 0;
    for (size_t i = 0; i < list->count; i++)
        flags |= list->items[i]->flags;
    return flags;
}

// Gives one of KEY_BRANCHES, KEY_ACCESSES and KEY_TRACE, or 0. Naming a key is enough to ask.
static struct error *find_asked_mode(const struct report_options *options, unsigned *ret)
{
    struct key_list named = {0};
    TRY(error_context(parse_keys(options->sort, NULL, &named), "--sort"));
    TRY(error_context(parse_keys(options->fields, NULL, &named), "--fields"));
    *ret = (flags_of(&named) & (KEY_BRANCHES | KEY_ACCESSES | KEY_TRACE)) |
           (options->branches == CHOICE_YES ? KEY_BRANCHES : 0) |
           (options->memory_mode ? KEY_ACCESSES : 0);
    if (__builtin_popcount(*ret) > 1)
        return error_usage(
            "one report can show only one of branches, memory accesses and trace output");
    if (*ret == KEY_BRANCHES && options->branches == CHOICE_NO)
        return error_usage("--no-branch-stack does not go with the keys of branches");
    return NULL;
}

struct error *report_plan_check_keys(const struct report_options *options)
{
    unsigned mode = 0;
    return find_asked_mode(options, &mode);
}

struct error *report_plan_check_built_in_keys(const struct report_options *options)
{
    struct field_keys none = {0};
    struct field_lookup nowhere = {&none};
    struct key_list named = {0};
    TRY(error_context(parse_keys(options->sort, &nowhere, &named), "--sort"));
    return error_context(parse_keys(options->fields, &nowhere, &named), "--fields");
}

bool keys_can_be_explored(const char *keys)
{
    struct key_list list = {0};
    error_free(parse_keys(keys, NULL, &list));
    return !key_list_has(&list, "overhead_sys") && !key_list_has(&list, "overhead_us");
}

static struct contents survey(struct recording_list recordings)
{
    struct contents contents = {.has_only_tracepoints = true, .is_about_branches = true};
    for (size_t i = 0; i < recordings.count; i++) {
        bool is_about_branches = false;
        const struct header *header = recording_header(recordings.items[i]);
        VECTOR_FOR_EACH(item, &header->events) {
            const struct event *event = *item;
            bool has_branches = event_samples(event, PERF_SAMPLE_BRANCH_STACK);
            contents.has_stacks |= event_has_stacks(event);
            contents.has_accesses |= event_samples(event, PERF_SAMPLE_DATA_SRC);
            contents.has_branches |= has_branches;
            contents.has_only_tracepoints &=
                event_is_dummy(event) ||
                (event->attr.type == PERF_TYPE_TRACEPOINT && event_samples(event, PERF_SAMPLE_RAW));
            is_about_branches |=
                event_has_branch_history(event) && !event_samples(event, PERF_SAMPLE_STACK_USER);
        }
        contents.is_about_branches &= is_about_branches;
    }
    return contents;
}

static struct error *settle_mode(struct report_plan *plan, const struct report_options *options,
                                 struct recording_list recordings, struct contents contents)
{
    struct profile_request *request = &plan->request;
    unsigned mode = 0;
    TRY(find_asked_mode(options, &mode));
    request->branches = mode == KEY_BRANCHES;
    request->accesses = mode == KEY_ACCESSES;
    const char *name = recording_name(recordings.items[0]);
    if (request->branches && !contents.has_branches)
        return error_new("%s holds no branches; record them with -b", name);
    if (request->accesses && !contents.has_accesses)
        return error_new("%s holds no memory accesses; record them with -d", name);
    if (options->branches == CHOICE_AUTO && !mode && !recording_options(recordings.items[0])->wall)
        request->branches = contents.is_about_branches;

    bool has_stacks = contents.has_stacks && !request->branches;
    plan->children = has_stacks && options->children != CHOICE_NO &&
                     (!request->accesses || options->children == CHOICE_YES);
    plan->graph = options->graph;
    if (!has_stacks)
        plan->graph.form = GRAPH_NONE;
    else if (options->is_explored)
        plan->graph.form = GRAPH_TREE;
    return NULL;
}

// What a brief report shows unless it is told. Of one function, or of waiting, the question is who
// calls it. Otherwise it is what is hot, and graphs would push that off the screen.
static void settle_brief_form(struct report_plan *plan, const struct report_options *options,
                              const struct input_options *input)
{
    const struct graph_options *graph = &options->graph;
    bool wants_graphs = graph->form != GRAPH_NONE && (graph->is_asked_for || graph->order);
    if (!options->is_brief || !plan->children || options->children != CHOICE_AUTO || wants_graphs)
        return;
    if (options->is_explored) {
        plan->is_overview = true;
    } else if (graph->form != GRAPH_NONE && !options->fields &&
               (input->wall || input->filter.symbols)) {
        plan->children = false;
    } else {
        plan->is_overview = true;
        plan->graph.form = GRAPH_NONE;
    }
}

static struct error *settle_keys(struct report_plan *plan, const struct report_options *options,
                                 struct recording_list recordings, struct contents contents)
{
    struct field_lookup lookup = {&plan->fields, recordings};
    struct key_list sort = {0};
    struct key_list fields = {0};
    const struct key *total = key_named("overhead_children");
    const struct key *own = key_named("overhead");
    bool has_own_fields = replaces_default(options->fields);
    if (!replaces_default(options->sort) && (options->sort || !has_own_fields))
        TRY(parse_keys(plan->request.branches          ? DEFAULT_BRANCH_KEYS
                       : plan->request.accesses        ? DEFAULT_MEMORY_KEYS
                       : contents.has_only_tracepoints ? "trace"
                                                       : DEFAULT_KEYS,
                       NULL, &sort));
    TRY(error_context(parse_keys(options->sort, &lookup, &sort), "--sort"));
    if (options->parent || options->needs_parent)
        key_list_add(&sort, key_named("parent"));
    if (!has_own_fields) {
        if (plan->is_overview)
            key_list_add(&fields, own);
        if (plan->children)
            key_list_add(&fields, total);
        key_list_add(&fields, own);
        // The shares come first, unless --sort gives them a place.
        for (size_t i = 0; i < fields.count; i++) {
            if (key_list_find(&sort, fields.items[i]) == sort.count)
                key_list_add(&plan->criteria, fields.items[i]);
        }
        if (options->shows_modes) {
            key_list_add(&fields, key_named("overhead_sys"));
            key_list_add(&fields, key_named("overhead_us"));
        }
        if (options->shows_samples)
            key_list_add(&fields, key_named("sample"));
        if (options->shows_period)
            key_list_add(&fields, key_named("period"));
    }
    TRY(error_context(parse_keys(options->fields, &lookup, &fields), "--fields"));
    add_keys(&plan->columns, &fields);
    add_keys(&plan->columns, &sort);
    add_keys(&plan->criteria, &sort);
    add_keys(&plan->criteria, &fields);
    return NULL;
}

static const char *only_value(const char *filter)
{
    return filter && !strchr(filter, ',') && !starts_with(filter, "file://") ? filter : NULL;
}

// The filters look at the sampled place, so callers and branches can still be anywhere.
static void hide_filtered_columns(struct report_plan *plan, const struct filter_options *filter)
{
    bool rows_are_places = !plan->children && !plan->request.branches;
    bool keeps_a_key = false;
    for (size_t i = 0; i < plan->columns.count; i++) {
        const struct key *key = plan->columns.items[i];
        if (key == key_named("comm"))
            plan->only_values[i] = only_value(filter->comms);
        else if (key == key_named("dso") && rows_are_places)
            plan->only_values[i] = only_value(filter->dsos);
        else if (key == key_named("symbol") && rows_are_places)
            plan->only_values[i] = only_value(filter->symbols);
        keeps_a_key |= !key_is_sum(key) && !plan->only_values[i];
    }
    if (!keeps_a_key)
        memset(plan->only_values, 0, sizeof plan->only_values);
}

static void settle_graph(struct report_plan *plan, const struct report_options *options)
{
    struct graph_options *graph = &plan->graph;
    if (graph->order == ORDER_AUTO)
        graph->order = plan->children ? ORDER_CALLER : ORDER_CALLEE;
    if (!graph->has_threshold)
        graph->threshold =
            options->has_percent_limit ? options->percent_limit : DEFAULT_GRAPH_THRESHOLD;
    plan->graph_omits_root = !options->fields && options->sort && starts_with(options->sort, "sym");
}

static void settle_request(struct report_plan *plan, const struct report_options *options)
{
    unsigned flags = flags_of(&plan->columns);
    if (plan->graph.form != GRAPH_NONE)
        flags |= key_of_graph_nodes(plan->graph.key)->flags;
    if (options->is_explored)
        flags |= KEY_COMMS | KEY_TIDS | KEY_HOSTS | KEY_NAMES;
    struct profile_request *request = &plan->request;
    request->stacks =
        plan->children || plan->graph.form != GRAPH_NONE || flags & KEY_TAG(TAG_PARENT);
    request->comms = flags & KEY_COMMS;
    request->pids = flags & KEY_PIDS;
    request->tids = flags & KEY_TIDS;
    request->cpus = flags & KEY_CPUS;
    request->cores = flags & KEY_CORES;
    request->hosts = flags & KEY_HOSTS;
    plan->shows_names = flags & KEY_NAMES;
    request->unnamed_by_address = plan->shows_names && !options->is_brief;
    request->lines = flags & KEY_LINES;
    request->addresses = flags & KEY_ADDRESSES;
    plan->needs_trace_text = flags & KEY_TRACE;
    request->place_addresses = options->is_explored;
    request->takes_any_clock = request->waits =
        options->is_explored && !(flags & KEY_TRACE) && !request->branches && !request->accesses;
    plan->tag_flags = flags & KEY_ANY_TAG;
    plan->shows_modes =
        key_list_has(&plan->columns, "overhead_sys") || key_list_has(&plan->columns, "overhead_us");
}

// Whether the rows of strays that have no weight of their own would go by their totals, their
// threads and their addresses, as in view/report/stray_rows.h.
static bool orders_strays_plainly(const struct report_plan *plan)
{
    const struct key_list *criteria = &plan->criteria;
    size_t symbol = key_list_find(criteria, key_named("symbol"));
    for (size_t i = 0; i < criteria->count; i++) {
        const struct key *key = criteria->items[i];
        bool is_plain = key->source == KEY_OF_THREAD
                            ? i < symbol
                            : key_is_sum(key) || i == symbol || key == key_named("dso");
        if (!is_plain)
            return false;
    }
    return criteria->items[0]->source == KEY_TOTAL_SHARE;
}

static bool is_in_group(const struct event *event)
{
    return event->group_size > 1;
}

// The result is the same either way. It is worth the while only for the usual tables.
static double find_rare_stray_share(const struct report_plan *plan,
                                    const struct report_options *options,
                                    struct recording_list recordings)
{
    const struct profile_request *request = &plan->request;
    bool is_usual = recordings.count == 1 && request->stacks && request->unnamed_by_address &&
                    !request->addresses && !request->lines && !request->accesses &&
                    !plan->needs_trace_text && !options->is_hierarchy && !options->is_verbose &&
                    !options->name_part && !options->hides_unnamed && !options->most_rows &&
                    options->group != CHOICE_YES && plan->graph.form != GRAPH_FRACTAL &&
                    !header_has_event(recording_header(recordings.items[0]), is_in_group) &&
                    (!plan->children || orders_strays_plainly(plan));
    return !is_usual ? 0 : plan->graph.form == GRAPH_NONE ? 1 : plan->graph.threshold / 100;
}

// perf has neither --wall nor a way to name an event on all kinds of core, so no script expects its
// tables then.
static bool asks_across_cores(struct recording_list recordings)
{
    const struct input_options *input = recording_options(recordings.items[0]);
    for (size_t i = 0; input->filter.events && i < recordings.count; i++) {
        VECTOR_FOR_EACH(event, &recording_header(recordings.items[i])->events) {
            if ((*event)->core && recording_selects_event(recordings.items[i], *event) &&
                !strstr(input->filter.events, (*event)->core))
                return true;
        }
    }
    return input->wall;
}

struct error *report_plan_settle(const struct report_options *options,
                                 struct recording_list recordings, struct report_plan *ret)
{
    *ret = (struct report_plan){0};
    struct contents contents = survey(recordings);
    TRY(settle_mode(ret, options, recordings, contents));
    settle_brief_form(ret, options, recording_options(recordings.items[0]));
    TRY(settle_keys(ret, options, recordings, contents));
    hide_filtered_columns(ret, &recording_options(recordings.items[0])->filter);
    settle_graph(ret, options);
    settle_request(ret, options);
    ret->request.rare_stray_share = find_rare_stray_share(ret, options, recordings);
    ret->request.parts_twins =
        !options->joins_cores && !ret->request.cores && !asks_across_cores(recordings);
    return NULL;
}
