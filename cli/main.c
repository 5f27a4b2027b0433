#include <string.h>

#include "cli/subcommand.h"

static const struct {
    const char *name;
    subcommand_fn *run;
} subcommands[] = {
    {"import", import_main},
    {"dump", dump_main},
    {"check", check_main},
    {"serve", serve_main},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++) {
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return subcommands[i].run(argc - 1, argv + 1);
    }
    return shell_main(argc, argv);
}
