/* Draws conclusions from the profiles. It guesses nothing that would change a value. */
#include "cli/import/job.h"

#define NUMERIC_DIGITS_MAX 38

/* What a file's columns together say, for those that do not say it themselves. */
struct habits {
    bool shows_mark[2];
    bool shows_order[ORDER_UNKNOWN];
};

static struct habits find_habits(const struct import_file *file)
{
    struct habits habits = {0};
    for (size_t i = 0; i < file->columns.count; i++) {
        const struct profile *profile = &file->columns.items[i].profile;
        for (size_t mark = 0; mark < 2; mark++)
            habits.shows_mark[mark] |=
                profile->shows_mark[mark] && profile_fits(profile, READ_POINT_NUMBER + mark);
        bool dmy = profile_fits(profile, READ_DMY_DATE);
        if (!profile->has_short_year && dmy != profile_fits(profile, READ_MDY_DATE))
            habits.shows_order[dmy ? ORDER_DMY : ORDER_MDY] = true;
    }
    return habits;
}

/* Leaves the mark 0 if the values can be read both ways. */
static char choose_mark(const struct import *import, const struct import_file *file,
                        const struct habits *habits, const struct profile *profile)
{
    if (file->format != FILE_CSV)
        return '.';
    if (import->options->decimal_mark != '\0')
        return import->options->decimal_mark;
    bool may_be_european = file->dialect.delimiter == ';';
    size_t points = profile->fits[READ_POINT_NUMBER];
    size_t commas = profile->fits[READ_COMMA_NUMBER];
    /* 192.168.100.200 is no number unless something shows that commas are decimal. */
    if (points != commas)
        return commas > points &&
                       (profile->shows_mark[1] || habits->shows_mark[1] || may_be_european)
                   ? ','
                   : '.';
    if (habits->shows_mark[0] != habits->shows_mark[1])
        return habits->shows_mark[0] ? '.' : ',';
    return profile->unclear_number.line != 0 && may_be_european ? '\0' : '.';
}

static enum date_order choose_order(const struct import *import, const struct habits *habits,
                                    const struct profile *profile)
{
    if (import->options->date_order != ORDER_UNKNOWN || profile->has_short_year)
        return import->options->date_order;
    size_t day_first = profile->fits[READ_DMY_DATE];
    size_t month_first = profile->fits[READ_MDY_DATE];
    if (day_first != month_first || profile->unclear_date.line == 0)
        return day_first > month_first ? ORDER_DMY : ORDER_MDY;
    if (habits->shows_order[ORDER_DMY] != habits->shows_order[ORDER_MDY])
        return habits->shows_order[ORDER_DMY] ? ORDER_DMY : ORDER_MDY;
    return ORDER_UNKNOWN;
}

/* The reading that the most values fit, given the column's mark and order. */
static enum reading best_reading(const struct source_column *column)
{
    const struct profile *profile = &column->profile;
    enum reading date = READ_YMD_DATE + column->date_order;
    if (column->date_order == ORDER_UNKNOWN)
        date = profile_fits(profile, READ_DMY_DATE) ? READ_DMY_DATE : READ_MDY_DATE;
    const enum reading candidates[] = {column->decimal_mark == ',' ? READ_COMMA_NUMBER
                                                                   : READ_POINT_NUMBER,
                                       date,
                                       READ_BOOLEAN,
                                       READ_TIME,
                                       READ_UUID,
                                       READ_JSON};
    enum reading best = candidates[0];
    for (size_t i = 1; i < COUNT_OF(candidates); i++)
        best = profile->fits[candidates[i]] > profile->fits[best] ? candidates[i] : best;
    return best;
}

static const char *number_type(const struct profile *all, const struct number_range *range)
{
    if (all->has_code || all->finite_numbers == 0 || range->has_huge)
        return NULL;
    if (range->has_float)
        return range->exceeds_double ? NULL : "double precision";
    if (range->whole_digits + range->scale > NUMERIC_DIGITS_MAX)
        return NULL;
    return range->needs_numeric ? "numeric" : "bigint";
}

static const char *date_type(const struct profile *all)
{
    if (all->dates_with_zone > 0)
        return all->dates_with_zone == all->values ? "timestamptz" : NULL;
    return all->has_time ? "timestamp" : "date";
}

/* A column that is nearly all numbers or dates is probably meant to be; say what kept it text. */
static void explain_text(const struct import *import, const struct import_file *file,
                         const struct source_column *column, enum reading reading)
{
    const struct profile *profile = &column->profile;
    if (2 * profile->fits[reading] >= profile->values && !profile->has_code &&
        reading <= READ_MDY_DATE)
        import_notice(import,
                      "column %s is text, because line %zu of \"%s\" has \"%s\" where others have "
                      "%s (see --null and --type)",
                      import->targets.items[column->target].name, profile->misfits[reading].line,
                      file->input.name, profile->misfits[reading].text,
                      reading <= READ_COMMA_NUMBER ? "numbers" : "dates");
}

