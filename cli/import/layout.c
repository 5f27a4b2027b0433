/* Judges a file by its first records: JSON Lines or CSV, which delimiter, and where the header is.
 */
#include "cli/import/job.h"
#include "cli/sql_text.h"

#define HEAD_SIZE ((size_t)1 << 20)
#define SAMPLE_MAX 100
#define BYTE_ORDER_MARK SLICE("\xEF\xBB\xBF")

struct sample_row {
    struct slice raw;
    size_t count;
    size_t filled;  /* Fields that are not blank. */
    size_t typed;   /* Numbers other than years, and dates. */
    size_t matched; /* Names of the table's columns. */
    bool starts_blank;
    bool follows_blank_line;
};

struct sample {
    struct sample_row rows[SAMPLE_MAX];
    size_t count;
    size_t usual_count; /* The commonest number of fields. */
    size_t usual_rows;  /* How many rows have it. */
};

struct layout {
    struct import *import;
    struct import_file *file;
    struct buffer head;
    struct slice text; /* Of `head`, from where the header may be. */
    bool is_whole;
    struct record record;
    struct arena scratch;
    struct sample sample;
};

static bool is_typed(struct slice text)
{
    struct number number;
    struct date date;
    bool is_year = text.size == 4 &&
                   (slice_starts_with(text, SLICE("19")) || slice_starts_with(text, SLICE("20")));
    bool is_number = number_read(text, '.', &number, NULL) || number_read(text, ',', &number, NULL);
    return is_number ? number.whole_digits + number.scale > 0 && !is_year : date_read(text, &date);
}

static enum status describe_row(struct layout *layout, struct sample_row *row, struct error *err)
{
    const struct record *record = &layout->record;
    row->raw = record->raw;
    row->count = record->count;
    row->starts_blank = text_trim(record->fields[0].text).size == 0;
    for (size_t i = 0; i < record->count; i++) {
        struct slice text = text_trim(record->fields[i].text);
        row->filled += text.size > 0;
        row->typed += is_typed(text);
        /* A few fields tell a header, and all of a wide file's would take long. */
        if (!layout->import->creates_table && i < SAMPLE_MAX) {
            const char *key;
            arena_reset(&layout->scratch);
            TRY_ALLOC(key = name_key(&layout->scratch, text), err);
            row->matched += target_find(layout->import, key) != NO_TARGET;
        }
    }
    return STATUS_OK;
}

static enum status take_sample(struct layout *layout, char delimiter, struct error *err)
{
    struct sample *sample = &layout->sample;
    *sample = (struct sample){0};
    struct csv_dialect dialect = {delimiter};
    struct slice rest = layout->text;
    if (!layout->is_whole && csv_whole_records(dialect, rest) > 0)
        rest.size = csv_whole_records(dialect, rest);
    while (rest.size > 0 && sample->count < SAMPLE_MAX) {
        TRY(csv_read(dialect, &rest, &layout->record, err));
        if (layout->record.is_blank)
            sample->rows[sample->count].follows_blank_line = true;
        else
            TRY(describe_row(layout, &sample->rows[sample->count++], err));
    }
    for (size_t i = 0; i < sample->count; i++) {
        size_t rows = 0;
        for (size_t k = 0; k < sample->count; k++)
            rows += sample->rows[k].count == sample->rows[i].count;
        if (sample->rows[i].count > 1 &&
            (rows > sample->usual_rows ||
             (rows == sample->usual_rows && sample->rows[i].count > sample->usual_count))) {
            sample->usual_rows = rows;
            sample->usual_count = sample->rows[i].count;
        }
    }
    return STATUS_OK;
}

/* The first row that fills the table's width. Titles and notes above it fill less. */
static size_t find_full_row(const struct sample *sample)
{
    size_t width = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->rows[i].count == sample->usual_count)
            width = MAX(width, sample->rows[i].filled);
    }
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_row *row = &sample->rows[i];
        if (row->filled + (row->starts_blank && row->count >= sample->usual_count) >= width)
            return i;
    }
    return 0;
}

