/* stats_writer.c: writes only bounds that every reader can take at face value. */
#include "log/stats_writer.h"

#include <math.h>

#include "base/calendar.h"
#include "base/json.h"
#include "log/properties.h"
#include "log/stats_columns.h"
#include "log/values.h"

enum { DEFAULT_PREFIX = 32, LAST_ASCII = 0x7f, LAST_CODE_POINT = 0x10ffff };
/* The days of the years 1 to 9999, which are all that some readers parse. */
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 };

typedef enum { MINIMA, MAXIMA, NULL_COUNTS } section;

typedef struct {
    const lc_definition *definition;
    const lc_parquet_column_summary **columns; /* for each of stats_columns; NULL if not written */
    size_t next;                               /* the first of them not passed yet */
    int64_t prefix;                            /* the characters of a string to keep */
    section kind;
    lc_bytes *out;
} stats_writer;

static size_t count_leaves(const lc_type *type)
{
    size_t count = type->kind != LC_STRUCT;
    for (size_t i = 0; type->kind == LC_STRUCT && i < type->field_count; i++)
        count += count_leaves(type->fields[i].type);
    return count;
}

/* The leaves of a struct that come before one of its fields. */
typedef struct {
    const lc_type *type;
    size_t field, leaves;
} tally;

/* Goes on from the last answer, since columns are asked for in their order. */
static size_t leaves_before(tally *last, const lc_type *type, size_t field)
{
    if (last->type != type || last->field > field)
        *last = (tally){type};
    while (last->field < field)
        last->leaves += count_leaves(type->fields[last->field++].type);
    return last->leaves;
}

/* The place in a file's summary of a leaf of the table, or -1. There is a tally for each level. */
static ptrdiff_t find_in_file(const lc_type *physical, const lc_type *file, lc_field_path path,
                              tally *tallies)
{
    size_t place = 0;
    for (size_t level = 0; level < path.depth; level++) {
        const lc_field *field = &physical->fields[path.steps[level]];
        ptrdiff_t at = file->kind == LC_STRUCT ? lc_type_find(file, field->name) : -1;
        if (at < 0)
            return -1;
        place += leaves_before(&tallies[level], file, (size_t)at);
        physical = field->type;
        file = file->fields[at].type;
    }
    return file->kind == physical->kind ? (ptrdiff_t)place : -1;
}

static size_t skip_characters(lc_str text, size_t at, int64_t count)
{
    uint32_t ignored;
    for (; count > 0 && at < text.size; count--)
        at += lc_utf8_decode((lc_str){text.data + at, text.size - at}, &ignored);
    return at;
}

/* A maximum that is cut ends in a character above the first one dropped, so it stays a bound. */
static bool add_text_bound(const stats_writer *writer, lc_str text, bool is_cut)
{
    size_t size = skip_characters(text, 0, writer->prefix);
    uint32_t dropped = LAST_CODE_POINT;
    if (lc_utf8_valid_prefix(text) != text.size)
        return false;
    if (writer->kind == MINIMA || (size == text.size && !is_cut)) {
        lc_json_add_string(writer->out, (lc_str){text.data, size});
        return true;
    }
    if (size < text.size)
        lc_utf8_decode((lc_str){text.data + size, text.size - size}, &dropped);
    if (dropped == LAST_CODE_POINT)
        return false;
    char last[4];
    size_t last_size = lc_utf8_encode(dropped < LAST_ASCII ? LAST_ASCII : LAST_CODE_POINT, last);
    lc_json_add_string(writer->out, (lc_str){text.data, size});
    writer->out->size -= !writer->out->refused; /* the closing quote */
    lc_bytes_add(writer->out, last, last_size);
    lc_bytes_add_char(writer->out, '"');
    return true;
}

static bool is_portable(const lc_vector *bound)
{
    lc_kind kind = bound->type->kind;
    if (lc_is_floating(bound->type))
        return isfinite(lc_vector_double(bound, 0));
    if (kind != LC_DATE && kind != LC_TIMESTAMP && kind != LC_TIMESTAMP_NTZ)
        return true;
    int64_t day = kind == LC_DATE ? bound->i32[0] : lc_floor_div(bound->i64[0], LC_MICROS_PER_DAY);
    return day >= FIRST_DAY && day <= LAST_DAY;
}

static bool add_value(const stats_writer *writer, const lc_parquet_column_summary *column)
{
    if (writer->kind == NULL_COUNTS) {
        lc_json_add_int64(writer->out, column->null_count);
        return true;
    }
    const lc_vector *bound = writer->kind == MINIMA ? column->min : column->max;
    if (!bound || !lc_type_has_bounds(bound->type) || column->has_nan || !is_portable(bound))
        return false;
    if (bound->type->kind == LC_STRING)
        return add_text_bound(writer, lc_vector_text(bound, 0), column->max_is_cut);
    lc_value_to_json(writer->out, bound, 0);
    return true;
}

/* Writes the leaves from `next` on that lie in this struct. Returns whether any had a value. */
static bool add_struct(stats_writer *writer, const lc_type *type, lc_field_path path)
{
    const lc_leaves *leaves = &writer->definition->stats_columns;
    bool any = false;
    lc_bytes_add_char(writer->out, '{');
    while (writer->next < leaves->count &&
           (!path.depth || lc_path_starts_with(leaves->items[writer->next].path, path))) {
        lc_field_path inner = {leaves->items[writer->next].path.steps, path.depth + 1};
        const lc_field *field = &type->fields[inner.steps[path.depth]];
        size_t before = writer->out->size;
        bool added;
        lc_json_add_key(writer->out, field->name);
        if (field->type->kind == LC_STRUCT) {
            added = add_struct(writer, field->type, inner);
        } else {
            const lc_parquet_column_summary *column = writer->columns[writer->next++];
            added = column && add_value(writer, column);
        }
        if (!added)
            writer->out->size = before;
        any |= added;
    }
    lc_bytes_add_char(writer->out, '}');
    return any;
}

lc_status lc_stats_write(lc_ctx *cx, const lc_definition *definition, const lc_type *schema,
                         const lc_parquet_summary *summary, lc_bytes *out)
{
    static const char *const keys[] = {"minValues", "maxValues", "nullCount"};
    const lc_leaves *leaves = &definition->stats_columns;
    SCOPED_BLOCK const lc_parquet_column_summary **columns = NULL;
    tally tallies[LC_MAX_TYPE_DEPTH + 1] = {0};
    TRY(LC_ALLOC_ZEROED(cx, leaves->count, &columns));
    for (size_t i = 0; i < leaves->count; i++) {
        ptrdiff_t at = find_in_file(definition->physical, schema, leaves->items[i].path, tallies);
        columns[i] = at < 0 || (size_t)at >= summary->column_count ? NULL : &summary->columns[at];
    }
    int64_t prefix = lc_property_number(&definition->metadata,
                                        "delta.dataSkippingStringPrefixLength", DEFAULT_PREFIX);
    lc_bytes_add_text(out, "{\"numRecords\":");
    lc_json_add_int64(out, summary->rows);
    for (section kind = MINIMA; kind <= NULL_COUNTS; kind++) {
        lc_json_add_key(out, keys[kind]);
        add_struct(&(stats_writer){definition, columns, 0, prefix, kind, out}, definition->physical,
                   (lc_field_path){0});
    }
    lc_bytes_add_char(out, '}');
    return lc_bytes_check(cx, out);
}
