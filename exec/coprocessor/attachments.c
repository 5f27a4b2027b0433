#include "exec/coprocessor/attachments.h"

#include "exec/access/privileges.h"
#include "exec/commands/command.h"
#include "exec/session/cluster.h"

#define DEFAULT_PRIORITY 100

enum status attachment_resolve(struct registry *registry, const struct attachment *attachment,
                               const bennu_coprocessor **coprocessor, struct error *err)
{
    if ((*coprocessor = registry_find(registry, attachment->name)) != NULL)
        return STATUS_OK;
    if (attachment->library == NULL) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "coprocessor \"%s\" is not registered",
                  attachment->name);
        return error_hint(
            err,
            "Register it with bennu_register_coprocessor(), or attach it with LIBRARY='file'.");
    }
    TRY(registry_load(registry, attachment->library, coprocessor, err));
    if (strcmp((*coprocessor)->name, attachment->name) == 0)
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                     "library \"%s\" holds coprocessor \"%s\", not \"%s\"", attachment->library,
                     (*coprocessor)->name, attachment->name);
}

void attachments_load_libraries(struct registry *registry, const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        for (uint32_t k = 0; object->kind == OBJECT_TABLE && k < object->table.attachment_count;
             k++) {
            const bennu_coprocessor *coprocessor;
            struct error ignored;
            if (attachment_resolve(registry, &object->table.attachments[k], &coprocessor,
                                   &ignored) != STATUS_OK)
                continue;
        }
    }
}

static enum status read_attachment(const struct database *database,
                                   const struct syntax_action *action,
                                   struct attachment *attachment, struct error *err)
{
    static const char *const known[] = {"arguments", "library", "priority", NULL};
    struct registry *registry = database->registry;
    const struct syntax_option *option;
    const bennu_coprocessor *coprocessor;
    int64_t priority = DEFAULT_PRIORITY;
    *attachment = (struct attachment){action->name.name, NULL, ""};
    TRY(options_check(&action->options, known, err));
    if ((option = option_find(&action->options, "arguments")) != NULL)
        TRY(option_text(option, &attachment->arguments, err));
    if ((option = option_find(&action->options, "priority")) != NULL)
        TRY(option_quantity(option, (struct quantity){UNIT_NONE, INT32_MIN, INT32_MAX}, &priority,
                            err));
    attachment->priority = (int32_t)priority;
    if ((option = option_find(&action->options, "library")) != NULL) {
        TRY(option_text(option, &attachment->library, err));
        TRY(registry_load(registry, attachment->library, &coprocessor, err));
    }
    TRY(attachment_resolve(registry, attachment, &coprocessor, err));
    const bennu_observer *observer = &coprocessor->observer;
    if (database->sharing == NULL ||
        (observer->before_write == NULL && observer->after_commit == NULL &&
         observer->after_upkeep == NULL))
        return STATUS_OK;
    return cluster_refuse("a coprocessor that observes a table",
                          "A write that loses a race is made again, and the region servers do the "
                          "upkeep, so it could not see each event once.",
                          err);
}

enum status attachments_alter(struct draft *draft, const struct syntax_action *action,
                              struct error *err)
{
    struct table *table = &draft->object.table;
    struct attachment *items, added = {0};
    bool adds = action->kind == SYNTAX_ADD_COPROCESSOR, found = false;
    uint32_t count = 0;
    TRY(access_check_superuser(draft->statement->session, "attach or detach a coprocessor", err));
    TRY_NEW(items, draft->arena, table->attachment_count + 1, err);
    for (uint32_t i = 0; i < table->attachment_count; i++) {
        bool same = strcmp(table->attachments[i].name, action->name.name) == 0;
        found |= same;
        if (!same)
            items[count++] = table->attachments[i];
    }
    if (found == adds && !action->if_exists)
        return error_at(err, action->name.position,
                        adds ? SQLSTATE_DUPLICATE_OBJECT : SQLSTATE_UNDEFINED_OBJECT,
                        "coprocessor \"%s\" is %s attached to table \"%s\"", action->name.name,
                        adds ? "already" : "not", draft->object.name);
    if (adds) {
        TRY(read_attachment(draft->statement->session->database, action, &added, err));
        uint32_t place = count++;
        for (; place > 0 && items[place - 1].priority > added.priority; place--)
            items[place] = items[place - 1];
        items[place] = added;
    }
    table->attachments = items;
    table->attachment_count = count;
    return draft_save(draft, err);
}

enum status command_load(struct statement *statement, struct error *err)
{
    const bennu_coprocessor *coprocessor;
    TRY(access_check_superuser(statement->session, "load a library", err));
    return registry_load(statement->session->database->registry, statement->syntax->text,
                         &coprocessor, err);
}
