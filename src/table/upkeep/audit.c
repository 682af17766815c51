/* audit.c: holds the rows of one file against its statistics and the table's constraints.
 *
 * Statistics are checked as readers take them (log/stats.h): a bound that is wide is no fault, and
 * one that would make a query skip a live row is.
 */
#include <inttypes.h>

#include "log/schema.h"
#include "log/short_chars.h"
#include "log/stats.h"
#include "log/stats_columns.h"
#include "table/upkeep/survey.h"
#include "table/upkeep/verify.h"
#include "table/upkeep/walk.h"
#include "table/write/row_rules.h"
#include "vector/compare.h"
#include "vector/format.h"
#include "vector/reshape.h"

struct lc_audit {
    const lc_snapshot *snapshot;
    const lc_type *stored;
    lc_leaves leaves; /* of the stored columns, in the order of a summary */
    const lc_stats_plan *plan;
    const lc_length_limits **chars; /* for each column of the table */
    lc_row_rules *rules;
    lc_arena arena;
};

static void destroy_audit(void *block)
{
    lc_audit *audit = block;
    lc_drop(audit->rules);
    lc_drop(audit->snapshot);
    lc_arena_release(&audit->arena);
}

lc_status lc_audit_open(lc_ctx *cx, const lc_snapshot *snapshot, const lc_zone *zone,
                        lc_audit **out)
{
    const lc_definition *table = snapshot->definition;
    SCOPED_BLOCK lc_audit *audit = NULL;
    lc_leaves all = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_audit, &audit));
    audit->snapshot = lc_retain(snapshot);
    TRY(lc_data_columns(cx, &audit->arena, table, &audit->stored));
    TRY(lc_leaves_of(cx, &audit->arena, table->schema, &all));
    for (size_t i = 0; i < all.count; i++)
        if (lc_partition_position(table, all.items[i].path.steps[0]) < 0)
            TRY(LC_ARENA_PUSH(cx, &audit->arena, &audit->leaves, all.items[i]));
    TRY(lc_stats_plan_make(cx, &audit->arena, table, &audit->leaves, &audit->plan));
    TRY(lc_chars_of_columns(cx, &audit->arena, table, &audit->chars));
    TRY_CTX(cx, lc_row_rules_of(cx, table, zone, &audit->rules), "cannot check the constraints");
    *out = LC_MOVE(&audit);
    return LC_OK;
}

typedef struct {
    const lc_audit *audit;
    const lc_batch *files;
    size_t row;
    const char *location;
    lc_findings *findings;
    bool breaks_rules; /* which is told once */
} file_audit;

LC_MUST_USE static lc_status check_rows(lc_ctx *cx, void *state, const lc_batch *stored)
{
    file_audit *self = state;
    const lc_definition *table = self->audit->snapshot->definition;
    SCOPED(lc_batch) rows = {0};
    if (self->breaks_rules)
        return LC_OK;
    TRY(lc_batch_make(cx, table->schema->field_count, stored->rows, &rows));
    for (size_t i = 0, next = 0; i < rows.width; i++) {
        ptrdiff_t position = lc_partition_position(table, i);
        TRY(position < 0
                ? lc_vector_retype(cx, stored->columns[next++], table->schema->fields[i].type,
                                   &rows.columns[i])
                : lc_vector_make_constant(cx, self->files->columns[LC_FILE_PARTITIONS + position],
                                          self->row, rows.rows, &rows.columns[i]));
        TRY(lc_chars_fill(cx, self->audit->chars[i], &rows.columns[i]));
    }
    lc_status status = lc_row_rules_check(cx, self->audit->rules, &rows);
    self->breaks_rules = status;
    return lc_findings_absorb(cx, self->findings, "constraint", self->location, status);
}

/* `outward` is -1 for a minimum and 1 for a maximum. */
LC_MUST_USE static lc_status check_bound(lc_ctx *cx, const file_audit *self, const char *column,
                                         const lc_vector *found, const lc_vector *bound,
                                         int outward)
{
    if (!found || !bound || lc_vector_is_null(bound, 0) ||
        lc_vector_compare(found, 0, bound, 0) * outward <= 0)
        return LC_OK;
    return lc_findings_add(cx, self->findings, "statistics", self->location,
                           "\"%s\" has the value %s, which is %s in the log", column,
                           lc_value_label(cx, found, 0).text,
                           outward < 0 ? "below its minimum" : "above its maximum");
}

