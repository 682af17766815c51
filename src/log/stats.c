/* stats.c: parses statistics, and widens them by the known habits of writers. */
#include "log/stats.h"

#include <math.h>

#include "base/calendar.h"
#include "base/json.h"
#include "log/features.h"
#include "log/stats_columns.h"
#include "log/values.h"

/* The wanted columns as a tree of physical names. */
typedef struct node {
    lc_str name;
    size_t field; /* its index in the parent */
    size_t leaf;  /* if it has no children */
    LC_LIST(struct node) children;
    bool distrusts_null_count;
    size_t unseen; /* no child has this field or a later one */
} node;

struct lc_stats_plan {
    node root;
    const lc_leaves *leaves;
};

/* deltalake files the null count of an array's elements under their name, beside the array. */
static bool may_be_element(const lc_type *parent, const char *name)
{
    if (strcmp(name, "item") != 0 && strcmp(name, "element") != 0)
        return false;
    for (size_t i = 0; i < parent->field_count; i++)
        if (parent->fields[i].type->kind == LC_ARRAY)
            return true;
    return false;
}

LC_MUST_USE static lc_status plant(lc_ctx *cx, lc_arena *arena, node *at, const lc_type *type,
                                   lc_field_path path, size_t leaf)
{
    for (size_t level = 0; level < path.depth; level++) {
        const lc_field *field = &type->fields[path.steps[level]];
        size_t i = path.steps[level] < at->unseen ? 0 : at->children.count;
        at->unseen = LC_MAX(at->unseen, path.steps[level] + 1);
        while (i < at->children.count && at->children.items[i].field != path.steps[level])
            i++;
        if (i == at->children.count)
            TRY(LC_ARENA_PUSH(cx, arena, &at->children,
                              (node){lc_str_of(field->name), path.steps[level], leaf,
                                     .distrusts_null_count = may_be_element(type, field->name)}));
        at = &at->children.items[i];
        type = field->type;
    }
    return LC_OK;
}

lc_status lc_stats_plan_make(lc_ctx *cx, lc_arena *arena, const lc_definition *definition,
                             const lc_leaves *leaves, const lc_stats_plan **out)
{
    lc_stats_plan *plan;
    TRY(LC_NEW(cx, arena, 1, &plan));
    plan->leaves = leaves;
    for (size_t i = 0; i < leaves->count; i++)
        TRY(plant(cx, arena, &plan->root, definition->physical, leaves->items[i].path, i));
    *out = plan;
    return LC_OK;
}

void lc_stats_release(lc_stats *stats)
{
    for (size_t i = 0; i < stats->leaf_count; i++) {
        lc_drop(stats->leaves[i].min);
        lc_drop(stats->leaves[i].max);
        lc_drop(stats->leaves[i].null_count);
    }
    lc_drop(stats->leaves);
    lc_drop(stats->records);
    lc_drop(stats->tight);
    *stats = (lc_stats){0};
}

LC_MUST_USE static lc_status make_unknown(lc_ctx *cx, const lc_leaves *leaves, size_t rows,
                                          lc_stats *out)
{
    TRY(lc_values_make(cx, LC_TYPE(LC_LONG), rows, &out->records));
    if (!leaves->count)
        return LC_OK;
    TRY(lc_values_make(cx, LC_TYPE(LC_BOOLEAN), rows, &out->tight));
    TRY(LC_ALLOC_ZEROED(cx, leaves->count, &out->leaves));
    out->leaf_count = leaves->count;
    for (size_t i = 0; i < leaves->count; i++) {
        const lc_type *type = leaves->items[i].type;
        TRY(lc_values_make(cx, LC_TYPE(LC_LONG), rows, &out->leaves[i].null_count));
        if (lc_type_has_bounds(type)) {
            TRY(lc_values_make(cx, type, rows, &out->leaves[i].min));
            TRY(lc_values_make(cx, type, rows, &out->leaves[i].max));
        }
    }
    return LC_OK;
}

static void forget(lc_vector *vector, size_t row)
{
    if (vector)
        lc_bit_clear(vector->validity, row);
}

