/* `bennu serve`: the command line and the signals around server/. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/print/report.h"
#include "cli/subcommand.h"
#include "server/server.h"

static bool read_number(const char *text, long min, long max, int *number)
{
    char *end;
    long value = strtol(text, &end, 10);
    *number = (int)value;
    return end != text && *end == '\0' && value >= min && value <= max;
}

static bool read_option(int option, struct server_options *options)
{
    switch (option) {
    case 'H':
        options->host = optarg;
        return true;
    case 'k':
        options->socket_directory = optarg;
        return true;
    case 'C':
        options->tls_certificate = optarg;
        return true;
    case 'K':
        options->tls_key = optarg;
        return true;
    case 'p':
        return read_number(optarg, 0, UINT16_MAX, &options->port);
    case 'm':
        return read_number(optarg, 0, UINT16_MAX, &options->metrics_port);
    case 'c':
        return read_number(optarg, 1, 1000000, &options->max_connections);
    case 'l':
        return read_number(optarg, 1, INT_MAX, &options->login_timeout);
    case 's':
        return read_number(optarg, 0, INT_MAX, &options->send_timeout);
    default:
        return read_number(optarg, -1, INT_MAX, &options->slow_query);
    }
}

static void explain_first_user(bennu_conn *conn, const char *location,
                               const struct server_options *options, int port)
{
    bennu_stmt *stmt;
    if (bennu_prepare(conn, "SELECT FROM system.roles WHERE can_login AND has_password", &stmt) ==
            BENNU_OK &&
        bennu_step(stmt) == BENNU_DONE)
        fprintf(
            stderr,
            "No user can log in over TCP yet. Create one with\n"
            "    CREATE USER ada SUPERUSER PASSWORD '...';\n"
            "in the shell while the server is stopped (bennu %s), or now through the local socket\n"
            "(psql -h %s -p %d -U bennu).\n",
            location, options->socket_directory, port);
    bennu_finalize(stmt);
}

static enum status serve(struct client *client, const char *location,
                         const struct server_options *options, int stop_fd, struct error *err)
{
    struct server *server;
    TRY(server_open(client->db, options, &server, err));
    explain_first_user(client->conn, location, options, server_port(server));
    bennu_disconnect(client->conn);
    client->conn = NULL;
    server_run(server, stop_fd);
    server_close(server);
    return STATUS_OK;
}

/* Readable once the process has been told to stop. Threads that start later inherit the mask. */
static int watch_signals(void)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

int serve_main(int argc, char **argv)
{
    static const struct option known[] = {{"host", required_argument, NULL, 'H'},
                                          {"port", required_argument, NULL, 'p'},
                                          {"socket-dir", required_argument, NULL, 'k'},
                                          {"tls-cert", required_argument, NULL, 'C'},
                                          {"tls-key", required_argument, NULL, 'K'},
                                          {"metrics-port", required_argument, NULL, 'm'},
                                          {"max-connections", required_argument, NULL, 'c'},
                                          {"login-timeout", required_argument, NULL, 'l'},
                                          {"send-timeout", required_argument, NULL, 's'},
                                          {"slow-query-ms", required_argument, NULL, 'q'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct server_options options = SERVER_DEFAULTS;
    for (int option; (option = getopt_long(argc, argv, "p:", known, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? usage_print() : usage_fail(NULL);
        if (!read_option(option, &options)) {
            char problem[128];
            error_print(problem, sizeof problem,
                        "\"%s\" is not a number in the range that its option takes", optarg);
            return usage_fail(problem);
        }
    }
    if (optind != argc - 1)
        return usage_fail("serve needs the location of one database");

    struct client client = {0};
    struct error err;
    int code = EXIT_FAILURE;
    int stop_fd = watch_signals();
    if (stop_fd < 0)
        error_system(&err, errno, "could not watch for signals");
    else if (client_open(&client, argv[optind], &(bennu_options){0}, &err) != STATUS_OK)
        code = EXIT_CANNOT_OPEN;
    else if (serve(&client, argv[optind], &options, stop_fd, &err) == STATUS_OK)
        code = EXIT_SUCCESS;
    if (code != EXIT_SUCCESS)
        report_error(&err);
    if (stop_fd >= 0)
        close(stop_fd);
    return client_close(&client) == STATUS_OK ? code : EXIT_FAILURE;
}
