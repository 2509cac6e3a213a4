#include "cli/commands.h"

// UNWRITTEN
const struct command data_command = {.name = "data", .summary = ""};
