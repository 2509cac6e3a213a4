#include "record/sample_names.h"

#include "perfdata/callchain.h"

struct naming {
    struct name_collector *collector;
    const struct address_space *space;
    const struct mapping *mapping; // The one found last in `space`, or NULL.
};

static ALWAYS_INLINE struct error *name_address(struct naming *naming, uint64_t address,
                                                bool is_return)
{
    const struct mapping *mapping = naming->mapping;
    if (!mapping || address < mapping->start || address >= mapping->end) {
        mapping = address_space_find(naming->space, address);
        if (!mapping)
            return NULL;
        naming->mapping = mapping;
    }
    return name_collector_add(naming->collector, mapping->binary,
                              address - mapping->bias - is_return);
}

static void enter_space(struct naming *naming, const struct address_space *space)
{
    if (space != naming->space)
        *naming = (struct naming){naming->collector, space};
}

static struct error *name_chain(struct naming *naming, struct span chain,
                                const struct thread_state *thread)
{
    bool is_return = false;
    for (size_t i = 0; i < chain.size / sizeof(uint64_t); i++) {
        uint64_t entry = span_u64(chain, i);
        if (chain_is_marker(entry))
            enter_space(naming, entry == (uint64_t)PERF_CONTEXT_USER     ? thread->user
                                : entry == (uint64_t)PERF_CONTEXT_KERNEL ? thread->kernel
                                                                         : NULL);
        else
            TRY(name_address(naming, entry, is_return));
        is_return = !chain_is_marker(entry);
    }
    return NULL;
}

// A branch does not say in which space its ends lie.
static struct error *name_branches(struct naming *naming, const struct sample *sample,
                                   const struct address_space *space)
{
    enter_space(naming, space);
    for (size_t i = 0; i < sample_branch_count(sample); i++) {
        struct branch branch = sample_branch(sample, i);
        TRY(name_address(naming, branch.from, false));
        TRY(name_address(naming, branch.to, false));
    }
    return NULL;
}

struct error *collect_sample_names(struct name_collector *collector, const struct sample *sample,
                                   const struct thread_state *thread)
{
    struct naming naming = {collector};
    uint8_t mode = sample_mode(sample);
    enter_space(&naming, mode == PERF_RECORD_MISC_USER     ? thread->user
                         : mode == PERF_RECORD_MISC_KERNEL ? thread->kernel
                                                           : NULL);
    TRY(name_address(&naming, sample->ip, false));
    TRY(name_chain(&naming, sample->chain, thread));
    if (!sample->branches.size)
        return NULL;
    TRY(name_branches(&naming, sample, thread->user));
    return name_branches(&naming, sample, thread->kernel);
}