static size_t find_header(const struct layout *layout)
{
    const struct sample *sample = &layout->sample;
    const struct sample_row *rows = sample->rows;
    if (layout->import->options->skip >= 0 || layout->import->options->no_header)
        return 0;
    size_t header = 0;
    for (size_t i = 1; i < sample->count; i++)
        header = rows[i].matched > rows[header].matched ? i : header;
    if (rows[header].matched > 0)
        return header;
    header = find_full_row(sample);
    /* If that row is data, the header is the one above, with some names missing. */
    if (header > 0 && rows[header].typed > 0 && rows[header - 1].count > 1)
        return header - 1;
    /* Notes as wide as a narrow table: a blank line, and then names over values. */
    for (size_t i = header + 1;
         i + 1 < sample->count && i < header + 10 && sample->usual_count == 2; i++) {
        if (rows[i].follows_blank_line && rows[i].filled == 2 && rows[i].typed == 0 &&
            rows[i + 1].typed > 0 && rows[header + 1].typed == 0)
            return i;
    }
    return header;
}

/* How well a delimiter explains the sample; 0 if the file is better taken as one column. */
static size_t judge_sample(const struct layout *layout)
{
    const struct sample *sample = &layout->sample;
    if (sample->usual_rows == 0)
        return 0;
    size_t header = find_header(layout);
    const struct sample_row *row = &sample->rows[header];
    bool heads_values =
        header + 1 < sample->count && row[1].count == row->count && row[1].typed > 0;
    bool stands_apart =
        row->follows_blank_line || row->matched > 0 ||
        (row->typed == 0 && (heads_values || 2 * sample->usual_rows > sample->count));
    if (row->count == 1 || (header > 0 && !stands_apart))
        return 0;
    return row->matched * SAMPLE_MAX * 4 + sample->usual_rows * 2 + (header == 0);
}

static enum status find_delimiter(struct layout *layout, struct error *err)
{
    struct csv_dialect *dialect = &layout->file->dialect;
    dialect->delimiter = layout->import->options->delimiter;
    if (dialect->delimiter == '\0') {
        dialect->delimiter = '\n';
        size_t best = 0;
        size_t best_count = 0;
        for (const char *candidate = "\t;,|"; *candidate != '\0'; candidate++) {
            TRY(take_sample(layout, *candidate, err));
            size_t score = judge_sample(layout);
            /* Without a header, decimal commas part the fields as evenly as the semicolons do. */
            bool is_wider =
                layout->sample.usual_count > best_count && !layout->import->options->no_header;
            if (score > best || (score == best && score > 0 && is_wider)) {
                best = score;
                best_count = layout->sample.usual_count;
                dialect->delimiter = *candidate;
            }
        }
    }
    return take_sample(layout, dialect->delimiter, err);
}

static enum status read_header(struct layout *layout, struct slice raw, struct error *err)
{
    struct import *import = layout->import;
    struct import_file *file = layout->file;
    const struct record *record = &layout->record;
    TRY(csv_read(file->dialect, &(struct slice){raw.data, raw.size}, &layout->record, err));
    const char *fault = record->fault != NULL ? record->fault : text_fault(raw);
    if (fault != NULL && !import->options->no_header)
        return import_fault(file, file->data_line, fault, err);
    file->dialect.skips_spaces = record->count > 1;
    for (size_t i = 0; i < record->count; i++) {
        struct field field = record->fields[i];
        /* The space before a quoted field is not in its text. */
        if (i > 0 && field.kind == FIELD_BARE && field.text.data[0] != ' ')
            file->dialect.skips_spaces = false;
        struct slice name = import->options->no_header ? SLICE("") : text_trim(field.text);
        TRY(import_add_column(import, file, name, err));
        if (name.size > 0 || import->options->no_header)
            file->required_fields = i + 1;
    }
    file->dialect.skips_spaces &=
        memmem(raw.data, raw.size, (char[]){file->dialect.delimiter, ' '}, 2) != NULL;
    if (import->options->no_header)
        return STATUS_OK;
    file->header.size = raw.size;
    TRY_ALLOC(file->header.data = arena_text(&import->arena, raw), err);
    file->data_offset += raw.size;
    file->data_line += text_count_lines(raw);
    return STATUS_OK;
}

