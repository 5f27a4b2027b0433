/*
 * Random mappings find every rowkey that a range of keys holds, keep the order that they promise,
 * and survive any bytes. tests/hbase/mapping_test.c holds the encodings to their writers'.
 */
#include "sql/mapping/mapping.h"

#include "sql/rowkey.h"
#include "tests/soak.h"
#include "tests/test.h"

#define FIELDS_MAX 3
#define ROWS 40
#define RANGES 60

#define VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define INTEGERS "-32768", "-256", "-129", "-1", "0", "1", "127", "255", "256", "32767"
#define REALS "-Infinity", "-1e300", "-2.5", "-1e-300", "0.1", "1", "2.5", "Infinity"
#define TEXTS "", "a", "a\t", "a ", "a b", "a!", "a#", "a#b", "ab", "abc", "abcd", "b", "é"

/* Some of the values cannot be in a rowkey. They still serve as bounds. */
static const struct kind {
    struct type type;
    uint32_t width; /* 0 for the usual. */
    const char *const *values;
} kinds[] = {
    {{TYPE_SMALLINT}, 0, VALUES(INTEGERS)},
    {{TYPE_SMALLINT}, 1, VALUES(INTEGERS)},
    {{TYPE_INTEGER, .non_negative = true}, 0, VALUES(INTEGERS)},
    {{TYPE_BIGINT}, 0, VALUES(INTEGERS, "-9223372036854775808", "9223372036854775807")},
    {{TYPE_BOOLEAN}, 0, VALUES("true", "false")},
    {{TYPE_DOUBLE}, 0, VALUES(REALS)},
    {{TYPE_DOUBLE}, 4, VALUES(REALS)},
    {{TYPE_DOUBLE, .non_negative = true}, 0, VALUES(REALS)},
    {{TYPE_NUMERIC}, 0, VALUES("-100.5", "-100", "-0.01", "0", "0.5", "1", "1.01", "1e20")},
    {{TYPE_TEXT}, 0, VALUES(TEXTS)},
    {{TYPE_TEXT}, 2, VALUES(TEXTS)},
    {{TYPE_CHAR, .constrained = true, .length = 3}, 0, VALUES(TEXTS)},
    {{TYPE_BYTEA},
     0,
     VALUES("\\x00", "\\x0000", "\\x00ff", "\\x01", "\\xff", "\\xff00", "\\xffff")},
    {{TYPE_BYTEA}, 2, VALUES("\\x00", "\\x0000", "\\x00ff", "\\x01", "\\xff00", "\\xffff")},
    {{TYPE_DATE}, 0, VALUES("-infinity", "1969-12-31", "1970-01-01", "2000-01-01", "infinity")},
    {{TYPE_TIME}, 0, VALUES("00:00", "00:00:00.0005", "12:00", "24:00")},
    {{TYPE_TIMESTAMP},
     0,
     VALUES("-infinity", "1969-12-31 23:59:59.999", "1969-12-31 23:59:59.9995", "1970-01-01",
            "2024-01-01 00:00:00.000001", "2024-01-01 00:00:00.001", "infinity")},
};

struct row {
    struct slice key;
    struct slice rowkey;
};

struct trial {
    uint64_t random;
    struct arena arena;
    struct mapped_form fields[FIELDS_MAX];
    const struct kind *kinds[FIELDS_MAX];
    struct mapping mapping;
    LIST(struct row) rows;
    struct buffer bytes;
};

static uint32_t below(struct trial *trial, size_t bound)
{
    return (uint32_t)random_below(&trial->random, bound);
}

static void make_mapping(struct trial *trial)
{
    struct mapping *mapping = &trial->mapping;
    *mapping = (struct mapping){"t", trial->fields, 1 + below(trial, FIELDS_MAX),
                                .phoenix = below(trial, 2)};
    mapping->salt_buckets = mapping->phoenix && below(trial, 4) == 0 ? 3 : 0;
    mapping->separates_all = !mapping->phoenix && below(trial, 3) == 0;
    mapping->separator = mapping->separates_all ? '#' : 0;
    for (uint32_t i = 0; i < mapping->field_count; i++) {
        const struct kind *kind = trial->kinds[i] = &kinds[below(trial, COUNT_OF(kinds))];
        struct mapped_form *form = &trial->fields[i];
        *form = (struct mapped_form){"k",
                                     kind->type,
                                     mapping->phoenix ? ENCODING_PHOENIX : ENCODING_BYTES,
                                     kind->width,
                                     kind->type.non_negative,
                                     below(trial, 3) == 0};
        if (form->width == 0)
            form->width = form_usual_width(form->type, form->encoding, true);
        form->class = form_classify(form);
    }
}

