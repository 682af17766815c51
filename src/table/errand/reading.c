/* reading.c: a piece's files are no part of its excerpt, since a file can come twice among changes.
 * They travel without statistics: the driver has already skipped by those. */
#include "table/errand/reading.h"

#include "table/errand/dispatch.h"
#include "table/scan/split.h"
#include "vector/builder.h"

/* ---- The driver ---- */

typedef struct {
    const lc_dataset_core *dataset;
    lc_bytes definition, lines, changes;
    uint64_t weight, share;
    lc_builder pieces;
} cutter;

static void cutter_release(cutter *self)
{
    lc_bytes_release(&self->definition);
    lc_bytes_release(&self->lines);
    lc_bytes_release(&self->changes);
    lc_builder_release(&self->pieces);
}

static lc_status end_piece(lc_ctx *cx, cutter *self)
{
    const lc_snapshot *table = self->dataset->table;
    SCOPED(lc_bytes) details = lc_bytes_make(cx);
    SCOPED(lc_bytes) packed = lc_bytes_make(cx);
    lc_errand errand = {LC_ERRAND_READ, .location = table->location, .version = table->version};
    lc_str lines, changes;
    TRY(lc_bytes_view(cx, &self->lines, &lines));
    TRY(lc_bytes_view(cx, &self->changes, &changes));
    lc_pack_str(&details, lines);
    lc_pack_number(&details, self->dataset->changes != NULL);
    lc_bytes_add_str(&details, changes);
    TRY(lc_bytes_view(cx, &details, &errand.details));
    TRY(lc_bytes_view(cx, &self->definition, &errand.excerpt));
    TRY(lc_errand_pack(cx, &errand, &packed));
    TRY(lc_builder_add_text(cx, &self->pieces.children[0], (lc_str){packed.data, packed.size}));
    self->lines.size = self->changes.size = self->weight = 0;
    return lc_builder_end_row(cx, &self->pieces) ?: lc_check_cancel(cx);
}

static uint64_t weight_at(const lc_batch *files, size_t row)
{
    return lc_file_weight(lc_file_at(files, row).size);
}

static lc_status add_file(lc_ctx *cx, cutter *self, const lc_batch *files, size_t row)
{
    TRY(lc_excerpt_add_bare(cx, self->dataset->table->definition, files, row, &self->lines));
    self->weight += weight_at(files, row);
    return self->weight >= self->share ? end_piece(cx, self) : LC_OK;
}

static void set_share(cutter *self, const lc_cutting *how, uint64_t total)
{
    self->share = LC_MIN(total / how->slots, how->most_size);
}

static lc_status cut_version(lc_ctx *cx, cutter *self, const lc_cutting *how)
{
    SCOPED_BLOCK lc_files *files = NULL;
    uint64_t total;
    TRY(lc_weigh_files(cx, self->dataset->table, how->predicate, &total));
    set_share(self, how, total);
    TRY(lc_files_open(cx, self->dataset->table, &(lc_files_request){how->predicate}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++)
            TRY(add_file(cx, self, &batch, row));
    }
}

static lc_status cut_chosen(lc_ctx *cx, cutter *self, const lc_cutting *how)
{
    const lc_numbered_file *files = self->dataset->chosen;
    uint64_t total = 0;
    for (size_t i = 0; i < self->dataset->chosen_count; i++)
        total += weight_at(files[i].files, files[i].row);
    set_share(self, how, total);
    for (size_t i = 0; i < self->dataset->chosen_count; i++)
        TRY(add_file(cx, self, files[i].files, files[i].row));
    return LC_OK;
}

static void pack_change(lc_bytes *out, const lc_change *change)
{
    lc_pack_number(out, change->kind);
    lc_pack_number(out, (uint64_t)change->version);
    lc_pack_number(out, (uint64_t)change->timestamp);
    lc_pack_number(out, change->is_difference);
    lc_pack_number(out, (uint8_t)change->other.storage);
    lc_pack_str(out, change->other.text);
    lc_pack_number(out, (uint64_t)change->other.offset);
    lc_pack_number(out, (uint64_t)change->other.size);
    lc_pack_number(out, (uint64_t)change->other.cardinality);
}

