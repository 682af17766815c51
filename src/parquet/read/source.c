/* source.c: plans a request, and cuts the row groups that it keeps into morsels. */
#include "parquet/read/decoded.h"
#include "parquet/read/prune.h"

/* The work of a morsel, in bytes to decode. A value counts for a little even if it takes none. */
enum { MORSEL_COST = 8 << 20, COST_OF_A_VALUE = 2, LEAST_MORSEL_ROWS = 256 };

typedef struct {
    lc_source base;
    lc_pqr_plan *plan;
    enum { ELSEWHERE, SKIPPED, KEPT } * fates; /* for each row group */
    size_t next_group;
    uint64_t next_row; /* in the file: where that group starts */

    lc_pqr_group *group; /* while some of its morsels are yet to come */
    size_t pieces, next_piece;
    lc_pqr_piece piece; /* the last one */
} source;

/* ---- The plan ---- */

static void plan_destroy(void *object)
{
    lc_pqr_plan *plan = object;
    lc_drop(plan->file);
    lc_drop(plan->request.marks.bits);
    lc_drop(plan->request.filter.state);
    lc_arena_release(&plan->arena);
}

static lc_status add_row_index(lc_ctx *cx, lc_pqr_plan *plan)
{
    size_t count = plan->schema->field_count;
    lc_field *fields;
    TRY(LC_NEW(cx, &plan->arena, count + 1, &fields));
    for (size_t i = 0; i < count; i++)
        fields[i] = plan->schema->fields[i];
    fields[count] = (lc_field){"row_index", LC_TYPE(LC_LONG), .required = true};
    return lc_nested_type(cx, &plan->arena, LC_STRUCT, fields, count + 1, &plan->schema);
}

static lc_status make_plan(lc_ctx *cx, lc_parquet_file *file, const lc_parquet_request *request,
                           lc_pqr_plan **out)
{
    TRY(LC_ALLOC_OBJECT(cx, plan_destroy, out));
    lc_pqr_plan *plan = *out;
    *plan = (lc_pqr_plan){lc_retain(file), *request, request->schema};
    lc_retain(request->marks.bits);
    lc_retain(request->filter.state);
    if (request->row_index)
        TRY(add_row_index(cx, plan));
    TRY(lc_pqr_project(cx, &plan->arena, plan->file, request->schema, request->by_id,
                       &plan->projection));
    TRY(LC_NEW(cx, &plan->arena, plan->projection.leaves.count, &plan->is_consulted));
    TRY(LC_NEW(cx, &plan->arena, plan->schema->field_count, &plan->is_tested));
    for (size_t i = 0; request->filter.test && i < request->filter.column_count; i++)
        plan->is_tested[request->filter.columns[i]] = true;
    return lc_pqr_decoded_plan(cx, plan);
}

static bool is_in_stretch(const lc_parquet_request *request, const lc_pq_row_group *group)
{
    uint64_t start =
        group->columns.count ? (uint64_t)lc_pq_chunk_start(&group->columns.items->meta) : 0;
    return request->size == 0 ||
           (start >= request->offset && start - request->offset < request->size);
}

static lc_status decide_fates(lc_ctx *cx, source *self)
{
    const lc_pq_footer *footer = &self->plan->file->base.footer;
    size_t count = footer->row_groups.count;
    SCOPED_BLOCK uint8_t *keep = NULL;
    TRY(LC_ALLOC(cx, count, &keep));
    TRY(LC_ALLOC(cx, count, &self->fates));
    for (size_t i = 0; i < count; i++) {
        const lc_pq_row_group *group = &footer->row_groups.items[i];
        const lc_parquet_request *request = &self->plan->request;
        keep[i] = group->num_rows > 0 && is_in_stretch(request, group) &&
                  i >= request->first_group && (i < request->end_group || !request->end_group);
        self->fates[i] = keep[i] ? SKIPPED : ELSEWHERE;
    }
    if (self->plan->request.filter.prune)
        TRY(lc_pqr_prune_groups(cx, self->plan, keep));
    for (size_t i = 0; i < count; i++)
        if (keep[i])
            self->fates[i] = KEPT;
    return LC_OK;
}

/* ---- Morsels ---- */

