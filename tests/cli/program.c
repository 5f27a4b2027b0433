#include "tests/cli/program.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "tests/scratch.h"

static char folder[PATH_MAX];
static struct arena texts;

int program_setup(void **state)
{
    (void)state;
    scratch_create(folder);
    const char *path = getenv("PATH");
    if (path == NULL || strncmp(path, "bin:", 4) != 0)
        setenv("PATH", arena_printf(&texts, "bin:%s", path != NULL ? path : "/usr/bin:/bin"), 1);
    setenv("HOME", folder, 1);
    unsetenv("BENNU_HISTORY");
    unsetenv("NO_COLOR");
    return chdir(folder) != 0 || mkdir("bin", 0700) != 0 ||
           symlink(BENNU_PROGRAM, "bin/bennu") != 0;
}

int program_teardown(void **state)
{
    (void)state;
    arena_free(&texts);
    scratch_remove(folder);
    return 0;
}

static const char *read_file(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "r");
    if (file == NULL || fstat(fileno(file), &status) != 0)
        test_fail("cannot read %s", path);
    char *text = arena_calloc(&texts, (size_t)status.st_size + 1, 1);
    assert_int_equal(fread(text, 1, (size_t)status.st_size, file), status.st_size);
    fclose(file);
    return text;
}

struct outcome run(const char *format, ...)
{
    char command[16384];
    va_list arguments;
    va_start(arguments, format);
    assert_true(vsnprintf(command, sizeof command, format, arguments) < (int)sizeof command);
    va_end(arguments);
    int status = system(arena_printf(&texts, "(%s\n) </dev/null >.out 2>.err", command));
    struct outcome outcome = {WEXITSTATUS(status), read_file(".out"), read_file(".err")};
    if (!WIFEXITED(status) || outcome.code > 128 || strstr(outcome.err, "Sanitizer") != NULL ||
        strstr(outcome.err, "runtime error") != NULL)
        test_fail("%s\ncrashed:\n%s", command, outcome.err);
    return outcome;
}

const char *succeeded(struct outcome outcome, const char *file, int line)
{
    if (outcome.code != 0)
        test_fail("%s:%d: exit code %d:\n%s", file, line, outcome.code, outcome.err);
    return outcome.out;
}

void write_file(const char *path, struct slice content)
{
    FILE *file = fopen(path, "w");
    if (file == NULL)
        test_fail("cannot write %s", path);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

const char *rows_of(const char *sql)
{
    write_text(".sql", sql);
    return output_of("bennu db -qAt -P null=NULL -f .sql");
}
