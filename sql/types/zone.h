/*
 * Time zones. A zone is an immutable table of offsets, read from ICU when it is opened, so threads
 * can share it. A NULL zone is UTC. Times are microseconds since 2000-01-01, and offsets are
 * microseconds east of Greenwich.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

struct time_zone;

/*
 * Opens a zone that lives as long as `arena`: a name such as "Europe/Paris" in any case, an
 * abbreviation such as "PST", or a POSIX offset such as "UTC+3", which lies west. Fails with 22023.
 */
MUST_USE enum status time_zone_open(struct slice name, struct arena *arena,
                                    const struct time_zone **zone, struct error *err);
/* The same, but much quicker, for a zone that is only asked about the days around `time`. */
MUST_USE enum status time_zone_open_near(struct slice name, int64_t time, struct arena *arena,
                                         const struct time_zone **zone, struct error *err);
/* As time_zone_open(), for SET TIME ZONE, where a plain number means hours east. */
MUST_USE enum status time_zone_open_setting(struct slice name, struct arena *arena,
                                            const struct time_zone **zone, struct error *err);
/* The name as SHOW TimeZone spells it. */
const char *time_zone_name(const struct time_zone *zone);

int64_t time_zone_offset(const struct time_zone *zone, int64_t utc);
/* A skipped local time takes the offset before the change, and a repeated one the offset after. */
int64_t time_zone_offset_of_local(const struct time_zone *zone, int64_t local);
/* Writes the abbreviation in use at a time, such as "CET", or the offset if none is known. */
void time_zone_abbreviation(const struct time_zone *zone, int64_t utc, char *out, size_t size);

/* The whole table, so that a machine whose ICU has other rules gives the same answers. */
void time_zone_encode(struct buffer *out, const struct time_zone *zone);
/* Bytes that are no zone fail the reader. */
MUST_USE enum status time_zone_decode(struct reader *in, struct arena *arena,
                                      const struct time_zone **zone, struct error *err);
