#include <stdio.h>
#include <stdlib.h>

#include "cli/subcommand.h"

static const char usage[] =
    "Bennu: PostgreSQL-style SQL over wide-column storage.\n"
    "\n"
    "Usage:\n"
    "  bennu LOCATION [OPTION...]             run SQL; LOCATION is a directory, made if absent,\n"
    "                                         or hbase://HOST:PORT[,HOST:PORT][/NAME]\n"
    "  bennu import LOCATION TABLE FILE...    load CSV, TSV or JSON Lines, plain or gzipped\n"
    "  bennu dump LOCATION [TABLE...]         write SQL that restores the database\n"
    "  bennu check LOCATION [TABLE...]        verify checksums, order and indexes\n"
    "  bennu serve LOCATION                   serve it to PostgreSQL clients\n"
    "\n"
    "Running SQL (without -c or -f, standard input is read):\n"
    "  -c, --command=SQL          run statements or backslash commands\n"
    "  -f, --file=FILE            run a script; - is standard input\n"
    "  -1, --single-transaction   run all of them in one transaction\n"
    "  -v, --set=NAME=VALUE       set a variable; ON_ERROR_STOP=0 goes on after errors\n"
    "      --read-only            change no file, and refuse writes\n"
    "  -X, --no-rc                do not run ~/.bennurc\n"
    "\n"
    "Output:\n"
    "  -A, --no-align             unaligned\n"
    "      --csv, --json, --markdown\n"
    "  -t, --tuples-only          rows without header and footer\n"
    "  -x, --expanded             one line for each column\n"
    "  -F, --field-separator=S    for unaligned output (default |); -z is a zero byte\n"
    "  -R, --record-separator=S   for unaligned output (default a line break); -0 is a zero byte\n"
    "  -P, --pset=NAME[=VALUE]    any option of \\pset, such as null=TEXT\n"
    "  -o, --output=FILE          write results to a file, or to |COMMAND\n"
    "  -q, --quiet                no command tags or confirmations\n"
    "  -a, --echo-all             print input as it is read\n"
    "  -e, --echo-queries         print statements as they run\n"
    "\n"
    "Import (FILE may be - for standard input; a missing table is created):\n"
    "      --key=A,B              the primary key of a new table\n"
    "      --upsert               keep the last row of each key, rather than fail\n"
    "      --rejects=FILE         load the good rows, and write the bad ones here\n"
    "      --format=FORMAT        csv, tsv or jsonl\n"
    "      --delimiter=C          the character between fields\n"
    "      --no-header            the first row is data\n"
    "      --skip=N               pass over N lines before the header\n"
    "      --null=TEXT            a text that stands for NULL, besides the empty field\n"
    "      --date-order=ORDER     dmy, mdy or ymd, for dates such as 03/04/2026\n"
    "      --decimal=C            . or , for numbers such as 1,234\n"
    "      --type=COLUMN=TYPE     the type of one column of a new table\n"
    "      --ignore-extra         leave out the columns that the table lacks\n"
    "      --encoding=NAME        the files' encoding, if it is not UTF-8\n"
    "\n"
    "Serve:\n"
    "      --host=HOST, --port=N  where to listen (default localhost, 5432)\n"
    "      --socket-dir=DIR       where the owner's socket goes (default /tmp)\n"
    "      --tls-cert=FILE, --tls-key=FILE   needed for any address but loopback\n"
    "      --max-connections=N    (default 1024)\n"
    "      --login-timeout=S      seconds to log in (default 30)\n"
    "      --send-timeout=S       seconds that a client may leave its results unread (default 60)\n"
    "      --slow-query-ms=N      log statements that take this long (default 1000; -1 for none)\n"
    "      --metrics-port=N       serve Prometheus metrics on loopback\n"
    "\n"
    "Dump:\n"
    "  -s, --schema-only          no rows\n"
    "  -a, --data-only            no definitions\n"
    "\n"
    "  -V, --version              print the version\n"
    "  -?, --help                 print this help; in the shell, try \\? and \\h\n"
    "\n"
    "Exit status: 0 success, 1 failure, 2 the database did not open, 3 a script failed.\n";

int usage_print(void)
{
    fputs(usage, stdout);
    return EXIT_SUCCESS;
}

int usage_fail(const char *problem)
{
    if (problem != NULL)
        fprintf(stderr, "bennu: %s\n", problem);
    fputs("Try \"bennu --help\" for more information.\n", stderr);
    return EXIT_FAILURE;
}
