/* optimize.c: chooses bins of files, has each rewritten, and accounts for it. */
#include "table/optimize/optimize.h"

#include "base/json.h"
#include "log/schema.h"
#include "sql/parser.h"
#include "table/optimize/errands.h"
#include "table/write/format.h"

LC_ERROR_CLASS(DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST, "42703", LC_BAD_QUERY)
LC_ERROR_CLASS(DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS, "KD00D", LC_BAD_QUERY)
LC_ERROR_CLASS(DELTA_ZORDERING_ON_PARTITION_COLUMN, "42P10", LC_BAD_QUERY)

/* Delta-Spark's, so that neither engine undoes the other's work. */
enum { FILE_SIZE = 1 << 30, AUTO_FILE_SIZE = 128 << 20, AUTO_FEWEST_FILES = 50 };

lc_status lc_optimization_settle(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec,
                                 lc_optimization *request)
{
    bool is_auto = request->kind == LC_OPTIMIZE_AUTO;
    lc_file_format format = {.target_size = is_auto ? AUTO_FILE_SIZE : FILE_SIZE};
    if (lc_pairs_get(&spec->definition->metadata.properties, "delta.targetFileSize"))
        TRY(lc_file_format_make(cx, arena, spec, &format));
    request->file_size = spec->options.target_file_size ?: request->file_size ?: format.target_size;
    if (!request->small_size)
        request->small_size = request->file_size - request->file_size / (is_auto ? 2 : 4);
    if (request->deleted_share == 0)
        request->deleted_share = 0.05;
    request->fewest_files = is_auto ? request->fewest_files ?: AUTO_FEWEST_FILES : 0;
    return LC_OK;
}

static bool has_statistics(const lc_definition *table, lc_leaf leaf)
{
    lc_kind kind = leaf.type->kind;
    if (lc_is_nested(leaf.type) || kind == LC_BOOLEAN || kind == LC_BINARY || kind == LC_VOID)
        return false;
    for (size_t i = 0; i < table->stats_columns.count; i++) {
        lc_field_path path = table->stats_columns.items[i].path;
        if (path.depth == leaf.path.depth &&
            memcmp(path.steps, leaf.path.steps, path.depth * sizeof *path.steps) == 0)
            return true;
    }
    return false;
}

static lc_status find_leaf(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                           const char *name, lc_leaf *out)
{
    lc_names parts = {0};
    size_t *steps;
    TRY(lc_parse_name(cx, arena, lc_str_of(name), &parts));
    TRY(LC_NEW(cx, arena, parts.count, &steps));
    *out = (lc_leaf){{steps, parts.count}, table->schema};
    for (size_t i = 0; i < parts.count; i++) {
        ptrdiff_t at = out->type->kind == LC_STRUCT ? lc_type_find(out->type, parts.items[i]) : -1;
        if (at < 0)
            return LC_FAIL(cx, DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST,
                           "the table has no column %s to order by", name);
        steps[i] = (size_t)at;
        out->type = out->type->fields[at].type;
    }
    if (lc_partition_position(table, steps[0]) >= 0)
        return LC_FAIL(cx, DELTA_ZORDERING_ON_PARTITION_COLUMN,
                       "%s is a partition column, so each file has only one value of it already",
                       name);
    if (has_statistics(table, *out))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS,
                           "the table keeps no minimum and maximum of %s, so ordering by it would "
                           "let no query skip a file",
                           name),
                   "Numbers, times and strings have them, if they are among the first 32 columns "
                   "or in the property delta.dataSkippingStatsColumns.");
}

static lc_status find_leaves(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                             const lc_names *names, lc_leaves *out)
{
    if (names->count > LC_MOST_CURVE_COLUMNS)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "rows can be ordered by at most %d columns",
                       LC_MOST_CURVE_COLUMNS);
    for (size_t i = 0; i < names->count; i++) {
        lc_leaf leaf;
        TRY(find_leaf(cx, arena, table, names->items[i], &leaf));
        TRY(LC_ARENA_PUSH(cx, arena, out, leaf));
    }
    return LC_OK;
}

static lc_status json_list(lc_ctx *cx, lc_arena *arena, const lc_names *names, const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_json_add_names(&text, names);
    return lc_bytes_keep(cx, &text, arena, out);
}

static lc_status choose(lc_ctx *cx, lc_edit *edit, const lc_optimization *request,
                        const char *columns_tag, const lc_file_group *files, lc_bins *bins)
{
    if (request->kind == LC_OPTIMIZE_ZORDER)
        return LC_ARENA_PUSH(cx, &edit->arena, bins, (lc_bin){files->items, files->count});
    if (request->kind == LC_OPTIMIZE_CLUSTER)
        return lc_choose_cubes(cx, &edit->arena, request, columns_tag, files, bins);
    return lc_choose_bins(cx, &edit->arena, edit->base, request, files, bins);
}

lc_status lc_regrouping_make(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                             const lc_optimization *request, lc_regrouping *out)
{
    *out = (lc_regrouping){request,
                           {request->kind == LC_OPTIMIZE_CLUSTER ? LC_CURVE_HILBERT : LC_CURVE_Z,
                            .file_size = request->file_size}};
    TRY(find_leaves(cx, arena, table, &request->columns, &out->how.columns));
    return json_list(cx, arena, &request->columns, &out->columns_tag);
}

