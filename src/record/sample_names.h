// Asks for the name of every address that a reader will look up for a sample.
#pragma once

#include "perfdata/sample.h"
#include "symbols/name_collector.h"
#include "timeline/timeline.h"

MUST_USE struct error *collect_sample_names(struct name_collector *collector,
                                            const struct sample *sample,
                                            const struct thread_state *thread);
