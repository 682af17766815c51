/* type.c: making, comparing and printing types. */
#include "vector/type.h"

static const lc_field variant_fields[] = {
    {.name = "metadata", .type = LC_TYPE(LC_BINARY), .required = true},
    {.name = "value", .type = LC_TYPE(LC_BINARY), .required = true},
};

const lc_type lc_simple_types[LC_KIND_COUNT] = {
    {LC_VOID},
    {LC_BOOLEAN},
    {LC_BYTE},
    {LC_SHORT},
    {LC_INT},
    {LC_LONG},
    {LC_FLOAT},
    {LC_DOUBLE},
    {LC_DECIMAL, .precision = 10},
    {LC_DATE},
    {LC_TIMESTAMP},
    {LC_TIMESTAMP_NTZ},
    {LC_YEAR_MONTH, .first_unit = LC_YEAR, .last_unit = LC_MONTH},
    {LC_DAY_TIME, .first_unit = LC_DAY, .last_unit = LC_SECOND},
    {LC_STRING},
    {LC_BINARY},
    {LC_ARRAY},
    {LC_MAP},
    {LC_STRUCT},
    {LC_VARIANT, .field_count = 2, .fields = variant_fields},
};

/* clang-format off */
#define TEN_SCALES(p, s)                                                                        \
    {LC_DECIMAL, p, s}, {LC_DECIMAL, p, (s) + 1}, {LC_DECIMAL, p, (s) + 2},                     \
    {LC_DECIMAL, p, (s) + 3}, {LC_DECIMAL, p, (s) + 4}, {LC_DECIMAL, p, (s) + 5},               \
    {LC_DECIMAL, p, (s) + 6}, {LC_DECIMAL, p, (s) + 7}, {LC_DECIMAL, p, (s) + 8},               \
    {LC_DECIMAL, p, (s) + 9}
#define SCALES(p) {TEN_SCALES(p, 0), TEN_SCALES(p, 10), TEN_SCALES(p, 20), TEN_SCALES(p, 30)}
#define TEN_PRECISIONS(p)                                                                       \
    SCALES(p), SCALES((p) + 1), SCALES((p) + 2), SCALES((p) + 3), SCALES((p) + 4),              \
    SCALES((p) + 5), SCALES((p) + 6), SCALES((p) + 7), SCALES((p) + 8), SCALES((p) + 9)
static const lc_type decimal_types[40][40] = {
    TEN_PRECISIONS(0), TEN_PRECISIONS(10), TEN_PRECISIONS(20), TEN_PRECISIONS(30),
};
/* clang-format on */

const lc_type *lc_decimal_type(int precision, int scale)
{
    return &decimal_types[precision][scale];
}

struct lc_field_lookup {
    const lc_field *fields; /* a copy of the type may have been given others */
    lc_lookup names;
};

static lc_status measure(lc_ctx *cx, lc_type *type)
{
    uint64_t all = type->field_count;
    for (size_t i = 0; i < type->field_count; i++) {
        const lc_type *inner = type->fields[i].type ?: LC_TYPE(LC_VOID);
        all += inner->all_fields;
        type->depth = LC_MAX(type->depth, inner->depth);
    }
    if (++type->depth > LC_MAX_COMPUTED_DEPTH)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a type would nest more than %d levels deep",
                       LC_MAX_COMPUTED_DEPTH);
    if (all > LC_MAX_TYPE_FIELDS)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a type would have more than %d fields in all",
                       LC_MAX_TYPE_FIELDS);
    type->all_fields = (uint32_t)all;
    return LC_OK;
}

static lc_status index_names(lc_ctx *cx, lc_arena *arena, lc_type *type)
{
    struct lc_field_lookup *lookup;
    if (type->field_count <= LC_FEW_NAMES)
        return LC_OK;
    TRY(LC_NEW(cx, arena, 1, &lookup));
    lookup->fields = type->fields;
    type->lookup = lookup;
    return LC_LOOKUP_NAMES(cx, arena, &lookup->names, type->fields, name, type->field_count);
}

