/* The kinds of plan node that cannot run yet. */
#include "exec/query/stages/stages.h"
#define REFUSE(name, what)                                                                  \
    enum status name(struct stage **stage, const struct plan_node *node, struct error *err) \
    {                                                                                       \
        (void)stage;                                                                        \
        (void)node;                                                                         \
        return error_set(err, SQLSTATE_UNSUPPORTED, what " are not supported");             \
    }
#define REFUSE_SOURCE(name, what)                                                             \
    enum status name(struct scope *scope, const struct plan_node *node, struct stage **stage, \
                     struct error *err)                                                       \
    {                                                                                         \
        (void)scope;                                                                          \
        (void)stage;                                                                          \
        (void)node;                                                                           \
        return error_set(err, SQLSTATE_UNSUPPORTED, what " are not supported");               \
    }
REFUSE(window_add, "window functions")
REFUSE(hash_join_add, "joins")
REFUSE(merge_join_add, "joins")
REFUSE(loop_join_add, "joins")
REFUSE_SOURCE(append_create, "set operations")
REFUSE_SOURCE(set_operation_create, "set operations")
REFUSE_SOURCE(recursion_create, "recursive queries")
