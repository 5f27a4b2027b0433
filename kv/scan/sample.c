/* Thins a scan out to a sample, so that the rows between its stretches cost nothing. */
#include "kv/scan/scan.h"

enum status embedded_scan_sample(struct store_scan *scan, uint64_t rows, struct error *err)
{
    if (scan->rows <= rows)
        return STATUS_OK;
    const struct morsel *morsels = scan->morsels.items;
    const size_t count = scan->morsels.count;
    const double share = (double)rows / (double)scan->rows;
    double due = VECTOR_SIZE / 2.0;
    memset(&scan->morsels, 0, sizeof scan->morsels);
    scan->rows = 0;
    for (size_t i = 0; i < count; i++) {
        for (struct morsel piece = morsels[i]; piece.begin < morsels[i].end;
             piece.begin = piece.end) {
            piece.end = MIN(piece.begin + VECTOR_SIZE, morsels[i].end);
            due += share * (piece.end - piece.begin);
            if (due < VECTOR_SIZE)
                continue;
            TRY_PUSH(&scan->arena, &scan->morsels, err, piece);
            scan->rows += piece.end - piece.begin;
            due -= piece.end - piece.begin;
        }
    }
    return STATUS_OK;
}
