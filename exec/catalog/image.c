/*
 * An image is a format version and then the object's fields, in the order of the functions below,
 * each of which both writes and reads. A number is a varint. Text is its size plus one, or 0 for
 * none, then its bytes. An array is its length, then its items. Expressions are kept as SQL.
 * In version 1 a table has no mapping.
 */
#include "exec/catalog/image.h"

#include "exec/catalog/derive.h"

#define IMAGE_VERSION 2

struct codec {
    struct buffer *out; /* NULL when reading. */
    uint64_t version;
    struct reader in;
    struct arena *arena;
    bool out_of_memory;
};

typedef void item_codec(struct codec *codec, void *item);

static void code_fixed(struct codec *codec, void *field, size_t size)
{
    uint64_t number = 0;
    if (codec->out != NULL) {
        memcpy(&number, field, size);
        buffer_append_varint(codec->out, number);
    } else {
        number = reader_varint(&codec->in);
        memcpy(field, &number, size);
    }
}

#define code_number(codec, field) code_fixed(codec, field, sizeof *(field))

static void *allocated(struct codec *codec, void *piece)
{
    codec->out_of_memory |= piece == NULL;
    return piece;
}

static void code_text(struct codec *codec, const char **text)
{
    uint64_t size = *text != NULL ? strlen(*text) + 1 : 0;
    code_number(codec, &size);
    if (codec->out != NULL && *text != NULL)
        buffer_append_text(codec->out, *text);
    else if (codec->out == NULL && size > 0)
        *text = allocated(codec, arena_text(codec->arena, reader_take(&codec->in, size - 1)));
}

static void code_items(struct codec *codec, void *items, uint32_t *count, size_t size,
                       item_codec *code_item)
{
    char **array = items;
    code_number(codec, count);
    if (codec->out == NULL) {
        codec->in.failed |= *count > codec->in.rest.size;
        *array =
            codec->in.failed ? NULL : allocated(codec, arena_calloc(codec->arena, *count, size));
    }
    for (uint32_t i = 0; *array != NULL && i < *count; i++)
        code_item(codec, *array + i * size);
}

#define code_array(codec, items, count, code_item) \
    code_items(codec, items, count, sizeof **(items), code_item)

static void code_id(struct codec *codec, void *item)
{
    code_fixed(codec, item, sizeof(uint32_t));
}

static void code_slice(struct codec *codec, void *item)
{
    if (codec->out != NULL)
        buffer_append_sized(codec->out, *(struct slice *)item);
    else
        *(struct slice *)item = reader_sized(&codec->in);
}

static void code_type(struct codec *codec, struct type *type)
{
    code_number(codec, &type->id);
    code_number(codec, &type->array);
    code_number(codec, &type->constrained);
    code_number(codec, &type->non_negative);
    code_number(codec, &type->vector);
    code_number(codec, &type->scale);
    code_number(codec, &type->length);
}

static void code_value(struct codec *codec, enum value_kind kind, struct value *value)
{
    code_number(codec, &value->null);
    if (!value->null && codec->out != NULL)
        value_encode(codec->out, kind, value);
    else if (!value->null)
        *value = value_decode(&codec->in, kind);
}

static void code_expr(struct codec *codec, struct stored_expr *stored)
{
    code_text(codec, &stored->sql);
    code_text(codec, &stored->time_zone);
}

static void code_column(struct codec *codec, void *item)
{
    struct column *column = item;
    code_text(codec, &column->name);
    code_number(codec, &column->id);
    code_type(codec, &column->type);
    code_number(codec, &column->family);
    code_number(codec, &column->not_null);
    code_number(codec, &column->source);
    code_expr(codec, &column->default_value);
    code_value(codec, type_kind(column->type), &column->fill);
    code_text(codec, &column->comment);
}

static void code_family_options(struct codec *codec, void *item)
{
    struct space_family *options = item;
    code_number(codec, &options->compression);
    code_number(codec, &options->versions);
}

static void code_family(struct codec *codec, void *item)
{
    struct family *family = item;
    code_text(codec, &family->name);
    code_family_options(codec, &family->options);
}

static void code_key_field(struct codec *codec, void *item)
{
    struct key_field *field = item;
    code_expr(codec, &field->value);
    code_number(codec, &field->descending);
}

static void code_keyspace(struct codec *codec, struct keyspace *keyspace, uint32_t *declared_fields)
{
    code_number(codec, &keyspace->space);
    code_array(codec, &keyspace->fields, declared_fields, code_key_field);
    code_number(codec, &keyspace->schema.key.salt_buckets);
    code_number(codec, &keyspace->schema.key.salt_parts);
    code_number(codec, &keyspace->schema.tuning.flush_size);
    code_number(codec, &keyspace->schema.tuning.region_size);
    code_number(codec, &keyspace->schema.tuning.compaction_threshold);
    code_array(codec, &keyspace->splits, &keyspace->split_count, code_slice);
}

static void code_index(struct codec *codec, void *item)
{
    struct index *index = item;
    struct space_schema *schema = &index->keyspace.schema;
    code_number(codec, &index->id);
    code_text(codec, &index->keyspace.name);
    code_keyspace(codec, &index->keyspace, &index->declared_fields);
    code_array(codec, &schema->families, &schema->family_count, code_family_options);
    code_array(codec, &index->included, &index->included_count, code_id);
    code_expr(codec, &index->predicate);
    code_number(codec, &index->unique);
    code_number(codec, &index->constraint);
    code_number(codec, &index->local);
    code_number(codec, &index->state);
    code_number(codec, &index->rebuilding);
    code_text(codec, &index->comment);
}

