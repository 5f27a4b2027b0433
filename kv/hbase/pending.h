/* Calls that no file defines yet. A weak reference takes nothing from a library: so delete each
 * line with its definition. */
#pragma once

#pragma weak hbase_copy_versions
#pragma weak hbase_get_latest
#pragma weak hbase_has_dynamic_cells
#pragma weak hbase_load_append
#pragma weak hbase_load_finish
#pragma weak hbase_load_free
#pragma weak hbase_load_keep_times
#pragma weak hbase_load_open
#pragma weak hbase_lock_row
#pragma weak hbase_mark_statement
#pragma weak hbase_write
#pragma weak hbase_writes_forget
#pragma weak hbase_writes_free
#pragma weak hbase_writes_settle
#pragma weak repair_entries
