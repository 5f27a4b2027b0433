/* docs/functions.md is what the table of functions gives. BENNU_UPDATE_DOCS=1 rewrites it. */
#include <stdio.h>

#include "sql/functions/define.h"
#include "tests/test.h"

static const char introduction[] =
    "# Functions and operators\n"
    "\n"
    "They mean what they mean in PostgreSQL, and overloads are chosen by its rules. "
    "[Types](types.md)\n"
    "lists the differences. Comparisons, `IN`, `BETWEEN`, `CASE` and `coalesce` are syntax.\n"
    "\n"
    "In a signature, `T` is one type throughout the call, `any` is any type, and `...` repeats the "
    "last\n"
    "argument. A NULL argument gives NULL unless the summary says otherwise or the function builds "
    "a\n"
    "value from parts, as `concat` and `json_build_array` do.\n"
    "\n"
    "This page is generated. After a change to a function's entry, run `sql_reference_test` with\n"
    "`BENNU_UPDATE_DOCS=1`.\n";

/* A bar would end a table's cell. */
static void append_cell(struct buffer *out, const char *text)
{
    for (; *text != '\0'; text++) {
        buffer_append(out, slice_make("\\", *text == '|'));
        buffer_append_byte(out, *text);
    }
}

static void append_group(struct buffer *out, const struct function_group *group)
{
    struct buffer signature = {0};
    buffer_printf(out, "\n## %s\n\n| Signatures | Summary |\n|---|---|\n", group->title);
    for (size_t done = 0; done < group->count;) {
        const struct function *first;
        size_t count = function_find(group, group->functions[done].name, &first);
        for (size_t i = 0; i < count; i++) {
            buffer_clear(&signature);
            function_append_signature(&signature, &first[i]);
            buffer_append_text(out, i == 0 ? "| `" : "`<br>`");
            append_cell(out, buffer_text(&signature));
        }
        buffer_append_text(out, "` | ");
        append_cell(out, first->summary);
        buffer_append_text(out, " |\n");
        done += count;
    }
    buffer_free(&signature);
}

TEST(groups_are_sorted_and_summarised)
{
    for (const struct function_group *const *group = function_groups; *group != NULL; group++) {
        const struct function *functions = (*group)->functions;
        for (size_t i = 0; i < (*group)->count; i++) {
            int order = i > 0 ? strcmp(functions[i - 1].name, functions[i].name) : -1;
            if (order > 0 || (order < 0 && functions[i].summary == NULL))
                test_fail("%s is out of order or has no summary", functions[i].name);
        }
    }
}

TEST(only_aggregates_have_the_names_of_aggregates)
{
    const struct function *first;
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        for (size_t i = 0; *group != &aggregate_functions && i < (*group)->count; i++)
            if (function_find(&aggregate_functions, (*group)->functions[i].name, &first) > 0)
                test_fail("%s is in two groups", first->name);
}

TEST(the_reference_page_is_current)
{
    struct buffer page = {0};
    buffer_append_text(&page, introduction);
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        append_group(&page, *group);
    bool update = getenv("BENNU_UPDATE_DOCS") != NULL;
    FILE *file = fopen(REFERENCE_PATH, update ? "w+" : "r");
    char *stored = calloc(page.size + 2, 1);
    if (file == NULL || stored == NULL)
        test_fail("cannot read %s", REFERENCE_PATH);
    if (update)
        assert_int_equal(fwrite(page.data, 1, page.size, file), page.size);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    bool current =
        slice_equal(slice_make(stored, fread(stored, 1, page.size + 1, file)), buffer_slice(&page));
    assert_int_equal(fclose(file), 0);
    free(stored);
    buffer_free(&page);
    if (!current)
        test_fail("%s is stale: run this test with BENNU_UPDATE_DOCS=1", REFERENCE_PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_are_sorted_and_summarised),
        cmocka_unit_test(only_aggregates_have_the_names_of_aggregates),
        cmocka_unit_test(the_reference_page_is_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
