/* load.c: an errand gets what the driver has learnt of all files, so that it reads its own as one
 * process would: the schema of Parquet files, or the evidence about each column of text. */
#include "table/errand/load.h"

#include "log/schema.h"
#include "table/errand/dispatch.h"
#include "table/write/row_rules.h"
#include "table/write/write.h"

/* ---- The driver ---- */

static lc_status pack_schema(lc_ctx *cx, const lc_type *schema, lc_bytes *out)
{
    SCOPED(lc_arena) arena = {0};
    const char *json = NULL;
    if (schema)
        TRY(lc_schema_to_json(cx, &arena, schema, &json));
    lc_pack_text(out, json);
    return LC_OK;
}

static lc_status pack_reading(lc_ctx *cx, const lc_load_errands *load, lc_bytes *out)
{
    const lc_text_request *request = load->request;
    const lc_loose_files *opened = load->opened;
    lc_pack_number(out, opened->parquet != NULL);
    if (opened->parquet) {
        lc_pack_text(out, opened->pattern);
        return pack_schema(cx, opened->parquet->schema, out);
    }
    SCOPED(lc_bytes) findings = lc_bytes_make(cx);
    TRY(pack_schema(cx, request->schema, out));
    lc_pack_pairs(out, &request->options);
    lc_pack_number(out, request->schema_is_table);
    lc_pack_number(out, request->allow_extra);
    lc_pack_text(out, request->extra_hint);
    lc_text_pack_findings(opened->text, &findings);
    lc_pack_str(out, (lc_str){findings.data, findings.size});
    return lc_bytes_check(cx, &findings);
}

static lc_status take_verdict(lc_ctx *cx, void *state, const lc_outcome *outcome, lc_unpacker *in)
{
    (void)state, (void)outcome;
    return lc_unpack_number(in)
               ? LC_FAIL(cx, TEXT_SPECULATION_FAILED, "later rows change the types of the columns")
               : LC_OK;
}

static lc_status check_sendable(lc_ctx *cx, const lc_text_request *request, lc_edit *edit)
{
    SCOPED_BLOCK lc_row_rules *rules = NULL;
    for (size_t i = 0; i < request->files.count; i++)
        if (request->inputs[i])
            return LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR,
                           "an executor cannot read %s, which is no file",
                           request->files.items[i].name);
    TRY(lc_row_rules_open(cx, edit, &rules));
    if (lc_row_rules_number_rows(rules))
        return LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR,
                       "one process must hand out the values of an identity column, so this table "
                       "cannot be loaded on an executor");
    return LC_OK;
}

lc_status lc_send_load(lc_ctx *cx, const void *state, lc_edit *edit)
{
    const lc_load_errands *load = state;
    const lc_entries *files = &load->request->files;
    SCOPED(lc_dispatch) dispatch = {0};
    uint64_t total = 0;
    TRY(check_sendable(cx, load->request, edit));
    TRY(lc_dispatch_begin(cx, edit, &dispatch));
    for (size_t i = 0; i < files->count; i++)
        total += lc_file_weight((int64_t)files->items[i].size);
    for (size_t i = 0; i < files->count; i++) {
        const lc_entry *file = &files->items[i];
        if (!dispatch.weight)
            TRY(pack_reading(cx, load, &dispatch.details));
        lc_pack_text(&dispatch.details, file->name);
        lc_pack_number(&dispatch.details, file->size);
        lc_pack_number(&dispatch.details, (uint64_t)file->modified);
        lc_pack_number(&dispatch.details, file->tag);
        dispatch.weight += lc_file_weight((int64_t)file->size);
        if (dispatch.weight >= lc_dispatch_share(&dispatch, total) || i + 1 == files->count)
            TRY(lc_dispatch_send(cx, &dispatch, LC_ERRAND_LOAD, (lc_receipt){take_verdict}));
    }
    TRY(lc_dispatch_finish(cx, &dispatch));
    if (load->opened->text)
        lc_text_give_warnings(cx, load->opened->text);
    return LC_OK;
}

/* ---- The runner ---- */

static lc_status unpack_schema(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, const lc_type **out)
{
    const char *json = lc_unpack_text(in);
    return json ? lc_schema_from_json(cx, arena, lc_str_of(json), out) : LC_OK;
}

static lc_status unpack_files(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_entries *out)
{
    while (in->left.size) {
        lc_entry file = {lc_unpack_name(in)};
        file.size = lc_unpack_number(in);
        file.modified = (int64_t)lc_unpack_number(in);
        file.tag = lc_unpack_number(in);
        TRY(LC_ARENA_PUSH(cx, arena, out, file));
    }
    return lc_unpack_finish(cx, in);
}

static lc_status open_parquet(lc_ctx *cx, lc_arena *arena, lc_errand_run *run, lc_source **out)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    const char *pattern = lc_unpack_text(&run->details);
    const lc_type *schema = NULL;
    lc_entries files = {0};
    TRY(unpack_schema(cx, arena, &run->details, &schema));
    TRY(unpack_files(cx, arena, &run->details, &files));
    TRY(lc_dataset_of_files_as(cx, run->excerpt->store, pattern, &files, schema, &dataset));
    TRY(lc_arena_hold(cx, arena, dataset));
    return lc_scan_open(cx, dataset, &(lc_scan_request){0}, out);
}

static lc_status open_text(lc_ctx *cx, lc_arena *arena, lc_errand_run *run, lc_source **out)
{
    lc_unpacker *in = &run->details;
    lc_text_request request = {run->excerpt->store, .zone = run->settings.zone};
    TRY(unpack_schema(cx, arena, in, &request.schema));
    TRY(lc_unpack_pairs(cx, arena, in, &request.options));
    request.schema_is_table = lc_unpack_number(in);
    request.allow_extra = lc_unpack_number(in);
    request.extra_hint = lc_unpack_text(in);
    request.findings = lc_unpack_str(in);
    TRY(unpack_files(cx, arena, in, &request.files));
    return lc_text_open(cx, arena, &request, out);
}

static lc_status append(lc_ctx *cx, lc_errand_run *run)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_arena *arena = &run->edit.arena;
    TRY(lc_unpack_number(&run->details) ? open_parquet(cx, arena, run, &rows)
                                        : open_text(cx, arena, run, &rows));
    return lc_edit_write(cx, &run->edit, &(lc_write){.source = rows, .settings = run->settings});
}

lc_status lc_run_load_errand(lc_ctx *cx, lc_errand_run *run)
{
    TRY(lc_errand_begin_edit(cx, run));
    lc_status status = append(cx, run);
    bool guessed_wrong = status && LC_FAILED_WITH(cx, TEXT_SPECULATION_FAILED);
    lc_pack_number(&run->reply, guessed_wrong);
    if (!guessed_wrong)
        return status;
    lc_edit_release(&run->edit);
    run->edit = (lc_edit){0};
    return LC_OK;
}