/* A repeated column can be entered only through its offset index; any other by its page headers. */
static size_t count_pieces(const lc_ctx *cx, const lc_pqr_plan *plan, const lc_pq_row_group *group,
                           bool *spreads_columns)
{
    size_t threads = cx->runtime->threads, groups = plan->file->base.footer.row_groups.count;
    double cost = 0;
    bool can_split = true;
    for (size_t i = 0; i < plan->projection.leaves.count; i++) {
        const lc_pqr_node *leaf = plan->projection.leaves.items[i].node;
        const lc_pq_chunk *chunk = &group->columns.items[leaf->column];
        cost += (double)LC_MAX(chunk->meta.total_uncompressed_size, 0) +
                (double)group->num_rows * COST_OF_A_VALUE;
        can_split &= leaf->repetition == 0 || chunk->offset_index_length > 0;
    }
    size_t pieces = (size_t)LC_MIN(cost / MORSEL_COST, (double)group->num_rows / LEAST_MORSEL_ROWS);
    if (plan->recipes)
        pieces = LC_MIN(pieces, (size_t)group->num_rows / LC_PQR_SLICE_ROWS);
    bool is_worthwhile = threads > 1 && pieces >= (groups < 2 * threads ? 2 : 4);
    *spreads_columns = is_worthwhile && !can_split && groups < threads;
    return is_worthwhile && can_split ? pieces : 1;
}

static void seams_destroy(void *block)
{
    lc_pqr_seam *seams = block;
    for (size_t i = 0; i < lc_block_size(block) / sizeof *seams; i++)
        lc_drop(atomic_load(&seams[i]));
}

static void close_group(source *self)
{
    lc_drop(LC_MOVE(&self->group));
    lc_drop(self->piece.seams_before);
    lc_drop(self->piece.seams_after);
    self->piece = (lc_pqr_piece){0};
    self->next_piece = 0;
}

/* Leaves no group at the end of the file. */
static lc_status open_group(lc_ctx *cx, source *self)
{
    const lc_pq_footer *footer = &self->plan->file->base.footer;
    for (; !self->group && self->next_group < footer->row_groups.count; self->next_group++) {
        const lc_pq_row_group *entry = &footer->row_groups.items[self->next_group];
        uint64_t first = self->next_row;
        self->next_row += (uint64_t)entry->num_rows;
        if (self->fates[self->next_group] == KEPT) {
            self->pieces = count_pieces(cx, self->plan, entry, &self->piece.spreads_columns);
            TRY(lc_pqr_group_make(cx, self->plan, entry, first, self->pieces, &self->group));
            TRY(lc_pqr_group_prefetch(cx, self->group));
        } else if (self->fates[self->next_group] == SKIPPED) {
            lc_pqr_count_skipped(self->plan, entry);
            lc_pqr_report_rows(cx, self->plan, first, self->next_row);
        }
    }
    return LC_OK;
}

static lc_status cut_piece(lc_ctx *cx, source *self)
{
    lc_pqr_piece *piece = &self->piece;
    uint64_t rows = self->group->rows, step = rows / self->pieces;
    bool is_last = ++self->next_piece == self->pieces;
    uint64_t end = step * self->next_piece;
    if (self->plan->recipes)
        end -= end % LC_PQR_SLICE_ROWS;
    else if (step > cx->runtime->batch_rows)
        end -= end % cx->runtime->batch_rows;
    piece->rows = (lc_pqr_span){piece->rows.end, is_last ? rows : end};
    lc_drop(piece->seams_before);
    piece->seams_before = LC_MOVE(&piece->seams_after);
    if (is_last)
        return LC_OK;
    piece->seams_after = lc_alloc_zeroed(cx, self->plan->projection.leaves.count,
                                         sizeof(lc_pqr_seam), seams_destroy);
    return piece->seams_after ? LC_OK : LC_NO_MEMORY;
}

static lc_status source_next(lc_ctx *cx, lc_source *base, lc_morsel **out)
{
    source *self = (source *)base;
    *out = NULL;
    TRY_CTX(cx, open_group(cx, self), "reading \"%s\"", self->plan->file->base.input->location);
    if (!self->group)
        return LC_OK;
    TRY(cut_piece(cx, self));
    TRY(lc_pqr_morsel_make(cx, self->group, &self->piece, out));
    if (self->next_piece == self->pieces)
        close_group(self);
    return LC_OK;
}

static void source_destroy(void *object)
{
    source *self = object;
    close_group(self);
    lc_drop(self->fates);
    lc_drop(self->plan);
}

lc_status lc_parquet_read(lc_ctx *cx, lc_parquet_file *file, const lc_parquet_request *request,
                          lc_source **out)
{
    SCOPED_BLOCK source *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, source_destroy, &self));
    TRY_CTX(cx, make_plan(cx, file, request, &self->plan), "reading \"%s\"", file->input->location);
    TRY(decide_fates(cx, self));
    self->base = (lc_source){self->plan->schema, source_next};
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
