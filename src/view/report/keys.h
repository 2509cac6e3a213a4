// The keys of a report: what can be a column, and what can tell the nodes of a graph apart.
#pragma once

#include "base/containers/buffer.h"
#include "profile/profile.h"
#include "view/report/options.h"

#define MAX_KEYS 48

enum key_source {
    // The items of these are the profile's tables, numbered as in `struct histogram_request`.
    KEY_OF_THREAD,
    KEY_OF_FRAME,
    KEY_OF_DETAIL,
    // A row's sums.
    KEY_TOTAL_SHARE,
    KEY_OWN_SHARE,
    KEY_KERNEL_SHARE, // Of its own weight, the part in the kernel.
    KEY_USER_SHARE,
    KEY_SAMPLES,
    KEY_PERIOD,
};
#define KEY_TABLE_COUNT (KEY_OF_DETAIL + 1)

// Values are equal, and sorted, by the first four fields in turn. Any text may be NULL.
struct key_value {
    const char *text;
    uint64_t number;
    const char *variant, *scope;
    uint64_t preference; // Of equal values, the highest is the one that is shown.
};

// What a key needs of the profile, and what its labels are like.
enum key_flag {
    KEY_COMMS = 1 << 0,
    KEY_PIDS = 1 << 1,
    KEY_TIDS = 1 << 2,
    KEY_CPUS = 1 << 3,
    KEY_HOSTS = 1 << 4,
    KEY_NAMES = 1 << 5, // Of functions.
    KEY_LINES = 1 << 6,
    KEY_ADDRESSES = 1 << 7,
    KEY_BRANCHES = 1 << 8,
    KEY_ACCESSES = 1 << 9,
    KEY_TRACE = 1 << 10,
    KEY_CORES = 1 << 11,
    KEY_LONG = 1 << 12,      // Names from source code, which can be of any length.
    KEY_NUMBERED = 1 << 13,  // A number, a colon and a name.
    KEY_FIRST_TAG = 1 << 16, // See KEY_TAG().
};

// What a report keeps in each slot of a thread's tags. view/report/tagger.c fills them.
enum tag_slot {
    TAG_TIME,
    TAG_CGROUP,
    TAG_PARENT,
    TAG_COMMAND_LINE,
    TAG_FIRST_FIELD, // The rest are for the fields of tracepoints.
};
#define MAX_FIELD_KEYS (MAX_TAGS - TAG_FIRST_FIELD)

#define KEY_TAG(slot) ((unsigned)KEY_FIRST_TAG << (slot))
#define KEY_ANY_TAG (~(KEY_TAG(0) - 1))
#define KEY_ANY_FIELD (~(KEY_TAG(TAG_FIRST_FIELD) - 1))

struct labelling {
    const struct profile *profile;
    bool is_brief, is_verbose, shows_nanoseconds; // As in `struct report_options`.
};

struct key {
    const char *name, *title;
    enum key_source source;
    unsigned flags; // enum key_flag
    struct key_value (*value)(const struct profile *profile, uint32_t item);
    // Appends the item's label, as printable text.
    void (*show)(const struct labelling *how, uint32_t item, struct buffer *out);
};

static inline bool key_is_sum(const struct key *key)
{
    return key->source >= KEY_TABLE_COUNT;
}

static inline bool key_is_share(const struct key *key)
{
    return key->source >= KEY_TOTAL_SHARE && key->source <= KEY_USER_SHARE;
}

// No key is in it twice.
struct key_list {
    const struct key *items[MAX_KEYS];
    size_t count;
};

// The index of the key, or the list's count.
size_t key_list_find(const struct key_list *list, const struct key *key);
void key_list_add(struct key_list *list, const struct key *key);

// As in perf, the start of a name will do, in either case. NULL if there is none.
const struct key *key_named(const char *name);
// NULL past the last.
const struct key *key_at(size_t index);
// What tells the rows of a column apart: its key, or a finer one where the labels show more.
const struct key *key_for_ranking(const struct key *key, const struct labelling *how);
// `index` is below MAX_FIELD_KEYS. It borrows the name.
struct key key_of_field(size_t index, const char *name);
const struct key *key_of_graph_nodes(enum graph_key key);

// Appends what the key "symbol" shows for a stray, unless it is brief or verbose. That ends in all
// the digits of the address.
void show_stray(uint64_t address, struct buffer *out);

size_t key_item_count(const struct profile *profile, enum key_source source);