static lc_status new_type(lc_ctx *cx, lc_arena *arena, lc_kind kind, const lc_field *fields,
                          size_t count, lc_field **copies, const lc_type **out)
{
    lc_type *type;
    TRY(LC_NEW(cx, arena, 1, &type));
    TRY(LC_NEW(cx, arena, count, copies));
    if (count)
        memcpy(*copies, fields, count * sizeof *fields);
    *type = (lc_type){.kind = kind, .field_count = count, .fields = *copies};
    TRY(measure(cx, type));
    TRY(index_names(cx, arena, type));
    *out = type;
    return LC_OK;
}

lc_status lc_nested_type(lc_ctx *cx, lc_arena *arena, lc_kind kind, const lc_field *fields,
                         size_t count, const lc_type **out)
{
    lc_field *copies;
    return new_type(cx, arena, kind, fields, count, &copies, out);
}

lc_status lc_array_type(lc_ctx *cx, lc_arena *arena, const lc_type *element, const lc_type **out)
{
    return lc_nested_type(cx, arena, LC_ARRAY, &(lc_field){"element", element}, 1, out);
}

lc_status lc_map_type(lc_ctx *cx, lc_arena *arena, const lc_type *key, const lc_type *value,
                      const lc_type **out)
{
    const lc_field fields[] = {{"key", key, .required = true}, {"value", value}};
    return lc_nested_type(cx, arena, LC_MAP, fields, 2, out);
}

lc_status lc_type_copy(lc_ctx *cx, lc_arena *arena, const lc_type *type, const lc_type **out)
{
    if (lc_is_interval(type)) {
        lc_type *copy;
        TRY(LC_NEW(cx, arena, 1, &copy));
        *copy = *type;
        *out = copy;
    } else if (type->kind == LC_DECIMAL) {
        *out = lc_decimal_type(type->precision, type->scale);
    } else if (!lc_is_nested(type) || type->kind == LC_VARIANT) {
        *out = LC_TYPE(type->kind);
    } else {
        lc_field *fields;
        TRY(new_type(cx, arena, type->kind, type->fields, type->field_count, &fields, out));
        for (size_t i = 0; i < type->field_count; i++) {
            TRY(lc_arena_copy(cx, arena, fields[i].name, &fields[i].name));
            TRY(lc_arena_copy(cx, arena, fields[i].metadata, &fields[i].metadata));
            TRY(lc_type_copy(cx, arena, fields[i].type, &fields[i].type));
        }
    }
    return LC_OK;
}

static bool same_type(const lc_type *a, const lc_type *b, bool case_counts)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->first_unit != b->first_unit || a->last_unit != b->last_unit ||
        a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const lc_field *x = &a->fields[i], *y = &b->fields[i];
        if (a->kind == LC_STRUCT &&
            (case_counts ? strcmp(x->name, y->name) != 0 : !lc_name_equal(x->name, y->name)))
            return false;
        if (!same_type(x->type, y->type, case_counts))
            return false;
    }
    return true;
}

bool lc_type_equal(const lc_type *a, const lc_type *b)
{
    return same_type(a, b, false);
}

bool lc_type_identical(const lc_type *a, const lc_type *b)
{
    return same_type(a, b, true);
}

bool lc_type_contains(const lc_type *type, lc_kind kind)
{
    for (size_t i = 0; type->kind != LC_VARIANT && i < type->field_count; i++)
        if (lc_type_contains(type->fields[i].type, kind))
            return true;
    return type->kind == kind;
}

const lc_lookup *lc_type_lookup(const lc_type *type)
{
    return type->lookup && type->lookup->fields == type->fields ? &type->lookup->names : NULL;
}

