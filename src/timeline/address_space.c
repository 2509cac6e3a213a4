// A persistent treap, ordered by start. A change copies the nodes on its path that are shared.
#include "timeline/address_space.h"

#include "base/containers/hash.h"

// A sanitizer must see each use after release.
#ifdef __SANITIZE_ADDRESS__
#define MOST_SPARE_NODES 1
#else
#define MOST_SPARE_NODES 8192
#endif

struct address_space {
    struct mapping mapping;
    struct address_space *below, *above;
    uint32_t priority, references;
};

struct halves {
    struct address_space *below, *above;
};

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    while (space) {
        if (address < space->mapping.start)
            space = space->below;
        else if (address >= space->mapping.end)
            space = space->above;
        else
            return &space->mapping;
    }
    return NULL;
}

struct mapping address_space_around(const struct address_space *space, uint64_t address)
{
    struct mapping gap = {0, UINT64_MAX};
    while (space) {
        if (address < space->mapping.start) {
            gap.end = space->mapping.start;
            space = space->below;
        } else if (address >= space->mapping.end) {
            gap.start = space->mapping.end;
            space = space->above;
        } else {
            return space->mapping;
        }
    }
    return gap;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
    const struct mapping *next = NULL;
    for (; space; space = address < space->mapping.end ? space->below : space->above) {
        if (address < space->mapping.end)
            next = &space->mapping;
    }
    return next;
}

struct address_space *address_space_share(struct address_space *space)
{
    if (space)
        space->references++;
    return space;
}

void address_space_release(struct address_space *space, struct spare_nodes *spares)
{
    while (space && !--space->references) {
        struct address_space *above = space->above;
        address_space_release(space->below, spares);
        space->mapping.binary->mapping_count--;
        mapping_record_release(space->mapping.record);
        if (spares->count < MOST_SPARE_NODES) {
            space->above = spares->first;
            *spares = (struct spare_nodes){space, spares->count + 1};
        } else {
            free(space);
        }
        space = above;
    }
}

// NULL if there is none.
static struct address_space *take_spare(struct spare_nodes *spares)
{
    struct address_space *node = spares->first;
    if (node)
        *spares = (struct spare_nodes){node->above, spares->count - 1};
    return node;
}

void spare_nodes_free(struct spare_nodes *spares)
{
    while (spares->first)
        free(take_spare(spares));
}

struct tree_change {
    struct spare_nodes *spares;
    bool failed;
};

// The functions below consume the references that they are given. Without memory they set
// `failed` and lose mappings, but keep every count right.

static struct address_space *new_node(const struct mapping *mapping, struct tree_change *change)
{
    struct address_space *node = take_spare(change->spares) ?: malloc(sizeof *node);
    change->failed |= !node;
    if (!node)
        return NULL;
    mapping->binary->mapping_count++;
    if (mapping->record)
        mapping->record->references++;
    // Priorities come from our own addresses, so that no input can unbalance the tree. One address
    // serves again and again.
    *node = (struct address_space){.mapping = *mapping,
                                   .priority = (uint32_t)hash_pair((uintptr_t)node, mapping->start),
                                   .references = 1};
    return node;
}

static struct address_space *make_private(struct address_space *node, struct tree_change *change)
{
    if (!node || node->references == 1)
        return node;
    struct address_space *copy = new_node(&node->mapping, change);
    if (copy) {
        copy->priority = node->priority;
        copy->below = address_space_share(node->below);
        copy->above = address_space_share(node->above);
    }
    node->references--;
    return copy;
}

// Mappings that start before `address` go below.
static struct halves split(struct address_space *node, uint64_t address, struct tree_change *change)
{
    node = make_private(node, change);
    if (!node)
        return (struct halves){0};
    if (node->mapping.start < address) {
        struct halves halves = split(node->above, address, change);
        node->above = halves.below;
        return (struct halves){node, halves.above};
    }
    struct halves halves = split(node->below, address, change);
    node->below = halves.above;
    return (struct halves){halves.below, node};
}

static struct address_space *join(struct address_space *below, struct address_space *above,
                                  struct tree_change *change)
{
    if (!below || !above)
        return below ? below : above;
    bool is_below_on_top = below->priority > above->priority;
    struct address_space *top = make_private(is_below_on_top ? below : above, change);
    if (!top)
        return is_below_on_top ? above : below;
    if (is_below_on_top)
        top->above = join(top->above, above, change);
    else
        top->below = join(below, top->below, change);
    return top;
}

struct error *address_space_map(struct address_space *space, const struct mapping *mapping,
                                struct spare_nodes *spares, struct address_space **ret)
{
    if (mapping->start >= mapping->end) {
        *ret = address_space_share(space);
        return NULL;
    }
    // What is left of the mappings that it cuts into. Their bias holds for any part of them.
    const struct mapping *first = address_space_find(space, mapping->start);
    const struct mapping *last = address_space_find(space, mapping->end - 1);
    struct mapping pieces[3] = {first ? *first : *mapping, *mapping, last ? *last : *mapping};
    pieces[0].end = mapping->start;
    pieces[2].start = mapping->end;

    struct tree_change change = {spares};
    struct halves low = split(address_space_share(space), pieces[0].start, &change);
    struct halves high = split(low.above, mapping->end, &change);
    address_space_release(high.below, spares);
    struct address_space *result = low.below;
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        if (pieces[i].binary && pieces[i].start < pieces[i].end)
            result = join(result, new_node(&pieces[i], &change), &change);
    }
    result = join(result, high.above, &change);
    if (change.failed) {
        address_space_release(result, spares);
        return error_no_memory();
    }
    *ret = result;
    return NULL;
}
