/* files.c: the slices of a folder.
 *
 * A position is {"root":…[,"url":<a digest>],"columns":<a schema>[,"parquet":true]}; which files
 * are taken, the digests tell. An input is {"files":<the digests of their
 * versions>,"care":…,"after":<a position>}, so no name of a file is ever stored.
 *
 * A root with secrets is stored with those blotted out, and "url" stands for it without its
 * signature. Older positions have it whole, and their digests are of it whole. Such a position is
 * never copied, and the batch after it takes that same file, so then its digests are not needed.
 */
#include "stream/files/files.h"

#include "log/schema.h"
#include "store/location.h"
#include "stream/files/signature.h"
#include "text/reader.h"

#define KIND "files"

typedef struct {
    const lc_type *columns; /* or NULL */
    lc_read_format format;
    const char *signed_root; /* if the position has its root with secrets; else NULL */
} knowledge;

static void destroy_inlet(void *block)
{
    lc_files_inlet *self = block;
    lc_drop(self->planned);
    lc_arrivals_release(&self->arrivals);
    lc_drop(self->rules.store);
    lc_drop(self->rules.zone);
    lc_arena_release(&self->arena);
}

static lc_status fix_end(lc_ctx *cx, lc_inlet *inlet)
{
    return lc_arrivals_look(cx, &((lc_files_inlet *)inlet)->arrivals, true);
}

/* ---- Positions ---- */

static bool is_within(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (!path[size] || path[size] == '/' || size == 1);
}

static bool has_secret(const char *root)
{
    return *root != '/' && lc_location_next_secret(root, root).size;
}

static lc_status digest_root(lc_ctx *cx, const char *root, lc_digest *out)
{
    SCOPED(lc_bytes) bare = lc_bytes_make(cx);
    lc_str text;
    lc_add_unsigned(&bare, root);
    TRY(lc_bytes_view(cx, &bare, &text));
    *out = lc_digest_of(text);
    return LC_OK;
}

/* These may be the same files, moved, or others: either guess could be wrong. */
static lc_status refuse_root(lc_ctx *cx, const char *root, const char *now, lc_arena *arena)
{
    lc_str before, after, name;
    TRY(lc_location_shown(cx, arena, root, &before, &name));
    TRY(lc_location_shown(cx, arena, now, &after, &name));
    lc_status status = LC_FAIL(cx, STREAM_SOURCE_CHANGED,
                               "the stream has read the files in \"%s\" so far, and cannot go on "
                               "with those in \"%s\"",
                               before.data, after.data);
    if (lc_str_equal(before, after))
        status = lc_detail(cx, status, "The two URLs differ in more than a known signature.");
    return lc_hint_refresh(cx, status, NULL);
}

static lc_status check_root(lc_ctx *cx, lc_files_inlet *self, const char *root, lc_digests url,
                            lc_arena *arena, knowledge *out)
{
    const char *now = self->rules.root;
    lc_digest before = url.count ? url.items[0] : (lc_digest){0}, after;
    if (!url.count)
        TRY(digest_root(cx, root, &before));
    TRY(digest_root(cx, now, &after));
    if (memcmp(&before, &after, sizeof after) != 0)
        return is_within(root, now) || is_within(now, root) ? LC_OK
                                                            : refuse_root(cx, root, now, arena);
    if (url.count || !has_secret(root))
        return LC_OK;
    out->signed_root = root;
    if (strcmp(self->arrivals.signed_root ?: "", root) == 0)
        return LC_OK;
    self->arrivals.is_stale = true;
    return lc_arena_copy(cx, &self->arena, root, &self->arrivals.signed_root);
}

static lc_status read_position(lc_ctx *cx, lc_files_inlet *self, const char *position,
                               lc_arena *arena, knowledge *out)
{
    const char *root = NULL, *columns = NULL;
    lc_digests url = {0};
    bool is_parquet = false;
    *out = (knowledge){NULL, self->rules.format};
    if (!position)
        return LC_OK;
    TRY(lc_position_check(cx, &self->base, position, KIND));
    TRY(lc_members_read(cx, arena, position,
                        (lc_member_spec[]){{"root", LC_MEMBER_TEXT, &root},
                                           {"url", LC_MEMBER_DIGESTS, &url},
                                           {"columns", LC_MEMBER_JSON, &columns},
                                           {"parquet", LC_MEMBER_FLAG, &is_parquet},
                                           {0}}));
    if (root)
        TRY(check_root(cx, self, root, url, arena, out));
    if (!columns)
        return LC_OK;
    if (out->format == LC_READ_DETECTED)
        out->format = is_parquet ? LC_READ_PARQUET : LC_READ_RECORDS;
    return lc_schema_from_json(cx, arena, lc_str_of(columns), &out->columns);
}

