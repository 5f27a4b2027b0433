/*
 * An encoded mapping, in varints and sized bytes:
 *
 *   mapping   format, table, flags (1 Phoenix, 2 separates all), separator, salt buckets,
 *             then a count and the forms of the fields, and the same of the columns
 *   form      name, type id, length, scale + 2^15, encoding, width, part, family, qualifier, flags
 *             (1 array, 2 constrained, 4 non-negative, 8 unsigned, 16 descending, 32 in the rowkey)
 */
#include "sql/mapping/mapping.h"

#include "sql/mapping/rowkey.h"
#include "sql/rowkey.h"
#include "sql/types/decimal.h"

#define MAPPING_FORMAT 1
#define MICROSECOND_DIGITS 6

enum { FLAG_PHOENIX = 1, FLAG_SEPARATES_ALL = 2 };

enum {
    FLAG_ARRAY = 1,
    FLAG_CONSTRAINED = 2,
    FLAG_NON_NEGATIVE = 4,
    FLAG_UNSIGNED = 8,
    FLAG_DESCENDING = 16,
    FLAG_IN_ROWKEY = 32,
};

static void encode_forms(struct buffer *out, const struct mapped_form *forms, uint32_t count)
{
    buffer_append_varint(out, count);
    for (const struct mapped_form *form = forms; form < forms + count; form++) {
        const struct type type = form->type;
        buffer_append_sized(out, slice_of(form->name));
        buffer_append_varint(out, type.id);
        buffer_append_varint(out, (uint32_t)type.length);
        buffer_append_varint(out, (uint64_t)(type.scale - INT16_MIN));
        buffer_append_varint(out, form->encoding);
        buffer_append_varint(out, form->width);
        buffer_append_varint(out, form->place.part);
        buffer_append_sized(out, form->place.family);
        buffer_append_sized(out, form->place.qualifier);
        buffer_append_byte(
            out, type.array * FLAG_ARRAY | type.constrained * FLAG_CONSTRAINED |
                     type.non_negative * FLAG_NON_NEGATIVE | form->is_unsigned * FLAG_UNSIGNED |
                     form->descending * FLAG_DESCENDING | form->place.in_rowkey * FLAG_IN_ROWKEY);
    }
}

void mapping_encode(struct buffer *out, const struct mapping *mapping)
{
    buffer_append_varint(out, MAPPING_FORMAT);
    buffer_append_sized(out, slice_of(mapping->table));
    buffer_append_byte(out, mapping->phoenix * FLAG_PHOENIX |
                                mapping->separates_all * FLAG_SEPARATES_ALL);
    buffer_append_varint(out, (uint8_t)mapping->separator);
    buffer_append_varint(out, mapping->salt_buckets);
    encode_forms(out, mapping->fields, mapping->field_count);
    encode_forms(out, mapping->columns, mapping->column_count);
}

static uint32_t read_at_most(struct reader *in, uint32_t most)
{
    uint64_t number = reader_varint(in);
    in->failed |= number > most;
    return number > most ? 0 : (uint32_t)number;
}

static bool modifiers_are_sound(struct type type)
{
    if (!type.constrained)
        return true;
    if (type.id == TYPE_NUMERIC)
        return type.length >= 1 && type.length <= DECIMAL_SCALE_MAX &&
               type.scale >= -DECIMAL_SCALE_MAX && type.scale <= DECIMAL_SCALE_MAX;
    return type_kind((struct type){type.id}) == KIND_BYTES && type.id != TYPE_INTERVAL
               ? type.length >= 1
               : type.length <= MICROSECOND_DIGITS;
}

static enum status decode_form(struct reader *in, struct arena *arena, struct mapped_form *form,
                               struct error *err)
{
    TRY_ALLOC(form->name = arena_text(arena, reader_sized(in)), err);
    form->type.id = (uint8_t)read_at_most(in, TYPE_COUNT - 1);
    form->type.length = (int32_t)read_at_most(in, LIMIT_VALUE_SIZE);
    form->type.scale = (int16_t)((int32_t)read_at_most(in, UINT16_MAX) + INT16_MIN);
    form->encoding = read_at_most(in, ENCODING_TEXT);
    form->width = read_at_most(in, LIMIT_KEY_SIZE);
    form->place.part = read_at_most(in, LIMIT_KEY_COLUMNS);
    form->place.family = reader_sized(in);
    form->place.qualifier = reader_sized(in);
    uint32_t flags = read_at_most(in, 2 * FLAG_IN_ROWKEY - 1);
    form->type.array = flags & FLAG_ARRAY;
    form->type.constrained = flags & FLAG_CONSTRAINED;
    form->type.non_negative = flags & FLAG_NON_NEGATIVE;
    form->is_unsigned = flags & FLAG_UNSIGNED;
    form->descending = flags & FLAG_DESCENDING;
    form->place.in_rowkey = flags & FLAG_IN_ROWKEY;
    form->class = form_classify(form);
    in->failed |= form->class == FORM_UNREADABLE || !modifiers_are_sound(form->type);
    return STATUS_OK;
}

