/* Databases of a test's own, on the cluster that BENNU_HBASE names. A failure ends the process. */
#pragma once

#define TEST_LOCATION_SIZE 512

/* Gives the location of a database that does not exist yet. */
void test_database_name(char location[TEST_LOCATION_SIZE]);
/* Removes the database with its tables, if it exists. */
void test_database_remove(const char *location);
