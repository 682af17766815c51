/* checkpoint_rows.c: a column for each kind of action, and one action in each row. */
#include "log/checkpoint_rows.h"

#include <inttypes.h>

#include "log/action_writer.h"
#include "log/commit_reader.h"
#include "log/features.h"
#include "log/parsed_stats.h"
#include "log/partition.h"
#include "log/properties.h"
#include "log/replay.h"
#include "log/state.h"
#include "vector/reshape.h"

#define DEFAULT_RETENTION_MILLIS (INT64_C(7) * 24 * 3600 * 1000)

enum { ADD, REMOVE, V1_COLUMNS = 6 };
static const lc_field action_fields[] = {
    {"add", &lc_add_type},
    {"remove", &lc_remove_type},
    {"protocol", &lc_protocol_type},
    {"metaData", &lc_metadata_type},
    {"txn", &lc_txn_type},
    {"domainMetadata", &lc_domain_type},
    {"checkpointMetadata", &lc_checkpoint_metadata_type},
    {"sidecar", &lc_sidecar_type},
};

/* The fields of stats_parsed that are structs, by lc_stat_kind. */
static const char *const stat_names[] = {"minValues", "maxValues", "nullCount"};

struct lc_checkpoint_layout {
    const lc_definition *definition;
    lc_field fields[LC_COUNT(action_fields)];
    lc_type schema;
    int64_t expiry; /* tombstones no later than this are dropped */
    /* Only if delta.checkpoint.writeStatsAsStruct asks for typed statistics and partitions. */
    const lc_stats_plan *plan;
    const lc_type *stat_types[LC_COUNT(stat_names)];
    bool drops_json;
    lc_arena arena;
};

static void destroy_layout(void *block)
{
    lc_checkpoint_layout *layout = block;
    lc_arena_release(&layout->arena);
    lc_drop(layout->definition);
}

LC_MUST_USE static lc_status push_struct(lc_ctx *cx, lc_arena *arena, lc_fields *parent,
                                         const char *name, const lc_fields *members)
{
    lc_field field = {name};
    TRY(lc_nested_type(cx, arena, LC_STRUCT, members->items, members->count, &field.type));
    return LC_ARENA_PUSH(cx, arena, parent, field);
}

LC_MUST_USE static lc_status add_typed_fields(lc_ctx *cx, lc_checkpoint_layout *layout)
{
    const lc_definition *table = layout->definition;
    lc_arena *arena = &layout->arena;
    lc_fields add = {0}, stats = {0}, partitions = {0};
    layout->drops_json =
        !lc_property_flag(&table->metadata, "delta.checkpoint.writeStatsAsJson", true);
    for (size_t i = 0; i < LC_ADD_FIELD_COUNT; i++)
        if (i != LC_ADD_STATS || !layout->drops_json)
            TRY(LC_ARENA_PUSH(cx, arena, &add, lc_add_type.fields[i]));
    TRY(LC_ARENA_PUSH(cx, arena, &stats, (lc_field){"numRecords", LC_TYPE(LC_LONG)}));
    for (lc_stat_kind kind = LC_STAT_MIN; kind <= LC_STAT_NULL_COUNT; kind++) {
        const lc_type **type = &layout->stat_types[kind];
        TRY(lc_stats_struct_type(cx, arena, table->physical, &table->stats_columns, kind, type));
        if (*type)
            TRY(LC_ARENA_PUSH(cx, arena, &stats, (lc_field){stat_names[kind], *type}));
    }
    if (table->stats_columns.count)
        TRY(LC_ARENA_PUSH(cx, arena, &stats, (lc_field){"tightBounds", LC_TYPE(LC_BOOLEAN)}));
    TRY(push_struct(cx, arena, &add, "stats_parsed", &stats));
    for (size_t i = 0; i < table->partition_count; i++) {
        const lc_field *column = &table->physical->fields[table->partition_columns[i]];
        TRY(LC_ARENA_PUSH(cx, arena, &partitions, (lc_field){column->name, column->type}));
    }
    if (partitions.count)
        TRY(push_struct(cx, arena, &add, "partitionValues_parsed", &partitions));
    TRY(lc_stats_plan_make(cx, arena, table, &table->stats_columns, &layout->plan));
    return lc_nested_type(cx, arena, LC_STRUCT, add.items, add.count, &layout->fields[ADD].type);
}

