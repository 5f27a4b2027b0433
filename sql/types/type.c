/* The names, modifiers and OIDs of types. */
#include "sql/types/type.h"

#include "sql/types/decimal.h"

#define TEXT_LENGTH_MAX 10485760
#define SECOND_DIGITS_MAX 6

#define TYPE_ENTRY(name, short_name, oid, array_oid) \
    {                                                \
        name, name "[]", short_name, oid, array_oid  \
    }

static const struct {
    const char *name;
    const char *array_name;
    const char *short_name;
    uint32_t oid;
    uint32_t array_oid;
} types[TYPE_COUNT] = {
    [TYPE_UNKNOWN] = TYPE_ENTRY("unknown", "unknown", 705, 0),
    [TYPE_BOOLEAN] = TYPE_ENTRY("boolean", "bool", 16, 1000),
    [TYPE_SMALLINT] = TYPE_ENTRY("smallint", "int2", 21, 1005),
    [TYPE_INTEGER] = TYPE_ENTRY("integer", "int4", 23, 1007),
    [TYPE_BIGINT] = TYPE_ENTRY("bigint", "int8", 20, 1016),
    [TYPE_REAL] = TYPE_ENTRY("real", "float4", 700, 1021),
    [TYPE_DOUBLE] = TYPE_ENTRY("double precision", "float8", 701, 1022),
    [TYPE_NUMERIC] = TYPE_ENTRY("numeric", "numeric", 1700, 1231),
    [TYPE_TEXT] = TYPE_ENTRY("text", "text", 25, 1009),
    [TYPE_VARCHAR] = TYPE_ENTRY("character varying", "varchar", 1043, 1015),
    [TYPE_CHAR] = TYPE_ENTRY("character", "bpchar", 1042, 1014),
    [TYPE_BYTEA] = TYPE_ENTRY("bytea", "bytea", 17, 1001),
    [TYPE_DATE] = TYPE_ENTRY("date", "date", 1082, 1182),
    [TYPE_TIME] = TYPE_ENTRY("time without time zone", "time", 1083, 1183),
    [TYPE_TIMESTAMP] = TYPE_ENTRY("timestamp without time zone", "timestamp", 1114, 1115),
    [TYPE_TIMESTAMPTZ] = TYPE_ENTRY("timestamp with time zone", "timestamptz", 1184, 1185),
    [TYPE_INTERVAL] = TYPE_ENTRY("interval", "interval", 1186, 1187),
    [TYPE_UUID] = TYPE_ENTRY("uuid", "uuid", 2950, 2951),
    [TYPE_JSON] = TYPE_ENTRY("json", "json", 114, 199),
    [TYPE_JSONB] = TYPE_ENTRY("jsonb", "jsonb", 3802, 3807),
    [TYPE_VOID] = TYPE_ENTRY("void", "void", 2278, 0),
    [TYPE_RECORD] = TYPE_ENTRY("record", "record", 2249, 2287),
    [TYPE_REGCLASS] = TYPE_ENTRY("regclass", "regclass", 2205, 2210),
    [TYPE_REGTYPE] = TYPE_ENTRY("regtype", "regtype", 2206, 2211),
    [TYPE_REGNAMESPACE] = TYPE_ENTRY("regnamespace", "regnamespace", 4089, 4090),
};

static const struct {
    const char *name;
    enum type_id id;
    bool non_negative;
} aliases[] = {
    {"int", TYPE_INTEGER},
    {"tinyint", TYPE_SMALLINT},
    {"float", TYPE_DOUBLE},
    {"double", TYPE_DOUBLE},
    {"decimal", TYPE_NUMERIC},
    {"dec", TYPE_NUMERIC},
    {"char", TYPE_CHAR},
    {"nchar", TYPE_CHAR},
    {"char varying", TYPE_VARCHAR},
    {"binary", TYPE_BYTEA},
    {"varbinary", TYPE_BYTEA},
    {"unsigned_tinyint", TYPE_SMALLINT, true},
    {"unsigned_smallint", TYPE_SMALLINT, true},
    {"unsigned_int", TYPE_INTEGER, true},
    {"unsigned_long", TYPE_BIGINT, true},
    {"unsigned_float", TYPE_REAL, true},
    {"unsigned_double", TYPE_DOUBLE, true},
    {"unsigned_date", TYPE_DATE, true},
    {"unsigned_time", TYPE_TIME, true},
    {"unsigned_timestamp", TYPE_TIMESTAMP, true},
};

