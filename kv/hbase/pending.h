/* Calls that no file defines yet. A weak reference takes nothing from a library: so delete each
 * line with its definition. */
#pragma once

#pragma weak hbase_analyze
#pragma weak hbase_announce
#pragma weak hbase_change_count
#pragma weak hbase_copy_versions
#pragma weak hbase_estimate
#pragma weak hbase_expect
#pragma weak hbase_get
#pragma weak hbase_get_latest
#pragma weak hbase_has_dynamic_cells
#pragma weak hbase_load_append
#pragma weak hbase_load_finish
#pragma weak hbase_load_free
#pragma weak hbase_load_keep_times
#pragma weak hbase_load_open
#pragma weak hbase_lock_row
#pragma weak hbase_mark_statement
#pragma weak hbase_next
#pragma weak hbase_read_cells
#pragma weak hbase_reader_as_of
#pragma weak hbase_reader_check_by
#pragma weak hbase_reader_counters
#pragma weak hbase_reader_free
#pragma weak hbase_reader_include_deleted
#pragma weak hbase_reader_open
#pragma weak hbase_reader_release
#pragma weak hbase_reader_retain
#pragma weak hbase_reader_want
#pragma weak hbase_scan_check_by
#pragma weak hbase_scan_free
#pragma weak hbase_scan_open
#pragma weak hbase_scan_rows
#pragma weak hbase_scan_sample
#pragma weak hbase_scanner_bounds
#pragma weak hbase_scanner_counters
#pragma weak hbase_scanner_free
#pragma weak hbase_scanner_next
#pragma weak hbase_scanner_open
#pragma weak hbase_scanner_read
#pragma weak hbase_seek
#pragma weak hbase_write
#pragma weak hbase_writes_forget
#pragma weak hbase_writes_free
#pragma weak hbase_writes_settle