lc_status lc_checkpoint_layout_make(lc_ctx *cx, const lc_definition *definition, bool for_sidecar,
                                    lc_checkpoint_layout **out)
{
    const lc_metadata *metadata = &definition->metadata;
    SCOPED_BLOCK lc_checkpoint_layout *layout = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_layout, &layout));
    layout->definition = lc_retain(definition);
    memcpy(layout->fields, action_fields, sizeof action_fields);
    layout->schema = (lc_type)LC_STRUCT_OF(layout->fields);
    if (for_sidecar)
        layout->schema.field_count = REMOVE + 1;
    else if (!lc_protocol_has(&definition->protocol, "v2Checkpoint"))
        layout->schema.field_count = V1_COLUMNS;
    layout->expiry = lc_now_micros(cx) / 1000 -
                     lc_property_millis(metadata, "delta.deletedFileRetentionDuration",
                                        DEFAULT_RETENTION_MILLIS);
    if (lc_property_flag(metadata, "delta.checkpoint.writeStatsAsStruct", false))
        TRY(add_typed_fields(cx, layout));
    *out = LC_MOVE(&layout);
    return LC_OK;
}

const lc_type *lc_checkpoint_schema(const lc_checkpoint_layout *layout)
{
    return &layout->schema;
}

/* Rows with these actions in one column, and NULL in the others. */
LC_MUST_USE static lc_status make_rows(lc_ctx *cx, const lc_checkpoint_layout *layout,
                                       size_t column, const lc_vector *actions, lc_batch *out)
{
    TRY(lc_batch_make(cx, layout->schema.field_count, actions->length, out));
    out->columns[column] = lc_retain(actions);
    for (size_t i = 0; i < out->width; i++) {
        SCOPED_BLOCK lc_vector *null = NULL;
        if (i == column)
            continue;
        TRY(lc_vector_make_nulls(cx, layout->fields[i].type, 1, &null));
        TRY(lc_vector_make_constant(cx, null, 0, actions->length, &out->columns[i]));
    }
    return LC_OK;
}

lc_status lc_checkpoint_head_lines(lc_ctx *cx, const lc_definition *definition,
                                   const lc_segment *segment, lc_bytes *out)
{
    SCOPED(lc_arena) arena = {0};
    lc_app_versions apps;
    lc_pairs domains;
    TRY(lc_state_records(cx, segment, definition, &arena, &apps, &domains));
    lc_bytes_printf(out, LC_CHECKPOINT_OPENING "},\"version\":%" PRId64 "}}\n", segment->version);
    lc_write_protocol(out, &definition->protocol);
    lc_write_metadata(out, &definition->metadata);
    for (size_t i = 0; i < apps.count; i++)
        lc_write_app_version(out, &apps.items[i]);
    for (size_t i = 0; i < domains.count; i++)
        lc_write_domain(out, domains.items[i]);
    return lc_bytes_check(cx, out);
}

