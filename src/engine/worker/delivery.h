// The way of each record from its bytes to the sink: decoding, filters, its thread and its names.
#pragma once

#include "engine/worker/state.h"

MUST_USE struct error *deliver_entries(struct worker *worker, const struct batch *batch,
                                       struct pipeline_item *item);
MUST_USE struct error *deliver_sums(struct worker *worker, struct region_list regions);
// From then on, the worker postpones no more.
MUST_USE struct error *deliver_postponed(struct worker *worker);