static void start_at(struct layout *layout, const char *start)
{
    layout->file->data_offset = (size_t)(start - layout->head.data);
    layout->file->data_line =
        1 + text_count_lines(slice_make(layout->head.data, layout->file->data_offset));
}

static enum status find_csv_layout(struct layout *layout, struct error *err)
{
    const struct import_options *options = layout->import->options;
    struct import_file *file = layout->file;
    TRY(find_delimiter(layout, err));
    if (layout->sample.count == 0)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "\"%s\" is empty", file->input.name);
    size_t index = find_header(layout);
    const struct sample_row *header = &layout->sample.rows[index];
    start_at(layout, header->raw.data);
    if (options->skip < 0 && !options->no_header && header->matched == 0 && header->typed > 0 &&
        (index + 1 == layout->sample.count || header->typed >= header[1].typed)) {
        error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                  "line %zu of \"%s\" looks like data, not like a header", file->data_line,
                  file->input.name);
        return error_hint(err, "Pass --no-header if it is data, or --skip=%zu if it is the header.",
                          file->data_line - 1);
    }
    if (index > 0)
        import_notice(layout->import,
                      "\"%s\": took line %zu as the header, and passed over what is above it "
                      "(--skip=N chooses another)",
                      file->input.name, file->data_line);
    return read_header(layout, header->raw, err);
}

static bool looks_like_json(const struct layout *layout)
{
    struct slice text = text_trim(layout->text);
    bool in_array = text.size > 0 && text.data[0] == '[';
    text = text_trim(slice_skip(text, in_array));
    if (text.size == 0)
        return strcasestr(layout->file->input.name, "json") != NULL;
    struct slice inside = text_trim(slice_skip(text, 1));
    return text.data[0] == '{' &&
           (inside.size == 0 || inside.data[0] == '"' || inside.data[0] == '}');
}

static enum status find_layout(struct layout *layout, struct error *err)
{
    const struct import_options *options = layout->import->options;
    struct import_file *file = layout->file;
    TRY(record_init(&layout->record, err));
    TRY(input_start(&file->input, err));
    TRY(input_read(&file->input, HEAD_SIZE, &layout->head, &layout->is_whole, err));
    struct slice *text = &layout->text;
    *text = buffer_slice(&layout->head);
    if (slice_starts_with(*text, BYTE_ORDER_MARK))
        *text = slice_skip(*text, BYTE_ORDER_MARK.size);
    for (long lines = 0; lines < options->skip && text->size > 0; *text = slice_skip(*text, 1))
        lines += text->data[0] == '\n' ||
                 (text->data[0] == '\r' && !slice_starts_with(*text, SLICE("\r\n")));
    start_at(layout, text->data);
    file->format = options->format;
    if (file->format == FILE_UNKNOWN)
        file->format =
            options->delimiter == '\0' && looks_like_json(layout) ? FILE_JSON_LINES : FILE_CSV;
    return file->format == FILE_CSV ? find_csv_layout(layout, err) : STATUS_OK;
}

enum status layout_find(struct import *import, struct import_file *file, struct error *err)
{
    struct layout layout = {.import = import, .file = file};
    enum status status = find_layout(&layout, err);
    input_stop(&file->input);
    buffer_free(&layout.head);
    record_free(&layout.record);
    arena_free(&layout.scratch);
    return status;
}
