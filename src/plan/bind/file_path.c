/* file_path.c: where read_files looks at the files to decide, these have Spark's defaults. */
#include "plan/bind/file_path.h"

#include <stdlib.h>

static const lc_pair csv_defaults[] = {
    {"header", "false"}, {"inferSchema", "false"},   {"sep", ","},      {"escape", "\\"},
    {"skipRows", "0"},   {"skipEmptyRows", "false"}, {"nullValue", ""},
};

bool lc_is_file_path(const lc_names *name)
{
    const char *format = name->count == 2 ? name->items[0] : "";
    return lc_name_equal(format, "parquet") || lc_name_equal(format, "csv") ||
           lc_name_equal(format, "json");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const lc_field *)a)->name, ((const lc_field *)b)->name);
}

/* In JSON, Spark sorts fields by name, sees no dates or times, and reads fractions as DOUBLE. */
static lc_status as_spark_infers(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                 const lc_type **out)
{
    *out = type->kind == LC_DATE || type->kind == LC_TIMESTAMP ? LC_TYPE(LC_STRING)
           : type->kind == LC_DECIMAL && type->scale           ? LC_TYPE(LC_DOUBLE)
                                                               : type;
    if (type->kind != LC_STRUCT && type->kind != LC_ARRAY)
        return LC_OK;
    lc_field *fields;
    TRY(LC_NEW(cx, arena, type->field_count + 1, &fields));
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = type->fields[i];
        TRY(as_spark_infers(cx, arena, type->fields[i].type, &fields[i].type));
    }
    qsort(fields, type->field_count, sizeof *fields, compare_names);
    return lc_nested_type(cx, arena, type->kind, fields, type->field_count, out);
}

lc_status lc_bind_file_path(lc_ctx *cx, lc_planner *planner, const lc_names *name, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    const char *format = name->items[0], *path = name->items[1];
    const lc_type *schema = NULL;
    lc_pairs options = {0};
    TRY(LC_ARENA_PUSH(cx, arena, &options, (lc_pair){"format", format}));
    for (size_t i = 0; lc_name_equal(format, "csv") && i < LC_COUNT(csv_defaults); i++)
        TRY(LC_ARENA_PUSH(cx, arena, &options, csv_defaults[i]));
    if (lc_name_equal(format, "json")) {
        lc_scope inferred = {0};
        TRY(lc_bind_files(cx, planner, path, options, NULL, &inferred));
        TRY(as_spark_infers(cx, arena, inferred.plan->target->schema, &schema));
    }
    return lc_bind_files(cx, planner, path, options, schema, out);
}
