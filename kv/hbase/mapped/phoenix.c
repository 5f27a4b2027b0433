/*
 * Reads Apache Phoenix's catalog, the table SYSTEM.CATALOG. Its rowkey is a tenant, a schema, a
 * table, a column and a family, each ended by a zero byte, of which those at the end are dropped.
 * A table's own row has no column. Numbers are big-endian with the sign bit flipped.
 */
#include "kv/hbase/client/scan.h"
#include "kv/hbase/mapped/foreign.h"
#include "kv/hbase/read/decoder.h"

#define TYPE_VIEW "v"
#define STORAGE_CELL_ARRAY 2
#define SORT_DESCENDING 1

static struct slice find_value(const struct raw_row *row, const char *qualifier)
{
    struct slice cells = row->cells;
    for (struct hbase_cell cell; hbase_cell_next(&cells, &cell);)
        if (slice_equal(cell.qualifier, slice_of(qualifier)))
            return cell.value;
    return SLICE("");
}

/* 0 if the row has none. */
static int32_t find_number(const struct raw_row *row, const char *qualifier)
{
    struct slice bytes = find_value(row, qualifier);
    if (bytes.size == 0 || bytes.size > sizeof(int32_t))
        return 0;
    return (int32_t)key_integer(key_head(bytes), (struct key_part){.width = (uint8_t)bytes.size});
}

static void read_table(const struct raw_row *row, struct foreign_table *table)
{
    /* A view of Phoenix's over the table is one reading of it, which says nothing of its bytes. */
    struct slice type = find_value(row, "TABLE_TYPE");
    table->is_phoenix = type.size > 0 && !slice_equal(type, SLICE(TYPE_VIEW));
    if (!table->is_phoenix)
        return;
    table->salt_buckets = (uint32_t)MAX(find_number(row, "SALT_BUCKETS"), 0);
    table->packs_cells = find_number(row, "IMMUTABLE_STORAGE_SCHEME") == STORAGE_CELL_ARRAY;
    table->numbers_qualifiers = find_number(row, "ENCODING_SCHEME") != 0;
}

/* `names` is what follows the table's name in the rowkey. */
static enum status read_column(const struct raw_row *row, struct slice names, struct arena *arena,
                               struct foreign_table *table, struct error *err)
{
    struct phoenix_column column = {
        .qualifier = find_value(row, "COLUMN_QUALIFIER"),
        .type = find_number(row, "DATA_TYPE"),
        .size = find_number(row, "COLUMN_SIZE"),
        .key_position = find_number(row, "KEY_SEQ"),
        .descending = find_number(row, "SORT_ORDER") == SORT_DESCENDING,
        .has_default = find_value(row, "COLUMN_DEF").size > 0,
    };
    TRY_ALLOC(column.name = arena_text(arena, names), err);
    size_t size = strlen(column.name);
    if (size == 0 || column.type == 0)
        return STATUS_OK; /* A link to an index or a view. */
    column.family = column.name + MIN(size + 1, names.size);
    if (column.qualifier.size == 0)
        column.qualifier = slice_of(column.name);
    TRY_ALLOC(column.qualifier.data =
                  arena_copy(arena, column.qualifier.data, column.qualifier.size),
              err);
    TRY_PUSH(arena, &table->columns, err, column);
    return STATUS_OK;
}

static enum status read_rows(struct hbase_scanner *scanner, const struct hbase_scan *scan,
                             struct arena *arena, struct foreign_table *table, struct error *err)
{
    struct hbase_page page;
    TRY(hbase_scanner_begin(scanner, scan, err));
    do {
        TRY(hbase_scanner_fetch(scanner, &page, err));
        for (struct raw_row row; page.row_count > 0 && page.cells.size > 0;) {
            TRY(raw_row_take(&page.cells, &row, err));
            if (row.key.size <= scan->low.size)
                read_table(&row, table);
            else if (table->is_phoenix)
                TRY(read_column(&row, slice_skip(row.key, scan->low.size + 1), arena, table, err));
        }
    } while (page.row_count > 0);
    return STATUS_OK;
}

/* Phoenix's S.T is HBase's "S.T", or "S:T" where schemas are namespaces; so too its catalog. */
enum status phoenix_describe(const struct hbase_caller *caller, struct arena *arena,
                             struct foreign_table *table, struct error *err)
{
    static const char *const catalogs[] = {"SYSTEM.CATALOG", "SYSTEM:CATALOG"};
    const char *name = table->name, *mark = strpbrk(name, ":.");
    int schema_size = mark != NULL ? (int)(mark - name) : 0;
    const char *key;
    TRY_ALLOC(key = arena_printf(arena, "%c%.*s%c%s%c", 0, schema_size, name, 0,
                                 mark != NULL ? mark + 1 : name, 1),
              err);
    size_t size = strlen(name) + 1 + (mark == NULL);
    struct hbase_scanner *scanner;
    enum status status = STATUS_OK;
    TRY(hbase_scanner_create(caller, &scanner, err));
    for (size_t i = 0; status == STATUS_OK && !table->is_phoenix && i < COUNT_OF(catalogs); i++) {
        struct hbase_scan scan = {slice_of(catalogs[i]), {key, size}, {key, size + 1}};
        status = read_rows(scanner, &scan, arena, table, err);
        if (status != STATUS_OK && error_is(err, SQLSTATE_UNDEFINED_TABLE))
            status = STATUS_OK;
    }
    hbase_scanner_destroy(scanner);
    return status;
}