/* These few go by way of their JSON, so that there is one place that says what they hold. */
lc_status lc_checkpoint_head(lc_ctx *cx, const lc_checkpoint_layout *layout,
                             const lc_segment *segment, lc_batches *out)
{
    enum { FIRST = REMOVE + 1 };
    lc_type kinds = {.kind = LC_STRUCT,
                     .field_count = layout->schema.field_count - FIRST,
                     .fields = layout->fields + FIRST};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED(lc_commit_reader) reader = {0};
    SCOPED(lc_actions) actions = {0};
    TRY(lc_checkpoint_head_lines(cx, layout->definition, segment, &text));
    TRY(lc_commit_reader_init(cx, &reader, &kinds));
    TRY(lc_commit_reader_parse(cx, &reader, (lc_str){text.data, text.size}, segment->log->folder));
    TRY(lc_commit_reader_take(cx, &reader, &actions));
    for (size_t i = 0; i < kinds.field_count; i++) {
        SCOPED(lc_batch) batch = {0};
        if (!actions.of[i]->length)
            continue;
        TRY(make_rows(cx, layout, FIRST + i, actions.of[i], &batch));
        TRY(lc_batches_take(cx, out, &batch));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status make_typed_stats(lc_ctx *cx, const lc_checkpoint_layout *layout,
                                              const lc_type *type, const lc_vector *texts,
                                              lc_vector **out)
{
    SCOPED(lc_stats) stats = {0};
    TRY(lc_stats_parse(cx, layout->plan, texts, &stats));
    TRY(lc_vector_make(cx, type, texts->length, out));
    lc_vector **child = (*out)->children;
    *child++ = lc_retain(stats.records);
    for (lc_stat_kind kind = LC_STAT_MIN; kind <= LC_STAT_NULL_COUNT; kind++)
        if (layout->stat_types[kind])
            TRY(lc_stats_struct(cx, &stats, kind, layout->stat_types[kind], child++));
    if (stats.tight)
        *child = lc_retain(stats.tight);
    return LC_OK;
}

LC_MUST_USE static lc_status make_typed_adds(lc_ctx *cx, const lc_checkpoint_layout *layout,
                                             const lc_vector *adds, lc_vector **out)
{
    const lc_type *type = layout->fields[ADD].type;
    TRY(lc_vector_make(cx, type, adds->length, out));
    lc_vector **children = (*out)->children;
    size_t at = 0;
    for (size_t i = 0; i < LC_ADD_FIELD_COUNT; i++)
        if (i != LC_ADD_STATS || !layout->drops_json)
            children[at++] = lc_retain(adds->children[i]);
    TRY(make_typed_stats(cx, layout, type->fields[at].type, adds->children[LC_ADD_STATS],
                         &children[at]));
    if (++at == type->field_count)
        return LC_OK;
    TRY(lc_vector_make(cx, type->fields[at].type, adds->length, &children[at]));
    for (size_t i = 0; i < layout->definition->partition_count; i++)
        TRY(lc_partition_parse_stored(cx, layout->definition, i,
                                      adds->children[LC_ACTION_PARTITION_VALUES],
                                      &children[at]->children[i]));
    return LC_OK;
}

LC_MUST_USE static lc_status place_adds(lc_ctx *cx, void *state, lc_batch *batch)
{
    const lc_checkpoint_layout *layout = state;
    SCOPED(lc_batch) adds = lc_batch_move(batch);
    SCOPED_BLOCK lc_vector *typed = NULL;
    if (layout->plan)
        TRY(make_typed_adds(cx, layout, adds.columns[0], &typed));
    return make_rows(cx, layout, ADD, typed ? typed : adds.columns[0], batch);
}

LC_MUST_USE static lc_status place_removes(lc_ctx *cx, void *state, lc_batch *batch)
{
    const lc_checkpoint_layout *layout = state;
    SCOPED(lc_batch) removes = lc_batch_move(batch);
    SCOPED_BLOCK lc_vector *is_recent = NULL;
    const lc_vector *times = removes.columns[0]->children[LC_ACTION_TIME];
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), removes.rows, &is_recent));
    for (size_t row = 0; row < removes.rows; row++)
        is_recent->bools[row] = lc_long_or(times, row, 0) > layout->expiry;
    TRY(lc_batch_filter(cx, &removes, is_recent));
    return removes.rows ? make_rows(cx, layout, REMOVE, removes.columns[0], batch) : LC_OK;
}

lc_status lc_checkpoint_files(lc_ctx *cx, lc_checkpoint_layout *layout, const lc_tail *tail,
                              lc_side side, lc_source **out)
{
    SCOPED_BLOCK lc_source *actions = NULL;
    TRY(lc_replay_open(cx, tail, &(lc_replay_request){side, layout->definition}, &actions));
    return lc_source_map(cx, actions, &layout->schema, side == LC_ADDS ? place_adds : place_removes,
                         layout, out);
}
