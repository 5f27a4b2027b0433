/*
 * Reads a range of rows in pages, region after region. After a split, a move, a dead server or an
 * expired lease, it goes on after the last row that it handed out: none is missed or repeated.
 *
 * A scanner is reused for any number of scans, by one thread at a time. One thread keeps many
 * servers busy by beginning a scan on each of several scanners before it reads from any.
 */
#pragma once

#include "kv/hbase/client/cell.h"
#include "kv/hbase/client/client.h"

struct hbase_scanner;

struct hbase_scan {
    struct slice table;
    /* The rows in [low, high), whatever the direction. An empty `high` is no end. */
    struct slice low;
    struct slice high;
    bool reverse;
    struct hbase_selection selection;
    /* The most rows in all; 0 for no limit. A scan that fits a page is one call for each region. */
    uint64_t limit;
    uint32_t page_rows;  /* The most rows in a page; 0 for no limit. */
    uint32_t page_bytes; /* About the most bytes; 0 for 1 MiB. A page never ends inside a row. */
    bool read_ahead;     /* Asks for the next page before it hands out this one. */
    bool bypass_cache;   /* Keeps the blocks that it reads out of the servers' caches. */
    /*
     * Makes one call, to the region that holds the scan's first row, which closes the scanner
     * there; so the scan has one page, perhaps empty. Repeated as a whole if that call fails.
     */
    bool single_call;
};

/* Lasts until the next call on its scanner. */
struct hbase_page {
    struct slice cells; /* A block of whole rows, all of one region, in the scan's order. */
    size_t row_count;
    const uint32_t *row_cells; /* How many cells each row has. */
    struct slice region_start;
    struct slice region_end; /* Empty for the last region. */
    bool is_first;
    bool is_last; /* The scan's range is known to have no further rows. */
};

MUST_USE enum status hbase_scanner_create(const struct hbase_caller *caller,
                                          struct hbase_scanner **scanner, struct error *err);
void hbase_scanner_destroy(struct hbase_scanner *scanner);

/* Ends any earlier scan, copies all of `scan`, and sends its first call without waiting. */
MUST_USE enum status hbase_scanner_begin(struct hbase_scanner *scanner,
                                         const struct hbase_scan *scan, struct error *err);
/* Waits for the next page. One without rows is the end. */
MUST_USE enum status hbase_scanner_fetch(struct hbase_scanner *scanner, struct hbase_page *page,
                                         struct error *err);
/* Gives up the scan, if there is one, and frees what it holds on the server. */
void hbase_scanner_end(struct hbase_scanner *scanner);
