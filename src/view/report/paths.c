#include "view/report/paths.h"

#include "base/containers/map.h"
#include "base/parallel_sort.h"

#define HASH_ROW_KEY(row) hash_pair((row).group, (row).key)
#define EQUAL_ROW_KEYS(a, b) ((a).key == (b).key && (a).group == (b).group)
DEFINE_MAP(graphs_by_key, struct keyed_index, uint32_t, HASH_ROW_KEY, EQUAL_ROW_KEYS)

struct path_finder {
    const struct histogram_request *rows;
    struct path_request request;
    struct row_paths *paths;
    struct graphs_by_key graphs;
    bool *class_has_graph; // In any row. Most frames need no lookup.
};

static void path_finder_free(struct path_finder *finder)
{
    graphs_by_key_free(&finder->graphs);
    free(finder->class_has_graph);
}

// Each end begins as its row's start, and moves on as the paths arrive.
static struct error *choose_graphs(struct path_finder *finder, struct histogram *histogram)
{
    struct row_paths *paths = finder->paths;
    size_t path_count = 0;
    for (uint32_t index = 0; index < histogram->rows.count; index++) {
        if (histogram_sums(histogram, index)->total < finder->request.least_total)
            continue;
        struct histogram_row *row = &histogram->rows.items[index];
        if (row->frame == finder->request.rare_frame)
            continue;
        uint32_t *graph = graphs_by_key_insert(
            &finder->graphs, histogram_key(finder->rows, row->thread, row->frame, row->detail),
            NULL);
        TRY_ALLOC(graph && vector_push(&paths->path_ends, path_count));
        *graph = row->graph = (uint32_t)paths->path_ends.count - 1;
        finder->class_has_graph[finder->rows->frame_classes[row->frame]] = true;
        path_count += row->path_count;
    }
    TRY_ALLOC(vector_resize_unset(&paths->paths, path_count));
    return NULL;
}

// A visit's key is the graph, and its index is in `paths`.
struct visits {
    keyed_list order;
    VECTOR(struct row_path) paths;
    frame_list stack;
};

static void visits_free(struct visits *visits)
{
    vector_free(&visits->order);
    vector_free(&visits->paths);
    vector_free(&visits->stack);
}

static ALWAYS_INLINE bool visit(const struct path_finder *finder, uint32_t frame,
                                struct row_path path, struct visits *visits)
{
    if (!finder->class_has_graph[finder->rows->frame_classes[frame]] ||
        histogram_hides(finder->rows, frame))
        return true;
    const struct profile_entry *entry = &finder->paths->entries[path.entry];
    const uint32_t *graph = graphs_by_key_find(
        &finder->graphs, histogram_key(finder->rows, entry->thread, frame, entry->detail));
    return !graph || (vector_push(&visits->order,
                                  (struct keyed_index){*graph, (uint32_t)visits->paths.count}) &&
                      vector_push(&visits->paths, path));
}

static struct error *add_labels(const struct path_finder *finder, const struct profile_entry *entry,
                                const frame_list *stack, frame_list *labels)
{
    const struct profile *profile = finder->rows->profile;
    bool lacks_stack =
        entry->activity != THREAD_RUNNING && stack->count == 1 &&
        profile->functions.items[profile->frames.items[entry->place].function].kind == FRAME_WAIT;
    TRY_ALLOC(vector_reserve(labels, labels->count + stack->count + 1));
    if (lacks_stack && finder->rows->outermost_first)
        labels->items[labels->count++] = finder->request.no_stack_label;
    VECTOR_FOR_EACH(frame, stack)
        labels->items[labels->count++] = finder->request.frame_labels[*frame];
    if (lacks_stack && !finder->rows->outermost_first)
        labels->items[labels->count++] = finder->request.no_stack_label;
    return NULL;
}

// Of an entry's visits to one row the first counts. Each graph's room is claimed once for a slice.
static struct error *hand_out(struct row_paths *paths, struct visits *visits)
{
    keyed_list *order = &visits->order;
    TRY_ALLOC(vector_reserve(order, 2 * order->count + 1));
    radix_sort(order->items, order->count, order->items + order->count);
    const struct row_path *found = visits->paths.items;
    for (size_t first = 0, end = 0; first < order->count; first = end) {
        end = end_of_run(order, first);
        struct keyed_index *run = &order->items[first];
        size_t kept = 1;
        for (size_t i = 1; i < end - first; i++) {
            if (found[run[i].index].entry != found[run[kept - 1].index].entry)
                run[kept++].index = run[i].index;
        }
        size_t at = __atomic_fetch_add(&paths->path_ends.items[run->key], kept, __ATOMIC_RELAXED);
        for (size_t i = 0; i < kept; i++)
            paths->paths.items[at + i] = found[run[i].index];
    }
    return NULL;
}

static struct error *find_paths(struct path_finder *finder, struct slice slice)
{
    struct row_paths *paths = finder->paths;
    frame_list *labels = &paths->labels.items[slice.number];
    size_t label_starts[ENTRIES_IN_A_SLICE + 1] = {0};
    SCOPED(visits_free) struct visits visits = {0};
    TRY_ALLOC(vector_reserve(labels, 1));
    for (uint32_t index = (uint32_t)slice.first; index < slice.end; index++) {
        const struct profile_entry *entry = &paths->entries[index];
        size_t earlier = visits.paths.count;
        TRY_ALLOC(histogram_unfold(finder->rows, entry->stack, &visits.stack) &&
                  visit(finder, entry->place, (struct row_path){index}, &visits));
        for (uint32_t at = 0; finder->rows->with_callers && at < visits.stack.count; at++)
            TRY_ALLOC(visit(finder, visits.stack.items[at], (struct row_path){index, at}, &visits));
        if (visits.paths.count > earlier)
            TRY(add_labels(finder, entry, &visits.stack, labels));
        label_starts[index - slice.first + 1] = labels->count;
    }
    for (size_t i = 0; i < slice.end - slice.first; i++)
        paths->stacks.items[slice.first + i] = (struct labelled_stack){
            labels->items + label_starts[i], labels->items + label_starts[i + 1]};
    return hand_out(paths, &visits);
}
DEFINE_IN_SLICES(find_paths, struct path_finder, ENTRIES_IN_A_SLICE)

struct error *row_paths_keep(struct histogram *histogram, struct path_request request,
                             struct row_paths *ret)
{
    const struct profile *profile = histogram->request.profile;
    struct entry_range range = profile_entries_of(profile, histogram->request.events[0]);
    size_t count = (size_t)(range.end - range.begin);
    *ret = (struct row_paths){range.begin, .rare_label = request.rare_label};
    SCOPED(path_finder_free) struct path_finder finder = {&histogram->request, request, ret};
    TRY_ALLOC((finder.class_has_graph = calloc(profile->frames.count + 1, sizeof(bool))) &&
              vector_resize_unset(&ret->stacks, count) &&
              vector_resize(&ret->labels, count_slices(count, ENTRIES_IN_A_SLICE)));
    TRY(choose_graphs(&finder, histogram));
    return find_paths_in_slices(profile->pool, count, &finder);
}

void row_paths_free(struct row_paths *paths)
{
    VECTOR_FOR_EACH(labels, &paths->labels)
        vector_free(labels);
    vector_free(&paths->labels);
    vector_free(&paths->stacks);
    vector_free(&paths->paths);
    vector_free(&paths->path_ends);
}
