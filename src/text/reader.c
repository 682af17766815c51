/* reader.c: opens a plan, and hands out its chunks as morsels. */
#include "text/reader.h"

#include "base/pool.h"
#include "text/columns.h"
#include "text/convert.h"
#include "text/rescue.h"
#include "text/survey.h"

typedef struct {
    lc_source source;
    lc_text_plan *plan;
    size_t *columns; /* the plan's, by number */
    bool *wanted;
    lc_text_cutter cutter;
    bool started, ended;
    atomic_size_t unfinished; /* morsels, and one more until the last has been handed out */
} text_source;

typedef struct {
    lc_morsel morsel;
    text_source *source;
    lc_text_records records;
    bool ended;
} text_morsel;

static void finish_one(lc_ctx *cx, text_source *source)
{
    if (atomic_fetch_sub(&source->unfinished, 1) == 1)
        lc_text_release_warnings(cx, source->plan);
}

static void morsel_destroy(void *block)
{
    text_morsel *self = block;
    lc_text_records_release(&self->records);
    lc_drop(self->source);
}

static lc_status morsel_read(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    text_morsel *self = (text_morsel *)morsel;
    text_source *source = self->source;
    if (self->ended)
        return LC_OK;
    TRY(lc_text_records_next(cx, &self->records));
    if (self->records.rows == 0 && self->records.strays.count == 0) {
        self->ended = true;
        lc_text_records_release(&self->records);
        finish_one(cx, source);
        return LC_OK;
    }
    SCOPED(lc_batch) batch = {0};
    TRY(lc_batch_make(cx, source->source.schema->field_count, self->records.rows, &batch));
    bool rescues = source->plan->rescues;
    for (size_t i = 0; i + rescues < batch.width && batch.rows; i++)
        TRY(lc_text_convert(cx, &self->records, source->columns[i], &batch.columns[i]));
    if (rescues)
        TRY(lc_rescue_finish(cx, &self->records, source->source.schema, &batch));
    *out = lc_batch_move(&batch);
    return LC_OK;
}

size_t lc_text_morsel_file(const lc_morsel *morsel)
{
    const text_morsel *self = (const text_morsel *)morsel;
    return (size_t)(self->records.chunk.file - self->source->plan->files);
}

static lc_status source_next(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    text_source *self = (text_source *)source;
    *out = NULL;
    for (size_t i = 0; !self->started && i < self->plan->file_count; i++)
        lc_progress_expect(cx, self->plan->files[i].size);
    self->started = true;
    if (self->ended)
        return LC_OK;
    SCOPED_BLOCK text_morsel *morsel = NULL;
    TRY(LC_ALLOC_OBJECT(cx, morsel_destroy, &morsel));
    TRY(lc_text_cutter_next(cx, &self->cutter, &morsel->records.chunk));
    self->ended = !morsel->records.chunk.file;
    if (self->ended) {
        finish_one(cx, self);
        return LC_OK;
    }
    morsel->morsel.read = morsel_read;
    morsel->source = lc_retain(self);
    morsel->records.wanted = self->wanted;
    atomic_fetch_add(&self->unfinished, 1);
    *out = &LC_MOVE(&morsel)->morsel;
    return LC_OK;
}

static void source_destroy(void *block)
{
    text_source *self = block;
    lc_text_cutter_release(&self->cutter);
    lc_drop(self->plan);
}

/* `columns` lies in the arena. */
static lc_status make_source(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan, size_t *columns,
                             size_t count, lc_source **out)
{
    SCOPED_BLOCK text_source *self = NULL;
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC_OBJECT(cx, source_destroy, &self));
    TRY(LC_ALLOC(cx, count + 1, &fields));
    TRY(LC_NEW(cx, arena, plan->root.fields.count, &self->wanted));
    for (size_t i = 0; i < count; i++) {
        fields[i] = plan->root.fields.items[columns[i]]->field;
        self->wanted[columns[i]] = true;
    }
    if (plan->rescues)
        fields[count++] = (lc_field){plan->rescues, LC_TYPE(LC_STRING)};
    TRY(lc_nested_type(cx, arena, LC_STRUCT, fields, count, &self->source.schema));
    self->source.next = source_next;
    self->plan = lc_retain(plan);
    self->columns = columns;
    self->cutter = (lc_text_cutter){plan, .counted = true};
    self->unfinished = 1;
    *out = &LC_MOVE(&self)->source;
    return LC_OK;
}

lc_status lc_text_project(lc_ctx *cx, lc_arena *arena, const lc_source *opened,
                          const size_t *columns, size_t count, lc_source **out)
{
    const text_source *whole = (const text_source *)opened;
    if (whole->plan->speculative && count < opened->schema->field_count)
        return LC_FAIL(cx, INTERNAL_ERROR, "a speculative read must check every column");
    size_t *numbers;
    count -= whole->plan->rescues != NULL;
    TRY(LC_NEW(cx, arena, count + 1, &numbers));
    for (size_t i = 0; i < count; i++)
        numbers[i] = whole->columns[columns[i]];
    return make_source(cx, arena, whole->plan, numbers, count, out);
}