static lc_status cut_changes(lc_ctx *cx, cutter *self, const lc_cutting *how)
{
    const lc_change *changes = self->dataset->changes->list.items;
    size_t count = self->dataset->changes->list.count;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_at(changes[i].files, changes[i].row);
    set_share(self, how, total);
    for (size_t i = 0; i < count; i++) {
        pack_change(&self->changes, &changes[i]);
        TRY(add_file(cx, self, changes[i].files, changes[i].row));
    }
    return LC_OK;
}

lc_status lc_dataset_cut(lc_ctx *cx, const lc_dataset *dataset, const lc_cutting *how,
                         lc_source **out)
{
    static const lc_field column = {"split", LC_TYPE(LC_BINARY)};
    static const lc_type schema = {LC_STRUCT, .field_count = 1, .fields = &column};
    SCOPED(cutter) self = {(const lc_dataset_core *)dataset};
    self.definition = self.lines = self.changes = lc_bytes_make(cx);
    TRY(lc_builder_init(cx, &self.pieces, &schema));
    lc_excerpt_begin(&self.definition, self.dataset->table->definition);
    TRY(dataset->snapshot       ? cut_version(cx, &self, how)
        : self.dataset->changes ? cut_changes(cx, &self, how)
                                : cut_chosen(cx, &self, how));
    if (self.weight)
        TRY(end_piece(cx, &self));
    return lc_source_of_builder(cx, &self.pieces, out);
}

/* ---- The reader ---- */

static lc_change unpack_change(lc_unpacker *in, const lc_batch *files, size_t row)
{
    lc_change change = {(lc_change_kind)lc_unpack_below(in, LC_CHANGE_DELETE + 1), .files = files,
                        .row = row};
    change.version = (int64_t)lc_unpack_number(in);
    change.timestamp = (int64_t)lc_unpack_number(in);
    change.is_difference = lc_unpack_number(in);
    change.other.storage = (char)lc_unpack_number(in);
    change.other.text = lc_unpack_str(in);
    change.other.offset = (int64_t)lc_unpack_number(in);
    change.other.size = (int64_t)lc_unpack_number(in);
    change.other.cardinality = (int64_t)lc_unpack_number(in);
    return change;
}

static lc_status of_changes(lc_ctx *cx, const lc_snapshot *table, const lc_batch *files,
                            lc_unpacker *in, lc_dataset **out)
{
    SCOPED_BLOCK lc_changes *changes = NULL;
    TRY(lc_changes_make(cx, table, &changes));
    for (size_t row = 0; row < files->rows; row++) {
        lc_change change = unpack_change(in, files, row);
        TRY(LC_ARENA_PUSH(cx, &changes->arena, &changes->list, change));
    }
    return lc_dataset_of_changes(cx, changes, out);
}

static lc_status of_rows(lc_ctx *cx, const lc_snapshot *table, const lc_batch *files,
                         lc_arena *arena, lc_dataset **out)
{
    lc_numbered_file *chosen;
    TRY(LC_NEW(cx, arena, files->rows, &chosen));
    for (size_t row = 0; row < files->rows; row++)
        chosen[row] = (lc_numbered_file){files, row};
    return lc_dataset_of_chosen(cx, table, chosen, files->rows, out);
}

lc_status lc_dataset_of_piece(lc_ctx *cx, lc_store *store, lc_str piece, lc_arena *arena,
                              const lc_dataset **out)
{
    SCOPED_BLOCK lc_snapshot *table = NULL;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_errand errand;
    const lc_batch *files;
    TRY(lc_arena_text(cx, arena, piece, &piece.data));
    TRY(lc_errand_unpack(cx, arena, piece, &errand));
    if (errand.kind != LC_ERRAND_READ)
        return LC_FAIL(cx, MALFORMED_TASK, "this task is no split");
    lc_unpacker in = {errand.details};
    TRY(lc_excerpt_open(cx, store, errand.location, errand.version, errand.excerpt, &table));
    TRY(lc_arena_hold(cx, arena, table));
    TRY(lc_excerpt_files(cx, table, lc_unpack_str(&in), arena, &files));
    TRY(lc_unpack_number(&in) ? of_changes(cx, table, files, &in, &dataset)
                              : of_rows(cx, table, files, arena, &dataset));
    TRY(lc_unpack_finish(cx, &in));
    *out = dataset;
    return lc_arena_hold(cx, arena, dataset);
}
