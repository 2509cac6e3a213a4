// The manual and the shells' completion, made from the same tables as --help.
#pragma once

#include "cli/commands.h"
#include "cli/help.h"

void man_program(struct buffer *out);
void man_command(struct buffer *out, const struct command *command);
void markdown_commands(struct buffer *out);
void bash_completion(struct buffer *out);
void zsh_completion(struct buffer *out);
