#include "record/sample_names.h"

#include "perfdata/callchain.h"

static ALWAYS_INLINE struct error *name_address(struct sample_namer *namer,
                                                const struct address_space *space, uint64_t address)
{
    struct found_mapping *found = &namer->found[address >> 63];
    if (found->space != space || address < found->mapping.start || address >= found->mapping.end) {
        const struct mapping *mapping = address_space_find(space, address);
        if (!mapping)
            return NULL;
        *found = (struct found_mapping){space, *mapping};
    }
    return name_collector_add(namer->collector, found->mapping.binary,
                              address - found->mapping.bias);
}

static ALWAYS_INLINE struct error *name_return(struct sample_namer *namer,
                                               const struct address_space *space, uint64_t address)
{
    struct recent_return *recent = &namer->returns[hash_u64(address) % RECENT_RETURNS];
    if (recent->address == address && recent->space == space)
        return NULL;
    *recent = (struct recent_return){space, address};
    return name_address(namer, space, address - 1);
}

static struct error *name_chain(struct sample_namer *namer, const struct sample *sample,
                                const struct thread_state *thread, const struct address_space *own)
{
    const struct address_space *space = own;
    bool is_return = false;
    for (size_t i = 0; i < sample->chain.size / sizeof(uint64_t); i++) {
        uint64_t entry = span_u64(sample->chain, i);
        if (chain_is_marker(entry))
            space = entry == (uint64_t)PERF_CONTEXT_USER     ? thread->user
                    : entry == (uint64_t)PERF_CONTEXT_KERNEL ? thread->kernel
                                                             : NULL;
        else if (is_return)
            TRY(name_return(namer, space, entry));
        else if (entry != sample->ip || space != own)
            TRY(name_address(namer, space, entry));
        is_return = !chain_is_marker(entry);
    }
    return NULL;
}

// A branch does not say in which space its ends lie.
static struct error *name_branches(struct sample_namer *namer, const struct sample *sample,
                                   const struct address_space *space)
{
    for (size_t i = 0; i < sample_branch_count(sample); i++) {
        struct branch branch = sample_branch(sample, i);
        TRY(name_address(namer, space, branch.from));
        TRY(name_address(namer, space, branch.to));
    }
    return NULL;
}

struct error *collect_sample_names(struct sample_namer *namer, const struct sample *sample,
                                   const struct thread_state *thread)
{
    uint8_t mode = sample_mode(sample);
    const struct address_space *own = mode == PERF_RECORD_MISC_USER     ? thread->user
                                      : mode == PERF_RECORD_MISC_KERNEL ? thread->kernel
                                                                        : NULL;
    TRY(name_address(namer, own, sample->ip));
    TRY(name_chain(namer, sample, thread, own));
    if (!sample->branches.size)
        return NULL;
    TRY(name_branches(namer, sample, thread->user));
    return name_branches(namer, sample, thread->kernel);
}
