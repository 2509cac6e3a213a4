// The thread between the drains and the packers. It passes batches through the annotator, and
// decides where rounds, files and the parts of a history end.
#pragma once

#include "record/batch_queue.h"
#include "record/packers.h"

// All borrowed.
struct sequencer_surroundings {
    const struct output_settings *settings;
    struct batch_queue *queue;
    unsigned source_count;
    struct annotator *annotator;
    const struct event *kernel_event; // Describes the kernel's mappings, or is NULL to omit them.
    struct packers *packers;
    const struct output *output;
    struct halt *halt;
    struct notifier *notifier;
};

struct sequencer;

MUST_USE struct error *sequencer_start(struct sequencer_surroundings surroundings,
                                       struct sequencer **ret);
// Ends the file, or dumps the history, once all that has happened until now is in it.
void sequencer_end_file(struct sequencer *sequencer);
// Closes the queue, passes on all that is left and frees the thread, which may be NULL.
void sequencer_stop(struct sequencer *sequencer);