void lc_text_pack_findings(const lc_source *opened, lc_bytes *out)
{
    lc_columns_pack(out, ((const text_source *)opened)->plan);
}

void lc_text_give_warnings(lc_ctx *cx, const lc_source *opened)
{
    lc_text_release_warnings(cx, ((const text_source *)opened)->plan);
}

/* ---- Opening ---- */

static void plan_destroy(void *block)
{
    lc_text_plan *plan = block;
    for (size_t i = 0; i < plan->file_count; i++) {
        lc_drop(plan->files[i].input);
        lc_arena_release(&plan->files[i].arena);
    }
    lc_drop(plan->files);
    lc_drop(plan->store);
    lc_drop(plan->zone);
    lc_bytes_release(&plan->held);
    pthread_mutex_destroy(&plan->lock);
}

static lc_status fill_plan(lc_ctx *cx, const lc_text_request *request, lc_text_plan *plan)
{
    pthread_mutex_init(&plan->lock, NULL);
    plan->held = lc_bytes_make(cx);
    plan->holding = request->speculate || request->findings.size;
    plan->store = lc_retain(request->store);
    plan->schema = request->schema;
    plan->schema_is_table = request->schema && request->schema_is_table;
    plan->extra_hint = request->extra_hint;
    plan->rescues = request->rescues;
    plan->rescues_extras = request->rescues && request->rescues_extras;
    if (request->schema)
        plan->extras = !request->allow_extra   ? LC_EXTRAS_REFUSED
                       : plan->schema_is_table ? LC_EXTRAS_INFERRED
                                               : LC_EXTRAS_IGNORED;
    TRY(lc_text_options_parse(cx, &request->options, &plan->options));
    if (plan->options.zone)
        TRY(lc_zone_open(cx, lc_str_of(plan->options.zone), &plan->zone));
    else
        plan->zone = lc_retain(request->zone);
    if (request->files.count == 0)
        return LC_FAIL(cx, INVALID_ARGUMENT, "there are no files to read");
    TRY(LC_ALLOC_ZEROED(cx, request->files.count, &plan->files));
    plan->listed = request->files;
    for (plan->file_count = 0; plan->file_count < request->files.count; plan->file_count++) {
        lc_text_file *file = &plan->files[plan->file_count];
        file->plan = plan;
        file->input = request->inputs ? lc_retain(request->inputs[plan->file_count]) : NULL;
        file->location =
            file->input ? file->input->location : request->files.items[plan->file_count].name;
    }
    return LC_OK;
}

static lc_status examine_file(lc_ctx *cx, void *plan, size_t index)
{
    TRY(lc_check_cancel(cx));
    return lc_text_file_examine(cx, &((lc_text_plan *)plan)->files[index]);
}

static lc_status check_options_apply(lc_ctx *cx, const lc_text_plan *plan)
{
    for (size_t i = 0; i < plan->file_count; i++)
        if (!plan->options.for_csv || plan->files[i].coding.kind.format == LC_FILE_CSV)
            return LC_OK;
    return LC_FAIL(cx, INVALID_OPTION, "the option %s is for CSV, but \"%s\" is JSON",
                   plan->options.for_csv, plan->files[0].location);
}

lc_status lc_text_open(lc_ctx *cx, lc_arena *arena, const lc_text_request *request, lc_source **out)
{
    SCOPED_BLOCK lc_text_plan *plan = NULL;
    TRY(LC_ALLOC_OBJECT(cx, plan_destroy, &plan));
    TRY(fill_plan(cx, request, plan));
    /* What holds of the files as a whole has been checked by whoever surveyed them all. */
    bool is_share = request->findings.size > 0;
    TRY(lc_parallel_for(cx, plan->file_count, examine_file, plan));
    if (!is_share)
        TRY(check_options_apply(cx, plan));
    TRY(lc_columns_begin(cx, arena, request->findings, plan));
    TRY(lc_columns_check(cx, plan));
    if (!is_share) {
        TRY(lc_text_survey(cx, arena, plan, request->speculate));
        TRY(lc_columns_require_any(cx, plan));
    }
    TRY(lc_columns_settle(cx, arena, plan));
    if (is_share) /* whoever found them has the same warnings, with examples */
        plan->held.size = 0;
    if (!plan->speculative)
        lc_text_release_warnings(cx, plan);
    size_t *columns, count = 0;
    TRY(LC_NEW(cx, arena, plan->root.fields.count, &columns));
    for (size_t i = 0; i < plan->root.fields.count; i++)
        if (plan->root.fields.items[i]->seen)
            columns[count++] = i;
    return make_source(cx, arena, plan, columns, count, out);
}
