// The general way up one frame: any row of call frame information, with all registers.
#pragma once

#include "unwind/architecture.h"
#include "unwind/cfi_row.h"

// Turns the registers of a frame into those of its caller. They change only with STEP_DONE.
MUST_USE enum step evaluate_row(const struct architecture *architecture, const struct cfi_row *row,
                                const struct stack_copy *stack, struct register_file *registers);
