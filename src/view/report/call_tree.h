// The paths of one row of a histogram, joined into a tree.
//
// The tree grows from the root by splitting the paths on their next label. So a branch that is too
// light to be shown is never built.
#pragma once

#include "base/containers/radix_sort.h"
#include "view/report/paths.h"

struct call_sums {
    uint64_t samples, weight;
};

struct call_node {
    uint32_t label, parent;
    uint32_t first_child, child_count; // Heaviest first.
    struct call_sums total;
    struct call_sums own; // Of the paths that end here.
    size_t first_path, path_count;
};

// A node is left out if it is lighter than either.
struct call_threshold {
    uint64_t weight;
    double share; // Of the weight that goes on past its parent, from 0 to 1.
};

struct call_path {
    const uint32_t *next; // Labels.
    uint32_t left;
    union {
        uint32_t label;  // The next one,
        uint32_t branch; // and once the node has its branches, the number of that label's.
    };
    struct call_sums sums;
};

// All zeros to begin with. Its memory serves one row after another.
struct call_tree {
    VECTOR(struct call_node) nodes; // The root, which has no label, comes first.
    // In two halves. A node owns the same stretch of each, and splits its paths into the other.
    VECTOR(struct call_path) paths;
    VECTOR(struct call_node) branches;
    VECTOR(uint32_t) branch_of_label; // Plus 1, or 0.
    VECTOR(size_t) next_places;       // By branch: where its next path goes, or SIZE_MAX.
};

// The row has a graph.
MUST_USE struct error *call_tree_build(struct call_tree *tree, const struct row_paths *paths,
                                       const struct histogram_row *row,
                                       struct call_threshold threshold);
void call_tree_free(struct call_tree *tree);

// The nodes in which paths of at least that weight end, heaviest first. The caller frees `ret`.
MUST_USE struct error *call_tree_rank_ends(const struct call_tree *tree, uint64_t least_weight,
                                           struct keyed_index **ret, size_t *ret_count);

// What goes on past the node.
static inline struct call_sums call_node_onward(const struct call_node *node)
{
    return (struct call_sums){node->total.samples - node->own.samples,
                              node->total.weight - node->own.weight};
}

// The child that takes all of the node's weight, or NULL.
static inline const struct call_node *call_tree_sole_child(const struct call_tree *tree,
                                                           const struct call_node *node)
{
    const struct call_node *child = &tree->nodes.items[node->first_child];
    return node->child_count && child->total.weight == node->total.weight ? child : NULL;
}
