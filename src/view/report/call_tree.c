#include "view/report/call_tree.h"

#include "base/containers/sort.h"

#define PREFETCH_DISTANCE 32

static ALWAYS_INLINE void add_sums(struct call_sums *to, struct call_sums more)
{
    to->samples += more.samples;
    to->weight += more.weight;
}

static bool heavier(const struct call_node *a, const struct call_node *b)
{
    return (COMPARE(b->total.weight, a->total.weight) ?: COMPARE(a->label, b->label)) < 0;
}
DEFINE_SORT(sort_branches, struct call_node, heavier)

// The labels are far apart in memory. So a path's next one is read while it still lies among its
// parent's paths, whose labels are nearer each other.
static ALWAYS_INLINE struct call_path path_along(const uint32_t *labels, uint32_t count,
                                                 struct call_sums sums)
{
    return (struct call_path){labels, count, {count ? *labels : 0}, sums};
}

static struct error *add_root(struct call_tree *tree, const struct row_paths *paths,
                              const struct histogram_row *row)
{
    struct call_node root = {.path_count = row->path_count};
    size_t first = paths->path_ends.items[row->graph] - root.path_count;
    TRY_ALLOC(vector_resize_unset(&tree->paths, 2 * (root.path_count + 1)));
    for (size_t i = 0; i < root.path_count; i++) {
        struct row_path path = paths->paths.items[first + i];
        struct row_path later =
            paths->paths.items[first + MINIMUM(i + PREFETCH_DISTANCE, root.path_count - 1)];
        __builtin_prefetch(&paths->entries[later.entry].samples);
        __builtin_prefetch(paths->stacks.items[later.entry].first + later.skipped);
        const struct labelled_stack *stack = &paths->stacks.items[path.entry];
        const struct profile_entry *entry = &paths->entries[path.entry];
        tree->paths.items[i] = path_along(stack->first + path.skipped,
                                          (uint32_t)(stack->end - stack->first) - path.skipped,
                                          (struct call_sums){entry->samples, entry->weight});
        add_sums(&root.total, tree->paths.items[i].sums);
    }
    tree->nodes.count = 0;
    TRY_ALLOC(vector_push(&tree->nodes, root));
    return NULL;
}

// Makes a branch for each next label of the node's paths. Until share_out_paths(), a branch's
// `first_path` is its number.
static struct error *sum_branches(struct call_tree *tree, uint32_t parent)
{
    struct call_node *node = &tree->nodes.items[parent];
    struct call_path *paths = tree->paths.items + node->first_path;
    tree->branches.count = 0;
    for (size_t i = 0; i < node->path_count; i++) {
        struct call_path *path = &paths[i];
        if (!path->left) {
            add_sums(&node->own, path->sums);
            continue;
        }
        uint32_t label = path->label;
        TRY_ALLOC(label < tree->branch_of_label.count ||
                  vector_resize(&tree->branch_of_label, (size_t)label + 1));
        uint32_t *branch_plus_1 = &tree->branch_of_label.items[label];
        if (!*branch_plus_1) {
            TRY_ALLOC(
                vector_push(&tree->branches,
                            (struct call_node){label, parent, .first_path = tree->branches.count}));
            *branch_plus_1 = (uint32_t)tree->branches.count;
        }
        path->branch = *branch_plus_1 - 1;
        struct call_node *branch = &tree->branches.items[path->branch];
        add_sums(&branch->total, path->sums);
        branch->path_count++;
    }
    TRY_ALLOC(vector_resize_unset(&tree->next_places, tree->branches.count));
    return NULL;
}

static void drop_light_branches(struct call_tree *tree, const struct call_node *node,
                                struct call_threshold threshold, uint32_t rare_label)
{
    double least = threshold.share * (double)call_node_onward(node).weight;
    size_t kept = 0;
    VECTOR_FOR_EACH(branch, &tree->branches) {
        tree->branch_of_label.items[branch->label] = 0;
        tree->next_places.items[branch->first_path] = SIZE_MAX;
        if (branch->total.weight >= threshold.weight && (double)branch->total.weight >= least &&
            branch->label != rare_label)
            tree->branches.items[kept++] = *branch;
    }
    tree->branches.count = kept;
}

// Moves the paths of each branch together, one label further on, and drops the others.
static void share_out_paths(struct call_tree *tree, const struct call_node *node)
{
    size_t *places = tree->next_places.items;
    size_t next = node->first_path;
    // One branch keeps its paths in their order, so they can be moved in place.
    if (tree->branches.count > 1)
        next = (next + tree->paths.count / 2) % tree->paths.count;
    VECTOR_FOR_EACH(branch, &tree->branches) {
        places[branch->first_path] = next;
        branch->first_path = next;
        next += branch->path_count;
    }
    struct call_path *paths = tree->paths.items;
    size_t end = tree->branches.count ? node->first_path + node->path_count : 0;
    for (size_t i = node->first_path; i < end; i++) {
        __builtin_prefetch(paths[MINIMUM(i + PREFETCH_DISTANCE, end - 1)].next);
        struct call_path path = paths[i];
        if (path.left && places[path.branch] != SIZE_MAX)
            paths[places[path.branch]++] = path_along(path.next + 1, path.left - 1, path.sums);
    }
}

struct error *call_tree_build(struct call_tree *tree, const struct row_paths *paths,
                              const struct histogram_row *row, struct call_threshold threshold)
{
    TRY(add_root(tree, paths, row));
    for (uint32_t parent = 0; parent < tree->nodes.count; parent++) {
        TRY(sum_branches(tree, parent));
        struct call_node *node = &tree->nodes.items[parent];
        drop_light_branches(tree, node, threshold, paths->rare_label);
        TRY_ALLOC(sort_branches(tree->branches.items, tree->branches.count));
        share_out_paths(tree, node);
        node->first_child = (uint32_t)tree->nodes.count;
        node->child_count = (uint32_t)tree->branches.count;
        VECTOR_FOR_EACH(branch, &tree->branches)
            TRY_ALLOC(vector_push(&tree->nodes, *branch));
    }
    return NULL;
}

struct error *call_tree_rank_ends(const struct call_tree *tree, uint64_t least_weight,
                                  struct keyed_index **ret, size_t *ret_count)
{
    struct keyed_index *ends = *ret = calloc(2 * tree->nodes.count, sizeof *ends);
    TRY_ALLOC(ends);
    size_t count = 0;
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint64_t weight = tree->nodes.items[node].own.weight;
        if (weight && weight >= least_weight)
            ends[count++] = (struct keyed_index){~weight, node};
    }
    radix_sort(ends, count, ends + tree->nodes.count);
    *ret_count = count;
    return NULL;
}

void call_tree_free(struct call_tree *tree)
{
    vector_free(&tree->nodes);
    vector_free(&tree->paths);
    vector_free(&tree->branches);
    vector_free(&tree->branch_of_label);
    vector_free(&tree->next_places);
}