static void forget_row(lc_stats *stats, size_t row)
{
    forget(stats->records, row);
    for (size_t i = 0; i < stats->leaf_count; i++) {
        forget(stats->leaves[i].min, row);
        forget(stats->leaves[i].max, row);
        forget(stats->leaves[i].null_count, row);
    }
}

/* `vector` may be NULL. */
LC_MUST_USE static lc_status read_value(lc_ctx *cx, lc_json *json, lc_vector *vector, size_t row)
{
    lc_str text;
    char first = lc_json_next_byte(json);
    if (!(first == '"' ? lc_json_string(json, &text) : lc_json_raw(json, &text)) || !vector ||
        (first != '"' && vector->type->kind == LC_STRING))
        return LC_OK;
    return lc_value_parse(cx, text, vector, row);
}

typedef enum { MINIMA, MAXIMA, NULL_COUNTS } section;

static lc_vector *target_of(const lc_stats *stats, const node *leaf, section kind)
{
    const lc_leaf_stats *values = &stats->leaves[leaf->leaf];
    if (kind == NULL_COUNTS)
        return leaf->distrusts_null_count ? NULL : values->null_count;
    return kind == MINIMA ? values->min : values->max;
}

LC_MUST_USE static lc_status read_section(lc_ctx *cx, lc_json *json, const node *parent,
                                          section kind, lc_stats *stats, size_t row)
{
    if (lc_json_next_byte(json) != '{') {
        lc_json_skip(json);
        return LC_OK;
    }
    size_t count = parent->children.count, next = 0;
    lc_str key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        const node *child = NULL;
        for (size_t tried = 0; tried < count && !child; tried++) {
            if (lc_str_equal(key, parent->children.items[next].name))
                child = &parent->children.items[next];
            next = next + 1 < count ? next + 1 : 0;
        }
        if (!child)
            lc_json_skip(json);
        else if (child->children.count)
            TRY(read_section(cx, json, child, kind, stats, row));
        else
            TRY(read_value(cx, json, target_of(stats, child, kind), row));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status read_row(lc_ctx *cx, lc_json *json, const lc_stats_plan *plan,
                                      lc_stats *stats, size_t row)
{
    lc_str key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        if (lc_str_is(key, "numRecords")) {
            TRY(read_value(cx, json, stats->records, row));
            if (!stats->leaf_count && json->at < json->end)
                return LC_OK;
        } else if (lc_str_is(key, "minValues")) {
            TRY(read_section(cx, json, &plan->root, MINIMA, stats, row));
        } else if (lc_str_is(key, "maxValues")) {
            TRY(read_section(cx, json, &plan->root, MAXIMA, stats, row));
        } else if (lc_str_is(key, "nullCount")) {
            TRY(read_section(cx, json, &plan->root, NULL_COUNTS, stats, row));
        } else {
            TRY(read_value(cx, json, lc_str_is(key, "tightBounds") ? stats->tight : NULL, row));
        }
    }
    return LC_OK;
}

lc_status lc_stats_parse(lc_ctx *cx, const lc_stats_plan *plan, const lc_vector *texts,
                         lc_stats *out)
{
    SCOPED(lc_json) json = lc_json_make(cx, LC_STR(""));
    TRY(make_unknown(cx, plan->leaves, texts->length, out));
    for (size_t row = 0; row < texts->length; row++) {
        if (lc_vector_is_null(texts, row))
            continue;
        lc_json_reset(&json, lc_view_str(&texts->views[row]));
        json.nonfinite = true;
        TRY(read_row(cx, &json, plan, out, row));
        if (json.out_of_memory)
            return lc_out_of_memory(cx, texts->views[row].size);
        if (json.problem || out->records->i64[row] < 0)
            forget_row(out, row);
    }
    return LC_OK;
}

/* ---- Widening. `outward` is -1 for minima and 1 for maxima. ---- */

/* A maximum may have been cut to a prefix. No byte of UTF-8 is as high as the one added. */
LC_MUST_USE static lc_status widen_text(lc_ctx *cx, lc_vector *maxima, size_t row)
{
    lc_str text = lc_view_str(&maxima->views[row]);
    char *longer;
    TRY(lc_vector_heap_alloc(cx, maxima, text.size + 1, &longer));
    memcpy(longer, text.data, text.size);
    longer[text.size] = (char)0xff;
    maxima->views[row] = lc_view_make(longer, text.size + 1);
    return LC_OK;
}

