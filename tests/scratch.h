/* Folders for tests to write in. They are in memory where the system allows, so syncs cost nothing.
 */
#pragma once

#include <limits.h>

/* Makes an empty folder under $TMPDIR, /dev/shm or /tmp. Ends the program if it cannot. */
void scratch_create(char path[PATH_MAX]);
/* Removes a folder and all that is in it. */
void scratch_remove(const char *path);