LC_MUST_USE static lc_status check_column(lc_ctx *cx, const file_audit *self, lc_stats *stats,
                                          size_t leaf, const lc_parquet_summary *summary)
{
    const lc_definition *table = self->audit->snapshot->definition;
    const lc_parquet_column_summary *found = &summary->columns[leaf];
    const char *name = lc_field_at(table->schema, self->audit->leaves.items[leaf].path)->name;
    int64_t nulls = lc_long_or(stats->leaves[leaf].null_count, 0, found->null_count);
    SCOPED(lc_bounds) bounds = {0};
    TRY(lc_stats_take_bounds(cx, table, stats, leaf, &bounds));
    /* Under a deletion vector a count may be of all rows or of the live ones, and writers differ
     * over what they count in an array. */
    bool is_exact =
        !lc_file_at(self->files, self->row).deletion.storage && !lc_is_nested(found->field->type);
    if ((is_exact && nulls != found->null_count) ||
        (bounds.no_nulls->bools[0] && found->null_count) ||
        (bounds.all_nulls->bools[0] && found->null_count < summary->rows))
        TRY(lc_findings_add(cx, self->findings, "statistics", self->location,
                            "\"%s\" has %" PRId64 " NULLs, but the log says %" PRId64, name,
                            found->null_count, nulls));
    TRY(check_bound(cx, self, name, found->min, bounds.min, -1));
    return found->has_nan ? LC_OK : check_bound(cx, self, name, found->max, bounds.max, 1);
}

LC_MUST_USE static lc_status check_statistics(lc_ctx *cx, const file_audit *self,
                                              const lc_parquet_summary *summary)
{
    const lc_vector *texts = self->files->columns[LC_FILE_ACTION]->children[LC_ADD_STATS];
    SCOPED_BLOCK lc_vector *text = NULL;
    SCOPED(lc_stats) stats = {0};
    TRY(lc_vector_gather(cx, texts, &(uint32_t){(uint32_t)self->row}, 1, &text));
    TRY(lc_stats_parse(cx, self->audit->plan, text, &stats));
    for (size_t leaf = 0; leaf < LC_MIN(stats.leaf_count, summary->column_count); leaf++)
        TRY(check_column(cx, self, &stats, leaf, summary));
    return LC_OK;
}

LC_MUST_USE static lc_status read_file(lc_ctx *cx, file_audit *self, const lc_action_files *named,
                                       lc_arena *arena)
{
    const lc_snapshot *table = self->audit->snapshot;
    lc_data_file logged = lc_file_at(self->files, self->row);
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *file = NULL;
    lc_survey survey = {self->audit->stored, table->definition->mapping == LC_MAPPING_ID,
                        .inspect = check_rows, .state = self};
    lc_parquet_summary summary;
    TRY(table->store->open(cx, table->store, self->location, &input));
    lc_input_pass_cache(input);
    TRY(lc_parquet_open(cx, input, &file));
    if (logged.records >= 0 && (uint64_t)logged.records != file->rows)
        TRY(lc_findings_add(cx, self->findings, "statistics", self->location,
                            "it has %" PRIu64 " rows, but the log says %" PRId64, file->rows,
                            logged.records));
    lc_status status = lc_deletion_load(cx, table->store, table->location, &logged.deletion,
                                        file->rows, &survey.marks);
    if (status)
        return lc_findings_absorb(cx, self->findings, "deletion vector",
                                  named->deletion ? named->deletion : named->data, status);
    __attribute__((unused)) SCOPED_BLOCK const uint8_t *bits = survey.marks.bits;
    TRY(lc_survey_file(cx, file, &survey, arena, &summary));
    return check_statistics(cx, self, &summary);
}

lc_status lc_audit_file(lc_ctx *cx, const lc_audit *audit, const lc_batch *files, size_t row,
                        lc_findings *out)
{
    SCOPED(lc_arena) arena = {0};
    lc_action_files named;
    TRY(lc_action_locate(cx, &arena, audit->snapshot->location, files->columns[LC_FILE_ACTION], row,
                         &named));
    file_audit self = {audit, files, row, named.data, out};
    lc_status status = read_file(cx, &self, &named, &arena);
    /* Damage often looks like an encoding that nobody has. */
    return lc_findings_absorb(cx, out, "contents", named.data,
                              status == LC_UNSUPPORTED ? LC_CORRUPT : status);
}