/* Timestamps are cut to milliseconds. Those before 1970 may come out up to a minute off, where
 * Spark has left the seconds off the offset of a local mean time. */
static bool widen_time(int64_t *micros, int outward)
{
    int64_t slack = *micros < 0 ? 60 * LC_MICROS_PER_SECOND : outward > 0 ? 999 : 0;
    return !__builtin_add_overflow(*micros, outward * slack, micros);
}

/* deltalake rounds decimals through a double, and clamps whole ones to 64 bits. */
static bool widen_decimal(lc_vector *vector, size_t row, int outward)
{
    lc_i128 value = lc_vector_integer(vector, row), size = value < 0 ? -value : value;
    if (size < lc_pow10[LC_TRUSTED_DIGITS])
        return true;
    lc_i128 slack = size / lc_pow10[LC_TRUSTED_DIGITS - 1];
    lc_i128 from_clamp = size / lc_pow10[vector->type->scale] - INT64_MAX;
    value += outward * slack;
    if ((from_clamp > -4096 && from_clamp < 4096) ||
        !lc_decimal_fits(value, vector->type->precision))
        return false;
    lc_vector_set_integer(vector, row, value);
    return true;
}

/* A bound stays "3.4" when its column widens from FLOAT, though the value is now 3.4000000953…. */
static bool widen_floating(lc_vector *vector, size_t row, int outward, bool was_float)
{
    double value = lc_vector_double(vector, row);
    if (was_float && vector->type->kind == LC_DOUBLE) {
        double as_float = (float)value;
        if (isfinite(as_float))
            vector->f64[row] = outward > 0 ? fmax(value, as_float) : fmin(value, as_float);
    }
    return !isnan(value);
}

LC_MUST_USE static lc_status widen(lc_ctx *cx, lc_vector *vector, int outward, bool was_float)
{
    lc_kind kind = vector->type->kind;
    for (size_t row = 0; row < vector->length; row++) {
        bool holds = true;
        if (!lc_bit(vector->validity, row))
            continue;
        if (kind == LC_STRING && outward > 0)
            TRY(widen_text(cx, vector, row));
        else if (kind == LC_TIMESTAMP || kind == LC_TIMESTAMP_NTZ)
            holds = widen_time(&vector->i64[row], outward);
        else if (kind == LC_DECIMAL)
            holds = widen_decimal(vector, row, outward);
        else if (kind == LC_FLOAT || kind == LC_DOUBLE)
            holds = widen_floating(vector, row, outward, was_float);
        if (!holds)
            forget(vector, row);
    }
    return LC_OK;
}

/* Under a deletion vector only the two extreme counts still say anything, so only they are used. */
LC_MUST_USE static lc_status find_nulls(lc_ctx *cx, const lc_vector *records,
                                        const lc_vector *counts, lc_bounds *out)
{
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), counts->length, &out->no_nulls));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), counts->length, &out->all_nulls));
    for (size_t row = 0; row < counts->length; row++) {
        bool known = lc_bit(counts->validity, row);
        out->no_nulls->bools[row] = known && counts->i64[row] == 0;
        out->all_nulls->bools[row] =
            known && lc_bit(records->validity, row) && counts->i64[row] == records->i64[row];
    }
    return LC_OK;
}

lc_status lc_stats_take_bounds(lc_ctx *cx, const lc_definition *definition, lc_stats *stats,
                               size_t leaf, lc_bounds *out)
{
    lc_leaf_stats *values = &stats->leaves[leaf];
    TRY(find_nulls(cx, stats->records, values->null_count, out));
    if (!values->min)
        return LC_OK;
    bool was_float = lc_protocol_has(&definition->protocol, "typeWidening");
    out->min = LC_MOVE(&values->min);
    out->max = LC_MOVE(&values->max);
    out->may_hide_nan = lc_is_floating(out->min->type);
    TRY(widen(cx, out->min, -1, was_float));
    return widen(cx, out->max, 1, was_float);
}