static struct slice keep_bytes(struct trial *trial)
{
    struct slice bytes = buffer_slice(&trial->bytes);
    assert_non_null(bytes.data = arena_copy(&trial->arena, bytes.data, bytes.size));
    return bytes;
}

static void append_field(struct trial *trial, uint32_t field, const struct value *normal)
{
    const struct mapped_form *form = &trial->fields[field];
    key_append(&trial->bytes, rowkey_part(form->type, form->descending, false), normal);
}

static void append_random_field(struct trial *trial, uint32_t field)
{
    struct error err;
    const char *const *values = trial->kinds[field]->values;
    struct type type = type_unmodified(trial->fields[field].type);
    struct value value;
    const char *text = values[0];
    for (size_t i = 1; values[i] != NULL; i++)
        text = below(trial, i + 1) == 0 ? values[i] : text;
    assert_ok(
        type_parse(type, slice_of(text), &(struct sql_context){0}, &trial->arena, &value, &err));
    assert_ok(type_normalize(type, &value, &trial->arena, &value, &err));
    append_field(trial, field, &value);
}

static enum status add_row(struct trial *trial, struct error *err)
{
    struct row row;
    struct value parts[FIELDS_MAX], spelled[FIELDS_MAX];
    buffer_clear(&trial->bytes);
    for (uint32_t i = 0; i < trial->mapping.field_count; i++)
        append_random_field(trial, i);
    row.key = keep_bytes(trial);
    TRY(sql_mapper.write_rowkey(&trial->mapping, row.key, &trial->arena, &row.rowkey, err));
    if (row.rowkey.size == 0 || sql_mapper.read_rowkey(&trial->mapping, row.rowkey, &trial->arena,
                                                       parts, spelled, err) != STATUS_OK)
        return STATUS_OK;
    buffer_clear(&trial->bytes);
    for (uint32_t i = 0; i < trial->mapping.field_count; i++)
        append_field(trial, i, &parts[i]);
    assert_true(slice_equal(buffer_slice(&trial->bytes), row.key));
    TRY_PUSH(&trial->arena, &trial->rows, err, row);
    return STATUS_OK;
}

/* The bytes of a key's first `count` fields. */
static struct slice key_prefix(const struct trial *trial, struct slice key, uint32_t count)
{
    struct reader in = {key};
    for (uint32_t i = 0; i < count; i++)
        key_skip(&in, rowkey_part(trial->fields[i].type, trial->fields[i].descending, false));
    return slice_make(key.data, key.size - in.rest.size);
}

/* As the planner makes them: some whole fields, perhaps part of a string, perhaps just past. */
static struct slice make_bound(struct trial *trial, struct slice prefix, uint32_t field,
                               bool is_end)
{
    uint32_t count = below(trial, trial->mapping.field_count - field + 1);
    buffer_clear(&trial->bytes);
    buffer_append(&trial->bytes, prefix);
    for (uint32_t i = 0; i < count; i++)
        append_random_field(trial, field + i);
    if (count > 0 && trial->fields[field + count - 1].class == FORM_STRING && below(trial, 3) == 0)
        trial->bytes.size -= 2;
    if (trial->bytes.size == prefix.size ? is_end : below(trial, 2) == 0)
        key_successor(&trial->bytes, 0);
    return keep_bytes(trial);
}

/* Of the range that holds the rowkey, among those that do not overlap; -1 for none. */
static long find_place(const key_range_list *rowkeys, struct slice rowkey)
{
    long place = -1;
    for (size_t i = 0; i < rowkeys->count; i++) {
        if (key_range_contains(rowkeys->items[i], rowkey)) {
            assert_int_equal(place, -1);
            place = (long)i;
        }
    }
    return place;
}

/* How many leading fields come in order, where the first `fixed` have one value. */
static uint32_t count_ordered(const struct trial *trial, uint32_t fixed)
{
    uint64_t unsorted, wrapped;
    uint32_t count = fixed;
    mapping_order(&trial->mapping, &unsorted, &wrapped);
    while (count < trial->mapping.field_count && !(unsorted >> count & 1) &&
           (count == fixed || !(wrapped >> count & 1)))
        count++;
    return count;
}

static void print_bytes(const char *label, struct slice bytes)
{
    print_error("%s", label);
    for (size_t i = 0; i < bytes.size; i++)
        print_error(" %02x", (uint8_t)bytes.data[i]);
    print_error("\n");
}

