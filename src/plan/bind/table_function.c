/* table_function.c: read_files, table_changes, range, and generators by themselves. */
#include "expr/generator/generator.h"
#include "plan/bind/generator.h"

lc_status lc_bind_text_argument(lc_ctx *cx, lc_planner *planner, const lc_syntax *node,
                                const char **out)
{
    const lc_vector *value;
    TRY(lc_bind_constant(cx, planner, node, &value));
    if (lc_vector_is_null(value, 0) || lc_is_nested(value->type))
        return LC_FAIL_AT(cx, node->at, DATATYPE_MISMATCH, "a text is needed here, not %s",
                          lc_value_label(cx, value, 0).text);
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_format_value(&text, value, 0, planner->environment->settings.zone);
    return lc_bytes_keep(cx, &text, planner->table.arena, out);
}

static lc_status wrong_arguments(lc_ctx *cx, const char *usage)
{
    return LC_FAIL(cx, WRONG_NUM_ARGS, "the arguments do not fit %s", usage);
}

static lc_status bind_read_files(lc_ctx *cx, lc_planner *planner, const lc_syntax_list *args,
                                 lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    const char *path = NULL, *value;
    const lc_type *schema = NULL;
    lc_pairs options = {0};
    for (size_t i = 0; i < args->count; i++) {
        const lc_syntax *arg = args->items[i];
        if ((arg->kind == LC_SYNTAX_ARGUMENT) != (i > 0))
            return wrong_arguments(cx, "read_files(path[, option => value, …])");
        TRY(lc_bind_text_argument(cx, planner, i ? arg->args.items[0] : arg, &value));
        if (!i)
            path = value;
        else if (lc_name_equal(arg->text, "schema"))
            TRY_CTX(cx, lc_parse_columns(cx, arena, lc_str_of(value), &schema),
                    "in the option schema");
        else
            TRY(LC_ARENA_PUSH(cx, arena, &options, (lc_pair){arg->text, value}));
    }
    if (!path)
        return wrong_arguments(cx, "read_files(path[, option => value, …])");
    return lc_bind_files(cx, planner, path, options, schema, out);
}

static lc_status bind_feed(lc_ctx *cx, lc_planner *planner, const lc_syntax_list *args,
                           bool is_path, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    if (args->count < 2 || args->count > 3)
        return wrong_arguments(cx, "table_changes(table, first[, last])");
    const char *text;
    lc_names name = {0};
    lc_table_place place;
    lc_as_of ends[2] = {0};
    TRY(lc_bind_text_argument(cx, planner, args->items[0], &text));
    const char *path[] = {"delta", text};
    if (is_path)
        name = (lc_names){path, LC_COUNT(path)};
    else
        TRY(strchr(text, '`') ? lc_parse_name(cx, arena, lc_str_of(text), &name)
                              : lc_table_name_parse(cx, arena, text, &name));
    TRY(lc_planner_locate(cx, planner, &name, &place));
    if (place.catalog && !place.registered)
        return lc_catalog_not_found(cx, place.catalog, &place.entry);
    for (size_t i = 1; i < args->count; i++)
        TRY(lc_bind_as_of(cx, planner, args->items[i], LC_AT_LATEST, &ends[i - 1]));

    SCOPED_BLOCK lc_changes *changes = NULL;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_scan_target target = {0};
    TRY(lc_changes_open(cx, planner->environment->store, place.location, ends[0], ends[1],
                        &changes));
    if (ends[1].kind != LC_AT_VERSION || ends[1].value > changes->snapshot->version)
        TRY(LC_ARENA_PUSH(cx, arena, &planner->feeds, changes->snapshot->definition->metadata.id));
    TRY(lc_dataset_of_changes(cx, changes, &dataset));
    TRY(lc_arena_hold(cx, arena, dataset));
    TRY(lc_arena_printf(cx, arena, &target.label, "table_changes('%s')", place.location));
    target.dataset = dataset;
    return lc_bind_scan(cx, planner, target, out);
}

