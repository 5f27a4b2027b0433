/* The real file system, and the promises of the simulated one that other tests rest on. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/base/sim_disk.h"
#include "tests/test.h"

static enum status count_name(void *count, const char *name, struct error *err)
{
    (void)name;
    (void)err;
    ++*(int *)count;
    return STATUS_OK;
}

static bool has_content(struct fs *fs, const char *name, struct slice expected)
{
    struct error err;
    struct buffer content = {0};
    bool same = fs_read_all(fs, name, &content, &err) == STATUS_OK &&
                slice_equal(buffer_slice(&content), expected);
    buffer_free(&content);
    return same;
}

/* Leaves the directory empty. `rival` is the same directory. */
static void check_contract(struct fs *fs, struct fs *rival)
{
    struct error err;
    struct fs_file *file, *scratch;
    char bytes[8];
    int count = 0;
    assert_fails(fs_open(fs, "absent", FS_READ, &file, &err), "58P01");
    assert_ok(fs_write_synced(fs, "a", SLICE("a long first version"), &err));
    assert_ok(fs_write_synced(fs, "a", SLICE("second"), &err));
    assert_ok(fs_rename(fs, "a", "b", &err));
    assert_ok(fs_sync_directory(fs, &err));
    assert_true(has_content(rival, "b", SLICE("second")));

    assert_ok(fs_open(fs, "b", FS_WRITE, &file, &err));
    assert_ok(fs_write(file, 7, SLICE("!"), &err));
    assert_true(has_content(fs, "b", SLICE("second\0!")));
    assert_fails(fs_read(file, 1, bytes, sizeof bytes, &err), "XX001");
    assert_non_null(strstr(err.message, "/b\""));
    assert_ok(fs_open(fs, "scratch", FS_TEMPORARY, &scratch, &err));
    assert_ok(fs_write(scratch, 0, SLICE("x"), &err));
    assert_ok(fs_list(fs, count_name, &count, &err));
    assert_int_equal(count, 1);
    assert_ok(fs_remove(fs, "b", &err));
    assert_ok(fs_read(file, 0, bytes, sizeof bytes, &err));
    fs_close(file);
    fs_close(scratch);

    assert_ok(fs_lock(fs, &err));
    assert_fails(fs_lock(rival, &err), "55006");
    assert_non_null(strstr(err.message, "this process"));
    fs_free(fs);
    assert_ok(fs_lock(rival, &err));
    fs_free(rival);
}

TEST(a_real_directory_keeps_the_contract_and_is_private)
{
    struct error err;
    char root[] = "/tmp/bennu-fs-XXXXXX", path[64], file[80];
    struct fs *fs, *rival;
    struct stat facts;
    assert_non_null(mkdtemp(root));
    snprintf(path, sizeof path, "%s/outer/inner/", root);
    assert_fails(fs_open_directory(path, false, &fs, &err), "58P01");
    assert_ok(fs_open_directory(path, true, &fs, &err));
    assert_ok(fs_open_directory(path, false, &rival, &err));
    assert_ok(fs_write_synced(fs, "a", SLICE(""), &err));
    snprintf(file, sizeof file, "%sa", path);
    assert_int_equal(stat(file, &facts), 0);
    assert_int_equal(facts.st_mode & 077, 0);
    check_contract(fs, rival);
    assert_int_equal(rmdir(path), 0);
    snprintf(path, sizeof path, "%s/outer", root);
    assert_int_equal(rmdir(path), 0);
    assert_int_equal(rmdir(root), 0);
}

TEST(a_simulated_directory_keeps_the_contract)
{
    struct sim_disk *disk = sim_disk_create(1);
    check_contract(sim_disk_mount(disk), sim_disk_mount(disk));
    assert_int_equal(sim_disk_bytes(disk), 0);
    sim_disk_free(disk);
}

static enum status replace_file(struct fs *fs, struct slice content, struct error *err)
{
    TRY(fs_write_synced(fs, "next", content, err));
    TRY(fs_rename(fs, "next", "current", err));
    return fs_sync_directory(fs, err);
}

/* In how many crashes, at every step of a replacement, the file is not what was promised. */
static int count_broken_promises(const char *skipped_syncs)
{
    struct error err;
    struct sim_disk *original = sim_disk_create(0);
    struct fs *fs = sim_disk_mount(original);
    assert_ok(replace_file(fs, SLICE("old"), &err));
    fs_free(fs);
    int broken = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct sim_disk *disk = sim_disk_clone(original, seed);
        fs = sim_disk_mount(disk);
        sim_disk_skip_syncs(disk, skipped_syncs, 0);
        sim_disk_crash_at(disk, seed % 6 + 1);
        bool done = replace_file(fs, SLICE("new"), &err) == STATUS_OK;
        assert_true(done != sim_disk_fault_happened(disk));
        sim_disk_power_cycle(disk);
        broken += !has_content(fs, "current", SLICE("new")) &&
                  (done || !has_content(fs, "current", SLICE("old")));
        fs_free(fs);
        sim_disk_free(disk);
    }
    sim_disk_free(original);
    return broken;
}

TEST(power_loss_spares_what_was_synced_and_exposes_a_missing_sync)
{
    assert_int_equal(count_broken_promises(NULL), 0);
    assert_true(count_broken_promises("next") > 0);
    assert_true(count_broken_promises(".") > 0);
}

TEST(a_full_disk_has_room_again_once_a_file_is_removed)
{
    struct error err;
    struct sim_disk *disk = sim_disk_create(1);
    struct fs *fs = sim_disk_mount(disk);
    sim_disk_set_capacity(disk, 10);
    assert_ok(fs_write_synced(fs, "a", SLICE("123456"), &err));
    assert_fails(fs_write_synced(fs, "b", SLICE("123456"), &err), "53100");
    assert_ok(fs_remove(fs, "a", &err));
    sim_disk_fail_at(disk, 2);
    assert_fails(fs_write_synced(fs, "b", SLICE("123456"), &err), "58030");
    assert_ok(fs_write_synced(fs, "b", SLICE("123456"), &err));
    fs_free(fs);
    sim_disk_free(disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_directory_keeps_the_contract_and_is_private),
        cmocka_unit_test(a_simulated_directory_keeps_the_contract),
        cmocka_unit_test(power_loss_spares_what_was_synced_and_exposes_a_missing_sync),
        cmocka_unit_test(a_full_disk_has_room_again_once_a_file_is_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