/* The types of PostgreSQL's catalog, and what stands in for them. */
static const struct {
    const char *name;
    uint32_t oid;
    struct type type;
} catalog_types[] = {
    {"int2vector", 22, {TYPE_SMALLINT, true, .vector = true}},
    {"oidvector", 30, {TYPE_BIGINT, true, .vector = true}},
    {"oid", 26, {TYPE_BIGINT}},
    {"name", 19, {TYPE_TEXT}},
    {"\"char\"", 18, {TYPE_TEXT}},
    {"regproc", 24, {TYPE_TEXT}},
    {"pg_node_tree", 194, {TYPE_TEXT}},
    {"aclitem", 1033, {TYPE_TEXT}},
    {"_oid", 1028, {TYPE_BIGINT, true}},
    {"_name", 1003, {TYPE_TEXT, true}},
};

/* PostgreSQL's types that are refused rather than unknown. */
static const char *const missing_types[] = {
    "bit",
    "bit varying",
    "box",
    "cidr",
    "circle",
    "daterange",
    "inet",
    "int4range",
    "int8range",
    "jsonpath",
    "line",
    "lseg",
    "macaddr",
    "money",
    "numrange",
    "path",
    "point",
    "polygon",
    "time with time zone",
    "timetz",
    "tsquery",
    "tsrange",
    "tstzrange",
    "tsvector",
    "varbit",
    "xml",
};

bool type_equal(struct type a, struct type b)
{
    return a.id == b.id && a.array == b.array && a.constrained == b.constrained &&
           a.non_negative == b.non_negative && a.scale == b.scale && a.length == b.length &&
           a.vector == b.vector;
}

/* The first letters settle most, without a call. */
static bool is_name(const char *name, const char *known)
{
    return name[0] == known[0] && strcmp(name, known) == 0;
}

static enum status find_name(const char *name, struct type *type, struct error *err)
{
    for (int id = TYPE_UNKNOWN + 1; id < TYPE_COUNT; id++) {
        *type = (struct type){(uint8_t)id};
        if (is_name(name, types[id].name) || is_name(name, types[id].short_name))
            return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        *type = (struct type){(uint8_t)aliases[i].id, .non_negative = aliases[i].non_negative};
        if (is_name(name, aliases[i].name))
            return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(catalog_types); i++) {
        *type = catalog_types[i].type;
        if (strcmp(name, catalog_types[i].name) == 0)
            return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(missing_types); i++)
        if (strcmp(name, missing_types[i]) == 0)
            return error_set(err, SQLSTATE_UNSUPPORTED, "type \"%s\" is not supported", name);
    return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist", name);
}

static enum status set_precision(struct type *type, int32_t scale, struct error *err)
{
    if (type->length < 1 || type->length > DECIMAL_DIGITS_MAX)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "NUMERIC precision %d must be between 1 and %d", type->length,
                         DECIMAL_DIGITS_MAX);
    if (scale < -DECIMAL_SCALE_MAX || scale > DECIMAL_SCALE_MAX)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "NUMERIC scale %d must be between %d and %d", scale, -DECIMAL_SCALE_MAX,
                         DECIMAL_SCALE_MAX);
    type->scale = (int16_t)scale;
    return STATUS_OK;
}