static enum status decode_forms(struct reader *in, uint32_t most, struct arena *arena,
                                const struct mapped_form **forms, uint32_t *count,
                                struct error *err)
{
    struct mapped_form *made;
    *count = read_at_most(in, most);
    TRY_NEW(made, arena, *count, err);
    *forms = made;
    for (uint32_t i = 0; i < *count; i++)
        TRY(decode_form(in, arena, &made[i], err));
    return STATUS_OK;
}

static enum status report_malformed(struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED,
                     "the mapping of an HBase table is malformed, or of a later format");
}

enum status mapping_decode(struct slice encoded, struct arena *arena,
                           const struct mapping **mapping, struct error *err)
{
    struct reader in = {encoded};
    struct mapping *made;
    TRY_NEW(made, arena, 1, err);
    *mapping = made;
    if (reader_varint(&in) != MAPPING_FORMAT)
        return report_malformed(err);
    TRY_ALLOC(made->table = arena_text(arena, reader_sized(&in)), err);
    uint32_t flags = read_at_most(&in, FLAG_PHOENIX | FLAG_SEPARATES_ALL);
    made->phoenix = flags & FLAG_PHOENIX;
    made->separates_all = flags & FLAG_SEPARATES_ALL;
    made->separator = (char)read_at_most(&in, UINT8_MAX);
    made->salt_buckets = read_at_most(&in, UINT8_MAX + 1);
    TRY(decode_forms(&in, LIMIT_KEY_COLUMNS, arena, &made->fields, &made->field_count, err));
    TRY(decode_forms(&in, LIMIT_COLUMNS, arena, &made->columns, &made->column_count, err));
    for (uint32_t i = 0; i < made->field_count; i++)
        in.failed |= !type_is_ordered(made->fields[i].type) ||
                     (made->fields[i].class == FORM_TIME && made->fields[i].width == 0);
    return in.failed || in.rest.size > 0 ? report_malformed(err) : STATUS_OK;
}

void mapping_order(const struct mapping *mapping, uint64_t *unsorted, uint64_t *wrapped)
{
    bool lost = mapping->salt_buckets != 0; /* Nothing from here on can be relied on. */
    *unsorted = *wrapped = 0;
    for (uint32_t i = 0; i < mapping->field_count; i++) {
        const struct mapped_form *form = &mapping->fields[i];
        bool varies = form->width == 0 && !mapped_string_is_sorted(mapping, i);
        lost |= !form_is_writable(form);
        if (lost || varies || (form->class == FORM_REAL && form_wraps(form)))
            *unsorted |= UINT64_C(1) << i;
        else if (form_wraps(form))
            *wrapped |= UINT64_C(1) << i;
        lost |= form->class == FORM_REAL; /* Its two zeros are one value. */
    }
}

/* ---- The mapper ---- */

static bool agrees_with(const struct mapping *mapping, const struct space_schema *schema)
{
    if (mapping->field_count != schema->key.count || mapping->column_count != schema->column_count)
        return false;
    for (uint32_t i = 0; i < mapping->field_count; i++) {
        const struct mapped_form *form = &mapping->fields[i];
        struct key_part part = rowkey_part(form->type, form->descending, false);
        if (memcmp(&part, &schema->key.parts[i], sizeof part) != 0)
            return false;
    }
    for (uint32_t i = 0; i < mapping->column_count; i++) {
        const struct mapped_form *form = &mapping->columns[i];
        if (type_kind(form->type) != schema->columns[i].kind ||
            (form->place.in_rowkey &&
             (form->place.part >= mapping->field_count ||
              !type_equal(form->type, mapping->fields[form->place.part].type))))
            return false;
    }
    return true;
}

static enum status open_mapping(struct arena *arena, struct slice encoded,
                                const struct space_schema *schema, const struct mapping **mapping,
                                struct error *err)
{
    TRY(mapping_decode(encoded, arena, mapping, err));
    return agrees_with(*mapping, schema) ? STATUS_OK : report_malformed(err);
}

static struct mapped_column locate_column(const struct mapping *mapping, uint32_t column)
{
    return mapping->columns[column].place;
}

static enum status read_cell(const struct mapping *mapping, uint32_t column, struct slice rowkey,
                             struct slice cell, struct arena *arena, struct value *value,
                             struct error *err)
{
    const struct mapped_form *form = &mapping->columns[column];
    *value = VALUE_NULL;
    if (cell.size == 0 &&
        (form->encoding == ENCODING_PHOENIX || form->class != FORM_STRING || form->width != 0))
        return STATUS_OK;
    if (UNLIKELY(form_read(form, cell, false, arena, value, err) != STATUS_OK))
        return form_blame(mapping, form, rowkey, err);
    return STATUS_OK;
}

const struct mapper sql_mapper = {.open = open_mapping,
                                  .locate = locate_column,
                                  .read_rowkey = mapped_rowkey_read,
                                  .read_cell = read_cell,
                                  .cover = mapped_rowkey_cover,
                                  .write_rowkey = mapped_rowkey_write};
