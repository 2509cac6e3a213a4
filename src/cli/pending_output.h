// An output that appears under its name only when it is complete.
//
// It is written under a hidden name beside the final one, and that is removed after a failure or a
// signal. Standard output, a FIFO and a device are written directly. Only one may exist at a time.
//
//     SCOPED(pending_output_discard) struct pending_output output = {0};
//     TRY(pending_output_begin(&output, &request));
//     TRY(write_something(output.to));
//     TRY(pending_output_publish(&output));
#pragma once

#include <limits.h>

#include "base/file.h"
#include "profile/profile.h"

struct output_request {
    const char *path;             // "-" is standard output.
    struct recording_list inputs; // An output that would change one of these is refused.
    bool may_replace;             // -f
    bool is_directory;            // A CTF trace. No other kind of folder is ever replaced.
    bool is_binary;               // Refused on a terminal.
    bool is_private;              // For its owner's eyes only.
};

// All zeros to begin with.
struct pending_output {
    struct destination to;
    bool is_direct; // Not a new file or directory: it may be a pipe.
    bool owns_descriptor, may_replace, is_directory;
    char final_path[PATH_MAX];
    char hidden_path[PATH_MAX]; // Empty when there is nothing to remove.
};

MUST_USE struct error *pending_output_begin(struct pending_output *output,
                                            const struct output_request *request);
// Closes the output and gives it its name.
MUST_USE struct error *pending_output_publish(struct pending_output *output);
// Removes what was not published.
void pending_output_discard(struct pending_output *output);
