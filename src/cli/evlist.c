#include "cli/commands.h"

// UNWRITTEN
const struct command evlist_command = {.name = "evlist", .summary = ""};
