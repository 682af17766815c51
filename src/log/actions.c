/* actions.c: the types of the actions, and the identity of a file. */
#include "log/actions.h"

#include <xxhash.h>

#include "store/location.h"

#define BOOLEAN LC_TYPE(LC_BOOLEAN)
#define INT LC_TYPE(LC_INT)
#define LONG LC_TYPE(LC_LONG)
#define STRING LC_TYPE(LC_STRING)

static const lc_field list_fields[] = {{"element", STRING}};
static const lc_field map_fields[] = {{"key", STRING, .required = true}, {"value", STRING}};
const lc_type lc_text_list_type = {.kind = LC_ARRAY, .field_count = 1, .fields = list_fields};
const lc_type lc_text_map_type = {.kind = LC_MAP, .field_count = 2, .fields = map_fields};

enum { STORAGE, TEXT, OFFSET, SIZE, CARDINALITY };
static const lc_field deletion_fields[] = {
    {"storageType", STRING}, {"pathOrInlineDv", STRING}, {"offset", INT},
    {"sizeInBytes", INT},    {"cardinality", LONG},
};
static const lc_type deletion_type = LC_STRUCT_OF(deletion_fields);

/* The first field of each action is one that it always has. */
static const lc_field add_fields[LC_ADD_FIELD_COUNT] = {
    {"path", STRING},
    {"partitionValues", &lc_text_map_type},
    {"size", LONG},
    {"modificationTime", LONG},
    {"deletionVector", &deletion_type},
    {"dataChange", BOOLEAN},
    {"stats", STRING},
    {"tags", &lc_text_map_type},
    {"baseRowId", LONG},
    {"defaultRowCommitVersion", LONG},
    {"clusteringProvider", STRING},
};
#define ADD_UP_TO(last)                                                    \
    {                                                                      \
        .kind = LC_STRUCT, .field_count = (last) + 1, .fields = add_fields \
    }
const lc_type lc_add_type = LC_STRUCT_OF(add_fields);
const lc_type lc_brief_add_type = ADD_UP_TO(LC_ACTION_DELETION);
const lc_type lc_change_type = ADD_UP_TO(LC_ACTION_DATA_CHANGE);
const lc_type lc_stats_add_type = ADD_UP_TO(LC_ADD_STATS);

static const lc_field remove_fields[] = {
    {"path", STRING},
    {"partitionValues", &lc_text_map_type},
    {"size", LONG},
    {"deletionTimestamp", LONG},
    {"deletionVector", &deletion_type},
    {"dataChange", BOOLEAN},
    {"extendedFileMetadata", BOOLEAN},
    {"baseRowId", LONG},
    {"defaultRowCommitVersion", LONG},
};
const lc_type lc_remove_type = LC_STRUCT_OF(remove_fields);

static const lc_field protocol_fields[] = {
    {"minReaderVersion", INT},
    {"minWriterVersion", INT},
    {"readerFeatures", &lc_text_list_type},
    {"writerFeatures", &lc_text_list_type},
};
const lc_type lc_protocol_type = LC_STRUCT_OF(protocol_fields);

static const lc_field format_fields[] = {{"provider", STRING}, {"options", &lc_text_map_type}};
static const lc_type format_type = LC_STRUCT_OF(format_fields);
static const lc_field metadata_fields[] = {
    {"id", STRING},           {"name", STRING},
    {"description", STRING},  {"format", &format_type},
    {"schemaString", STRING}, {"partitionColumns", &lc_text_list_type},
    {"createdTime", LONG},    {"configuration", &lc_text_map_type},
};
const lc_type lc_metadata_type = LC_STRUCT_OF(metadata_fields);

static const lc_field txn_fields[] = {{"appId", STRING}, {"version", LONG}, {"lastUpdated", LONG}};
const lc_type lc_txn_type = LC_STRUCT_OF(txn_fields);

static const lc_field domain_fields[] = {
    {"domain", STRING}, {"configuration", STRING}, {"removed", BOOLEAN}};
const lc_type lc_domain_type = LC_STRUCT_OF(domain_fields);

static const lc_field sidecar_fields[] = {{"path", STRING},
                                          {"sizeInBytes", LONG},
                                          {"modificationTime", LONG},
                                          {"tags", &lc_text_map_type}};
