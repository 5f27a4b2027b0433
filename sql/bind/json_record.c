/* Binds json_to_record() and its kin in FROM, as a cast of one member for each defined column. */
#include "sql/bind/state.h"

struct json_record_form {
    const char *name;
    const char *field;    /* The function that reads a member. */
    const char *elements; /* The one that lists the objects; NULL for a single record. */
};

const struct json_record_form *json_record_find(const char *name)
{
    static const struct json_record_form forms[] = {
        {"json_to_record", "json_unpack_field"},
        {"json_to_recordset", "json_unpack_field", "json_array_elements"},
        {"jsonb_to_record", "jsonb_unpack_field"},
        {"jsonb_to_recordset", "jsonb_unpack_field", "jsonb_array_elements"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strcmp(forms[i].name, name) == 0)
            return &forms[i];
    return NULL;
}

static enum status read_member(struct binder *b, const struct json_record_form *form,
                               const struct expr *object, const struct syntax_column *column,
                               const struct expr **expr)
{
    struct type type;
    if (column->type == NULL || column->name.qualifier != NULL)
        return FAIL(column->name.position, SYNTAX_ERROR,
                    "a column definition needs a plain name and a type");
    TRY(bind_type(column->type, &type, b->err));
    if (type.array)
        return FAIL(column->name.position, UNSUPPORTED, "%s cannot make an array column",
                    form->name);
    struct typing *typing = binder_at(b, column->name.position);
    const struct expr *args[3] = {object};
    bool as_written = type.id == TYPE_JSON || type.id == TYPE_JSONB;
    TRY(binder_text(b, column->name.name, &args[1]));
    TRY(expr_constant(b->arena, TYPE(BOOLEAN), value_integer(as_written), &args[2], b->err));
    TRY(typing_call(typing, form->field, args, COUNT_OF(args), expr, b->err));
    /* Text that is too long is an error, where an explicit cast would cut it. */
    return typing_cast(typing, expr, type, type_is_text(type) ? CAST_ASSIGNMENT : CAST_EXPLICIT,
                       b->err);
}

/* A row for each object, which `*object` then reads. */
static enum status list_objects(struct binder *b, const struct json_record_form *form,
                                const struct expr **object, struct relation **relation)
{
    if (form->elements == NULL)
        return relation_unit(b->arena, relation, b->err);
    const struct expr *call;
    TRY(typing_call(&b->typing, form->elements, object, 1, &call, b->err));
    TRY(relation_stack(b->arena, RELATION_FUNCTION, relation, b->err));
    PUSH(&(*relation)->function.calls, call);
    TRY(bind_set_columns(b, call, form->name, &(*relation)->function.ids));
    return binder_column(b, (*relation)->function.ids.items[0], call->position, object);
}

enum status json_record_bind(struct binder *b, const struct json_record_form *form,
                             const struct syntax_source *source, struct bound *bound)
{
    const struct syntax_expr *call = source->function.calls.items[0];
    const syntax_column_list *definitions = &source->alias.columns;
    if (call->args.count != 1)
        return FAIL(call->position, UNDEFINED_FUNCTION, "function %s takes one argument",
                    form->name);
    if (definitions->count == 0)
        return FAIL(call->position, SYNTAX_ERROR,
                    "a column definition list is required for functions returning \"record\"");
    const struct expr *object;
    computed_list columns = {0};
    TRY(bind_expr(b, call->args.items[0], &object));
    TRY(list_objects(b, form, &object, &bound->relation));
    if (form->elements == NULL && (object->traits & EXPR_VOLATILE))
        TRY(binder_compute(b, &columns, form->name, &object));
    TRY(relation_stack_project(b->arena, columns, &bound->relation, b->err));
    for (size_t i = 0; i < definitions->count; i++) {
        struct output output = {.name = definitions->items[i].name.name};
        TRY(read_member(b, form, object, &definitions->items[i], &output.expr));
        PUSH(&bound->outputs, output);
    }
    return binder_settle(b, bound);
}
