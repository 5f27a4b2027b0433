#include "exec/commands/command.h"
#include "exec/commands/named.h"
#include "planner/planner.h"

static enum status read_options(const syntax_option_list *list, struct explain_options *options,
                                bool *analyze, struct error *err)
{
    /* ANALYZE always shows time, bytes and a summary, and the plan is always shown in full. */
    static const char *const known[] = {"analyze", "buffers", "costs", "format", "verbose", NULL};
    static const char *const formats[] = {"text", "json", NULL};
    *options = (struct explain_options){.costs = true};
    *analyze = false;
    TRY(options_check(list, known, err));
    for (size_t i = 0; i < list->count; i++) {
        const struct syntax_option *option = &list->items[i];
        int64_t format;
        bool on;
        if (option_is(option, "format")) {
            TRY(option_choice(option, formats, &format, err));
            options->json = format == 1;
            continue;
        }
        TRY(option_boolean(option, &on, err));
        if (option_is(option, "analyze"))
            *analyze = on;
        else if (option_is(option, "costs"))
            options->costs = on;
    }
    return STATUS_OK;
}

enum status command_describe_explain(struct statement *statement, struct error *err)
{
    static const char *const names[] = {"QUERY PLAN"};
    static const struct type json = {.id = TYPE_JSON};
    struct explain_options options;
    bool analyze;
    TRY(read_options(&statement->syntax->options, &options, &analyze, err));
    TRY(command_describe_text(statement, names, 1, err));
    if (options.json)
        statement->shape.types = &json;
    return STATUS_OK;
}

static enum status run_measured(struct program *program, struct explain_options *options,
                                struct error *err)
{
    struct row_store *returned = NULL;
    uint64_t count;
    if (program->write != NULL && program->shape.has_rows)
        TRY(row_store_create(program->execution, program->shape.types, program->shape.count,
                             &returned, err));
    int64_t start = clock_monotonic();
    enum status status = program_run(program, returned, &count, err);
    options->micros = clock_monotonic() - start;
    row_store_free(returned);
    TRY(status);
    options->counters = program->write != NULL ? writer_counters(program->writer)
                                               : runner_counters(program->runner);
    return STATUS_OK;
}

static enum status explain(struct statement *statement, struct program *program,
                           struct explain_options *options, struct buffer *text, struct error *err)
{
    TRY(program_open(program, program->execution->analyze, err));
    if (program->execution->analyze)
        TRY(run_measured(program, options, err));
    if (program->write != NULL)
        TRY_ALLOC(options->action =
                      arena_printf(&statement->run_arena, "%s %s", program_verb(program),
                                   program->write->table->name),
                  err);
    struct plan_request request = program_plan_request(program);
    TRY(plan_explain(text, program->plan, &request, options, err));
    return buffer_check(text, err);
}

static enum status add_lines(struct statement *statement, struct slice text, struct error *err)
{
    for (const char *end; text.size > 0 && (end = memchr(text.data, '\n', text.size)) != NULL;) {
        struct value line = value_bytes(slice_make(text.data, (size_t)(end - text.data)));
        TRY(row_store_add(statement->rows, &line, err));
        text = slice_skip(text, line.bytes.size + 1);
    }
    return STATUS_OK;
}

enum status command_explain(struct statement *statement, struct error *err)
{
    const struct syntax_statement *inner = statement->syntax->inner;
    struct statement *source = statement;
    if (inner->kind == SYNTAX_EXECUTE)
        TRY(named_bind_execute(statement, inner, &source, err));
    else if (inner->kind != SYNTAX_QUERY && inner->kind != SYNTAX_WRITE)
        return error_set(err, SQLSTATE_UNSUPPORTED, "only queries and writes can be explained");

    /* A program of its own, so that the plan is fresh and the counters are this run's. */
    struct execution execution = statement->execution;
    execution.parameters = source->values;
    struct program program = {&execution, source->program.reading, source->program.writing,
                              source->program.parameters};
    struct explain_options options;
    struct buffer *text;
    TRY(read_options(&statement->syntax->options, &options, &execution.analyze, err));
    TRY(command_buffer(statement, &text, err));
    enum status status = explain(statement, &program, &options, text, err);
    program_clear(&program);
    TRY(status);
    return options.json ? command_add_text(statement, text, err)
                        : add_lines(statement, buffer_slice(text), err);
}
