#include "cli/commands.h"

// UNWRITTEN
const struct command record_command = {.name = "record", .summary = ""};