/* What the files' columns for one target have in common. */
struct evidence {
    struct profile all;
    struct number_range range;
    enum reading kind; /* All numbers count as READ_POINT_NUMBER, and all dates as READ_YMD_DATE. */
    bool is_text;
};

static void add_evidence(const struct import *import, const struct import_file *file,
                         const struct source_column *column, struct evidence *evidence)
{
    const struct profile *profile = &column->profile;
    enum reading reading = best_reading(column);
    enum reading kind = reading <= READ_COMMA_NUMBER ? READ_POINT_NUMBER
                        : reading <= READ_MDY_DATE   ? READ_YMD_DATE
                                                     : reading;
    if (!profile_fits(profile, reading) && !evidence->is_text)
        explain_text(import, file, column, reading);
    /* 1.2.33 is as likely a version as a date. */
    bool is_guess = kind == READ_YMD_DATE && profile->has_short_year &&
                    column->date_order == ORDER_UNKNOWN &&
                    strchr(profile->unclear_date.text, '/') == NULL;
    evidence->is_text |= !profile_fits(profile, reading) || is_guess ||
                         (evidence->all.values > 0 && kind != evidence->kind);
    evidence->kind = kind;
    number_range_merge(&evidence->range, &profile->numbers[reading == READ_COMMA_NUMBER]);
    profile_merge(&evidence->all, profile);
}

static const char *choose_type(const struct evidence *evidence)
{
    static const char *const types[READING_COUNT] = {[READ_BOOLEAN] = "boolean",
                                                     [READ_TIME] = "time",
                                                     [READ_UUID] = "uuid",
                                                     [READ_JSON] = "jsonb"};
    const char *type = evidence->is_text || evidence->all.values == 0 ? NULL
                       : evidence->kind == READ_POINT_NUMBER
                           ? number_type(&evidence->all, &evidence->range)
                       : evidence->kind == READ_YMD_DATE ? date_type(&evidence->all)
                                                         : types[evidence->kind];
    return type != NULL ? type : "text";
}

enum status inference_run(struct import *import, struct error *err)
{
    struct evidence *evidence;
    TRY_NEW(evidence, &import->arena, import->targets.count, err);
    for (size_t f = 0; f < import->file_count; f++) {
        struct import_file *file = &import->files[f];
        struct habits habits = find_habits(file);
        for (size_t i = 0; i < file->columns.count; i++) {
            struct source_column *column = &file->columns.items[i];
            column->decimal_mark = choose_mark(import, file, &habits, &column->profile);
            column->date_order = choose_order(import, &habits, &column->profile);
            if (import->creates_table && column->target != NO_TARGET &&
                column->profile.values > 0 && import->targets.items[column->target].type == NULL)
                add_evidence(import, file, column, &evidence[column->target]);
        }
    }
    for (size_t i = 0; import->creates_table && i < import->targets.count; i++) {
        if (import->targets.items[i].type == NULL)
            import->targets.items[i].type = choose_type(&evidence[i]);
    }
    return STATUS_OK;
}

enum status inference_check(const struct import *import, const struct import_file *file,
                            struct error *err)
{
    for (size_t i = 0; i < file->columns.count; i++) {
        const struct source_column *column = &file->columns.items[i];
        if (column->target == NO_TARGET)
            continue;
        const struct target *target = &import->targets.items[column->target];
        bool unclear_number = target->style == STYLE_NUMBER && column->decimal_mark == '\0';
        bool unclear_date = (target->style == STYLE_DATE || target->style == STYLE_TIMESTAMP) &&
                            column->date_order == ORDER_UNKNOWN;
        if (!unclear_number && !unclear_date)
            continue;
        const struct example *example =
            unclear_number ? &column->profile.unclear_number : &column->profile.unclear_date;
        error_set(err, unclear_number ? SQLSTATE_INVALID_TEXT : SQLSTATE_INVALID_DATETIME_FORMAT,
                  "the %s of column %s are ambiguous: \"%s\" can be read with %s",
                  unclear_number ? "numbers" : "dates", target->name, example->text,
                  unclear_number                   ? "a decimal point or a decimal comma"
                  : column->profile.has_short_year ? "the year, the month or the day first"
                                                   : "the day or the month first");
        blame_line(file, example->line, err);
        return error_hint(err, unclear_number
                                   ? "Pass --decimal=. or --decimal=, to say which."
                                   : "Pass --date-order=dmy or --date-order=mdy to say which.");
    }
    return STATUS_OK;
}
