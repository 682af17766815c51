/* definition.h: what a table is, apart from its files: protocol and metadata, and what follows
 * from them. A definition is an immutable block, and owns all that it points to. */
#pragma once

#include "vector/bounds.h"

/* The versions of the protocol that name their features. */
enum { LC_READER_LISTS_FEATURES = 3, LC_WRITER_LISTS_FEATURES = 7 };

typedef struct {
    int32_t reader_version, writer_version;
    lc_names reader_features, writer_features; /* only those listed, not those implied */
} lc_protocol;

typedef struct {
    const char *id;
    const char *name, *description; /* or NULL */
    const char *provider;
    lc_pairs format_options;
    const char *schema_json;
    lc_names partition_columns;
    lc_pairs properties;
    int64_t created_millis; /* -1 if not recorded */
} lc_metadata;

typedef enum { LC_MAPPING_NONE, LC_MAPPING_NAME, LC_MAPPING_ID } lc_column_mapping;

/* A column, or a field inside structs, that is no struct itself. */
typedef struct {
    lc_field_path path; /* into the table's schema, partition columns counted */
    const lc_type *type;
} lc_leaf;
typedef LC_LIST(lc_leaf) lc_leaves;

typedef struct {
    lc_protocol protocol;
    lc_metadata metadata;
    const lc_type *schema;
    /* The same shape under the names, and with the field ids, that data files use. Without column
     * mapping it is `schema` itself. */
    const lc_type *physical;
    lc_column_mapping mapping;
    size_t partition_count;
    const size_t *partition_columns; /* indexes into the schema, in the order of partitioning */
    const lc_type *partition_schema; /* those fields */
    lc_leaves stats_columns;         /* what writers keep statistics for */
    lc_arena arena;
} lc_definition;

/* Copies its arguments. Fails if the table cannot be read by this library. */
LC_MUST_USE lc_status lc_definition_make(lc_ctx *cx, const lc_protocol *protocol,
                                         const lc_metadata *metadata, lc_definition **out);

/* A column's place among the partition columns, or -1. */
ptrdiff_t lc_partition_position(const lc_definition *definition, size_t column);

/* Whether files that hold one type, which is not nested, may be read as another. */
bool lc_type_widens(const lc_type *from, const lc_type *to);

bool lc_same_protocol(const lc_protocol *a, const lc_protocol *b);
/* The schema, to the letter, and the partition columns. */
bool lc_same_columns(const lc_definition *a, const lc_definition *b);
/* In the same order, and in any letter case. */
bool lc_same_column_names(const lc_names *a, const lc_names *b);
/* By the physical names of the partition columns. */
bool lc_same_partitioning(const lc_definition *a, const lc_definition *b);
bool lc_same_properties(const lc_metadata *a, const lc_metadata *b);
bool lc_same_metadata(const lc_definition *a, const lc_definition *b);

/* What a user says about a table. */
typedef struct {
    const lc_type *schema;
    lc_names partition_columns; /* in any letter case */
    /* Set on top of the table's; a NULL value removes one. */
    lc_pairs properties;
    const char *name, *description; /* NULL keeps the table's */
    /* Start from no properties, name and description, as CREATE OR REPLACE does. */
    bool replaces;
    bool drops_description;
    /* Fields continue those of the table that have their physical name, rather than their name. */
    bool renames;
    /* Every file is written anew, so column mapping may be turned off. */
    bool unmaps;
} lc_table_spec;

/* What leaves a table as it is. */
static inline lc_table_spec lc_table_spec_of(const lc_definition *table)
{
    return (lc_table_spec){table->schema, table->metadata.partition_columns};
}

/* Validates a specification and gives the table that results, with the lowest protocol that serves
 * it. `base` is NULL for a new table. Under column mapping, a field keeps the physical name of the
 * field of `base` that has its name, and other fields get new ones. */
LC_MUST_USE lc_status lc_definition_evolve(lc_ctx *cx, const lc_definition *base,
                                           const lc_table_spec *spec, lc_definition **out);
