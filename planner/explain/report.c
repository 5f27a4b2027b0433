#include "planner/explain/report.h"

#include "sql/types/json.h"

/* Deeper steps are not indented further, so that the text stays linear in the plan's size. */
#define INDENTED_DEPTH_MAX 40

static void end_properties(struct report *report)
{
    if (report->notes != NULL)
        buffer_append_byte(report->out, ']');
    if (report->in_figures)
        buffer_append_byte(report->out, ')');
    if (report->in_title)
        buffer_append_byte(report->out, '\n');
    report->notes = NULL;
    report->in_figures = report->in_title = false;
}

static void indent(struct report *report)
{
    buffer_repeat(report->out, ' ', 2 * MIN(report->depth, INDENTED_DEPTH_MAX));
}

/* Users' text may hold line breaks, which would start what looks like a step of its own. */
static void append_line(struct report *report, struct slice text)
{
    indent(report);
    for (size_t i = 0; i < text.size; i++)
        buffer_append_byte(report->out, text.data[i] == '\n' ? ' ' : text.data[i]);
}

static void start_member(struct report *report, const char *key)
{
    end_properties(report);
    buffer_append_text(report->out, ",\n");
    indent(report);
    buffer_printf(report->out, "\"%s\": ", key);
}

void report_open(struct report *report, struct slice title)
{
    end_properties(report);
    if (report->json) {
        if (report->has_children) {
            buffer_append_text(report->out, ", ");
        } else if (report->depth > 0) {
            start_member(report, "inputs");
            buffer_append_byte(report->out, '[');
        }
        buffer_append_text(report->out, "{\"step\": ");
        json_append_string(report->out, title);
    } else {
        append_line(report, title);
        report->in_title = true;
    }
    report->depth++;
    report->has_children = false;
}

void report_label(struct report *report, const char *key, const char *text)
{
    if (!report->json)
        return;
    start_member(report, key);
    json_append_string(report->out, slice_of(text));
}

void report_figure(struct report *report, const char *key, double number, int decimals)
{
    if (report->json)
        start_member(report, key);
    else
        buffer_printf(report->out, "%s%s=", report->in_figures ? " " : "  (", key);
    report->in_figures = !report->json;
    /* By way of integers, as the host program's locale may have a decimal comma. */
    double scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    long long units = (long long)(MIN(number * scale + 0.5, 1e18));
    buffer_printf(report->out, "%lld", units / (long long)scale);
    if (decimals > 0)
        buffer_printf(report->out, ".%0*lld", decimals, units % (long long)scale);
}

void report_note(struct report *report, const char *key, struct slice text)
{
    if (!report->json) {
        end_properties(report);
        append_line(report, text);
        buffer_append_byte(report->out, '\n');
        return;
    }
    if (report->notes != NULL && strcmp(report->notes, key) == 0) {
        buffer_append_text(report->out, ", ");
    } else {
        start_member(report, key);
        buffer_append_byte(report->out, '[');
        report->notes = key;
    }
    json_append_string(report->out, text);
}

void report_close(struct report *report)
{
    end_properties(report);
    if (report->json)
        buffer_append_text(report->out, report->has_children ? "]}" : "}");
    report->depth--;
    report->has_children = true;
}
