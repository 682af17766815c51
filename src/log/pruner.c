/* pruner.c: evaluates what a predicate says of partition columns, and range-checks the rest. */
#include "log/pruner.h"

#include "expr/range.h"
#include "log/generated.h"
#include "log/partition.h"
#include "log/schema.h"
#include "log/short_chars.h"
#include "log/stats_columns.h"

struct lc_pruner {
    const lc_definition *definition;
    lc_exprs partition_tests; /* the conjuncts that read partition columns alone */
    bool *tested;             /* for each column, whether they read it */
    const lc_expr *rest;      /* or NULL */
    lc_leaves leaves;
    const lc_length_limits **chars; /* for each column */
    atomic_bool gave_up;            /* a partition test failed, so it let some files through */
    lc_arena arena;
};

static void destroy_pruner(void *block)
{
    lc_pruner *pruner = block;
    lc_arena_release(&pruner->arena);
    lc_drop(pruner->definition);
}

typedef struct {
    const lc_definition *definition;
    bool found;
} data_column_search;

static bool find_data_column(void *state, const lc_expr *node)
{
    data_column_search *search = state;
    search->found |=
        node->kind == LC_EXPR_COLUMN && lc_partition_position(search->definition, node->index) < 0;
    return !search->found;
}

LC_MUST_USE static lc_status split(lc_ctx *cx, lc_pruner *pruner, const lc_expr *predicate)
{
    lc_arena *arena = &pruner->arena;
    lc_exprs conjuncts = {0}, rest = {0};
    TRY(lc_expr_conjuncts(cx, arena, predicate, &conjuncts));
    for (size_t i = 0; i < conjuncts.count; i++) {
        data_column_search search = {pruner->definition, conjuncts.items[i]->is_volatile};
        lc_expr_walk(conjuncts.items[i], find_data_column, &search);
        lc_exprs *list = search.found ? &rest : &pruner->partition_tests;
        TRY(LC_ARENA_PUSH(cx, arena, list, conjuncts.items[i]));
    }
    return lc_expr_conjoin(cx, arena, &rest, &pruner->rest);
}

/* Writers disagree on what the null count of an array or a map counts, so those are left out. */
LC_MUST_USE static lc_status choose_leaves(lc_ctx *cx, lc_pruner *pruner)
{
    const lc_type *schema = pruner->definition->schema;
    lc_field_paths paths = {0};
    TRY(lc_range_paths(cx, &pruner->arena, pruner->rest, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        size_t column = paths.items[i].steps[0];
        if (column >= schema->field_count || lc_partition_position(pruner->definition, column) >= 0)
            continue;
        lc_leaf leaf = {paths.items[i], lc_field_at(schema, paths.items[i])->type};
        if (!lc_is_nested(leaf.type))
            TRY(LC_ARENA_PUSH(cx, &pruner->arena, &pruner->leaves, leaf));
    }
    return LC_OK;
}

static bool is_char(const lc_pruner *pruner, size_t leaf)
{
    lc_field_path path = pruner->leaves.items[leaf].path;
    return lc_chars_at(pruner->chars[path.steps[0]], path);
}

/* A partition value may have been generated from a CHAR before that was filled up. */
LC_MUST_USE static lc_status add_generated_tests(lc_ctx *cx, lc_pruner *pruner)
{
    for (size_t i = 0; i < pruner->leaves.count; i++)
        if (is_char(pruner, i))
            return LC_OK;
    return lc_generated_partition_tests(cx, &pruner->arena, pruner->definition, pruner->rest,
                                        &pruner->partition_tests);
}

lc_status lc_pruner_open(lc_ctx *cx, const lc_definition *definition, const lc_expr *predicate,
                         lc_pruner **out)
{
    SCOPED_BLOCK lc_pruner *pruner = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_pruner, &pruner));
    pruner->definition = lc_retain(definition);
    TRY(split(cx, pruner, predicate));
    if (pruner->rest) {
        TRY(choose_leaves(cx, pruner));
        TRY(lc_chars_of_columns(cx, &pruner->arena, definition, &pruner->chars));
        TRY(add_generated_tests(cx, pruner));
    }
    TRY(LC_NEW(cx, &pruner->arena, definition->schema->field_count, &pruner->tested));
    for (size_t i = 0; i < pruner->partition_tests.count; i++)
        lc_expr_mark_columns(pruner->partition_tests.items[i], pruner->tested);
    *out = LC_MOVE(&pruner);
    return LC_OK;
}

bool lc_pruner_tests_partitions(const lc_pruner *pruner)
{
    return pruner->partition_tests.count > 0;
}

