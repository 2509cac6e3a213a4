// The nodes. They go level by level, since a node's content includes the final index of its caller.
#include "base/parallel_sort.h"
#include "base/slices.h"
#include "profile/merge.h"

// `index` and `caller` count the nodes of all partials in a row. The frame is the profile's.
struct listed_node {
    uint32_t index, caller, frame;
};

typedef VECTOR(uint32_t) level_list;

struct node_merger {
    struct merger *merger;
    uint32_t *indexes; // By node: its depth, and from its level on its index in the profile.
    // By partial and depth: how many nodes it has there, and then where the next is listed.
    level_list *levels_of;
    VECTOR(struct listed_node) nodes; // By level.

    // Of the level at hand.
    const struct listed_node *level;
    keyed_list keys;
    size_t *first_nodes; // By slice.
};

static void node_merger_free(struct node_merger *nodes)
{
    for (size_t i = 0; nodes->levels_of && i < nodes->merger->partials.count; i++)
        vector_free(&nodes->levels_of[i]);
    vector_free(&nodes->nodes);
    vector_free(&nodes->keys);
    free(nodes->first_nodes);
}

static struct error *measure_levels(struct node_merger *nodes, struct slice piece)
{
    const struct partial *partial = &nodes->merger->partials.items[piece.number];
    uint32_t *depths = nodes->merger->renumberings[piece.number].nodes;
    level_list *levels = &nodes->levels_of[piece.number];
    struct slice all = {.end = partial->nodes.count};
    for (size_t i = 0; i < all.end; i++) {
        size_t later = partial_node_in_order(partial, slice_ahead(all, i));
        if (partial->nodes.items[later].caller != PROFILE_NONE)
            __builtin_prefetch(&depths[partial->nodes.items[later].caller]);
        size_t node = partial_node_in_order(partial, i);
        uint32_t depth = depths[node] = renumber(depths, partial->nodes.items[node].caller) + 1;
        TRY_ALLOC(depth < levels->count || vector_push(levels, 0));
        levels->items[depth]++;
    }
    return NULL;
}
DEFINE_IN_SLICES(measure_levels, struct node_merger, 1)

static struct error *place_levels(struct node_merger *nodes, level_list *ret_ends)
{
    for (uint32_t depth = 0, total = 0; total < nodes->nodes.count; depth++) {
        for (size_t i = 0; i < nodes->merger->partials.count; i++) {
            if (depth >= nodes->levels_of[i].count)
                continue;
            uint32_t *level = &nodes->levels_of[i].items[depth];
            total += *level;
            *level = total - *level;
        }
        TRY_ALLOC(vector_push(ret_ends, total));
    }
    return NULL;
}

static struct error *list_nodes(struct node_merger *nodes, struct slice piece)
{
    struct partial *partial = &nodes->merger->partials.items[piece.number];
    const struct renumbering *to = &nodes->merger->renumberings[piece.number];
    uint32_t *next = nodes->levels_of[piece.number].items;
    uint32_t first = (uint32_t)(to->nodes - nodes->indexes);
    for (uint32_t index = 0; index < partial->nodes.count; index++) {
        const struct partial_node *node = &partial->nodes.items[index];
        uint32_t caller = node->caller == PROFILE_NONE ? PROFILE_NONE : first + node->caller;
        nodes->nodes.items[next[to->nodes[index]]++] =
            (struct listed_node){first + index, caller, to->frames[node->frame]};
    }
    vector_free(&partial->nodes);
    return NULL;
}
DEFINE_IN_SLICES(list_nodes, struct node_merger, 1)

static struct error *make_keys(struct node_merger *nodes, struct slice slice)
{
    for (size_t i = slice.first; i < slice.end; i++) {
        uint32_t later = nodes->level[slice_ahead(slice, i)].caller;
        if (later != PROFILE_NONE)
            __builtin_prefetch(&nodes->indexes[later]);
        struct listed_node node = nodes->level[i];
        nodes->keys.items[i] = (struct keyed_index){
            pack_halves(renumber(nodes->indexes, node.caller), node.frame), node.index};
    }
    return NULL;
}
DEFINE_IN_SLICES(make_keys, struct node_merger, SLICE_SIZE)

static struct error *add_nodes(struct node_merger *nodes, struct slice slice)
{
    struct profile *profile = nodes->merger->profile;
    uint32_t count = (uint32_t)(profile->nodes.count + nodes->first_nodes[slice.number]);
    for (size_t i = slice.first; i < slice.end; i++) {
        __builtin_prefetch(&nodes->indexes[nodes->keys.items[slice_ahead(slice, i)].index], 1);
        const struct keyed_index *node = &nodes->keys.items[i];
        if (begins_run(&nodes->keys, i))
            profile->nodes.items[count++] =
                (struct profile_node){(uint32_t)(node->key >> 32), (uint32_t)node->key};
        nodes->indexes[node->index] = count - 1;
    }
    return NULL;
}
DEFINE_IN_SLICES(add_nodes, struct node_merger, SLICE_SIZE)

static struct error *merge_level(struct node_merger *nodes, size_t first, size_t end)
{
    struct profile *profile = nodes->merger->profile;
    size_t distinct = 0;
    nodes->level = &nodes->nodes.items[first];
    TRY_ALLOC(vector_resize_unset(&nodes->keys, end - first));
    TRY(make_keys_in_slices(profile->pool, nodes->keys.count, nodes));
    TRY(parallel_sort(profile->pool, &nodes->keys, NULL));
    TRY(count_runs(profile->pool, &nodes->keys, nodes->first_nodes, &distinct));
    TRY(add_nodes_in_slices(profile->pool, nodes->keys.count, nodes));
    profile->nodes.count += distinct;
    return NULL;
}

// Without stacks, node N is frame N alone.
static struct error *add_lone_nodes(struct profile *profile)
{
    TRY_ALLOC(vector_resize_unset(&profile->nodes, profile->frames.count));
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        profile->nodes.items[frame] = (struct profile_node){PROFILE_NONE, frame};
    return NULL;
}

struct error *merge_nodes(struct merger *merger)
{
    if (!merger->request->stacks)
        return add_lone_nodes(merger->profile);
    struct partial_list partials = merger->partials;
    size_t count = 0;
    for (size_t i = 0; i < partials.count; i++)
        count += partials.items[i].nodes.count;
    SCOPED(node_merger_free)
    struct node_merger nodes = {
        .merger = merger,
        .indexes = ARENA_NEW(&merger->arena, uint32_t, count + 1),
        .levels_of = ARENA_NEW(&merger->arena, level_list, partials.count),
        .first_nodes = new_slice_counts(count),
    };
    TRY_ALLOC(nodes.indexes && nodes.levels_of && nodes.first_nodes && count < PROFILE_NONE &&
              vector_resize_unset(&nodes.nodes, count) &&
              vector_reserve(&merger->profile->nodes, count));
    for (size_t i = 0, first = 0; i < partials.count; first += partials.items[i++].nodes.count)
        merger->renumberings[i].nodes = nodes.indexes + first;

    AUTO_FREE level_list ends = {0};
    TRY(measure_levels_in_slices(merger->profile->pool, partials.count, &nodes));
    TRY(place_levels(&nodes, &ends));
    TRY(list_nodes_in_slices(merger->profile->pool, partials.count, &nodes));
    for (size_t depth = 0; depth < ends.count; depth++)
        TRY(merge_level(&nodes, depth ? ends.items[depth - 1] : 0, ends.items[depth]));
    return NULL;
}
