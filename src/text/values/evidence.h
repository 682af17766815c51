/* evidence.h: what the values of a column say about its type.
 *
 * Invariant: if two values each leave a column's verdict as it is, so do both together. That lets
 * morsels check a speculative verdict without talking to each other.
 */
#pragma once

#include "text/values/cell.h"

/* A zeroed one has seen nothing. */
typedef struct {
    uint32_t signs;        /* a bit for each sort of value */
    int32_t whole, scale;  /* the most digits of a number, before and after its point */
    uint64_t typed, texts; /* how many values were numbers, dates or booleans, and how many not */
} lc_evidence;

/* Why a column stays text although it nearly has a better type. */
typedef enum {
    LC_NO_DOUBT,
    LC_DOUBT_ORDER, /* of day and month */
    LC_DOUBT_NANOS,
    LC_DOUBT_MARK, /* between digits */
    LC_DOUBT_DIGITS,
    LC_DOUBT_AMOUNT, /* of money */
} lc_doubt;

typedef struct {
    lc_kind kind;
    int scale;           /* of a decimal */
    lc_date_order order; /* LC_NO_ORDER unless the values settle it */
    lc_doubt doubt;
    bool final; /* it is text, whatever follows */
} lc_verdict;

/* The first values that were plain text, and that raised a doubt. */
typedef struct {
    lc_cell stray, doubtful;
} lc_witnesses;

/* `given` is the column's type, or NULL if that is to be inferred. */
bool lc_evidence_matters(const lc_type *given, const lc_text_options *options);
/* Stops early where the verdict is final and most values are text. */
void lc_evidence_add(lc_evidence *evidence, const lc_text_style *style, const lc_type *given,
                     const lc_cell *cells, size_t count, lc_witnesses *witnesses);
void lc_evidence_merge(lc_evidence *into, const lc_evidence *from);
/* For a column with a given type, only `order` and LC_DOUBT_ORDER mean anything. */
lc_verdict lc_evidence_decide(const lc_evidence *evidence);
/* Whether more values could change neither the verdict nor what is said about it. */
bool lc_evidence_complete(const lc_evidence *evidence);

static inline bool lc_verdict_equal(lc_verdict a, lc_verdict b)
{
    return a.kind == b.kind && a.scale == b.scale && a.order == b.order && a.doubt == b.doubt;
}