lc_status lc_regroup(lc_ctx *cx, lc_edit *edit, const lc_regrouping *regrouping,
                     const lc_bins *bins, lc_repack_counts *counts)
{
    const lc_arrangement *how = &regrouping->how;
    if (!how->columns.count)
        return lc_repack(cx, edit, bins->items, bins->count,
                         &(lc_repack_options){how->file_size + how->file_size / 8}, counts);
    if (how->curve == LC_CURVE_Z)
        return lc_arrange(cx, edit, bins->items, bins->count, how, counts);
    for (size_t i = 0; i < bins->count; i++) {
        char id[LC_UUID_SIZE];
        lc_pair tags[] = {{LC_CUBE_ID_TAG, regrouping->cube ?: id},
                          {LC_CUBE_COLUMNS_TAG, regrouping->columns_tag}};
        lc_random_uuid(cx, id);
        TRY(lc_txn_label_files(cx, edit->txn, &(lc_pairs){tags, LC_COUNT(tags)}, "liquid"));
        TRY(lc_arrange(cx, edit, &bins->items[i], 1, how, counts));
    }
    return LC_OK;
}

static void measure_removed(const lc_bins *bins, lc_optimized *out)
{
    out->bins = (int64_t)bins->count;
    for (size_t i = 0; i < bins->count; i++)
        for (size_t j = 0; j < bins->items[i].count; j++) {
            lc_numbered_file file = bins->items[i].files[j];
            int64_t size = lc_file_at(file.files, file.row).size;
            out->smallest_removed = i || j ? LC_MIN(out->smallest_removed, size) : size;
            out->most_files_in_a_bin = LC_MAX(out->most_files_in_a_bin, (int64_t)j + 1);
            out->largest_removed = LC_MAX(out->largest_removed, size);
        }
}

static lc_status describe(lc_ctx *cx, lc_edit *edit, const lc_optimization *request,
                          const char *columns_tag, const lc_repack_counts *counts)
{
    lc_optimize_kind kind = request->kind;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *predicate;
    if (request->predicate)
        lc_expr_print(&text, request->predicate);
    TRY(lc_bytes_keep(cx, &text, &edit->arena, &predicate));
    TRY(lc_edit_list_parameter(cx, edit, "predicate", &(lc_names){&predicate, text.size > 0}));
    edit->commit.operation = kind == LC_OPTIMIZE_PURGE ? "REORG" : "OPTIMIZE";
    if (kind == LC_OPTIMIZE_PURGE) {
        TRY(lc_edit_parameter(cx, edit, "applyPurge", "true"));
    } else {
        TRY(lc_edit_parameter(cx, edit, "zOrderBy",
                              kind == LC_OPTIMIZE_ZORDER ? columns_tag : "[]"));
        TRY(lc_edit_parameter(cx, edit, "clusterBy",
                              kind == LC_OPTIMIZE_CLUSTER ? columns_tag : "[]"));
        TRY(lc_edit_parameter(cx, edit, "auto", kind == LC_OPTIMIZE_AUTO ? "true" : "false"));
    }
    if (kind == LC_OPTIMIZE_CLUSTER)
        TRY(lc_edit_parameter(cx, edit, "isFull", request->is_full ? "true" : "false"));
    TRY(lc_edit_metric(cx, edit, "numAddedFiles", counts->files_added));
    TRY(lc_edit_metric(cx, edit, "numRemovedFiles", counts->files_removed));
    TRY(lc_edit_metric(cx, edit, "numAddedBytes", counts->bytes_added));
    TRY(lc_edit_metric(cx, edit, "numRemovedBytes", counts->bytes_removed));
    TRY(lc_edit_metric(cx, edit, "minFileSize", counts->smallest_added));
    TRY(lc_edit_metric(cx, edit, "maxFileSize", counts->largest_added));
    return lc_edit_metric(cx, edit, "numDeletionVectorsRemoved", counts->vectors_removed);
}

lc_status lc_optimize_table(lc_ctx *cx, lc_edit *edit, const lc_optimization *given,
                            lc_optimized *out)
{
    lc_optimization request = *given;
    SCOPED(lc_inventory) inventory = {0};
    lc_bins bins = {0};
    lc_regrouping regrouping;
    *out = (lc_optimized){0};
    lc_files_spec spec = lc_edit_files_spec(edit);
    TRY(lc_optimization_settle(cx, &edit->arena, &spec, &request));
    TRY(lc_regrouping_make(cx, &edit->arena, edit->base->definition, &request, &regrouping));
    TRY(lc_inventory_take_lean(cx, edit->base, request.predicate, request.partitions, &inventory));
    out->files_considered = (int64_t)inventory.file_count;
    for (size_t i = 0; i < inventory.partitions.count; i++) {
        size_t before = bins.count;
        TRY(choose(cx, edit, &request, regrouping.columns_tag, &inventory.partitions.items[i],
                   &bins));
        out->partitions += bins.count > before;
    }
    measure_removed(&bins, out);
    edit->is_needless = !bins.count;
    lc_txn_rearrange(edit->txn);
    if (bins.count)
        TRY(edit->settings.executor ? lc_send_regrouping(cx, edit, &regrouping, &bins, &out->counts)
                                    : lc_regroup(cx, edit, &regrouping, &bins, &out->counts));
    return describe(cx, edit, &request, regrouping.columns_tag, &out->counts);
}
