/* \chart and \regions: numbers drawn as bars. */
#include <math.h>

#include "cli/print/display.h"
#include "cli/shell/command.h"
#include "cli/tables.h"

#define BAR_WIDTH_MIN 8
#define BAR_WIDTH_MAX 60

struct series {
    size_t column;
    bool is_bar;
    bool is_size;
    double lowest;  /* At most 0. */
    double highest; /* At least 0. */
};

struct chart {
    struct arena *arena;
    const struct grid *data;
    LIST(struct series) series;
    size_t bar_width;
    struct grid drawn;
    struct buffer bar;
};

static enum status add_series(struct chart *chart, size_t column, bool is_bar, struct error *err)
{
    struct series series = {.column = column, .is_bar = is_bar};
    for (size_t row = 0; is_bar && row < chart->data->row_count; row++) {
        double value = grid_number(chart->data, row, column);
        if (isfinite(value)) {
            series.lowest = fmin(series.lowest, value);
            series.highest = fmax(series.highest, value);
        }
    }
    TRY_PUSH(chart->arena, &chart->series, err, series);
    return STATUS_OK;
}

/* Shares what the text leaves of the screen between the bars. */
static size_t choose_bar_width(const struct chart *chart, size_t screen_width)
{
    size_t taken = 0;
    size_t bars = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        size_t width = display_width(slice_of(chart->data->columns.items[series->column].name));
        for (size_t row = 0; row < chart->data->row_count; row++) {
            size_t cell_width = display_width(grid_cell(chart->data, row, series->column));
            width = MAX(width, cell_width);
        }
        taken += MAX(width, series->is_size ? strlen("1000 bytes") : 0) + (series->is_bar ? 6 : 3);
        bars += series->is_bar;
    }
    size_t share = taken < screen_width && bars > 0 ? (screen_width - taken) / bars : 0;
    return MAX(BAR_WIDTH_MIN, MIN(share, BAR_WIDTH_MAX));
}

/* Negative values grow to the left of an axis, in whole columns. */
static void add_bar(struct chart *chart, const struct series *series, double value)
{
    struct buffer *bar = &chart->bar;
    buffer_clear(bar);
    if (isfinite(value) && value != 0) {
        double scale = (double)chart->bar_width / (series->highest / 2 - series->lowest / 2) / 2;
        size_t axis = (size_t)fmin(ceil(-series->lowest * scale), (double)chart->bar_width);
        size_t length = value < 0 ? (size_t)fmin(ceil(-value * scale), (double)axis) : 0;
        buffer_repeat(bar, ' ', axis - length);
        display_append_bar(bar, 1, length);
        if (value > 0)
            display_append_bar(bar, value / series->highest, chart->bar_width - axis);
        while (bar->size > 0 && bar->data[bar->size - 1] == ' ')
            bar->size--;
    }
    grid_add_cell(&chart->drawn, buffer_slice(bar));
}

static enum status draw(struct chart *chart, struct shell *shell, struct error *err)
{
    const struct grid *data = chart->data;
    chart->bar_width = choose_bar_width(chart, output_screen(shell_output(shell)->file).width);
    for (size_t i = 0; i < chart->series.count; i++) {
        struct grid_column heading = data->columns.items[chart->series.items[i].column];
        TRY(grid_add_column(&chart->drawn, heading.name, heading.type, err));
        if (chart->series.items[i].is_bar)
            TRY(grid_add_column(&chart->drawn, "", BENNU_TEXT, err));
    }
    for (size_t row = 0; row < data->row_count; row++) {
        for (size_t i = 0; i < chart->series.count; i++) {
            const struct series *series = &chart->series.items[i];
            if (series->is_size)
                grid_add_size(&chart->drawn, grid_number(data, row, series->column));
            else
                grid_add_cell(&chart->drawn, grid_cell(data, row, series->column));
            if (series->is_bar)
                add_bar(chart, series, grid_number(data, row, series->column));
        }
        TRY(buffer_check(&chart->bar, err));
        TRY(grid_end_row(&chart->drawn, err));
    }
    struct print_options options = shell->print;
    shell->print.format = FORMAT_ALIGNED;
    shell->print.expanded = EXPANDED_OFF;
    enum status status = shell_print(shell, &chart->drawn, NULL, "", err);
    shell->print = options;
    return status;
}

static enum status draw_and_free(struct chart *chart, struct shell *shell, struct error *err)
{
    enum status status = draw(chart, shell, err);
    grid_free(&chart->drawn);
    buffer_free(&chart->bar);
    return status;
}

static enum status find_column(const struct grid *data, const char *name, size_t *column,
                               struct error *err)
{
    for (*column = 0; *column < data->columns.count; ++*column) {
        if (strcmp(data->columns.items[*column].name, name) == 0)
            return STATUS_OK;
    }
    return error_set(err, SQLSTATE_UNDEFINED_COLUMN, "\\chart: the result has no column \"%s\"",
                     name);
}

enum status command_chart(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    if (command->script->query.size > 0)
        TRY(statement_run(shell, script_take_query(command->script),
                          &(struct statement_options){.keep_only = true}, err));
    const struct grid *data = &shell->result;
    if (!shell->result_is_whole || data->columns.count == 0) {
        error_set(err, SQLSTATE_WRONG_STATE,
                  "\\chart: there is no result that is small enough to draw");
        return error_hint(err, "First run a query that gives labels and numbers.");
    }
    /* The first of several columns is the label, even if it holds numbers. */
    struct chart chart = {.arena = &command->arena, .data = data};
    size_t count = command->arguments.count > 0 ? command->arguments.count : data->columns.count;
    bool has_bar = false;
    for (size_t i = 0; i < count; i++) {
        size_t column = i;
        if (command->arguments.count > 0)
            TRY(find_column(data, command_argument(command, i), &column, err));
        bool is_bar = grid_is_numeric(data, column) && (i > 0 || count == 1);
        TRY(add_series(&chart, column, is_bar, err));
        has_bar |= is_bar;
    }
    if (!has_bar)
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                         "\\chart: the result has no column of numbers after its labels");
    return draw_and_free(&chart, shell, err);
}

static enum status draw_regions(struct command *command, struct grid *regions, struct error *err)
{
    enum { TABLE, REGION, START, ROWS, SIZE, READS, WRITES };
    static const char sql[] =
        "SELECT table_name AS \"table\", region_id AS region, start_key AS start, "
        "row_estimate AS \"rows\", bytes AS size, reads, writes FROM system.regions "
        "WHERE " PATTERN_MATCHES("table_name");
    const char *pattern = command_argument(command, 0);
    TRY(pattern_query(command->shell->client.conn, sql, pattern, regions, err));
    if (regions->row_count == 0)
        return error_set(err, SQLSTATE_UNDEFINED_TABLE,
                         "did not find any table or index named \"%s\"",
                         pattern != NULL ? pattern : "*");
    bool one_table = grid_is(regions, 0, TABLE, grid_text(regions, regions->row_count - 1, TABLE));
    struct chart chart = {.arena = &command->arena, .data = regions};
    for (size_t column = one_table ? REGION : TABLE; column <= WRITES; column++) {
        TRY(add_series(&chart, column, column >= SIZE, err));
        chart.series.items[chart.series.count - 1].is_size = column == SIZE;
    }
    return draw_and_free(&chart, command->shell, err);
}

enum status command_regions(struct command *command, struct error *err)
{
    struct grid regions = {0};
    enum status status = draw_regions(command, &regions, err);
    grid_free(&regions);
    return status;
}