ptrdiff_t lc_type_find(const lc_type *type, const char *name)
{
    const lc_lookup *lookup = lc_type_lookup(type);
    LC_FOR_NAMED (i, lookup, name, type->field_count)
        if (strcmp(type->fields[i].name, name) == 0)
            return (ptrdiff_t)i;
    LC_FOR_NAMED (i, lookup, name, type->field_count)
        if (lc_name_equal(type->fields[i].name, name))
            return (ptrdiff_t)i;
    return -1;
}

ptrdiff_t lc_type_namesake(const lc_type *type, size_t field)
{
    const char *name = type->fields[field].name;
    LC_FOR_NAMED (i, lc_type_lookup(type), name, field)
        if (lc_name_equal(type->fields[i].name, name))
            return (ptrdiff_t)i;
    return -1;
}

void lc_name_print(lc_bytes *out, const char *name)
{
    bool plain = *name && !lc_is_digit(*name);
    for (const char *at = name; *at && plain; at++) {
        char c = lc_ascii_lower(*at);
        plain = c == '_' || lc_is_digit(c) || (c >= 'a' && c <= 'z');
    }
    if (plain) {
        lc_bytes_add_text(out, name);
        return;
    }
    lc_bytes_add_char(out, '`');
    for (; *name; name++) {
        if (*name == '`')
            lc_bytes_add_char(out, '`');
        lc_bytes_add_char(out, *name);
    }
    lc_bytes_add_char(out, '`');
}

static void add_word(lc_bytes *out, const char *word, bool simple)
{
    for (; *word; word++)
        lc_bytes_add_char(out, simple ? lc_ascii_lower(*word) : *word);
}

static void print_type(lc_bytes *out, const lc_type *type, bool simple)
{
    static const char *const kinds[LC_KIND_COUNT] = {
        "VOID",   "BOOLEAN", "TINYINT", "SMALLINT",  "INT",           "BIGINT",    "FLOAT",
        "DOUBLE", "DECIMAL", "DATE",    "TIMESTAMP", "TIMESTAMP_NTZ", "INTERVAL ", "INTERVAL ",
        "STRING", "BINARY",  "ARRAY",   "MAP",       "STRUCT",        "VARIANT"};
    static const char *const units[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};

    add_word(out, kinds[type->kind], simple);
    if (type->kind == LC_DECIMAL) {
        lc_bytes_printf(out, "(%d,%d)", type->precision, type->scale);
    } else if (lc_is_interval(type)) {
        add_word(out, units[type->first_unit], simple);
        if (type->last_unit != type->first_unit) {
            add_word(out, " TO ", simple);
            add_word(out, units[type->last_unit], simple);
        }
    } else if (lc_is_nested(type) && type->kind != LC_VARIANT) {
        lc_bytes_add_char(out, '<');
        for (size_t i = 0; i < type->field_count; i++) {
            if (i)
                lc_bytes_add_text(out, simple ? "," : ", ");
            if (type->kind == LC_STRUCT) {
                (simple ? lc_bytes_add_text : lc_name_print)(out, type->fields[i].name);
                lc_bytes_add_text(out, simple ? ":" : ": ");
            }
            print_type(out, type->fields[i].type, simple);
        }
        lc_bytes_add_char(out, '>');
    }
}

void lc_type_print(lc_bytes *out, const lc_type *type)
{
    print_type(out, type, false);
}

void lc_type_print_simple(lc_bytes *out, const lc_type *type)
{
    print_type(out, type, true);
}

lc_label lc_label_of(const lc_bytes *text)
{
    lc_label label = {""};
    size_t size = LC_MIN(text->size, sizeof label.text - 4);
    while (size && size < text->size && ((uint8_t)text->data[size] & 0xc0) == 0x80)
        size--;
    if (size)
        memcpy(label.text, text->data, size);
    if (size < text->size || text->refused)
        memcpy(label.text + size, "...", 4);
    return label;
}

lc_label lc_type_name(lc_ctx *cx, const lc_type *type)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_type_print(&text, type);
    return lc_label_of(&text);
}
