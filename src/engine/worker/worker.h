// Takes a batch from records to the sink: decodes, filters and resolves.
#pragma once

#include "base/pipeline.h"
#include "engine/batch.h"
#include "engine/filter/code_bitmap.h"
#include "engine/recording_private.h"
#include "engine/tally.h"

struct worker;

MUST_USE struct error *worker_create(struct recording *recording, struct sink *sink,
                                     struct shared_bitmap *dropped_code, unsigned index,
                                     struct worker **ret);
void worker_destroy(struct worker *worker);
DEFINE_OWNED(worker, worker_destroy)

// The timeline must be complete up to the batch's last record.
MUST_USE struct error *worker_run(struct worker *worker, struct batch *batch,
                                  struct pipeline_item *item);
// What it has summed and not yet named. After the last records, all of it must go into batches.
struct region_list worker_sums(const struct worker *worker);
// Does what it has postponed, and adds its counts. Call it after the last batch, from any thread.
MUST_USE struct error *worker_finish(struct worker *worker, struct tally *sum);