static lc_status accept_position(lc_ctx *cx, lc_inlet *inlet, const char *position, lc_arena *arena)
{
    return read_position(cx, (lc_files_inlet *)inlet, position, arena, &(knowledge){0});
}

/* Once, since a user who has changed an option expects it to act. */
static void warn_of_types(lc_ctx *cx, lc_files_inlet *self, const lc_type *known)
{
    const lc_read_rules *rules = &self->rules;
    const lc_type *given =
        rules->new_columns == LC_NEW_ADDED && rules->declared ? rules->declared : rules->hints;
    if (!known || !given || self->has_compared_types)
        return;
    self->has_compared_types = true;
    for (size_t i = 0; i < given->field_count; i++) {
        const lc_field *field = &given->fields[i];
        ptrdiff_t at = lc_type_find(known, field->name);
        if (at >= 0 && !lc_is_nested(field->type) && known->fields[at].type->kind != LC_VOID &&
            !lc_type_equal(known->fields[at].type, field->type))
            lc_warn(cx,
                    "the column \"%s\" of the files in \"%s\" is given as %s, but stays %s until a "
                    "full refresh",
                    field->name, rules->root, lc_type_name(cx, field->type).text,
                    lc_type_name(cx, known->fields[at].type).text);
    }
}

static lc_status add_root(lc_ctx *cx, lc_bytes *json, const char *root)
{
    lc_digest url;
    if (!has_secret(root)) {
        lc_json_add_member(json, "root", root);
        return LC_OK;
    }
    TRY(digest_root(cx, root, &url));
    lc_json_add_redacted(json, "root", root);
    lc_json_add_key(json, "url");
    lc_digests_write(json, &(lc_digests){&url, 1, 1});
    return LC_OK;
}

/* One with a signed root is only for comparing. */
static lc_status write_position(lc_ctx *cx, const lc_files_inlet *self, knowledge known,
                                lc_arena *arena, const char **out)
{
    SCOPED(lc_bytes) json = lc_position_begin(cx, KIND);
    const char *columns = NULL;
    if (self->rules.copy)
        return lc_members_keep(cx, &json, arena, out);
    if (known.columns)
        TRY(lc_schema_to_json(cx, arena, known.columns, &columns));
    if (known.signed_root)
        lc_json_add_member(&json, "root", known.signed_root);
    else
        TRY(add_root(cx, &json, self->rules.root));
    lc_member_add_json(&json, "columns", columns);
    lc_member_add_flag(&json, "parquet", columns && known.format == LC_READ_PARQUET);
    return lc_members_keep(cx, &json, arena, out);
}

/* ---- Planning ---- */

/* The first file that is of any format decides. */
static lc_status detect_format(lc_ctx *cx, const lc_files_inlet *self, const lc_arrival_list *files,
                               lc_read_format *format)
{
    for (size_t i = 0; *format == LC_READ_DETECTED && i < files->count; i++) {
        SCOPED_BLOCK lc_input *input = NULL;
        lc_file_kind kind;
        TRY(self->rules.store->open(cx, self->rules.store, files->items[i].entry.name, &input));
        lc_status status = lc_file_detect(cx, input, &kind);
        if (!status)
            *format = kind.format == LC_FILE_PARQUET ? LC_READ_PARQUET : LC_READ_RECORDS;
        else if (status != LC_UNSUPPORTED && status != LC_CORRUPT)
            return status;
    }
    *format = *format ?: LC_READ_RECORDS;
    return LC_OK;
}

static lc_status open_files(lc_ctx *cx, lc_files_inlet *self, knowledge known,
                            const lc_arrival_list *files, lc_care care, lc_reading **out)
{
    TRY(detect_format(cx, self, files, &known.format));
    for (;;) {
        lc_status status =
            lc_reading_open(cx, &self->rules, known.format, known.columns, files, care, out);
        if (!status || !files->count || lc_care_for(cx, &self->rules, status) <= care)
            return status;
        care = lc_care_for(cx, &self->rules, status);
    }
}

/* Opens the files that the request gave. While no column is known, files that show none would hold
 * the stream up for good, so later ones are added until one does. */
