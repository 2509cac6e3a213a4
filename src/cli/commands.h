// The program's commands.
#pragma once

#include "cli/command.h"

extern const struct command record_command, report_command, script_command, convert_command,
    data_command, check_command, diff_command, list_command, evlist_command, buildid_list_command;
