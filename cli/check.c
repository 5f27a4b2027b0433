/* `bennu check`: CHECK TABLE for every table, going on past the damaged ones. */
#include <getopt.h>
#include <stdlib.h>

#include "cli/client.h"
#include "cli/print/grid.h"
#include "cli/print/output.h"
#include "cli/print/report.h"
#include "cli/subcommand.h"
#include "cli/tables.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/progress.h"

static enum status check_table(bennu_conn *conn, const struct grid *tables, size_t row,
                               struct error *err)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "CHECK TABLE ");
    tables_append_name(&sql, tables, row);
    progress_start();
    enum status status = client_exec_buffer(conn, &sql, err);
    progress_hide();
    buffer_free(&sql);
    return status;
}

static enum status check_tables(bennu_conn *conn, const struct grid *tables, struct error *err)
{
    struct output output;
    TRY(output_open(&output, NULL, err));
    size_t faulty = 0;
    for (size_t row = 0; row < tables->row_count; row++) {
        if (tables_is_view(tables, row))
            continue;
        bool sound = check_table(conn, tables, row, err) == STATUS_OK;
        TRY(interrupt_check(err));
        if (!sound)
            report_error(err);
        faulty += !sound;
        TRY(output_printf(&output, err, "%s.%s: %s\n", grid_text(tables, row, TABLES_SCHEMA),
                          grid_text(tables, row, TABLES_NAME), sound ? "ok" : "FAILED"));
    }
    if (faulty > 0)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "%zu table%s failed the check", faulty,
                         faulty == 1 ? "" : "s");
    return output_printf(&output, err, "ok\n");
}

int check_main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, "", options, NULL);
    if (option != -1)
        return option == 'h' ? usage_print() : usage_fail(NULL);
    if (optind == argc)
        return usage_fail("check needs the location of a database");

    struct client client = {0};
    struct grid tables = {0};
    struct error err;
    int code = EXIT_SUCCESS;
    bennu_options opening = {.must_exist = 1, .read_only = 1};
    if (client_open(&client, argv[optind], &opening, &err) != STATUS_OK)
        code = EXIT_CANNOT_OPEN;
    else if (tables_list(client.conn, argv + optind + 1, &tables, &err) != STATUS_OK ||
             check_tables(client.conn, &tables, &err) != STATUS_OK)
        code = EXIT_FAILURE;
    if (code != EXIT_SUCCESS)
        report_error(&err);
    grid_free(&tables);
    return client_close(&client) == STATUS_OK ? code : EXIT_FAILURE;
}
