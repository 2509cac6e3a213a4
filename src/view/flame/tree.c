#include "view/flame/tree.h"

#include "view/names.h"

// Where a node of the profile last went in the tree.
struct placement {
    uint32_t base; // The node that its outermost frame hung from.
    uint32_t node; // FLAME_ROOT if it has not been placed.
};

struct placer {
    struct flame_tree *tree;
    const struct profile *profile;
    // The tree's frame for each frame, thread and stack end of the profile, plus 1; 0 until needed.
    uint32_t *frames, *thread_frames;
    uint32_t gap_frames[STACK_END_BROKEN + 1];
    struct placement *placements;
    VECTOR(uint32_t) unplaced;
    struct arena arena;
};

static void placer_free(struct placer *placer)
{
    vector_free(&placer->unplaced);
    arena_free(&placer->arena);
}

static bool pool_string(struct flame_tree *tree, const char **text)
{
    return !*text || (*text = string_pool_intern(&tree->strings, *text));
}

// Strings are pooled, so their addresses stand for them.
static bool equal_functions(const struct flame_function *a, const struct flame_function *b)
{
    return a->name == b->name && a->binary == b->binary && a->kind == b->kind &&
           a->is_inlined == b->is_inlined;
}

static bool equal_frames(const struct flame_frame *a, const struct flame_frame *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->is_inlined == b->is_inlined;
}

static struct error *intern_frame(struct flame_tree *tree, struct flame_function function,
                                  struct flame_frame frame, uint32_t *ret)
{
    if (tree->detail < FLAME_BY_KIND)
        function.kind = FLAME_USER;
    if (tree->detail < FLAME_BY_SOURCE) {
        function.binary = NULL;
        function.is_inlined = false;
        frame = (struct flame_frame){.is_inlined =
                                         frame.is_inlined && tree->detail == FLAME_BY_INLINING};
    }
    TRY_ALLOC(function.name && pool_string(tree, &function.name) &&
              pool_string(tree, &function.binary) && pool_string(tree, &frame.file));

    uint64_t hash = hash_pair((uintptr_t)function.name, (uintptr_t)function.binary);
    frame.function =
        index_set_intern(&tree->function_set, &tree->functions, hash, other,
                         equal_functions(&tree->functions.items[other], &function), function);
    TRY_ALLOC(frame.function != INDEX_SET_NO_MEMORY);
    hash = hash_pair(frame.function, (uintptr_t)frame.file + frame.line);
    *ret = index_set_intern(&tree->frame_set, &tree->frames, hash, other,
                            equal_frames(&tree->frames.items[other], &frame), frame);
    TRY_ALLOC(*ret != INDEX_SET_NO_MEMORY);
    return NULL;
}

// Moves `node` to its child for `frame`. Most nodes have one child, so only later ones are hashed.
static struct error *descend(struct flame_tree *tree, uint32_t frame, uint32_t *node)
{
    struct flame_node *nodes = tree->nodes.items;
    struct flame_node child = {*node, frame};
    uint32_t *first = &nodes[child.parent].first_child;
    uint32_t found = *first = *first ?: (uint32_t)tree->nodes.count;
    if (found < tree->nodes.count && nodes[found].frame != frame)
        found = index_set_find_or_add(
            &tree->node_set, hash_pair(child.parent, frame), tree->nodes.count, other,
            nodes[other].parent == child.parent && nodes[other].frame == frame);
    TRY_ALLOC((*node = index_set_keep(&tree->nodes, found, child)) != INDEX_SET_NO_MEMORY);
    return NULL;
}

// Its name is NULL without memory.
static struct flame_function describe_function(struct placer *placer, uint32_t index)
{
    const struct profile_function *function = &placer->profile->functions.items[index];
    struct flame_function shown = {
        .name = placer->tree->names ? placer->tree->names[index]
                                    : profile_function_name(placer->profile, index),
        .binary = function_binary_name(placer->profile, index),
        .kind = (enum flame_kind)function->kind,
        .is_inlined = function->is_inlined,
    };
    shown.name = shown.name ?: nameless_code_name(shown.binary, &placer->arena);
    return shown;
}

