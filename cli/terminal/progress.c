#include "cli/terminal/progress.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/print/display.h"
#include "cli/print/output.h"

#define QUIET_MICROS (500 * MICROS_PER_MILLI)
#define REDRAW_MICROS (90 * MICROS_PER_MILLI)
#define BAR_WIDTH 16
#define ERASE_LINE "\r\033[K"

static struct {
    bool active;
    bool drawn;
    int64_t next_draw;
    /* Where the rate is measured from. Work in phases counts from zero again in each. */
    int64_t since;
    uint64_t last_done;
} progress;

void progress_start(void)
{
    progress_clear();
    progress.active = true;
    progress.since = clock_monotonic();
    progress.next_draw = progress.since + QUIET_MICROS;
    progress.last_done = 0;
}

static void append_amount(struct buffer *line, const char *unit, double amount)
{
    if (strcmp(unit, "bytes") == 0)
        display_append_size(line, amount);
    else if (amount >= 1e6)
        buffer_printf(line, "%.1fM %s", amount / 1e6, unit);
    else
        buffer_printf(line, "%.0f %s", amount, unit);
}

static void draw(const char *label, const char *unit, double done, double total, double seconds)
{
    struct buffer line = {0};
    if (label != NULL)
        buffer_printf(&line, "%s ", label);
    if (total >= done) {
        buffer_printf(&line, "%3.0f%% ", 100 * done / total);
        display_append_bar(&line, done / total, BAR_WIDTH);
        buffer_append_byte(&line, ' ');
    }
    append_amount(&line, unit, done);
    buffer_append_text(&line, ", ");
    append_amount(&line, unit, done / seconds);
    buffer_append_text(&line, "/s");
    if (total >= done) {
        long left = (long)((total - done) * seconds / done) + 1;
        buffer_printf(&line, ", %ld:%02ld left", left / 60, left % 60);
    }
    /* A line that wrapped could not be erased. */
    if (display_width(buffer_slice(&line)) < output_screen(stderr).width) {
        fprintf(stderr, ERASE_LINE "%s", buffer_text(&line));
        progress.drawn = true;
    }
    buffer_free(&line);
}

void progress_update(void *context, const char *unit, uint64_t done, uint64_t total)
{
    int64_t now = clock_monotonic();
    if (done < progress.last_done)
        progress.since = now - REDRAW_MICROS;
    progress.last_done = done;
    if (!progress.active || now < progress.next_draw || done == 0)
        return;
    progress.next_draw = now + REDRAW_MICROS;
    if (isatty(STDERR_FILENO))
        draw(context, unit, (double)done, (double)total,
             (double)(now - progress.since) / MICROS_PER_SECOND);
}

void progress_clear(void)
{
    if (progress.drawn)
        fputs(ERASE_LINE, stderr);
    progress.drawn = false;
}

void progress_hide(void)
{
    progress_clear();
    progress.active = false;
}
