/* actions.h: the actions of the log as column types. Commits and checkpoints are both read into
 * vectors of these types, so that one code serves both. */
#pragma once

#include "log/deletion.h"
#include "vector/vector.h"

/* The fields of add. The first six are also those of remove and cdc, where LC_ACTION_TIME is
 * deletionTimestamp or absent. A reader that needs only the first few takes a shorter type. */
enum {
    LC_ACTION_PATH,
    LC_ACTION_PARTITION_VALUES,
    LC_ACTION_SIZE,
    LC_ACTION_TIME,
    LC_ACTION_DELETION,
    LC_ACTION_DATA_CHANGE,
    LC_ADD_STATS,
    LC_ADD_TAGS,
    LC_ADD_BASE_ROW_ID,
    LC_ADD_ROW_COMMIT_VERSION,
    LC_ADD_CLUSTERING_PROVIDER,
    LC_ADD_FIELD_COUNT,
};

extern const lc_type lc_add_type, lc_remove_type; /* whole */
extern const lc_type lc_brief_add_type;           /* as far as the deletion vector */
extern const lc_type lc_stats_add_type;           /* as far as the statistics */
extern const lc_type lc_change_type;              /* any file action, as far as dataChange */
extern const lc_type lc_protocol_type, lc_metadata_type, lc_txn_type, lc_domain_type,
    lc_sidecar_type, lc_checkpoint_metadata_type;
extern const lc_type lc_text_list_type, lc_text_map_type;

/* A constant type from an array of fields. */
#define LC_STRUCT_OF(array)                                                  \
    {                                                                        \
        .kind = LC_STRUCT, .field_count = LC_COUNT(array), .fields = (array) \
    }

static inline int64_t lc_long_or(const lc_vector *longs, size_t row, int64_t fallback)
{
    return lc_vector_is_null(longs, row) ? fallback : longs->i64[row];
}

/* Empty if it is NULL. */
static inline lc_str lc_text_or_empty(const lc_vector *texts, size_t row)
{
    return lc_vector_is_null(texts, row) ? LC_STR("") : lc_view_str(&texts->views[row]);
}

/* The named child of a flat struct, which must have it. */
const lc_vector *lc_member(const lc_vector *parent, const char *name);
/* A copy of a string; NULL stays NULL. */
LC_MUST_USE lc_status lc_text_keep(lc_ctx *cx, lc_arena *arena, const lc_vector *texts, size_t row,
                                   const char **out);
/* A flat struct without NULLs, over these flat vectors. It retains them. */
LC_MUST_USE lc_status lc_struct_of(lc_ctx *cx, const lc_type *type, size_t length,
                                   lc_vector *const *children, lc_vector **out);

lc_deletion_vector lc_action_deletion(const lc_vector *actions, size_t row);
/* Its dataChange, which is true if absent. */
bool lc_action_is_change(const lc_vector *actions, size_t row);

/* What identifies a file in the log: 96 bits of a hash, which no table will see collide. */
typedef struct {
    uint32_t words[3];
} lc_file_key;

static inline lc_str lc_file_key_bytes(const lc_file_key *key)
{
    return (lc_str){(const char *)key, sizeof *key};
}

/* Of the path alone, however it is spelt. `scratch` is used for that, and must be checked. */
lc_file_key lc_path_key(lc_str path, lc_bytes *scratch);
/* Of a path and a deletion vector. */
lc_file_key lc_file_key_of(lc_str path, const lc_deletion_vector *deletion, lc_bytes *scratch);
/* The same, of a file action. */
lc_file_key lc_action_key(const lc_vector *actions, size_t row, lc_bytes *scratch);
