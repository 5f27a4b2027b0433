/*
 * Checks the syntax of JSON text. Most documents are valid and shallow, and a quick pass that keeps
 * no state in memory vouches for those, at five times YAJL's speed. YAJL judges the rest.
 */
#include <setjmp.h>
#include <yajl/yajl_parse.h>

#include "base/limit.h"
#include "sql/types/json.h"

#define VALIDATION_ROOM 6144

/* ---- The quick pass ---- */

static bool is_space(int c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static bool take_escape(struct slice *rest)
{
    if (rest->size == 0)
        return false;
    const char letter = scan_take(rest, 1).data[0];
    if (letter != 'u')
        return letter != '\0' && strchr("\"\\/bfnrt", letter) != NULL;
    for (size_t i = 0; i < 4; i++)
        if (ascii_hex_value(scan_peek(*rest, i)) >= 16)
            return false;
    return true;
}

/* What follows the opening quote. */
ALWAYS_INLINE bool take_string(struct slice *rest)
{
    for (;;) {
        scan_take(rest, json_plain_size(*rest));
        if (scan_byte(rest, '"'))
            return true;
        struct slice escape = *rest;
        if (!scan_byte(&escape, '\\') || !take_escape(&escape))
            return false;
        *rest = escape;
    }
}

ALWAYS_INLINE bool take_digits(struct slice *rest)
{
    return scan_while(rest, ascii_is_digit).size > 0;
}

ALWAYS_INLINE bool take_word(struct slice *rest, struct slice word)
{
    return slice_starts_with(*rest, word) && scan_take(rest, word.size).size > 0;
}

ALWAYS_INLINE bool take_scalar(struct slice *rest)
{
    if (scan_byte(rest, '"'))
        return take_string(rest);
    if (scan_peek(*rest, 0) > '9')
        return take_word(rest, SLICE("true")) || take_word(rest, SLICE("false")) ||
               take_word(rest, SLICE("null"));
    scan_byte(rest, '-');
    if ((!scan_byte(rest, '0') && !take_digits(rest)) ||
        (scan_byte(rest, '.') && !take_digits(rest)))
        return false;
    if (!scan_byte(rest, 'e') && !scan_byte(rest, 'E'))
        return true;
    scan_sign(rest);
    return take_digits(rest);
}

/* Takes the byte if it comes next, and any space around it. */
ALWAYS_INLINE bool take_mark(struct slice *rest, char mark)
{
    scan_while(rest, is_space);
    if (!scan_byte(rest, mark))
        return false;
    scan_while(rest, is_space);
    return true;
}

bool json_is_surely_valid(struct slice rest)
{
    /* A bit for each open container, set for an object, under a bit that marks the top. */
    uint64_t open = 1;
    for (scan_while(&rest, is_space);;) {
        if (open > 1 && (open & 1) &&
            !(scan_byte(&rest, '"') && take_string(&rest) && take_mark(&rest, ':')))
            return false;
        const bool object = take_mark(&rest, '{');
        if (object || take_mark(&rest, '[')) {
            if (open >> 63 != 0)
                return false;
            open = open << 1 | object;
            if (scan_peek(rest, 0) != (object ? '}' : ']'))
                continue;
        } else if (!take_scalar(&rest)) {
            return false;
        }
        while (open > 1 && take_mark(&rest, open & 1 ? '}' : ']'))
            open >>= 1;
        if (open == 1)
            return scan_while(&rest, is_space), rest.size == 0;
        if (!take_mark(&rest, ','))
            return false;
    }
}

/* ---- The full check ---- */

/* YAJL cannot report a failed allocation, so it allocates from an arena and is jumped out of. */
struct validation {
    struct arena arena;
    jmp_buf out_of_memory;
    int depth;
};

static void *validation_resize(void *context, void *old, size_t size)
{
    struct validation *validation = context;
    size_t *piece = arena_alloc(&validation->arena, sizeof *piece + size);
    if (piece == NULL)
        longjmp(validation->out_of_memory, 1);
    *piece = size;
    if (old != NULL)
        memcpy(piece + 1, old, MIN(size, ((size_t *)old)[-1]));
    return piece + 1;
}

static void *validation_allocate(void *context, size_t size)
{
    return validation_resize(context, NULL, size);
}

static void validation_release(void *context, void *piece)
{
    (void)context;
    (void)piece;
}

static int validation_enter(void *context)
{
    return ++((struct validation *)context)->depth <= LIMIT_NESTING;
}

static int validation_leave(void *context)
{
    ((struct validation *)context)->depth--;
    return 1;
}

enum status json_bad_syntax(const char *detail, struct error *err)
{
    error_set(err, SQLSTATE_INVALID_TEXT, "invalid input syntax for type json");
    return error_detail(err, "%s", detail);
}

enum status json_too_deep(struct error *err)
{
    return error_set(err, SQLSTATE_TOO_COMPLEX, "JSON is nested deeper than the limit of %d levels",
                     LIMIT_NESTING);
}

static enum status run_validation(struct validation *validation, struct slice text,
                                  struct error *err)
{
    static const yajl_callbacks callbacks = {.yajl_start_map = validation_enter,
                                             .yajl_end_map = validation_leave,
                                             .yajl_start_array = validation_enter,
                                             .yajl_end_array = validation_leave};
    yajl_alloc_funcs memory = {validation_allocate, validation_resize, validation_release,
                               validation};
    if (setjmp(validation->out_of_memory))
        return error_out_of_memory(err);
    yajl_handle parser = yajl_alloc(&callbacks, &memory, validation);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text.data, text.size);
    size_t read = yajl_get_bytes_consumed(parser);
    /* YAJL overlooks an open string after the value, unless that meets the end of a line. */
    if (status == yajl_status_ok)
        status = yajl_parse(parser, (const unsigned char *)"\n", 1);
    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    if (status == yajl_status_client_canceled)
        return json_too_deep(err);
    if (status == yajl_status_ok)
        return STATUS_OK;
    const char *reason = (const char *)yajl_get_error(parser, 0, NULL, 0);
    json_bad_syntax("", err);
    return error_detail(err, "At byte %zu: %.*s.", read, (int)strcspn(reason, ".\n"), reason);
}

NO_INLINE enum status json_validate_fully(struct slice text, struct error *err)
{
    /* Enough for a short document, which then needs no malloc(). */
    _Alignas(ARENA_ALIGNMENT) char room[VALIDATION_ROOM];
    struct validation validation;
    validation.arena = (struct arena){room, sizeof room};
    validation.depth = 0;
    enum status status = run_validation(&validation, text, err);
    arena_free(&validation.arena);
    TRY(status);
    /* YAJL takes two more characters for space. */
    if (memchr(text.data, '\v', text.size) || memchr(text.data, '\f', text.size))
        return json_bad_syntax("The input holds a token that is invalid.", err);
    return STATUS_OK;
}

enum status json_validate(struct slice text, struct error *err)
{
    TRY(value_check_size(text.size, err));
    return json_is_surely_valid(text) ? STATUS_OK : json_validate_fully(text, err);
}
