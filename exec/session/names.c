#include "exec/session/names.h"

#include "exec/access/privileges.h"
#include "sql/parse/keywords.h"
#include "sql/parse/lexer.h"
#include "sql/spelling.h"

/* Stands for the session's own temporary schema. */
#define OWN_TEMPORARY_SCHEMA "pg_temp"

struct path {
    struct slice rest;
    char schema[LIMIT_NAME_SIZE + 1];
    bool malformed;
    const struct session *session; /* Whose role "$user" stands for; may be NULL. */
};

static void read_name(struct path *path, struct slice token, bool quoted)
{
    size_t size = 0;
    for (size_t i = quoted; i < token.size - quoted && size < LIMIT_NAME_SIZE; i++) {
        char byte = token.data[i];
        i += quoted && byte == '"';
        path->schema[size++] = !quoted && byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
    }
    path->schema[size] = '\0';
}

static bool path_next(struct path *path)
{
    while (path->rest.size > 0) {
        enum lexeme kind;
        struct slice token = {path->rest.data, lexer_scan(path->rest, &kind)};
        path->rest = slice_skip(path->rest, token.size);
        if (kind == LEXEME_WORD || kind == LEXEME_QUOTED_NAME) {
            read_name(path, token, kind == LEXEME_QUOTED_NAME);
            if (path->session != NULL && strcmp(path->schema, "$user") == 0)
                memccpy(path->schema, role_name(path->session->catalog, path->session->role), '\0',
                        sizeof path->schema);
            return true;
        }
        path->malformed |= kind != LEXEME_SPACE && !slice_equal(token, SLICE(","));
    }
    return false;
}

static struct path search_path(const struct session *session)
{
    return (struct path){slice_of(session->settings.texts[SETTING_SEARCH_PATH]),
                         .session = session};
}

enum status names_check_search_path(const char *text, struct error *err)
{
    struct path path = {slice_of(text)};
    while (path_next(&path))
        continue;
    if (!path.malformed)
        return STATUS_OK;
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
              "invalid value for parameter \"search_path\": \"%s\"", text);
    return error_detail(err, "List syntax is invalid.");
}

bool schema_is_temporary(const char *schema)
{
    return slice_starts_with(slice_of(schema), SLICE(TEMPORARY_SCHEMA_PREFIX));
}

bool names_can_see(const struct session *session, const struct object *object)
{
    return !schema_is_temporary(object->schema_name) ||
           strcmp(object->schema_name, session->temporary_schema) == 0;
}

static struct catalog_entry find_in(const struct session *session, const char *schema,
                                    const char *name)
{
    if (strcmp(schema, OWN_TEMPORARY_SCHEMA) == 0)
        schema = session->temporary_schema;
    struct catalog_entry entry = {0};
    if (schema[0] != '\0')
        entry = catalog_find(session->catalog, schema, name);
    return entry.object != NULL && names_can_see(session, entry.object) ? entry
                                                                        : (struct catalog_entry){0};
}

struct catalog_entry names_find(const struct session *session, const char *schema, const char *name)
{
    if (schema != NULL)
        return find_in(session, schema, name);
    struct catalog_entry entry = {0};
    if (session->has_temporaries)
        entry = find_in(session, session->temporary_schema, name);
    if (entry.object == NULL && strncmp(name, "pg_", strlen("pg_")) == 0)
        entry = find_in(session, POSTGRES_SCHEMA, name);
    for (struct path path = search_path(session); entry.object == NULL && path_next(&path);)
        entry = find_in(session, path.schema, name);
    return entry;
}

const char *names_path_schema(const struct session *session, size_t position)
{
    for (struct path path = search_path(session); path_next(&path);) {
        const struct object *schema =
            catalog_find_global(session->catalog, OBJECT_SCHEMA, path.schema);
        if (schema != NULL && path.schema[0] != '\0' && position-- == 0)
            return schema->name;
    }
    return NULL;
}

enum status names_find_sequence(const struct session *session, const struct syntax_name *name,
                                const struct object **sequence, struct error *err)
{
    *sequence = names_find(session, name->qualifier, name->name).object;
    if (*sequence == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist",
                         name->name);
    if ((*sequence)->kind != OBJECT_SEQUENCE)
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a sequence", name->name);
    return STATUS_OK;
}

enum status names_creation_schema(const struct session *session, const struct syntax_name *name,
                                  bool temporary, const char **schema, struct error *err)
{
    const char *asked = name->qualifier;
    bool asked_temporary = asked != NULL && (strcmp(asked, OWN_TEMPORARY_SCHEMA) == 0 ||
                                             strcmp(asked, session->temporary_schema) == 0);
    if (temporary && asked != NULL && !asked_temporary)
        return error_at(err, name->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "cannot create temporary relation in non-temporary schema");
    if (temporary || asked_temporary) {
        *schema = session->temporary_schema;
        return STATUS_OK;
    }
    const struct object *found = NULL;
    if (asked != NULL)
        found = catalog_find_global(session->catalog, OBJECT_SCHEMA, asked);
    else if ((*schema = names_path_schema(session, 0)) != NULL)
        found = catalog_find_global(session->catalog, OBJECT_SCHEMA, *schema);
    if (found == NULL && asked == NULL)
        return error_at(err, name->position, SQLSTATE_UNDEFINED_SCHEMA,
                        "no schema has been selected to create in");
    if (found == NULL) {
        error_at(err, name->position, SQLSTATE_UNDEFINED_SCHEMA, "schema \"%s\" does not exist",
                 asked);
        return error_hint(err, "Make it with CREATE SCHEMA.");
    }
    if (object_is_built_in(found))
        return error_at(err, name->position, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                        "permission denied to create \"%s.%s\"", found->name, name->name);
    *schema = found->name;
    return access_check(session, found, PRIVILEGE_CREATE, err);
}

void names_append(struct buffer *out, const char *schema, const char *name)
{
    keyword_append_name(out, schema_is_temporary(schema) ? OWN_TEMPORARY_SCHEMA : schema);
    buffer_append_byte(out, '.');
    keyword_append_name(out, name);
}

static const struct session *session_of_resolver(const struct resolver *resolver)
{
    return CONTAINER_OF(resolver, const struct session, resolver);
}

static enum status find_table(const struct resolver *resolver, const char *schema, const char *name,
                              const struct table **table, struct error *err)
{
    struct catalog_entry entry = names_find(session_of_resolver(resolver), schema, name);
    *table = NULL;
    if (entry.object == NULL)
        return STATUS_OK;
    if (entry.index != NULL || entry.object->kind != OBJECT_TABLE)
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is %s, not a table", name,
                         entry.index != NULL ? "an index" : "a sequence");
    *table = &entry.object->table;
    return STATUS_OK;
}

static const char *similar_table(const struct resolver *resolver, const char *name)
{
    const struct session *session = session_of_resolver(resolver);
    struct spelling spelling = {.wanted = name};
    for (size_t i = 0; i < catalog_count(session->catalog); i++) {
        const struct object *object = catalog_at(session->catalog, i);
        if (object->kind == OBJECT_TABLE && access_can_see(session, object) &&
            names_find(session, NULL, object->name).object == object)
            spelling_offer(&spelling, object->name);
    }
    return spelling.best;
}

const struct resolver names_resolver = {find_table, similar_table};