static void code_check(struct codec *codec, void *item)
{
    struct check *check = item;
    code_text(codec, &check->name);
    code_expr(codec, &check->condition);
}

static void code_foreign_key(struct codec *codec, void *item)
{
    struct foreign_key *key = item;
    code_text(codec, &key->name);
    code_number(codec, &key->parent);
    code_array(codec, &key->column_ids, &key->count, code_id);
    code_array(codec, &key->parent_column_ids, &key->count, code_id);
    code_number(codec, &key->on_delete);
    code_number(codec, &key->on_update);
}

static void code_attachment(struct codec *codec, void *item)
{
    struct attachment *attachment = item;
    code_text(codec, &attachment->name);
    code_text(codec, &attachment->library);
    code_text(codec, &attachment->arguments);
    code_number(codec, &attachment->priority);
}

static void code_table(struct codec *codec, struct table *table)
{
    code_number(codec, &table->kind);
    code_array(codec, &table->columns, &table->column_count, code_column);
    if (table->kind == TABLE_VIEW) {
        code_text(codec, &table->view_sql);
        code_array(codec, &table->view_reads, &table->view_read_count, code_id);
    }
    if (table->kind != TABLE_STORED)
        return;
    code_number(codec, &table->next_column_id);
    code_keyspace(codec, &table->keyspace, &table->keyspace.field_count);
    code_text(codec, &table->key_name);
    code_array(codec, &table->families, &table->family_count, code_family);
    code_array(codec, &table->indexes, &table->index_count, code_index);
    code_array(codec, &table->checks, &table->check_count, code_check);
    code_array(codec, &table->foreign_keys, &table->foreign_key_count, code_foreign_key);
    code_array(codec, &table->attachments, &table->attachment_count, code_attachment);
    code_number(codec, &table->immutable_rows);
    code_number(codec, &table->on_commit);
    code_number(codec, &table->keyspace.schema.ttl);
    code_expr(codec, &table->expiry);
    if (codec->version > 1)
        code_text(codec, &table->mapped_table);
    if (table->mapped_table == NULL)
        return;
    code_text(codec, &table->mapping_options);
    code_slice(codec, &table->mapping);
}

static void code_sequence(struct codec *codec, struct sequence *sequence)
{
    code_number(codec, &sequence->counter);
    code_type(codec, &sequence->type);
    code_number(codec, &sequence->start);
    code_number(codec, &sequence->first);
    code_number(codec, &sequence->increment);
    code_number(codec, &sequence->min);
    code_number(codec, &sequence->max);
    code_number(codec, &sequence->cycle);
    code_number(codec, &sequence->owner);
    code_number(codec, &sequence->owner_column);
}

static void code_role(struct codec *codec, struct role *role)
{
    code_number(codec, &role->superuser);
    code_number(codec, &role->login);
    code_text(codec, &role->secret);
    code_number(codec, &role->valid_until);
    code_number(codec, &role->connection_limit);
    code_array(codec, &role->groups, &role->group_count, code_id);
}

static void code_grant(struct codec *codec, void *item)
{
    struct grant *grant = item;
    code_number(codec, &grant->role);
    code_number(codec, &grant->privileges);
}

static void code_object(struct codec *codec, struct object *object)
{
    code_number(codec, &object->kind);
    code_number(codec, &object->id);
    code_text(codec, &object->schema_name);
    code_text(codec, &object->name);
    code_text(codec, &object->comment);
    code_number(codec, &object->owner);
    code_array(codec, &object->grants, &object->grant_count, code_grant);
    switch (object->kind) {
    case OBJECT_SCHEMA:
        break;
    case OBJECT_TABLE:
        code_table(codec, &object->table);
        break;
    case OBJECT_SEQUENCE:
        code_sequence(codec, &object->sequence);
        break;
    case OBJECT_SETTING:
        code_text(codec, &object->setting);
        break;
    case OBJECT_ROLE:
        code_role(codec, &object->role);
        break;
    default:
        codec->in.failed = true;
    }
}

void image_encode(struct buffer *out, const struct object *object)
{
    struct codec codec = {.out = out, .version = IMAGE_VERSION};
    buffer_append_varint(out, IMAGE_VERSION);
    code_object(&codec, (struct object *)object);
}

static enum status decode(struct slice image, struct object *object, struct error *err)
{
    struct codec codec = {.in = {image}, .arena = &object->arena};
    TRY_ALLOC(codec.in.rest.data = arena_copy(&object->arena, image.data, image.size), err);
    codec.version = reader_varint(&codec.in);
    if (codec.version > IMAGE_VERSION)
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "the catalog was written by a newer version of Bennu");
    code_object(&codec, object);
    if (codec.out_of_memory)
        return error_out_of_memory(err);
    if (codec.in.failed || codec.in.rest.size > 0 || object->name == NULL ||
        object->schema_name == NULL)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a catalog entry is damaged");
    return object->kind == OBJECT_TABLE ? table_derive(object, err) : STATUS_OK;
}

enum status image_load(struct slice image, const struct object **object, struct error *err)
{
    struct arena arena = {0};
    struct object *loaded;
    TRY_NEW(loaded, &arena, 1, err);
    loaded->arena = arena;
    atomic_init(&loaded->references, 1);
    if (decode(image, loaded, err) != STATUS_OK) {
        object_release(loaded);
        return STATUS_ERROR;
    }
    *object = loaded;
    return STATUS_OK;
}
