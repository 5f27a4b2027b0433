/* In the history file an entry takes one line, and its own line breaks are written as 0x01. */
#include "cli/terminal/editor.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "cli/sql_text.h"
#include "cli/terminal/interrupt.h"

#define HISTORY_SIZE 5000
#define STORED_LINE_BREAK '\x01'

struct editor {
    completion_fn *complete;
    void *context;
    struct buffer history_path;
    struct buffer entry;
    struct buffer input;
    struct slice unread; /* Of `input`. */
    bool line_ended;
    struct completion completion;
    size_t next_offer;
};

/* readline's callbacks carry no context. */
static struct editor the_editor;

void completion_offer(struct completion *completion, struct slice offer)
{
    struct slice word = completion->word;
    if (offer.size < word.size || strncasecmp(offer.data, word.data, word.size) != 0)
        return;
    buffer_append(&completion->offers, completion->qualifier);
    buffer_append(&completion->offers, offer);
    buffer_append_byte(&completion->offers, '\0');
    completion->count++;
}

static char *next_offer(const char *word, int state)
{
    (void)word;
    const struct buffer *offers = &the_editor.completion.offers;
    if (state == 0)
        the_editor.next_offer = 0;
    if (offers->failed || the_editor.next_offer == offers->size)
        return NULL;
    const char *offer = offers->data + the_editor.next_offer;
    the_editor.next_offer += strlen(offer) + 1;
    return strdup(offer);
}

static char **complete_word(const char *word, int start, int end)
{
    struct editor *editor = &the_editor;
    rl_attempted_completion_over = 1;
    struct buffer text = {0};
    buffer_append(&text, buffer_slice(&editor->entry));
    buffer_append_text(&text, rl_line_buffer);
    struct slice whole = {buffer_text(&text), text.size};
    char **matches = NULL;
    if (!text.failed) {
        /* A dot parts a name from its qualifier, but is no boundary in a file's name. */
        const char *dot = strrchr(word, '.');
        size_t qualifier_size = dot != NULL ? (size_t)(dot + 1 - word) : 0;
        struct slice last_part = {whole.data + editor->entry.size + start + qualifier_size,
                                  (size_t)(end - start) - qualifier_size};
        editor->completion = (struct completion){
            .text = whole, .word = last_part, .qualifier = {word, qualifier_size}};
        editor->complete(editor->context, &editor->completion);
        matches = rl_completion_matches(
            word, editor->completion.wants_file ? rl_filename_completion_function : next_offer);
        buffer_free(&editor->completion.offers);
    }
    buffer_free(&text);
    if (matches != NULL && matches[1] == NULL &&
        strchr("(.", matches[0][strlen(matches[0]) - 1]) != NULL)
        rl_completion_suppress_append = 1;
    return matches;
}

static void replace_bytes(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from)) != NULL;)
        *at = to;
}

static void load_history(struct editor *editor)
{
    const char *named = getenv("BENNU_HISTORY");
    const char *home = getenv("HOME");
    if (named != NULL)
        buffer_append_text(&editor->history_path, named);
    else if (home != NULL)
        buffer_printf(&editor->history_path, "%s/.bennu_history", home);
    using_history();
    stifle_history(HISTORY_SIZE);
    if (editor->history_path.size == 0)
        return;
    history_truncate_file(buffer_text(&editor->history_path), HISTORY_SIZE);
    read_history(buffer_text(&editor->history_path));
    for (HIST_ENTRY **entry = history_list(); entry != NULL && *entry != NULL; entry++)
        replace_bytes((*entry)->line, STORED_LINE_BREAK, '\n');
}

enum status editor_open(completion_fn *complete, void *context, struct editor **editor,
                        struct error *err)
{
    the_editor = (struct editor){.complete = complete, .context = context};
    *editor = &the_editor;
    /* readline takes the locale from the environment, but the database's text is always UTF-8. */
    if (setlocale(LC_CTYPE, "") == NULL || MB_CUR_MAX == 1)
        setenv(getenv("LC_ALL") != NULL ? "LC_ALL" : "LC_CTYPE", "C.UTF-8", 1);
    rl_readline_name = "bennu";
    rl_attempted_completion_function = complete_word;
    rl_completer_word_break_characters = " \t\n'`@$><=;|&{(),+*:\\";
    rl_catch_signals = 0;
    rl_initialize();
    load_history(*editor);
    return buffer_check(&the_editor.history_path, err);
}

void editor_close(struct editor *editor)
{
    editor_end_entry(editor);
    clear_history();
    buffer_free(&editor->history_path);
    buffer_free(&editor->entry);
    buffer_free(&editor->input);
}

static void accept_line(char *line)
{
    rl_callback_handler_remove();
    the_editor.line_ended = true;
    if (line != NULL)
        buffer_printf(&the_editor.input, "%s\n", line);
    free(line);
}

static enum status read_input(struct editor *editor, const char *prompt, struct error *err)
{
    buffer_clear(&editor->input);
    editor->line_ended = false;
    rl_reset_screen_size();
    rl_callback_handler_install(prompt, accept_line);
    while (!editor->line_ended) {
        if (interrupt_wait(STDIN_FILENO, -1)) {
            rl_callback_read_char();
        } else if (interrupt_pending()) {
            rl_callback_sigcleanup();
            rl_free_line_state();
            rl_point = rl_end;
            rl_redisplay();
            fputs("^C\n", stdout);
            rl_callback_handler_remove();
            return interrupt_check(err);
        }
    }
    editor->unread = buffer_slice(&editor->input);
    return buffer_check(&editor->input, err);
}

enum status editor_read(struct editor *editor, const char *prompt, struct slice *line,
                        struct error *err)
{
    if (editor->unread.size == 0)
        TRY(read_input(editor, prompt, err));
    *line = editor->unread;
    if (line->size > 0)
        line->size = (size_t)((const char *)rawmemchr(line->data, '\n') - line->data) + 1;
    editor->unread = slice_skip(editor->unread, line->size);
    return STATUS_OK;
}

void editor_drop_pasted(struct editor *editor)
{
    editor->unread.size = 0;
}

void editor_extend_entry(struct editor *editor, struct slice lines)
{
    buffer_append(&editor->entry, lines);
}

/* History is a convenience, so a file that cannot be written stops nothing. */
static void store_entry(const char *path, char *entry)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    replace_bytes(entry, '\n', STORED_LINE_BREAK);
    dprintf(file, "%s\n", entry);
    close(file);
}

void editor_end_entry(struct editor *editor)
{
    struct buffer *entry = &editor->entry;
    while (entry->size > 0 && text_is_space(entry->data[entry->size - 1]))
        entry->size--;
    const char *text = buffer_text(entry);
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (*text != '\0' && *text != ' ' && strcasestr(text, "password") == NULL &&
        (last == NULL || strcmp(last->line, text) != 0)) {
        add_history(text);
        store_entry(buffer_text(&editor->history_path), entry->data);
    }
    buffer_clear(entry);
}