static struct error *descend_to_code(struct placer *placer, uint32_t index, uint32_t *node)
{
    const struct profile *profile = placer->profile;
    uint32_t *known = &placer->frames[index];
    if (!*known) {
        const struct profile_frame *frame = &profile->frames.items[index];
        struct flame_frame shown = {
            .file = frame->file,
            .line = frame->line,
            .is_inlined = profile->functions.items[frame->function].is_inlined,
        };
        TRY(intern_frame(placer->tree, describe_function(placer, frame->function), shown, known));
        ++*known;
    }
    return descend(placer->tree, *known - 1, node);
}

// For a frame that is no code. `known` is as in `struct placer`.
static struct error *descend_to_mark(struct flame_tree *tree, struct flame_function mark,
                                     uint32_t *known, uint32_t *node)
{
    if (!*known) {
        TRY(intern_frame(tree, mark, (struct flame_frame){0}, known));
        ++*known;
    }
    return descend(tree, *known - 1, node);
}

static struct error *descend_to_thread(struct placer *placer, const struct profile_entry *entry,
                                       uint32_t *node)
{
    struct flame_function thread = {placer->profile->threads.items[entry->thread].comm, NULL,
                                    FLAME_THREAD};
    return placer->tree->has_thread_frames
               ? descend_to_mark(placer->tree, thread, &placer->thread_frames[entry->thread], node)
               : NULL;
}

static struct error *descend_to_gap(struct placer *placer, const struct profile_entry *entry,
                                    uint32_t *node)
{
    struct flame_function gap = {missing_frames_name(entry->stack_end), NULL, FLAME_GAP};
    return gap.name && placer->tree->takes != FLAME_PLACE
               ? descend_to_mark(placer->tree, gap, &placer->gap_frames[entry->stack_end], node)
               : NULL;
}

static uint32_t stack_of(const struct placer *placer, const struct profile_entry *entry)
{
    return placer->tree->takes == FLAME_PLACE ? PROFILE_NONE : entry->stack;
}

static bool needs_place(const struct placer *placer, const struct profile_entry *entry)
{
    return placer->tree->takes != FLAME_STACK &&
           !profile_stack_ends_at(placer->profile, stack_of(placer, entry), entry->place);
}

static struct error *descend_to_place(struct placer *placer, const struct profile_entry *entry,
                                      uint32_t *node)
{
    return needs_place(placer, entry) ? descend_to_code(placer, entry->place, node) : NULL;
}

static struct error *place_reversed(struct placer *placer, const struct profile_entry *entry,
                                    uint32_t *node)
{
    TRY(descend_to_place(placer, entry, node));
    const struct profile_node *stacks = placer->profile->nodes.items;
    for (uint32_t stack = stack_of(placer, entry); stack != PROFILE_NONE;
         stack = stacks[stack].caller)
        TRY(descend_to_code(placer, stacks[stack].frame, node));
    TRY(descend_to_gap(placer, entry, node));
    return descend_to_thread(placer, entry, node);
}

static struct error *place(struct placer *placer, const struct profile_entry *entry, uint32_t *node)
{
    TRY(descend_to_thread(placer, entry, node));
    TRY(descend_to_gap(placer, entry, node));
    uint32_t base = *node;
    const struct profile_node *stacks = placer->profile->nodes.items;
    for (uint32_t stack = stack_of(placer, entry); stack != PROFILE_NONE;
         stack = stacks[stack].caller) {
        struct placement known = placer->placements[stack];
        if (known.node != FLAME_ROOT && known.base == base) {
            *node = known.node;
            break;
        }
        TRY_ALLOC(vector_push(&placer->unplaced, stack));
    }
    while (placer->unplaced.count) {
        uint32_t stack = placer->unplaced.items[--placer->unplaced.count];
        TRY(descend_to_code(placer, stacks[stack].frame, node));
        placer->placements[stack] = (struct placement){base, *node};
    }
    return descend_to_place(placer, entry, node);
}

struct error *flame_tree_add(struct flame_tree *tree, const struct profile *profile, uint32_t event,
                             uint32_t **ret_nodes)
{
    if (!tree->nodes.count)
        TRY_ALLOC(vector_push(&tree->nodes, (struct flame_node){PROFILE_NONE, PROFILE_NONE}));
    TRY(profile_demangle(profile));
    SCOPED(placer_free) struct placer placer = {tree, profile};
    placer.frames = ARENA_NEW(&placer.arena, uint32_t, profile->frames.count + 1);
    placer.thread_frames = ARENA_NEW(&placer.arena, uint32_t, profile->threads.count + 1);
    placer.placements = ARENA_NEW(&placer.arena, struct placement, profile->nodes.count + 1);
    AUTO_FREE uint32_t *nodes = calloc(profile->entries.count + 1, sizeof *nodes);
    TRY_ALLOC(placer.frames && placer.thread_frames && placer.placements && nodes);

    for (size_t i = 0; i < profile->entries.count; i++) {
        const struct profile_entry *entry = &profile->entries.items[i];
        if (event != PROFILE_NONE && entry->event != event)
            nodes[i] = PROFILE_NONE;
        else if (tree->is_reversed)
            TRY(place_reversed(&placer, entry, &nodes[i]));
        else
            TRY(place(&placer, entry, &nodes[i]));
    }
    *ret_nodes = MOVE(nodes);
    return NULL;
}

