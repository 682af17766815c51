/* layout.c: Spark's types as Parquet's, the way that Spark writes them. */
#include "parquet/write/layout.h"

#include "parquet/errors.h"
#include "parquet/write/recode.h"

typedef struct {
    lc_arena *arena;
    const lc_parquet_write_options *options;
    lc_pq_layout *layout;
    /* The way down to the field at hand. A variant's children lie one deeper than types may. */
    lc_pq_step steps[LC_MAX_TYPE_DEPTH + 2];
    size_t depth;
    size_t summary_depth; /* for the next leaf */
} schema_walk;

lc_label lc_pq_steps_label(lc_ctx *cx, const lc_pq_step *steps, size_t depth)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < depth; i++)
        lc_bytes_printf(&text, "%s%s", i ? "." : "", steps[i].field->name);
    return lc_label_of(&text);
}

static void annotate(lc_pq_schema_element *element, lc_pq_logical_kind logical,
                     lc_pq_converted converted)
{
    element->logical.kind = logical;
    element->converted_type = converted;
    element->has_converted_type = true;
}

static void describe_small_integer(lc_pq_schema_element *element, int bits)
{
    annotate(element, LC_PQ_LOGICAL_INTEGER,
             bits == 8 ? LC_PQ_CONVERTED_INT_8 : LC_PQ_CONVERTED_INT_16);
    element->logical.bit_width = bits;
    element->logical.is_signed = true;
}

static void describe_decimal(lc_pq_schema_element *element, const lc_type *type)
{
    annotate(element, LC_PQ_LOGICAL_DECIMAL, LC_PQ_CONVERTED_DECIMAL);
    element->precision = element->logical.precision = type->precision;
    element->scale = element->logical.scale = type->scale;
    element->has_scale = true;
    if (type->precision <= LC_DECIMAL64_MAX_DIGITS) {
        element->type = type->precision <= 9 ? LC_PQ_INT32 : LC_PQ_INT64;
        return;
    }
    element->type = LC_PQ_FIXED_LEN_BYTE_ARRAY;
    element->type_length = 9;
    while (lc_pow10[type->precision] >> (8 * element->type_length - 1))
        element->type_length++;
}

static void describe_timestamp(lc_pq_schema_element *element, bool is_instant)
{
    annotate(element, LC_PQ_LOGICAL_TIMESTAMP, LC_PQ_CONVERTED_TIMESTAMP_MICROS);
    element->type = LC_PQ_INT64;
    element->logical.unit = LC_PQ_MICROS;
    element->logical.is_adjusted_to_utc = is_instant;
    element->has_converted_type = is_instant; /* the older annotation always means an instant */
}

static void describe_leaf(lc_pq_schema_element *element, const lc_type *type)
{
    element->has_type = true;
    element->type = LC_PQ_INT32;
    switch (type->kind) {
    case LC_VOID: element->logical.kind = LC_PQ_LOGICAL_UNKNOWN; break;
    case LC_BOOLEAN: element->type = LC_PQ_BOOLEAN; break;
    case LC_BYTE: describe_small_integer(element, 8); break;
    case LC_SHORT: describe_small_integer(element, 16); break;
    case LC_LONG: element->type = LC_PQ_INT64; break;
    case LC_FLOAT: element->type = LC_PQ_FLOAT; break;
    case LC_DOUBLE: element->type = LC_PQ_DOUBLE; break;
    case LC_DECIMAL: describe_decimal(element, type); break;
    case LC_DATE: annotate(element, LC_PQ_LOGICAL_DATE, LC_PQ_CONVERTED_DATE); break;
    case LC_TIMESTAMP: describe_timestamp(element, true); break;
    case LC_TIMESTAMP_NTZ: describe_timestamp(element, false); break;
    case LC_STRING:
        annotate(element, LC_PQ_LOGICAL_STRING, LC_PQ_CONVERTED_UTF8);
        element->type = LC_PQ_BYTE_ARRAY;
        break;
    case LC_BINARY: element->type = LC_PQ_BYTE_ARRAY; break;
    default: break;
    }
}

static bool is_inside(const schema_walk *walk, const lc_field *field)
{
    for (size_t depth = 0; depth < walk->depth; depth++)
        if (walk->steps[depth].field == field)
            return true;
    return false;
}

