// At first every worker needs the same few binaries, whose names and debug information take long to
// load, and in the order of the samples all would wait for one after another. So a worker first
// goes through its batch, and looks up one address in each binary that no other has claimed. If it
// would then still have to wait for another, it loads the kernel's names, and the debug information
// of the files in which the recording's stored names promise samples.
//
// A file's faults are told only when a sample asks for it, so this changes no result and no notice.
#pragma once

#include "engine/worker/state.h"

// Only for a worker that names the place of every sample.
void preload_binaries(struct worker *worker, const entry_list *entries);
