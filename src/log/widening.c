/* widening.c: delta.typeChanges, and schema evolution. */
#include "log/widening.h"

#include "base/json.h"
#include "log/features.h"
#include "log/schema.h"
#include "log/stored.h"

lc_status lc_widening_note(lc_ctx *cx, lc_arena *arena, lc_field *field, const char *inner,
                           const lc_type *from, const lc_type *to)
{
    SCOPED(lc_bytes) list = lc_bytes_make(cx);
    const char *earlier;
    TRY(lc_field_get(cx, arena, field, LC_TYPE_CHANGES_KEY, &earlier));
    lc_str open = lc_str_trim(lc_str_of(earlier ? earlier : "[]"));
    open.size -= open.size > 0;
    lc_bytes_add_str(&list, lc_str_trim(open));
    lc_json_add_comma(&list);
    lc_bytes_add_text(&list, "{\"fromType\":");
    TRY(lc_schema_add_type(cx, field, from, &list));
    lc_json_add_key(&list, "toType");
    TRY(lc_schema_add_type(cx, field, to, &list));
    if (inner) {
        lc_json_add_key(&list, "fieldPath");
        lc_json_add_text(&list, inner);
    }
    lc_bytes_add_text(&list, "}]");
    lc_str text;
    TRY(lc_bytes_view(cx, &list, &text));
    return lc_field_set(cx, arena, field, LC_TYPE_CHANGES_KEY, text.data);
}

typedef struct {
    lc_arena *arena;
    bool may_widen;
    lc_exprs expressions; /* that the table stores */
    bool *is_computed;    /* for each column */
    size_t steps[LC_MAX_TYPE_DEPTH + 1];
    size_t depth;
} merger;

/* As in Spark, integers become decimals or doubles only by ALTER TABLE. TINYINT, SMALLINT and INT
 * are one type in Parquet, so old files need no table feature to be read as wider. */
static bool widens(const merger *m, const lc_type *table, const lc_type *rows)
{
    bool is_integer = lc_is_integer(table);
    if (lc_is_nested(table) || lc_type_equal(table, rows) || is_integer != lc_is_integer(rows) ||
        !lc_type_widens(table, rows) || m->is_computed[m->steps[0]])
        return false;
    for (size_t i = 0; i < m->expressions.count; i++)
        if (lc_expr_reads_field(m->expressions.items[i], (lc_field_path){m->steps, m->depth}, true))
            return false;
    return m->may_widen || (is_integer && rows->kind <= LC_INT);
}

/* The rows that are there have NULL in a new field, so it can promise nothing about its values. */
LC_MUST_USE static lc_status make_new_field(lc_ctx *cx, merger *m, const lc_field *given,
                                            lc_field *out)
{
    static const char *const promises[] = {
        LC_GENERATION_KEY,    LC_INVARIANT_KEY,         LC_IDENTITY_START_KEY, LC_IDENTITY_STEP_KEY,
        LC_IDENTITY_MARK_KEY, LC_IDENTITY_EXPLICIT_KEY, LC_DEFAULT_KEY,        LC_TYPE_CHANGES_KEY};
    *out = (lc_field){given->name, given->type, .metadata = given->metadata};
    for (size_t i = 0; out->metadata && i < LC_COUNT(promises); i++)
        TRY(lc_field_set(cx, m->arena, out, promises[i], NULL));
    return LC_OK;
}

LC_MUST_USE static lc_status merge_children(lc_ctx *cx, merger *m, lc_field *owner,
                                            const char *inner, const lc_type *rows,
                                            const lc_type **type);

/* `owner` is the nearest field of a struct, and `inner` the way from there. */
LC_MUST_USE static lc_status merge_type(lc_ctx *cx, merger *m, lc_field *owner, const char *inner,
                                        const lc_type *rows, const lc_type **type)
{
    const lc_type *table = *type;
    if (table->kind == LC_VOID) {
        *type = rows->kind == LC_VOID ? table : rows;
    } else if (widens(m, table, rows)) {
        *type = rows;
        return m->may_widen ? lc_widening_note(cx, m->arena, owner, inner, table, rows) : LC_OK;
    } else if (lc_is_nested(table) && table->kind != LC_VARIANT && rows->kind == table->kind) {
        return merge_children(cx, m, owner, inner, rows, type);
    }
    return LC_OK;
}

static lc_status merge_children(lc_ctx *cx, merger *m, lc_field *owner, const char *inner,
                                const lc_type *rows, const lc_type **type)
{
    const lc_type *table = *type;
    bool is_struct = table->kind == LC_STRUCT, has_changed = false;
    size_t count = table->field_count;
    lc_field *fields;
    TRY(LC_NEW(cx, m->arena, count + rows->field_count, &fields));
    for (size_t i = 0; i < count; i++)
        fields[i] = table->fields[i];
    for (size_t i = 0; i < rows->field_count; i++) {
        ptrdiff_t at = is_struct ? lc_type_find(table, rows->fields[i].name) : (ptrdiff_t)i;
        if (at < 0) {
            TRY(make_new_field(cx, m, &rows->fields[i], &fields[count++]));
            has_changed = true;
            continue;
        }
        const char *way = is_struct ? NULL : fields[at].name;
        if (way && inner)
            TRY(lc_arena_printf(cx, m->arena, &way, "%s.%s", inner, fields[at].name));
        m->steps[m->depth++] = (size_t)at;
        TRY(merge_type(cx, m, is_struct ? &fields[at] : owner, way, rows->fields[i].type,
                       &fields[at].type));
        m->depth--;
        has_changed |= fields[at].type != table->fields[at].type;
    }
    return has_changed ? lc_nested_type(cx, m->arena, table->kind, fields, count, type) : LC_OK;
}

lc_status lc_schema_merge(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                          const lc_type *rows, const lc_type **out)
{
    merger m = {arena, lc_feature_is_on(table, "typeWidening")};
    lc_stored_list stored = {0};
    TRY(lc_stored_expressions(cx, arena, table, &stored));
    for (size_t i = 0; i < stored.count; i++) {
        const lc_expr *expr;
        if (stored.items[i].kind == LC_STORED_DEFAULT) /* which reads no column */
            continue;
        TRY(lc_stored_bind(cx, arena, NULL, table->schema, &stored.items[i], &expr));
        TRY(LC_ARENA_PUSH(cx, arena, &m.expressions, expr));
    }
    TRY(LC_NEW(cx, arena, table->schema->field_count, &m.is_computed));
    for (size_t i = 0; i < table->schema->field_count; i++)
        TRY(lc_column_is_computed(cx, &table->schema->fields[i], &m.is_computed[i]));
    *out = table->schema;
    return merge_children(cx, &m, NULL, NULL, rows, out);
}
