#include "planner/ranges/key_filter.h"

/* How many more stretches than operands it is worth listing, rather than skipping through data. */
#define MULTIPLIED_STRETCHES_MAX 4096

static enum status find_equalities(struct arena *arena, const struct keyspace *keyspace,
                                   const struct key_condition *const *terms,
                                   struct key_filter *filter, struct error *err)
{
    const struct key_layout *layout = &keyspace->schema.key;
    size_t count = filter->sources.count;
    if (fields_leading(filter->condition->shape.fixed) != count ||
        (layout->salt_buckets != 0 && count < layout->salt_parts))
        return STATUS_OK;
    const struct expr **operands;
    TRY_NEW(operands, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        if (terms[i]->test != TEST_COMPARE || terms[i]->compare != COMPARE_EQ ||
            terms[i]->subject != NULL || terms[i]->derived)
            return STATUS_OK;
        operands[terms[i]->field] = terms[i]->operands[0];
    }
    for (size_t i = 0; i < count; i++)
        if (operands[i]->kind == EXPR_PARAMETER && type_is_plain(operands[i]->type))
            filter->plain_parameters |= UINT64_C(1) << i;
    filter->equalities = operands;
    filter->equality_count = (uint32_t)count;
    return STATUS_OK;
}

enum status key_filter_create(struct arena *arena, const struct keyspace *keyspace,
                              const struct key_condition *const *terms, expr_list sources,
                              bool joined, struct key_filter **filter, struct error *err)
{
    TRY_NEW(*filter, arena, 1, err);
    (*filter)->sources = sources;
    (*filter)->joined = joined;
    TRY(key_condition_all(arena, terms, sources.count, &(*filter)->condition, err));
    return find_equalities(arena, keyspace, terms, *filter, err);
}

enum status key_filter_stretches(const struct key_filter *filter, struct key_evaluation *evaluation,
                                 struct key_stretches *stretches, struct error *err)
{
    if (filter != NULL && filter->constant != NULL && !evaluation->outline) {
        *stretches = *filter->constant;
        return STATUS_OK;
    }
    size_t limit = MULTIPLIED_STRETCHES_MAX;
    *stretches = (struct key_stretches){0};
    if (filter != NULL) {
        evaluation->elements = 0;
        TRY(key_condition_evaluate(evaluation, filter->condition, &stretches->set, err));
        limit += 2 * (filter->condition->shape.operands + evaluation->elements);
    }
    TRY(stretches_list(evaluation->arena, &evaluation->keyspace->schema.key, limit, stretches,
                       err));
    if (filter != NULL && filter->joined && stretches->list.count > 0) {
        stretches->list.items[0] = stretches_hull(stretches);
        stretches->list.count = 1;
    }
    return STATUS_OK;
}

static NO_INLINE enum status normal_operand(struct arena *arena, const struct expr *operand,
                                            struct eval_env *env, struct value *normal,
                                            struct error *err)
{
    struct value value;
    TRY(operand_value(arena, operand, env, &value, err));
    return type_normalize(operand->type, &value, arena, normal, err);
}

enum status key_filter_prefix(const struct key_filter *filter, const struct key_layout *layout,
                              struct eval_env *env, struct arena *arena, struct buffer *key,
                              struct error *err)
{
    const struct key_part *parts = layout_fields(layout);
    key_prefix_begin(key, layout);
    for (uint32_t i = 0; i < filter->equality_count; i++) {
        const struct expr *operand = filter->equalities[i];
        struct value normal;
        const struct value *value = &normal;
        if (filter->plain_parameters >> i & 1)
            value = &env->parameters[operand->index];
        else
            TRY(normal_operand(arena, operand, env, &normal, err));
        if (value->null ||
            (parts[i].kind == KIND_INTEGER && !key_part_holds(parts[i], value->integer))) {
            buffer_clear(key);
            return STATUS_OK;
        }
        key_prefix_append(key, layout, i, value);
    }
    return buffer_check(key, err);
}

enum status access_ranges(struct arena *arena, const struct access *access, struct eval_env *env,
                          const struct key_range **ranges, size_t *count, struct error *err)
{
    struct buffer scratch = {0};
    struct key_evaluation evaluation = {arena, access->keyspace, env, &scratch};
    struct key_stretches stretches;
    enum status status = key_filter_stretches(access->keys, &evaluation, &stretches, err);
    buffer_free(&scratch);
    TRY(status);
    return stretches_ranges(arena, &access->keyspace->schema.key, &stretches, ranges, count, err);
}
