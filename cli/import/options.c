#include <getopt.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/import/import.h"
#include "cli/print/report.h"
#include "cli/subcommand.h"

static const struct option flags[] = {
    {"date-order", required_argument, NULL, 'o'},
    {"decimal", required_argument, NULL, 'm'},
    {"delimiter", required_argument, NULL, 'd'},
    {"encoding", required_argument, NULL, 'e'},
    {"format", required_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"ignore-extra", no_argument, NULL, 'i'},
    {"key", required_argument, NULL, 'k'},
    {"no-header", no_argument, NULL, 'H'},
    {"null", required_argument, NULL, 'n'},
    {"quiet", no_argument, NULL, 'q'},
    {"rejects", required_argument, NULL, 'r'},
    {"skip", required_argument, NULL, 's'},
    {"type", required_argument, NULL, 't'},
    {"upsert", no_argument, NULL, 'u'},
    {0},
};

static enum status refuse(const char *flag, const char *wanted, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "--%s takes %s, not \"%s\"", flag,
                     wanted, optarg);
}

static enum status read_format(struct import_options *options, struct error *err)
{
    bool is_json = strcasecmp(optarg, "jsonl") == 0 || strcasecmp(optarg, "json") == 0;
    if (strcasecmp(optarg, "tsv") == 0)
        options->delimiter = '\t';
    else if (!is_json && strcasecmp(optarg, "csv") != 0)
        return refuse("format", "csv, tsv or jsonl", err);
    options->format = is_json ? FILE_JSON_LINES : FILE_CSV;
    return STATUS_OK;
}

static enum status read_date_order(struct import_options *options, struct error *err)
{
    static const char *const names[] = {
        [ORDER_YMD] = "ymd", [ORDER_DMY] = "dmy", [ORDER_MDY] = "mdy"};
    for (options->date_order = 0; options->date_order < ORDER_UNKNOWN; options->date_order++) {
        if (strcasecmp(optarg, names[options->date_order]) == 0)
            return STATUS_OK;
    }
    return refuse("date-order", "dmy, mdy or ymd", err);
}

static enum status read_value(int flag, struct arena *arena, struct import_options *options,
                              struct error *err)
{
    char *end;
    switch (flag) {
    case 'f':
        return read_format(options, err);
    case 'o':
        return read_date_order(options, err);
    case 'm':
        options->decimal_mark = optarg[0];
        return strcmp(optarg, ".") == 0 || strcmp(optarg, ",") == 0
                   ? STATUS_OK
                   : refuse("decimal", ". or ,", err);
    case 'd': {
        const char *text = strcmp(optarg, "\\t") == 0 || strcmp(optarg, "tab") == 0 ? "\t" : optarg;
        options->delimiter = text[0];
        return strlen(text) == 1 && strchr("\"\r\n", *text) == NULL
                   ? STATUS_OK
                   : refuse("delimiter", "one character", err);
    }
    case 's':
        options->skip = strtol(optarg, &end, 10);
        return end > optarg && *end == '\0' && options->skip >= 0
                   ? STATUS_OK
                   : refuse("skip", "a number of lines", err);
    case 'n':
        TRY_PUSH(arena, &options->null_texts, err, optarg);
        return STATUS_OK;
    case 't':
        TRY_PUSH(arena, &options->types, err, optarg);
        return strchr(optarg, '=') != NULL ? STATUS_OK : refuse("type", "COLUMN=TYPE", err);
    default:
        options->key = flag == 'k' ? optarg : options->key;
        options->rejects = flag == 'r' ? optarg : options->rejects;
        options->encoding = flag == 'e' ? optarg : options->encoding;
        options->upsert |= flag == 'u';
        options->no_header |= flag == 'H';
        options->ignore_extra |= flag == 'i';
        options->quiet |= flag == 'q';
        options->help |= flag == 'h';
        return STATUS_OK;
    }
}

enum status import_options_read(int argc, char **argv, struct arena *arena, const char **location,
                                struct import_options *options, struct error *err)
{
    *options = (struct import_options){.date_order = ORDER_UNKNOWN, .skip = -1};
    optind = 0;
    for (int flag; (flag = getopt_long(argc, argv, ":q", flags, NULL)) != -1;) {
        if (flag == '?' || flag == ':') {
            error_set(err, SQLSTATE_SYNTAX_ERROR,
                      flag == '?' ? "import has no option \"%s\""
                                  : "the option \"%s\" needs a value",
                      argv[optind - 1]);
            return error_hint(err, "\"bennu --help\" lists the options.");
        }
        TRY(read_value(flag, arena, options, err));
    }
    if (options->help)
        return STATUS_OK;
    if (location != NULL && optind < argc)
        *location = argv[optind++];
    if (optind + 2 > argc) {
        error_set(err, SQLSTATE_SYNTAX_ERROR, "import needs %sa table and a file",
                  location != NULL ? "a location, " : "");
        return error_hint(err, "The file - is standard input.");
    }
    options->table = argv[optind];
    options->paths = argv + optind + 1;
    options->path_count = (size_t)(argc - optind - 1);
    return STATUS_OK;
}

int import_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct import_options options;
    struct client client = {0};
    struct output output;
    struct error err;
    const char *location = NULL;
    int code = EXIT_SUCCESS;
    if (import_options_read(argc, argv, &arena, &location, &options, &err) != STATUS_OK)
        code = EXIT_FAILURE;
    else if (options.help)
        usage_print();
    else if (client_open(&client, location, &(bennu_options){0}, &err) != STATUS_OK)
        code = EXIT_CANNOT_OPEN;
    else if (output_open(&output, NULL, &err) != STATUS_OK ||
             import_run(client.conn, &options, &output, &err) != STATUS_OK)
        code = EXIT_FAILURE;
    if (code != EXIT_SUCCESS)
        report_error(&err);
    arena_free(&arena);
    return client_close(&client) == STATUS_OK ? code : EXIT_FAILURE;
}