static enum status choose_float(int32_t bits, struct type *type, struct error *err)
{
    if (bits < 1 || bits > 53)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "precision for type float must be %s",
                         bits < 1 ? "at least 1 bit" : "less than 54 bits");
    *type = bits <= 24 ? TYPE(REAL) : TYPE(DOUBLE);
    return STATUS_OK;
}

static enum status check_length(struct type type, struct error *err)
{
    const char *name = type.id == TYPE_CHAR ? "char" : types[type.id].short_name;
    if (type.length < 1)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "length for type %s must be at least 1", name);
    if (type.length > TEXT_LENGTH_MAX)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "length for type %s cannot exceed %d", name, TEXT_LENGTH_MAX);
    return STATUS_OK;
}

static bool has_seconds(struct type type)
{
    return type.id >= TYPE_TIME && type.id <= TYPE_INTERVAL;
}

enum status type_lookup(const char *name, const int32_t *modifiers, size_t modifier_count,
                        struct type *type, struct error *err)
{
    TRY(find_name(name, type, err));
    if (modifier_count == 0) {
        type->length = type->constrained = type->id == TYPE_CHAR && strcmp(name, "bpchar") != 0;
        return STATUS_OK;
    }
    if (modifier_count > (type->id == TYPE_NUMERIC ? 2 : 1))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid type modifier");
    type->constrained = true;
    type->length = modifiers[0];
    if (type->id == TYPE_NUMERIC)
        return set_precision(type, modifier_count > 1 ? modifiers[1] : 0, err);
    if (strcmp(name, "float") == 0)
        return choose_float(modifiers[0], type, err);
    if (type->id == TYPE_CHAR || type->id == TYPE_VARCHAR || strstr(name, "binary") != NULL)
        return check_length(*type, err);
    if (!has_seconds(*type))
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "type modifier is not allowed for type \"%s\"",
                         name);
    if (type->length < 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "%s(%d) precision must not be negative", name, type->length);
    type->length = MIN(type->length, SECOND_DIGITS_MAX);
    return STATUS_OK;
}

const char *type_name(struct type type)
{
    if (type.vector)
        return catalog_types[type.id == TYPE_BIGINT].name;
    return type.array ? types[type.id].array_name : types[type.id].name;
}

const char *type_short_name(struct type type)
{
    return types[type.id].short_name;
}

static const char *declared_name(struct type type)
{
    if (type.non_negative)
        for (size_t i = COUNT_OF(aliases); i-- > 0;)
            if (aliases[i].id == type.id)
                return aliases[i].name;
    if (type.id == TYPE_BYTEA && type.constrained)
        return "varbinary";
    return type.id == TYPE_CHAR && !type.constrained ? "bpchar" : types[type.id].name;
}

void type_append_name(struct buffer *out, struct type type)
{
    const char *name = type.vector ? type_name(type) : declared_name(type);
    /* The precision goes before "with time zone". */
    size_t head = has_seconds(type) ? strcspn(name, " ") : strlen(name);
    buffer_append(out, slice_make(name, head));
    if (type.constrained && type.id == TYPE_NUMERIC)
        buffer_printf(out, "(%d,%d)", type.length, type.scale);
    else if (type.constrained)
        buffer_printf(out, "(%d)", type.length);
    buffer_append_text(out, name + head);
    if (type.array && !type.vector)
        buffer_append_text(out, "[]");
}

uint32_t type_oid(struct type type)
{
    if (type.vector)
        return catalog_types[type.id == TYPE_BIGINT].oid;
    return type.array ? types[type.id].array_oid : types[type.id].oid;
}

bool type_from_oid(uint32_t oid, struct type *type)
{
    for (int id = 0; id < TYPE_COUNT && oid != 0; id++) {
        if (oid == types[id].oid || oid == types[id].array_oid) {
            *type = (struct type){(uint8_t)id, .array = oid != types[id].oid};
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(catalog_types); i++) {
        if (oid == catalog_types[i].oid) {
            *type = catalog_types[i].type;
            return true;
        }
    }
    return false;
}
