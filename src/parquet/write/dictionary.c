/* dictionary.c: codes a chunk's values, and judges at growing intervals whether to go on. */
#include "parquet/write/dictionary.h"

#include <math.h>

#include "parquet/gather.h"
#include "parquet/write/interner.h"
#include "parquet/write/rle.h"

enum {
    FEWEST_VALUES = 16,
    MOST_PLAIN_SIZE = 2 << 20, /* a reader loads the whole dictionary for any one row */
    FIRST_JUDGEMENT = 2048,
    PROBE_SITES = 16,
    PROBE_SIZE = 32,
};
static const uint32_t no_code = UINT32_MAX;

typedef struct {
    const lc_pq_written_leaf *leaf;
    const lc_batches *batches;
    lc_pq_interner interner;
    uint32_t *codes;
    size_t coded, total;
    size_t judged_coded, judged_distinct; /* as they were at the last judgement */
    /* Our code for each row of the dictionary that the latest vectors came with. */
    const lc_vector *translated;
    uint32_t *translation;
} coder;

static void coder_release(coder *c)
{
    lc_pq_interner_release(&c->interner);
    lc_drop(c->codes);
    lc_drop(c->translation);
}

void lc_pq_dictionary_release(lc_pq_dictionary *dictionary)
{
    lc_drop(dictionary->values);
    lc_drop(dictionary->codes);
    *dictionary = (lc_pq_dictionary){0};
}

/* ---- Judging ---- */

static size_t plain_size(const coder *c)
{
    return c->interner.count * c->leaf->plain_size + c->interner.text_size;
}

/* Codes are taken not to compress. Of a plain value, four bytes or so stay, and a third of the
 * rest. */
static bool pays(const coder *c, double distinct)
{
    double value_size = (double)plain_size(c) / (double)c->interner.count;
    double packed_size = 3.5 + (value_size - 3.5) / 3;
    double code_size = lc_pq_bits_for((uint32_t)fmin(distinct, UINT32_MAX)) / 8.0;
    double total = (double)c->total;
    return distinct * value_size <= MOST_PLAIN_SIZE &&
           distinct * packed_size + total * code_size < 0.9 * total * packed_size;
}

/* The share of values that the dictionary has already, at places spread over the rows to come. */
static double probe_ahead(const coder *c, size_t batch)
{
    lc_pq_block room;
    size_t probed = 0, known = 0, batches_left = c->batches->count - batch;
    for (size_t site = 0; site < PROBE_SITES; site++) {
        size_t place = batches_left * (2 * site + 1), places = 2 * (size_t)PROBE_SITES;
        lc_pq_span rows = lc_pq_rows_of(c->leaf, &c->batches->items[batch + place / places]);
        lc_pq_span span = lc_pq_span_descend(c->leaf, rows, c->leaf->depth);
        span.first = span.count * (place % places) / places;
        span.count = LC_MIN(span.count - span.first, (size_t)PROBE_SIZE);
        const void *values;
        size_t count = lc_pq_span_next_values(c->leaf, &span, &room, &values);
        known += lc_pq_interner_count_known(&c->interner, values, count);
        probed += count;
    }
    return probed ? (double)known / (double)probed : 0;
}

/* How many distinct values the chunk will have if they are drawn evenly from a population, of
 * which the dictionary now holds this share. */
static double project_distinct(const coder *c, double share)
{
    double distinct = (double)c->interner.count, to_come = (double)(c->total - c->coded);
    if (share <= 0)
        return distinct + to_come;
    double population = distinct / share;
    return distinct - (population - distinct) * expm1(-to_come / population);
}

/* Values that come in runs repeat recent ones. Values that come in cycles repeat none at first,
 * but are found further on. */
static bool still_promising(coder *c, size_t next_batch)
{
    if (plain_size(c) > MOST_PLAIN_SIZE || c->interner.count >= LC_PQ_INTERNER_LIMIT)
        return false;
    if (c->coded < LC_MAX(2 * c->judged_coded, (size_t)FIRST_JUDGEMENT))
        return true;
    double new_share =
        (double)(c->interner.count - c->judged_distinct) / (double)(c->coded - c->judged_coded);
    c->judged_coded = c->coded;
    c->judged_distinct = c->interner.count;
    return pays(c, project_distinct(c, 1 - new_share)) ||
           pays(c, project_distinct(c, probe_ahead(c, next_batch)));
}

/* ---- Coding ---- */

static lc_status code_values(lc_ctx *cx, coder *c, lc_pq_span *span)
{
    lc_pq_block room;
    const void *values;
    size_t count = lc_pq_span_next_values(c->leaf, span, &room, &values);
    TRY(lc_pq_interner_add(cx, &c->interner, values, count, c->codes + c->coded));
    c->coded += count;
    return LC_OK;
}

