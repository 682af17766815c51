/* journal.h: the records of a flow's batches, in _lochan/streams/<table id>/<flow>/ of its sink.
 *
 * <number>.json is one batch, written by put-if-absent before any of its rows is committed:
 *
 *     {"format":1,"id":…,"number":7,"after":6,"afterId":…,"sinkVersion":41,"time":…,
 *      "input":{…},"position":{…},"state":…,"taken":<digests>}
 *
 * The sink's txn action says which batch is the last that is done. Following "after" from there
 * gives all that are; any other record was given up, or lost a race. A record that is "whole" needs
 * none before it. Now and then <number>.whole.json is made for a batch that is done: its record,
 * with the digests of all batches so far. Lower numbers are then deleted.
 *
 * A runner that has stalled may write such a number again. Its batch can never be committed, and
 * the ids keep readers from taking it for the one that was.
 */
#pragma once

#include "stream/inlet.h"

enum { LC_NO_BATCH = -1 };

typedef struct {
    const char *id, *after_id;
    int64_t number, after;
    int64_t sink_version; /* when it was planned: no rollback up to there is left to find */
    int64_t time;         /* likewise, in milliseconds */
    bool is_refresh, is_whole;
    lc_slice slice; /* with the position after it, whether or not it moved that */
    const char *state;
} lc_record;

typedef struct {
    lc_store *store;    /* borrowed */
    const char *folder; /* borrowed */
    lc_record done;     /* the last that is; its number is LC_NO_BATCH before the first */
    lc_digest_set taken;
    int64_t highest; /* of the numbers seen in use */
    bool is_listed;
    bool is_dispensable; /* a power cut may take the newest records */
    lc_arena arena;      /* of `done` */
} lc_journal;

lc_journal lc_journal_make(lc_store *store, const char *folder);
void lc_journal_release(lc_journal *journal);

/* Makes `done` the batch that the sink has last committed, or LC_NO_BATCH. Fails with
 * STREAM_PROGRESS_DAMAGED if records are missing, as they also are when a rival has moved on and
 * deleted them. */
LC_MUST_USE lc_status lc_journal_settle(lc_ctx *cx, lc_journal *journal, int64_t committed);
/* The same for a record at hand that follows `done`. */
LC_MUST_USE lc_status lc_journal_accept(lc_ctx *cx, lc_journal *journal, const lc_record *record);

/* Brings `highest` up to date, and finds the newest record that follows `committed`; if there is
 * none, its number is LC_NO_BATCH. `out` may be NULL. */
LC_MUST_USE lc_status lc_journal_look_ahead(lc_ctx *cx, lc_journal *journal, int64_t committed,
                                            lc_arena *arena, lc_record *out);

/* LC_EXISTS if the number is in use. */
LC_MUST_USE lc_status lc_journal_put(lc_ctx *cx, lc_journal *journal, const lc_record *record);
/* If that is due. */
LC_MUST_USE lc_status lc_journal_compact(lc_ctx *cx, lc_journal *journal);
