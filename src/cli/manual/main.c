// A tool of the build: writes the manual and the completion scripts into a folder.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/manual/manual.h"

static struct error *save(const char *folder, const char *name, struct buffer *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(errno, "%s", path);
    return destination_flush(&(struct destination){fd, path}, text);
}

static struct error *write_manual(const char *folder)
{
    static const struct {
        const char *name;
        void (*write)(struct buffer *out);
    } files[] = {
        {"perfmill.1", man_program},
        {"commands.md", markdown_commands},
        {"perfmill.bash", bash_completion},
        {"_perfmill", zsh_completion},
    };
    SCOPED(buffer_free) struct buffer text = {0};
    for (const struct command *const *command = all_commands; *command; command++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "perfmill-%s.1", (*command)->name);
        man_command(&text, *command);
        TRY(save(folder, name, &text));
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        files[i].write(&text);
        TRY(save(folder, files[i].name, &text));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    OWNED(error) *error = argc == 2 ? write_manual(argv[1]) : error_usage("give one folder");
    if (error)
        fprintf(stderr, "%s: %s\n", argv[0], error->message);
    return error ? EXIT_FAILED : EXIT_DONE;
}