/* For a vector that has codes of its own: each value that they use is looked up once. */
static lc_status translate_codes(lc_ctx *cx, coder *c, lc_pq_span *span)
{
    uint32_t rows[LC_PQ_BLOCK], unseen[LC_PQ_BLOCK], codes[LC_PQ_BLOCK];
    uint32_t *translation = c->translation;
    size_t count = lc_pq_span_next_rows(span, rows), unseen_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (translation[rows[i]] == no_code) {
            translation[rows[i]] = 0;
            unseen[unseen_count++] = rows[i];
        }
    }
    lc_pq_block values;
    lc_pq_values_gather(c->leaf, c->translated, unseen, unseen_count, &values);
    TRY(lc_pq_interner_add(cx, &c->interner, &values, unseen_count, codes));
    for (size_t i = 0; i < unseen_count; i++)
        translation[unseen[i]] = codes[i];
    lc_pq_gather(translation, rows, count, sizeof *translation, c->codes + c->coded);
    c->coded += count;
    return LC_OK;
}

static lc_status prepare_translation(lc_ctx *cx, coder *c, const lc_vector *vector)
{
    const lc_vector *values = vector->values;
    if (vector->form == LC_FLAT || values == c->translated || values->length > 16 * vector->length)
        return LC_OK;
    lc_drop_variable(&c->translation);
    TRY(LC_ALLOC(cx, values->length, &c->translation));
    memset(c->translation, 0xff, values->length * sizeof *c->translation);
    c->translated = values;
    return LC_OK;
}

lc_status lc_pq_dictionary_build(lc_ctx *cx, const lc_pq_written_leaf *leaf,
                                 const lc_batches *batches, size_t value_count,
                                 lc_pq_dictionary *out)
{
    if (leaf->physical == LC_PQ_BOOLEAN || value_count < FEWEST_VALUES ||
        leaf->tuning.dictionary < 0)
        return LC_OK;
    SCOPED(coder) c = {leaf, batches, lc_pq_interner_make(leaf, value_count), .total = value_count};
    TRY(LC_ALLOC(cx, value_count, &c.codes));
    for (size_t i = 0; i < batches->count; i++) {
        lc_pq_span rows = lc_pq_rows_of(leaf, &batches->items[i]);
        lc_pq_span span = lc_pq_span_descend(leaf, rows, leaf->depth);
        if (lc_pq_is_constant_null(span.vector))
            continue;
        TRY(prepare_translation(cx, &c, span.vector));
        bool translates = span.vector->form != LC_FLAT && span.vector->values == c.translated;
        while (span.count > 0) {
            TRY(translates ? translate_codes(cx, &c, &span) : code_values(cx, &c, &span));
            if (!still_promising(&c, LC_MIN(i + 1, batches->count - 1)))
                return LC_OK;
        }
    }
    if (pays(&c, (double)c.interner.count) &&
        plain_size(&c) <= (leaf->limits.dictionary_bytes ?: SIZE_MAX))
        *out = (lc_pq_dictionary){LC_MOVE(&c.interner.values.items), c.interner.count,
                                  plain_size(&c), LC_MOVE(&c.codes)};
    return LC_OK;
}

/* ---- Statistics ---- */

enum { MOST_MARKS = 16384 };

static void add_extremes(const lc_pq_dictionary *dictionary, const lc_pq_written_leaf *leaf,
                         const uint32_t *codes, size_t count, lc_pq_extremes *extremes)
{
    lc_pq_block values;
    for (size_t at = 0; at < count; at += LC_PQ_BLOCK) {
        size_t size = LC_MIN(count - at, (size_t)LC_PQ_BLOCK);
        lc_pq_gather(dictionary->values, codes + at, size, leaf->width, &values);
        lc_pq_extremes_add(extremes, leaf->layout, &values, size);
    }
}

lc_pq_extremes lc_pq_dictionary_extremes(const lc_pq_dictionary *dictionary,
                                         const lc_pq_written_leaf *leaf, const uint32_t *codes,
                                         size_t count)
{
    lc_pq_extremes extremes = {0};
    if (dictionary->count > LC_MIN(count / 2, (size_t)MOST_MARKS)) {
        add_extremes(dictionary, leaf, codes, count, &extremes);
        return extremes;
    }
    uint8_t is_used[MOST_MARKS];
    memset(is_used, 0, dictionary->count);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        is_used[codes[i]] = 1;
    for (size_t code = 0; code < dictionary->count;) {
        uint32_t used[LC_PQ_BLOCK];
        size_t used_count = 0;
        for (; code < dictionary->count && used_count < LC_PQ_BLOCK; code++) {
            used[used_count] = (uint32_t)code;
            used_count += is_used[code];
        }
        add_extremes(dictionary, leaf, used, used_count, &extremes);
    }
    return extremes;
}
