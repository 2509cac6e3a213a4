// The DWARF expressions that call frame information may use.
#pragma once

#include "unwind/machine.h"

#define MAX_EXPRESSION_STEPS 256
#define MAX_EXPRESSION_DEPTH 32

// `first_value` is pushed beforehand, unless it is NULL.
MUST_USE enum step expression_evaluate(struct span expression, const uint64_t *first_value,
                                       const struct register_file *registers,
                                       const struct stack_copy *stack, uint64_t *ret);