static lc_status open_enough(lc_ctx *cx, lc_files_inlet *self, knowledge known,
                             lc_arrivals_request request, lc_care care, lc_arena *arena,
                             lc_arrival_list *files, lc_reading **out)
{
    for (lc_lag lag;;) {
        lc_status status = open_files(cx, self, known, files, care, out);
        size_t tried = files->count;
        if (!status || !tried || !LC_FAILED_WITH(cx, UNABLE_TO_INFER_SCHEMA))
            return status;
        lc_error cause = cx->error;
        request = (lc_arrivals_request){request.taken, 2 * (int64_t)tried, INT64_MAX};
        files->count = 0;
        TRY(lc_arrivals_next(cx, &self->arrivals, request, arena, files, &lag));
        cx->error = cause;
        if (files->count <= tried)
            return status;
    }
}

/* A damaged file is taken only as it is now: it may yet be completed or replaced. */
static lc_status take_files(lc_ctx *cx, const lc_arrival_list *files, const lc_reading *reading,
                            lc_arena *arena, lc_slice *out)
{
    for (size_t i = 0; i < files->count; i++) {
        TRY(LC_ARENA_PUSH(cx, arena, &out->taken, files->items[i].key.version));
        if (!reading || !reading->files[i].damage)
            TRY(LC_ARENA_PUSH(cx, arena, &out->taken, files->items[i].key.name));
    }
    return LC_OK;
}

static lc_status write_input(lc_ctx *cx, const lc_arrival_list *files, lc_care care,
                             const char *after, lc_arena *arena, const char **out)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_digests versions = {0};
    for (size_t i = 0; i < files->count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &versions, files->items[i].key.version));
    lc_bytes_add_text(&json, "{\"files\":");
    lc_digests_write(&json, &versions);
    lc_member_add_number(&json, "count", (int64_t)files->count);
    lc_member_add_number(&json, "care", care);
    lc_member_add_json(&json, "after", after);
    return lc_members_keep(cx, &json, arena, out);
}

static lc_status plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark from, lc_arena *arena, lc_slice *out)
{
    lc_files_inlet *self = (lc_files_inlet *)inlet;
    bool skips = self->skips_existing && !self->was_empty && !from.position;
    lc_arrivals_request request = {from.taken, self->most_files, self->most_bytes};
    lc_arrival_list files = {0};
    lc_care care = self->care;
    knowledge known;
    self->care = LC_CARE_SAMPLE;
    lc_drop_variable(&self->planned);
    if (skips || (self->rules.copy && self->rules.copy->forces))
        request = (lc_arrivals_request){NULL, INT64_MAX, INT64_MAX};
    TRY(read_position(cx, self, from.position, arena, &known));
    warn_of_types(cx, self, known.columns);
    TRY(lc_arrivals_next(cx, &self->arrivals, request, arena, &files, &inlet->lag));
    if (!files.count && !skips)
        return LC_OK;
    SCOPED_BLOCK lc_reading *reading = NULL;
    if (!skips)
        TRY(open_enough(cx, self, known, request, care, arena, &files, &reading));
    TRY(take_files(cx, &files, reading, arena, out));
    TRY(write_position(cx, self,
                       skips ? (knowledge){0} : (knowledge){reading->columns, reading->format},
                       arena, &out->position));
    out->must_keep = skips;
    if (skips)
        return LC_OK;
    if (known.signed_root)
        TRY(write_position(cx, self, (knowledge){known.columns, known.format}, arena,
                           &from.position));
    TRY(write_input(cx, &files, reading->care, from.position, arena, &out->input));
    TRY(lc_arena_copy(cx, &reading->arena, out->input, &self->planned_as));
    self->planned = LC_MOVE(&reading);
    return LC_OK;
}

/* ---- Reading ---- */

static lc_status reopen(lc_ctx *cx, lc_files_inlet *self, const lc_slice *slice, lc_arena *arena,
                        lc_reading **out)
{
    const char *after = NULL, *position;
    lc_digests versions = {0};
    lc_arrival_list files = {0};
    int64_t care = 0;
    knowledge known, planned;
    TRY(lc_members_read(cx, arena, slice->input,
                        (lc_member_spec[]){{"files", LC_MEMBER_DIGESTS, &versions},
                                           {"care", LC_MEMBER_NUMBER, &care},
                                           {"after", LC_MEMBER_JSON, &after},
                                           {0}}));
    TRY(read_position(cx, self, after, arena, &known));
    TRY(read_position(cx, self, slice->position, arena, &planned));
    TRY(lc_arrivals_find(cx, &self->arrivals, &versions, arena, &files));
    TRY(open_files(cx, self, known, &files, LC_MIN(LC_MAX(care, 0), LC_CARE_VET), out));
    planned = (knowledge){(*out)->columns, (*out)->format, planned.signed_root};
    TRY(write_position(cx, self, planned, arena, &position));
    if ((*out)->care == care && slice->position && strcmp(position, slice->position) == 0)
        return LC_OK;
    return LC_FAIL(cx, STREAM_SLICE_OUTDATED, "the columns of the files in \"%s\" keep changing",
                   self->rules.root);
}

