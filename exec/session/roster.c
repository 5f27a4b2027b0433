#include "exec/session/roster.h"

#include <strings.h>

#include "exec/access/privileges.h"
#include "sql/parse/lexer.h"

enum status roster_join(struct roster *roster, struct session *session, int64_t limit,
                        struct error *err)
{
    int64_t count = 0;
    pthread_mutex_lock(&roster->mutex);
    for (const struct session *other = roster->first; limit >= 0 && other != NULL;
         other = other->presence.next)
        count += other->role == session->role;
    bool has_room = limit < 0 || count < limit;
    if (has_room) {
        if ((session->presence.next = roster->first) != NULL)
            roster->first->presence.previous = session;
        roster->first = session;
    }
    pthread_mutex_unlock(&roster->mutex);
    return has_room ? STATUS_OK
                    : error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS,
                                "too many connections for role \"%s\"",
                                role_name(session->catalog, session->role));
}

void roster_leave(struct roster *roster, struct session *session)
{
    struct presence *presence = &session->presence;
    pthread_mutex_lock(&roster->mutex);
    if (presence->previous != NULL)
        presence->previous->presence.next = presence->next;
    else if (roster->first == session)
        roster->first = presence->next;
    if (presence->next != NULL)
        presence->next->presence.previous = presence->previous;
    pthread_mutex_unlock(&roster->mutex);
}

void roster_set_activity(struct session *session, struct slice sql)
{
    static const char *const idle_states[] = {[TRANSACTION_IDLE] = "idle",
                                              [TRANSACTION_STATEMENT] = "idle",
                                              [TRANSACTION_BLOCK] = "idle in transaction",
                                              [TRANSACTION_FAILED] =
                                                  "idle in transaction (aborted)"};
    struct presence *presence = &session->presence;
    const char *application = session->settings.texts[SETTING_APPLICATION_NAME];
    pthread_mutex_lock(&presence->mutex);
    presence->state = sql.data != NULL ? "active" : idle_states[session->transaction.state];
    if (sql.data != NULL) {
        presence->statement_at = clock_wall();
        presence->size = MIN(sql.size, sizeof presence->statement);
        memcpy(presence->statement, sql.data, presence->size);
    } else if (strncmp(presence->application, application, sizeof presence->application) != 0) {
        error_print(presence->application, sizeof presence->application, "%s", application);
    }
    pthread_mutex_unlock(&presence->mutex);
}

static bool is_word(struct slice token, const char *word)
{
    return token.size == strlen(word) && strncasecmp(token.data, word, token.size) == 0;
}

void roster_redact(struct slice sql, char shown[ACTIVITY_SIZE])
{
    struct slice rest = slice_make(sql.data, MIN(sql.size, ACTIVITY_SIZE));
    size_t start = 0;
    bool secret = false;
    while (rest.size > 0) {
        enum lexeme kind;
        struct slice token = {rest.data, lexer_scan(rest, &kind)};
        if (kind == LEXEME_SPACE && token.data == sql.data)
            start = token.size;
        if (secret &&
            (kind == LEXEME_STRING || kind == LEXEME_UNFINISHED || kind == LEXEME_QUOTED_NAME))
            break;
        secret |= is_word(token, "password") || is_word(token, "user") || is_word(token, "role");
        rest = slice_skip(rest, token.size);
    }
    sql = slice_skip(slice_make(sql.data, MIN(sql.size, ACTIVITY_SIZE) - rest.size), start);
    error_print(shown, ACTIVITY_SIZE, "%.*s%s", SLICE_ARGS(sql), rest.size > 0 ? "..." : "");
}

enum status roster_signal(const struct session *sender, int64_t id, bool terminate, bool *found,
                          struct error *err)
{
    struct roster *roster = &sender->database->roster;
    const struct catalog *catalog = sender->catalog;
    pthread_mutex_lock(&roster->mutex);
    struct session *target = roster->first;
    while (target != NULL && target->id != id)
        target = target->presence.next;
    bool allowed = target == NULL || role_is_superuser(catalog, sender->role) ||
                   (role_belongs_to(catalog, sender->role, target->role) &&
                    !role_is_superuser(catalog, target->role));
    *found = target != NULL && (!terminate || target->presence.terminate != NULL);
    if (*found && allowed) {
        if (terminate)
            target->presence.terminate(target->presence.context);
        atomic_store(&target->cancel.requested, true);
    }
    pthread_mutex_unlock(&roster->mutex);
    return allowed ? STATUS_OK
                   : error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                               "permission denied to signal another role's session");
}