const lc_type lc_sidecar_type = LC_STRUCT_OF(sidecar_fields);

static const lc_field checkpoint_fields[] = {{"version", LONG}, {"tags", &lc_text_map_type}};
const lc_type lc_checkpoint_metadata_type = LC_STRUCT_OF(checkpoint_fields);

const lc_vector *lc_member(const lc_vector *parent, const char *name)
{
    return parent->children[lc_type_find(parent->type, name)];
}

lc_status lc_text_keep(lc_ctx *cx, lc_arena *arena, const lc_vector *texts, size_t row,
                       const char **out)
{
    *out = NULL;
    return lc_vector_is_null(texts, row)
               ? LC_OK
               : lc_arena_text(cx, arena, lc_vector_text(texts, row), out);
}

lc_status lc_struct_of(lc_ctx *cx, const lc_type *type, size_t length, lc_vector *const *children,
                       lc_vector **out)
{
    TRY(lc_vector_make(cx, type, length, out));
    for (size_t i = 0; i < type->field_count; i++)
        (*out)->children[i] = lc_retain(children[i]);
    return LC_OK;
}

lc_deletion_vector lc_action_deletion(const lc_vector *actions, size_t row)
{
    const lc_vector *vectors = actions->children[LC_ACTION_DELETION];
    if (lc_vector_is_null(vectors, row))
        return (lc_deletion_vector){0};
    lc_vector *const *fields = vectors->children;
    lc_str storage = lc_text_or_empty(fields[STORAGE], row);
    lc_str text = lc_text_or_empty(fields[TEXT], row);
    /* Some writers spell "none" in a checkpoint as a struct of empty values. */
    if (!storage.size && !text.size)
        return (lc_deletion_vector){0};
    return (lc_deletion_vector){
        .storage = storage.size == 1 && storage.data[0] ? storage.data[0] : '?',
        .text = text,
        .offset = lc_vector_is_null(fields[OFFSET], row) ? -1 : fields[OFFSET]->i32[row],
        .size = lc_vector_is_null(fields[SIZE], row) ? -1 : fields[SIZE]->i32[row],
        .cardinality = lc_long_or(fields[CARDINALITY], row, -1),
    };
}

static lc_file_key hash_key(lc_str text, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(text.data, text.size, seed);
    return (lc_file_key){
        {(uint32_t)hash.low64, (uint32_t)(hash.low64 >> 32), (uint32_t)hash.high64}};
}

/* "/a b", "file:/a%20b" and "file:///a%20b" are one file. */
static lc_str plain_path(lc_str path, lc_bytes *scratch)
{
    if (path.size > 5 && memcmp(path.data, "file:/", 6) == 0) {
        size_t skipped = lc_str_starts_with(path, "file:///") ? 7 : 5;
        path = (lc_str){path.data + skipped, path.size - skipped};
    }
    if (!memchr(path.data, '%', path.size))
        return path;
    scratch->size = 0;
    lc_percent_decode(scratch, path);
    return (lc_str){scratch->data, scratch->size};
}

lc_file_key lc_path_key(lc_str path, lc_bytes *scratch)
{
    return hash_key(plain_path(path, scratch), 0);
}

lc_file_key lc_file_key_of(lc_str path, const lc_deletion_vector *deletion, lc_bytes *scratch)
{
    lc_file_key key = lc_path_key(path, scratch);
    if (deletion->storage) {
        lc_file_key more =
            hash_key(deletion->text, (uint64_t)deletion->offset << 8 | (uint8_t)deletion->storage);
        for (size_t i = 0; i < LC_COUNT(key.words); i++)
            key.words[i] += more.words[i];
    }
    return key;
}

lc_file_key lc_action_key(const lc_vector *actions, size_t row, lc_bytes *scratch)
{
    lc_deletion_vector deletion = lc_action_deletion(actions, row);
    return lc_file_key_of(lc_text_or_empty(actions->children[LC_ACTION_PATH], row), &deletion,
                          scratch);
}

bool lc_action_is_change(const lc_vector *actions, size_t row)
{
    const lc_vector *flags = actions->children[LC_ACTION_DATA_CHANGE];
    return lc_vector_is_null(flags, row) || flags->bools[row];
}