/* The columns that the first slice would have, unless some are known. */
static lc_status open_columns(lc_ctx *cx, lc_files_inlet *self, const char *position,
                              lc_arena *arena, lc_reading **out)
{
    lc_arrivals_request request = {NULL, self->most_files, self->most_bytes};
    lc_arrival_list files = {0};
    knowledge known;
    TRY(read_position(cx, self, position, arena, &known));
    bool infers =
        !known.columns && (!self->rules.declared || self->rules.new_columns == LC_NEW_ADDED);
    bool fixes_end = infers && !self->arrivals.has_end; /* so that young files are waited for */
    lc_status status = fixes_end ? lc_arrivals_look(cx, &self->arrivals, true) : LC_OK;
    if (!status && infers)
        status = lc_arrivals_next(cx, &self->arrivals, request, arena, &files, &(lc_lag){0});
    status = status ?: open_enough(cx, self, known, request, LC_CARE_SAMPLE, arena, &files, out);
    if (fixes_end) {
        self->arrivals.has_end = false;
        self->arrivals.is_stale = true;
    }
    if (status && LC_FAILED_WITH(cx, UNABLE_TO_INFER_SCHEMA) && self->skips_existing && !position)
        return LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA,
                       "%s; without the option schema, a later run skips the files that are there "
                       "by then",
                       cx->error.message);
    TRY(status);
    (*out)->file_count = 0;
    (*out)->text = NULL;
    return LC_OK;
}

static lc_status read_slice(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                            lc_named_input *out)
{
    lc_files_inlet *self = (lc_files_inlet *)inlet;
    SCOPED_BLOCK lc_reading *reading = NULL;
    self->rules.wanted_care = LC_CARE_SAMPLE;
    if (inlet->loses_rescued && !self->expects_loss)
        self->rules.warns_of_rescue = self->expects_loss = true;
    if (!slice->input)
        TRY(open_columns(cx, self, slice->position, arena, &reading));
    else if (self->planned && strcmp(slice->input, self->planned_as) == 0)
        reading = lc_retain(self->planned);
    else
        TRY(reopen(cx, self, slice, arena, &reading));
    TRY(lc_input_of_opener(cx, arena, lc_reading_rows, reading, out));
    out->rows->has_metadata = true;
    return LC_OK;
}

static lc_status explain(lc_ctx *cx, lc_inlet *inlet, lc_status status)
{
    lc_files_inlet *self = (lc_files_inlet *)inlet;
    self->care = (lc_care)atomic_exchange(&self->rules.wanted_care, LC_CARE_SAMPLE);
    bool has_vanished =
        LC_FAILED_WITH(cx, PATH_NOT_FOUND) && strstr(cx->error.message, self->rules.root);
    self->arrivals.is_stale |= has_vanished;
    if (status == LC_CANCELLED || (!self->care && !has_vanished))
        return status;
    return LC_FAIL(cx, STREAM_SLICE_OUTDATED, "%s", cx->error.message);
}

static lc_alarm alarm_of(lc_ctx *cx, lc_inlet *inlet)
{
    return lc_arrivals_alarm(cx, &((lc_files_inlet *)inlet)->arrivals);
}

lc_status lc_files_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    static const lc_inlet_methods methods = {fix_end,  plan,    read_slice,
                                             alarm_of, explain, accept_position};
    SCOPED_BLOCK lc_files_inlet *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_inlet, &self));
    *self = (lc_files_inlet){{&methods},
                             {lc_retain(spec->store), lc_retain(spec->zone), .copy = spec->copy}};
    TRY(lc_arena_printf(cx, &self->arena, &self->base.label, "read_files('%s')", spec->location));
    TRY(lc_files_options_read(cx, self, spec));
    self->base.rescue = self->rules.rescue;
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