static void tune(const schema_walk *walk, lc_pq_written_leaf *leaf)
{
    const lc_parquet_write_options *options = walk->options;
    lc_column_tuning *own = &leaf->tuning;
    leaf->limits = options->tuning;
    for (size_t i = 0; i < options->bloom_field_count; i++)
        own->bloom |= is_inside(walk, options->bloom_fields[i]);
    for (size_t i = 0; i < options->tuning.column_count; i++) {
        const lc_column_tuning *given = &options->tuning.columns[i];
        if (given->field && !is_inside(walk, given->field))
            continue;
        own->dictionary = given->dictionary ?: own->dictionary;
        own->encoding = given->encoding ?: own->encoding;
        own->bloom = given->bloom ?: own->bloom;
        own->bounds = given->bounds ?: own->bounds;
        own->bloom_error = given->bloom_error > 0 ? given->bloom_error : own->bloom_error;
        own->bloom_values = given->bloom_values ?: own->bloom_values;
        leaf->is_tuned = true;
    }
    leaf->has_bloom = own->bloom > 0 && leaf->physical != LC_PQ_BOOLEAN;
    leaf->is_tuned |= options->page_rows || leaf->limits.page_bytes ||
                      leaf->limits.dictionary_bytes || leaf->limits.bound_bytes;
}

/* The repeated group between an array or map and its children; NULL for other types. */
static const char *repeated_name(const lc_type *type)
{
    return type->kind == LC_ARRAY ? "list" : type->kind == LC_MAP ? "key_value" : NULL;
}

static const char *step_name(const schema_walk *walk, size_t depth)
{
    const lc_pq_step *step = &walk->steps[depth];
    lc_kind parent = depth ? walk->steps[depth - 1].field->type->kind : LC_STRUCT;
    if (parent == LC_MAP)
        return step->index ? "value" : "key";
    return parent == LC_ARRAY ? "element" : step->field->name;
}

static lc_status trace_leaf(lc_ctx *cx, const schema_walk *walk, lc_pq_written_leaf *leaf)
{
    lc_pq_step *steps;
    TRY(LC_NEW(cx, walk->arena, walk->depth, &steps));
    TRY(LC_NEW(cx, walk->arena, 2 * walk->depth - 1, &leaf->path.items));
    for (size_t i = 0; i < walk->depth; i++) {
        steps[i] = walk->steps[i];
        leaf->max_definition += steps[i].optional;
        leaf->path.items[leaf->path.count++] = lc_str_of(step_name(walk, i));
        const char *repeated = repeated_name(steps[i].field->type);
        if (repeated) {
            leaf->path.items[leaf->path.count++] = lc_str_of(repeated);
            leaf->max_definition++;
            leaf->max_repetition++;
        }
    }
    leaf->steps = steps;
    leaf->depth = walk->depth;
    return LC_OK;
}

static lc_status add_leaf(lc_ctx *cx, schema_walk *walk, const lc_field *field,
                          lc_pq_schema_element element)
{
    static const struct {
        lc_layout layout;
        uint8_t width, plain_size;
    } storage[] = {
        [LC_PQ_BOOLEAN] = {LC_AS_I8, 1, 1},
        [LC_PQ_INT32] = {LC_AS_I32, 4, 4},
        [LC_PQ_INT64] = {LC_AS_I64, 8, 8},
        [LC_PQ_FLOAT] = {LC_AS_F32, 4, 4},
        [LC_PQ_DOUBLE] = {LC_AS_F64, 8, 8},
        [LC_PQ_BYTE_ARRAY] = {LC_AS_VIEW, 16, 4},
        [LC_PQ_FIXED_LEN_BYTE_ARRAY] = {LC_AS_I128, 16, 0},
    };
    describe_leaf(&element, field->type);
    lc_pq_written_leaf leaf = {
        .field = field,
        .physical = element.type,
        .layout = storage[element.type].layout,
        .width = storage[element.type].width,
        .plain_size = storage[element.type].plain_size + (size_t)element.type_length,
        .summary_depth = walk->summary_depth,
    };
    tune(walk, &leaf);
    walk->summary_depth = 0;
    TRY(trace_leaf(cx, walk, &leaf));
    TRY(lc_pq_choose_encoding(cx, &leaf));
    TRY(LC_ARENA_PUSH(cx, walk->arena, &walk->layout->leaves, leaf));
    return LC_ARENA_PUSH(cx, walk->arena, &walk->layout->elements, element);
}