struct pruning {
    const struct flame_node *nodes; // Of the whole tree.
    size_t count;
    const uint64_t *samples;
    uint64_t *totals;
    uint32_t *anchors; // The new node of the nearest ancestor that is kept.
    uint32_t *moved;
    uint32_t gap_frame;
};

// Hangs what is kept of a rare stack from its anchor.
static struct error *graft(struct flame_tree *tree, const struct pruning *old, uint64_t fewest,
                           size_t leaf)
{
    const struct flame_node *nodes = old->nodes;
    size_t real = leaf;
    while (tree->frames.items[nodes[real].frame].is_inlined && nodes[real].parent != FLAME_ROOT)
        real = nodes[real].parent;
    uint32_t *node = &old->moved[leaf];
    if (nodes[real].parent != FLAME_ROOT && old->totals[nodes[real].parent] < fewest)
        TRY(descend(tree, old->gap_frame, node));
    if (old->totals[real] < fewest)
        TRY(descend(tree, nodes[real].frame, node));
    return real == leaf ? NULL : descend(tree, nodes[leaf].frame, node);
}

// It gives up as soon as there are more than `most_nodes`.
static struct error *regrow(struct flame_tree *tree, const struct pruning *old, uint64_t fewest,
                            size_t most_nodes)
{
    tree->nodes.count = 0;
    index_set_free(&tree->node_set);
    TRY_ALLOC(vector_push(&tree->nodes, (struct flame_node){PROFILE_NONE, PROFILE_NONE}));
    for (size_t i = 1; i < old->count && tree->nodes.count <= most_nodes; i++) {
        struct flame_node node = old->nodes[i];
        old->moved[i] = old->anchors[i] = old->anchors[node.parent];
        if (old->totals[i] >= fewest) {
            TRY(descend(tree, node.frame, &old->anchors[i]));
            old->moved[i] = old->anchors[i];
        } else if (old->samples[i]) {
            TRY(graft(tree, old, fewest, i));
        }
    }
    return NULL;
}

struct error *flame_tree_prune(struct flame_tree *tree, const uint64_t *samples, size_t limit,
                               uint32_t **ret_nodes, uint64_t *ret_fewest)
{
    size_t count = tree->nodes.count;
    AUTO_FREE uint64_t *totals = calloc(count, sizeof *totals);
    AUTO_FREE uint32_t *anchors = calloc(count, sizeof *anchors);
    AUTO_FREE uint32_t *moved = calloc(count, sizeof *moved);
    TRY_ALLOC(totals && anchors && moved);
    AUTO_FREE struct flame_node *nodes = MOVE(tree->nodes.items);
    vector_free(&tree->nodes);
    for (size_t node = count - 1; node > FLAME_ROOT; node--)
        totals[nodes[node].parent] += totals[node] += samples[node];

    struct pruning old = {nodes, count, samples, totals, anchors, moved};
    struct flame_function gap = {"[rare calls]", NULL, FLAME_GAP};
    TRY(intern_frame(tree, gap, (struct flame_frame){0}, &old.gap_frame));
    *ret_fewest = 1;
    do {
        *ret_fewest *= 2;
        limit = *ret_fewest <= totals[FLAME_ROOT] ? limit : SIZE_MAX;
        TRY(regrow(tree, &old, *ret_fewest, limit));
    } while (tree->nodes.count > limit);
    *ret_nodes = MOVE(moved);
    return NULL;
}

void flame_tree_free(struct flame_tree *tree)
{
    vector_free(&tree->functions);
    vector_free(&tree->frames);
    vector_free(&tree->nodes);
    string_pool_free(&tree->strings);
    index_set_free(&tree->function_set);
    index_set_free(&tree->frame_set);
    index_set_free(&tree->node_set);
}