static void fail_range(const struct trial *trial, struct key_range range, const struct row *row,
                       const char *fault)
{
    for (const struct mapped_form *form = trial->fields;
         form < trial->fields + trial->mapping.field_count; form++)
        print_error("%s, encoding %d, width %u, unsigned %d, descending %d\n",
                    type_name(form->type), form->encoding, form->width, form->is_unsigned,
                    form->descending);
    print_bytes("from", range.start);
    print_bytes("to", range.end);
    print_bytes("key", row->key);
    print_bytes("rowkey", row->rowkey);
    test_fail("the row %s", fault);
}

static size_t check_range(struct trial *trial)
{
    struct error err;
    const struct row *rows = trial->rows.items;
    uint32_t fixed = below(trial, trial->mapping.field_count + 1);
    struct slice prefix = key_prefix(trial, rows[below(trial, trial->rows.count)].key, fixed);
    struct key_range range = {make_bound(trial, prefix, fixed, false)};
    range.end = make_bound(trial, prefix, fixed, true);
    if ((range.end.size > 0 && slice_compare(range.start, range.end) >= 0) ||
        !slice_starts_with(range.start, prefix))
        return 0;
    key_range_list rowkeys = {0};
    uint32_t ordered = count_ordered(trial, fixed);
    size_t found = 0;
    assert_ok(sql_mapper.cover(&trial->mapping, range, &trial->arena, &rowkeys, &err));
    for (size_t i = 0; i < trial->rows.count; i++) {
        long place = find_place(&rowkeys, rows[i].rowkey);
        if (!key_range_contains(range, rows[i].key))
            continue;
        if (place < 0)
            fail_range(trial, range, &rows[i], "is left out");
        found++;
        const struct row *other = &rows[below(trial, trial->rows.count)];
        long other_place = find_place(&rowkeys, other->rowkey);
        bool before = place != other_place ? place < other_place
                                           : slice_compare(rows[i].rowkey, other->rowkey) < 0;
        if (key_range_contains(range, other->key) && !before &&
            slice_compare(key_prefix(trial, rows[i].key, ordered),
                          key_prefix(trial, other->key, ordered)) < 0)
            fail_range(trial, range, &rows[i], "comes too late");
    }
    return found;
}

static void start_trial(struct trial *trial)
{
    struct error err;
    arena_reset(&trial->arena);
    memset(&trial->rows, 0, sizeof trial->rows);
    make_mapping(trial);
    for (int i = 0; i < ROWS; i++)
        assert_ok(add_row(trial, &err));
}

TEST(ranges_of_rowkeys_hold_every_row_in_the_promised_order)
{
    struct trial trial = {test_seed()};
    size_t found = 0;
    for (uint64_t round = 0; round < test_rounds(1000); round++) {
        start_trial(&trial);
        for (int i = 0; trial.rows.count > 0 && i < RANGES; i++)
            found += check_range(&trial);
    }
    assert_true(found > 10000);
    arena_free(&trial.arena);
    buffer_free(&trial.bytes);
}

static struct slice damage(struct trial *trial)
{
    if (trial->bytes.size > 0)
        trial->bytes.data[below(trial, trial->bytes.size)] = (char)below(trial, 256);
    trial->bytes.size -= below(trial, 4) == 0 ? below(trial, trial->bytes.size + 1) : 0;
    return keep_bytes(trial);
}

TEST(damaged_mappings_and_rowkeys_give_errors)
{
    struct error err;
    struct trial trial = {test_seed()};
    for (uint64_t round = 0; round < test_rounds(1000); round++) {
        const struct mapping *mapping;
        struct value parts[LIMIT_KEY_COLUMNS], spelled[LIMIT_KEY_COLUMNS];
        start_trial(&trial);
        buffer_clear(&trial.bytes);
        mapping_encode(&trial.bytes, &trial.mapping);
        assert_ok(mapping_decode(keep_bytes(&trial), &trial.arena, &mapping, &err));
        if (mapping_decode(damage(&trial), &trial.arena, &mapping, &err) != STATUS_OK) {
            assert_string_equal(err.sqlstate, SQLSTATE_DATA_CORRUPTED);
            mapping = &trial.mapping;
        }
        for (size_t i = 0; i < trial.rows.count; i++) {
            buffer_clear(&trial.bytes);
            buffer_append(&trial.bytes, trial.rows.items[i].rowkey);
            if (sql_mapper.read_rowkey(mapping, damage(&trial), &trial.arena, parts, spelled,
                                       &err) != STATUS_OK)
                assert_string_equal(err.sqlstate, SQLSTATE_INVALID_BINARY);
        }
    }
    arena_free(&trial.arena);
    buffer_free(&trial.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_of_rowkeys_hold_every_row_in_the_promised_order),
        cmocka_unit_test(damaged_mappings_and_rowkeys_give_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
