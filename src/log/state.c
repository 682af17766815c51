/* state.c: protocol, metadata, application versions, domains and sidecars, from their vectors. */
#include "log/state.h"

#include <inttypes.h>

#include "base/map.h"
#include "log/actions.h"
#include "log/features.h"
#include "log/files.h"
#include "log/properties.h"
#include "log/sparse.h"
#include "store/location.h"

/* Below this, a checkpoint's own protocol and metadata cost no more to read than a .crc file's. */
enum { LARGE_CHECKPOINT = 8 << 20 };

LC_MUST_USE static lc_status keep_names(lc_ctx *cx, lc_arena *arena, const lc_vector *lists,
                                        size_t row, lc_names *out)
{
    for (int32_t at = lists->offsets[row]; at < lists->offsets[row + 1]; at++) {
        const char *name;
        TRY(lc_arena_text(cx, arena, lc_text_or_empty(lists->children[0], (size_t)at), &name));
        TRY(LC_ARENA_PUSH(cx, arena, out, name));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status keep_pairs(lc_ctx *cx, lc_arena *arena, const lc_vector *maps,
                                        size_t row, lc_pairs *out)
{
    for (int32_t at = maps->offsets[row]; at < maps->offsets[row + 1]; at++) {
        lc_pair pair;
        TRY(lc_text_keep(cx, arena, maps->children[0], (size_t)at, &pair.key));
        TRY(lc_text_keep(cx, arena, maps->children[1], (size_t)at, &pair.value));
        if (pair.key && pair.value)
            TRY(LC_ARENA_PUSH(cx, arena, out, pair));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status keep_protocol(lc_ctx *cx, lc_arena *arena, const lc_vector *actions,
                                           size_t row, lc_protocol *out)
{
    const lc_vector *writer = lc_member(actions, "minWriterVersion");
    out->reader_version = lc_member(actions, "minReaderVersion")->i32[row];
    out->writer_version = lc_vector_is_null(writer, row) ? 0 : writer->i32[row];
    TRY(keep_names(cx, arena, lc_member(actions, "readerFeatures"), row, &out->reader_features));
    return keep_names(cx, arena, lc_member(actions, "writerFeatures"), row, &out->writer_features);
}

LC_MUST_USE static lc_status keep_metadata(lc_ctx *cx, lc_arena *arena, const lc_vector *actions,
                                           size_t row, lc_metadata *out)
{
    const lc_vector *format = lc_member(actions, "format");
    TRY(lc_text_keep(cx, arena, lc_member(actions, "id"), row, &out->id));
    TRY(lc_text_keep(cx, arena, lc_member(actions, "name"), row, &out->name));
    TRY(lc_text_keep(cx, arena, lc_member(actions, "description"), row, &out->description));
    TRY(lc_text_keep(cx, arena, lc_member(actions, "schemaString"), row, &out->schema_json));
    TRY(lc_text_keep(cx, arena, lc_member(format, "provider"), row, &out->provider));
    out->provider = out->provider ? out->provider : "parquet";
    out->created_millis = lc_long_or(lc_member(actions, "createdTime"), row, -1);
    TRY(keep_pairs(cx, arena, lc_member(format, "options"), row, &out->format_options));
    TRY(keep_names(cx, arena, lc_member(actions, "partitionColumns"), row,
                   &out->partition_columns));
    return keep_pairs(cx, arena, lc_member(actions, "configuration"), row, &out->properties);
}

/* ---- The definition ---- */

static const lc_field definition_fields[] = {{"protocol", &lc_protocol_type},
                                             {"metaData", &lc_metadata_type}};
static const lc_type definition_kinds = LC_STRUCT_OF(definition_fields);

typedef struct {
    lc_finder finder;
    bool has_protocol, has_metadata;
    lc_protocol protocol;
    lc_metadata metadata;
    lc_arena arena;
} definition_finder;

static void definition_finder_release(definition_finder *state)
{
    lc_arena_release(&state->arena);
}

LC_MUST_USE static lc_status found_definition(lc_ctx *cx, lc_finder *finder, size_t kind,
                                              const lc_vector *actions, size_t row)
{
    definition_finder *state = (definition_finder *)finder;
    if (kind == 0 && !state->has_protocol)
        TRY(keep_protocol(cx, &state->arena, actions, row, &state->protocol));
    if (kind == 1 && !state->has_metadata)
        TRY(keep_metadata(cx, &state->arena, actions, row, &state->metadata));
    *(kind == 0 ? &state->has_protocol : &state->has_metadata) = true;
    finder->done = state->has_protocol && state->has_metadata;
    return LC_OK;
}

LC_MUST_USE static lc_status finish_definition(lc_ctx *cx, const definition_finder *state,
                                               const lc_definition *earlier, lc_definition **out)
{
    if (!state->has_protocol && !state->has_metadata) {
        *out = lc_retain(earlier);
        return LC_OK;
    }
    return lc_definition_make(cx, state->has_protocol ? &state->protocol : &earlier->protocol,
                              state->has_metadata ? &state->metadata : &earlier->metadata, out);
}

/* A checksum that cannot be read is as good as none: `out` then stays empty. */
LC_MUST_USE static lc_status read_checksum(lc_ctx *cx, const lc_segment *segment,
                                           const lc_type *kinds, lc_actions *out)
{
    lc_status status = lc_commit_read(cx, segment->log, &segment->checksum, kinds, out);
    return status == LC_CORRUPT || status == LC_NOT_FOUND ? LC_OK : status;
}

/* No commit after the checkpoint has set what is still missing, so a checksum of any version since
 * has it. */
LC_MUST_USE static lc_status search_checksum(lc_ctx *cx, lc_finder *finder,
                                             const lc_segment *segment)
{
    static const lc_field fields[] = {{"protocol", &lc_protocol_type},
                                      {"metadata", &lc_metadata_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    if (finder->done || segment->checksum.version < 0 ||
        (segment->parts.count < 2 && segment->checkpoint.size < LARGE_CHECKPOINT))
        return LC_OK;
    SCOPED(lc_actions) actions = {0};
    TRY(read_checksum(cx, segment, &kinds, &actions));
    return actions.of[0] ? lc_find_in_actions(cx, finder, &actions) : LC_OK;
}

lc_status lc_state_totals(lc_ctx *cx, const lc_segment *segment, lc_totals *out)
{
    static const lc_field fields[] = {{"numFiles", LC_TYPE(LC_LONG)},
                                      {"tableSizeBytes", LC_TYPE(LC_LONG)}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_actions) totals = {0};
    *out = (lc_totals){0};
    if (segment->checksum.version == segment->version)
        TRY(read_checksum(cx, segment, &kinds, &totals));
    if (totals.of[0] && totals.of[0]->length && totals.of[1]->length)
        *out = (lc_totals){true, (uint64_t)totals.of[0]->i64[0], (uint64_t)totals.of[1]->i64[0]};
    return LC_OK;
}

lc_status lc_state_check_totals(lc_ctx *cx, const lc_segment *segment, uint64_t files,
                                uint64_t bytes)
{
    lc_totals stated;
    TRY(lc_state_totals(cx, segment, &stated));
    if (stated.are_known && (stated.files != files || stated.bytes != bytes))
        lc_warn(cx,
                "the log has %" PRIu64 " files of %" PRIu64 " bytes, but \"%s/%s\" counts %" PRId64
                " of %" PRId64 ": one of the two has been changed",
                files, bytes, segment->log->folder, segment->checksum.name, (int64_t)stated.files,
                (int64_t)stated.bytes);
    return LC_OK;
}

LC_MUST_USE static lc_status refuse_incomplete(lc_ctx *cx, const definition_finder *state,
                                               const lc_segment *segment)
{
    const char *missing = state->has_protocol ? "metaData" : "protocol";
    if (segment->checkpoint.version >= 0)
        return LC_FAIL(cx, DELTA_DAMAGED_CHECKPOINT, "\"%s/%s\" has no %s action",
                       segment->log->folder, segment->checkpoint.name, missing);
    return LC_FAIL(cx, DELTA_STATE_RECOVER_ERROR,
                   "the log in \"%s\" has no %s action up to version %" PRId64,
                   segment->log->folder, missing, segment->version);
}

lc_status lc_state_definition(lc_ctx *cx, const lc_segment *segment, const lc_definition *earlier,
                              lc_definition **out)
{
    SCOPED(definition_finder) state = {{&definition_kinds, found_definition}};
    TRY(lc_find_in_texts(cx, &state.finder, segment));
    TRY(search_checksum(cx, &state.finder, segment));
    TRY(lc_find_in_parts(cx, &state.finder, segment));
    if (!earlier && !state.finder.done)
        return refuse_incomplete(cx, &state, segment);
    TRY_CTX(cx, finish_definition(cx, &state, earlier, out), "cannot read \"%s\"",
            segment->log->table);
    return LC_OK;
}

lc_status lc_state_apply(lc_ctx *cx, const lc_definition *earlier, const lc_vector *protocols,
                         const lc_vector *metadatas, lc_definition **out)
{
    SCOPED(definition_finder) state = {0};
    if (protocols->length)
        TRY(found_definition(cx, &state.finder, 0, protocols, protocols->length - 1));
    if (metadatas->length)
        TRY(found_definition(cx, &state.finder, 1, metadatas, metadatas->length - 1));
    if (!earlier && !state.finder.done)
        return LC_FAIL(cx, DELTA_STATE_RECOVER_ERROR, "the first commit does not define the table");
    return finish_definition(cx, &state, earlier, out);
}

/* ---- Application versions and domains ---- */

typedef struct {
    lc_finder finder;
    lc_arena *arena;
    lc_app_versions apps;
    lc_pairs domains;
    int64_t expiry; /* an application updated no later than this is forgotten */
    lc_map seen[2];
} record_finder;

static void record_finder_release(record_finder *state)
{
    lc_map_release(&state->seen[0]);
    lc_map_release(&state->seen[1]);
}

LC_MUST_USE static lc_status found_record(lc_ctx *cx, lc_finder *finder, size_t kind,
                                          const lc_vector *actions, size_t row)
{
    record_finder *state = (record_finder *)finder;
    const char *key;
    bool is_newest;
    TRY(lc_map_add(cx, &state->seen[kind], lc_vector_text(actions->children[0], row), NULL,
                   &is_newest));
    if (!is_newest)
        return LC_OK;
    TRY(lc_text_keep(cx, state->arena, actions->children[0], row, &key));
    if (kind == 0) {
        lc_app_version app = {key, lc_long_or(lc_member(actions, "version"), row, 0),
                              lc_long_or(lc_member(actions, "lastUpdated"), row, -1)};
        bool expired = state->expiry > INT64_MIN &&
                       (app.updated_millis < 0 || app.updated_millis <= state->expiry);
        return expired ? LC_OK : LC_ARENA_PUSH(cx, state->arena, &state->apps, app);
    }
    const lc_vector *removed = lc_member(actions, "removed");
    if (!lc_vector_is_null(removed, row) && removed->bools[row])
        return LC_OK;
    lc_pair domain = {key};
    TRY(lc_arena_text(cx, state->arena, lc_text_or_empty(lc_member(actions, "configuration"), row),
                      &domain.value));
    return LC_ARENA_PUSH(cx, state->arena, &state->domains, domain);
}

lc_status lc_state_records(lc_ctx *cx, const lc_segment *segment, const lc_definition *definition,
                           lc_arena *arena, lc_app_versions *apps, lc_pairs *domains)
{
    static const lc_field fields[] = {{"txn", &lc_txn_type}, {"domainMetadata", &lc_domain_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    int64_t retention =
        lc_property_millis(&definition->metadata, "delta.setTransactionRetentionDuration", -1);
    SCOPED(record_finder) state = {{&kinds, found_record},
                                   arena,
                                   .expiry = retention < 0 ? INT64_MIN
                                                           : lc_now_micros(cx) / 1000 - retention};
    TRY(lc_find_in_texts(cx, &state.finder, segment));
    TRY(lc_find_in_parts(cx, &state.finder, segment));
    if (apps)
        *apps = state.apps;
    if (domains)
        *domains = state.domains;
    return LC_OK;
}

/* ---- Sidecars ---- */

typedef struct {
    lc_finder finder;
    const char *folder;
    lc_arena *arena;
    lc_names *locations;
} sidecar_finder;

/* Sidecars always lie in the table's own folder, so a table that has moved still finds them. */
LC_MUST_USE static lc_status found_sidecar(lc_ctx *cx, lc_finder *finder, size_t kind,
                                           const lc_vector *actions, size_t row)
{
    sidecar_finder *state = (sidecar_finder *)finder;
    const char *path, *location;
    (void)kind;
    TRY(lc_text_keep(cx, state->arena, actions->children[0], row, &path));
    if (path[0] == '/' || lc_location_is_url(lc_str_of(path)))
        path = lc_location_name(path);
    TRY(lc_file_location(cx, state->arena, state->folder, lc_str_of(path), &location));
    return LC_ARENA_PUSH(cx, state->arena, state->locations, location);
}

lc_status lc_state_sidecars(lc_ctx *cx, const lc_log *log, const lc_log_file *file,
                            lc_parquet_file *parquet, lc_arena *arena, lc_names *out)
{
    static const lc_field fields[] = {{"sidecar", &lc_sidecar_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    sidecar_finder state = {{&kinds, found_sidecar}, .arena = arena, .locations = out};
    size_t first = out->count;
    TRY(lc_location_join(cx, arena, log->folder, "_sidecars", &state.folder));
    if (parquet) {
        TRY(lc_find_in_parquet(cx, &state.finder, parquet));
    } else {
        SCOPED(lc_actions) actions = {0};
        TRY(lc_commit_read(cx, log, file, &kinds, &actions));
        TRY(lc_find_in_actions(cx, &state.finder, &actions));
    }
    for (size_t last = out->count; first + 1 < last; first++) {
        const char *moved = out->items[--last];
        out->items[last] = out->items[first];
        out->items[first] = moved;
    }
    return LC_OK;
}