static lc_status add_group(lc_ctx *cx, schema_walk *walk, const lc_type *type,
                           lc_pq_schema_element element)
{
    const char *repeated = repeated_name(type);
    element.num_children = repeated ? 1 : (int32_t)type->field_count;
    if (type->kind == LC_ARRAY)
        annotate(&element, LC_PQ_LOGICAL_LIST, LC_PQ_CONVERTED_LIST);
    else if (type->kind == LC_MAP)
        annotate(&element, LC_PQ_LOGICAL_MAP, LC_PQ_CONVERTED_MAP);
    else if (type->kind == LC_VARIANT && !walk->options->bare_variants)
        element.logical = (lc_pq_logical){LC_PQ_LOGICAL_VARIANT, .specification_version = 1};
    TRY(LC_ARENA_PUSH(cx, walk->arena, &walk->layout->elements, element));
    if (!repeated)
        return LC_OK;
    lc_pq_schema_element middle = {.name = lc_str_of(repeated),
                                   .repetition = LC_PQ_REPEATED,
                                   .has_repetition = true,
                                   .num_children = (int32_t)type->field_count};
    return LC_ARENA_PUSH(cx, walk->arena, &walk->layout->elements, middle);
}

static lc_status check_storable(lc_ctx *cx, const schema_walk *walk, const lc_type *type)
{
    bool is_interval = lc_is_interval(type);
    if (!is_interval && !(type->kind == LC_STRUCT && type->field_count == 0))
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, PARQUET_TYPE_NOT_SUPPORTED, "Parquet cannot store column \"%s\" of type %s",
                lc_pq_steps_label(cx, walk->steps, walk->depth).text, lc_type_name(cx, type).text);
    return is_interval ? lc_hint(cx, status, "Cast it to STRING or to a number.") : status;
}

static bool is_optional(const lc_type *parent, size_t index)
{
    if (parent->kind == LC_VARIANT || (parent->kind == LC_MAP && index == 0))
        return false;
    return !parent->fields[index].required || parent->fields[index].type->kind == LC_VOID;
}

/* `in_structs`: only structs lie around these fields. */
static lc_status add_fields(lc_ctx *cx, schema_walk *walk, const lc_type *parent, bool in_structs)
{
    if (walk->depth == LC_COUNT(walk->steps))
        return LC_FAIL(cx, LIMIT_EXCEEDED, "column \"%s\" is nested more than %d deep",
                       walk->steps[0].field->name, LC_MAX_TYPE_DEPTH);
    for (size_t i = 0; i < parent->field_count; i++) {
        const lc_field *field = &parent->fields[i];
        bool optional = is_optional(parent, i), is_struct = field->type->kind == LC_STRUCT;
        walk->steps[walk->depth++] = (lc_pq_step){field, i, optional};
        TRY(check_storable(cx, walk, field->type));
        if (in_structs && !is_struct)
            walk->summary_depth = walk->depth;
        lc_pq_schema_element element = {.name = lc_str_of(step_name(walk, walk->depth - 1)),
                                        .repetition = optional ? LC_PQ_OPTIONAL : LC_PQ_REQUIRED,
                                        .has_repetition = true,
                                        .field_id = field->id,
                                        .has_field_id = field->has_id};
        if (lc_is_nested(field->type)) {
            TRY(add_group(cx, walk, field->type, element));
            TRY(add_fields(cx, walk, field->type, in_structs && is_struct));
        } else {
            TRY(add_leaf(cx, walk, field, element));
        }
        walk->depth--;
    }
    return LC_OK;
}

lc_status lc_pq_layout_make(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                            const lc_parquet_write_options *options, lc_pq_layout *out)
{
    if (schema->field_count == 0)
        return LC_FAIL(cx, PARQUET_TYPE_NOT_SUPPORTED, "Parquet cannot store rows without columns");
    *out = (lc_pq_layout){0};
    schema_walk walk = {.arena = arena, .options = options, .layout = out};
    TRY(add_group(cx, &walk, schema, (lc_pq_schema_element){.name = LC_STR("schema")}));
    return add_fields(cx, &walk, schema, true);
}