static lc_status bind_changes(lc_ctx *cx, lc_planner *planner, const lc_syntax_list *args,
                              lc_scope *out)
{
    return bind_feed(cx, planner, args, false, out);
}

static lc_status bind_changes_by_path(lc_ctx *cx, lc_planner *planner, const lc_syntax_list *args,
                                      lc_scope *out)
{
    return bind_feed(cx, planner, args, true, out);
}

static lc_status bind_range(lc_ctx *cx, lc_planner *planner, const lc_syntax_list *args,
                            lc_scope *out)
{
    if (args->count < 1 || args->count > 4)
        return wrong_arguments(cx, "range(end) or range(start, end[, step[, partitions]])");
    lc_i128 numbers[4] = {0, 0, 1}; /* partitions do not change the rows */
    for (size_t i = 0; i < args->count; i++) {
        const lc_vector *value;
        TRY(lc_bind_constant(cx, planner, args->items[i], &value));
        if (!lc_is_integer(value->type) || lc_vector_is_null(value, 0) ||
            (i == 2 && !lc_vector_integer(value, 0)))
            return LC_FAIL_AT(cx, args->items[i]->at, DATATYPE_MISMATCH,
                              "range takes whole numbers, and a step other than 0, not %s",
                              lc_value_label(cx, value, 0).text);
        numbers[args->count == 1 ? 1 : i] = lc_vector_integer(value, 0);
    }
    lc_i128 step = numbers[2],
            steps = (numbers[1] - numbers[0] + step - (step > 0 ? 1 : -1)) / step;
    size_t id;
    TRY(lc_plan_new(cx, planner->table.arena, LC_PLAN_RANGE, NULL, &out->plan));
    out->plan->start = (int64_t)numbers[0];
    out->plan->step = (int64_t)step;
    out->plan->count = steps > 0 ? (uint64_t)steps : 0;
    TRY(lc_column_new(cx, &planner->table, "id", LC_TYPE(LC_LONG), &id));
    TRY(LC_ARENA_PUSH(cx, planner->table.arena, &out->plan->columns, id));
    return lc_scope_add(cx, planner, out, "id", id);
}

lc_status lc_bind_table_function(lc_ctx *cx, lc_planner *planner, const lc_syntax *call,
                                 lc_scope *out)
{
    static const struct {
        const char *name;
        lc_status (*bind)(lc_ctx *cx, lc_planner *planner, const lc_syntax_list *args,
                          lc_scope *out);
        bool stays_in_catalog;
    } functions[] = {{"read_files", bind_read_files},
                     {"table_changes", bind_changes, true},
                     {"table_changes_by_path", bind_changes_by_path},
                     {"range", bind_range, true}};

    if (lc_generator_find(call->text)) {
        TRY(lc_plan_new(cx, planner->table.arena, LC_PLAN_VALUES, NULL, &out->plan));
        out->plan->count = 1;
        return lc_bind_generator_relation(cx, planner, &(lc_relation){.function = call}, out);
    }
    lc_suggestion near = {call->text};
    for (size_t i = 0; i < LC_COUNT(functions) && !call->call; i++) {
        bool is_it = strcmp(call->text, functions[i].name) == 0;
        if (is_it && planner->environment->refuses_paths && !functions[i].stays_in_catalog)
            return LC_FAIL(cx, INSUFFICIENT_PERMISSIONS,
                           "only catalog tables can be reached from here, so %s cannot be used",
                           call->text);
        if (is_it)
            return functions[i].bind(cx, planner, &call->args, out);
        lc_suggest(&near, functions[i].name);
    }
    lc_status status = LC_FAIL(cx, UNRESOLVABLE_TABLE_VALUED_FUNCTION,
                               "there is no table function \"%s\"", call->text);
    return near.best ? lc_hint(cx, status, "Did you mean %s?", near.best)
                     : lc_hint(cx, status, "Files are read by read_files('path').");
}