const lc_leaves *lc_pruner_leaves(const lc_pruner *pruner)
{
    return &pruner->leaves;
}

bool lc_pruner_is_exact(const lc_pruner *pruner)
{
    return !pruner->rest && !atomic_load(&pruner->gave_up);
}

/* A test may fail on a value that the query would never have reached, such as that of a removed
 * file. Whether it is an error is then left to the scan. */
LC_MUST_USE static lc_status apply_test(lc_ctx *cx, lc_pruner *pruner, const lc_expr *test,
                                        const lc_batch *values, uint32_t *rows, size_t *count)
{
    if (!test->can_fail)
        return lc_expr_refine(cx, test, values, rows, count);
    SCOPED_BLOCK uint32_t *passed = NULL;
    size_t passed_count = *count;
    TRY(LC_ALLOC(cx, values->rows, &passed));
    memcpy(passed, rows, *count * sizeof *rows);
    lc_status status = lc_expr_refine(cx, test, values, passed, &passed_count);
    if (status == LC_NO_MEMORY || status == LC_CANCELLED)
        return status;
    if (status) {
        atomic_store(&pruner->gave_up, true);
        return LC_OK;
    }
    memcpy(rows, passed, passed_count * sizeof *rows);
    *count = passed_count;
    return LC_OK;
}

lc_status lc_pruner_by_partition(lc_ctx *cx, lc_pruner *pruner, const lc_vector *maps,
                                 uint32_t *rows, size_t *count)
{
    const lc_definition *definition = pruner->definition;
    SCOPED(lc_batch) values = {0};
    TRY(lc_batch_make(cx, definition->schema->field_count, maps->length, &values));
    for (size_t i = 0; i < definition->partition_count; i++) {
        size_t column = definition->partition_columns[i];
        if (pruner->tested[column] && !values.columns[column])
            TRY(lc_partition_parse(cx, definition, i, maps, &values.columns[column]));
    }
    *count = maps->length;
    for (size_t row = 0; row < maps->length; row++)
        rows[row] = (uint32_t)row;
    for (size_t i = 0; i < pruner->partition_tests.count && *count; i++)
        TRY(apply_test(cx, pruner, pruner->partition_tests.items[i], &values, rows, count));
    return LC_OK;
}

typedef struct {
    lc_zones zones;
    const lc_pruner *pruner;
    const lc_vector *maps;
    lc_stats *stats;
} file_zones;

LC_MUST_USE static lc_status partition_bounds(lc_ctx *cx, const file_zones *files, size_t position,
                                              lc_bounds *out)
{
    size_t count = files->zones.count;
    TRY(lc_partition_parse(cx, files->pruner->definition, position, files->maps, &out->min));
    out->max = lc_retain(out->min);
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), count, &out->no_nulls));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), count, &out->all_nulls));
    for (size_t row = 0; row < count; row++) {
        out->all_nulls->bools[row] = lc_vector_is_null(out->min, row);
        out->no_nulls->bools[row] = !out->all_nulls->bools[row];
    }
    return LC_OK;
}

LC_MUST_USE static lc_status file_bounds(lc_ctx *cx, lc_zones *zones, lc_field_path path,
                                         lc_bounds *out)
{
    file_zones *files = (file_zones *)zones;
    const lc_pruner *pruner = files->pruner;
    ptrdiff_t position = lc_partition_position(pruner->definition, path.steps[0]);
    if (position >= 0)
        return partition_bounds(cx, files, (size_t)position, out);
    for (size_t i = 0; i < pruner->leaves.count; i++) {
        if (!lc_path_starts_with(path, pruner->leaves.items[i].path))
            continue;
        TRY(lc_stats_take_bounds(cx, pruner->definition, files->stats, i, out));
        return is_char(pruner, i) ? lc_chars_widen(cx, out) : LC_OK;
    }
    return LC_OK;
}

lc_status lc_pruner_by_stats(lc_ctx *cx, const lc_pruner *pruner, const lc_vector *maps,
                             lc_stats *stats, uint32_t *rows, size_t *count)
{
    SCOPED_BLOCK uint8_t *keep = NULL;
    TRY(LC_ALLOC(cx, maps->length, &keep));
    memset(keep, 1, maps->length);
    file_zones files = {{maps->length, file_bounds}, pruner, maps, stats};
    if (pruner->rest)
        TRY(lc_range_prune(cx, pruner->rest, &files.zones, keep));
    *count = 0;
    for (size_t row = 0; row < maps->length; row++)
        if (keep[row])
            rows[(*count)++] = (uint32_t)row;
    return LC_OK;
}
