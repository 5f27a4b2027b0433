/*
 * Databases that earlier releases wrote. Bennu 0.1.0 made format1/, with runs and a log, by:
 *
 *   CREATE TABLE note (id INTEGER PRIMARY KEY, kind TEXT, price NUMERIC(8,2), body.text TEXT,
 *                      CHECK (price >= 0)) VERSIONS=2;
 *   CREATE INDEX note_kind ON note (kind);
 *   CREATE VIEW cheap AS SELECT id FROM note WHERE price < 1;
 *   CREATE SEQUENCE ticket START 5;
 *   INSERT INTO note SELECT i, 'kind ' || i % 3, i / 4.0,
 *       CASE WHEN i % 7 > 0 THEN 'text ' || i END FROM generate_series(1, 200) i;
 *   COMPACT note;
 *   UPDATE note SET text = 'changed' WHERE id = 2;
 *   DELETE FROM note WHERE id = 3;
 *   SELECT nextval('ticket');
 *
 * format2/ has the same in run format 2, and before the UPDATE also a page that is cut into pieces:
 *
 *   CREATE TABLE digest (id INTEGER PRIMARY KEY, text TEXT);
 *   INSERT INTO digest SELECT i, md5(i::text) FROM generate_series(1, 400) i;
 *   COMPACT digest;
 */
#include "base/fs.h"
#include "tests/api/fixture.h"

struct copying {
    struct fs *from;
    struct fs *to;
};

static enum status copy_file(void *context, const char *name, struct error *err)
{
    const struct copying *copying = context;
    struct buffer content = {0};
    enum status status = fs_read_all(copying->from, name, &content, err);
    if (status == STATUS_OK)
        status = fs_write_synced(copying->to, name, buffer_slice(&content), err);
    buffer_free(&content);
    return status;
}

static void open_copy(struct fixture *fixture, const char *original)
{
    struct copying copying;
    struct error err;
    fixture_close(fixture);
    scratch_remove(fixture->path);
    assert_int_equal(fs_open_directory(original, false, &copying.from, &err), STATUS_OK);
    assert_int_equal(fs_open_directory(fixture->path, true, &copying.to, &err), STATUS_OK);
    assert_int_equal(fs_list(copying.from, copy_file, &copying, &err), STATUS_OK);
    fs_free(copying.from);
    fs_free(copying.to);
    fixture_reopen(fixture);
}

static void assert_notes(struct fixture *fixture)
{
    assert_query("SELECT count(*), sum(price), count(text), max(text) FROM note",
                 "199|5024.25|171|text 99");
    assert_query("SELECT text FROM note WHERE id IN (2, 7, 8) ORDER BY id",
                 "changed ; NULL ; text 8");
    assert_query("SELECT count(*) FROM note WHERE kind = 'kind 0'", "65");
    assert_query("SELECT id FROM cheap ORDER BY id", "1 ; 2");
    assert_query(
        "SELECT value FROM cells('note') WHERE id = 2 AND qualifier = 'text' ORDER BY written_at",
        "text 2 ; changed");
    assert_query("UPDATE note SET price = -1 WHERE id = 1", "23514");
    assert_query("CHECK TABLE note", "ok");
}

FIXTURE_TEST(format_1_is_read_and_rewritten)
{
    open_copy(fixture, FORMAT_1_DATABASE);
    assert_notes(fixture);
    assert_query("SELECT nextval('ticket')", "6");
    fixture_run(fixture, "ALTER TABLE note ADD extra INTEGER");
    fixture_run(fixture, "COMPACT note");
    fixture_reopen(fixture);
    assert_notes(fixture);
}

FIXTURE_TEST(format_2_is_read_and_rewritten)
{
    open_copy(fixture, FORMAT_2_DATABASE);
    for (int rewritten = 0; rewritten < 2; rewritten++) {
        assert_query("SELECT text = md5('399') FROM digest WHERE id = 399", "t");
        assert_query("SELECT count(*) FROM digest WHERE text = md5(id::text)", "400");
        assert_notes(fixture);
        fixture_run(fixture, "UPDATE digest SET text = text WHERE id = 1");
        fixture_run(fixture, "COMPACT note");
        fixture_run(fixture, "COMPACT digest");
        fixture_reopen(fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {fixture_test(format_1_is_read_and_rewritten),
                                       fixture_test(format_2_is_read_and_rewritten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
