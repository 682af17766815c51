/* features.h: table features: which a protocol has, which metadata needs, and which we honour. */
#pragma once

#include "log/definition.h"

/* Whether the protocol lists the feature, or its version numbers imply it. */
bool lc_protocol_has(const lc_protocol *protocol, const char *feature);
/* Appends every feature that it has, to a list in the arena, sorted. */
LC_MUST_USE lc_status lc_protocol_features(lc_ctx *cx, lc_arena *arena, const lc_protocol *protocol,
                                           lc_names *out);
/* Whether the protocol has the feature and the table's property switches it on. */
bool lc_feature_is_on(const lc_definition *definition, const char *feature);

LC_MUST_USE lc_status lc_protocol_check_read(lc_ctx *cx, const lc_protocol *protocol);
/* Whether we can keep all that the log says in a checkpoint. */
LC_MUST_USE lc_status lc_protocol_check_known(lc_ctx *cx, const lc_protocol *protocol);
/* Whether we can meet every duty of a writer. */
LC_MUST_USE lc_status lc_definition_check_write(lc_ctx *cx, const lc_definition *definition);

/* Raises a protocol, which is zeroed for a new table, as little as will serve the schema and the
 * properties. Those that only ask for a protocol (delta.feature.*, delta.minReaderVersion and
 * delta.minWriterVersion) are taken out of the metadata. */
LC_MUST_USE lc_status lc_protocol_raise(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                        lc_metadata *metadata, lc_protocol *protocol);

/* ---- Dropping a feature ---- */

/* As lc_protocol_has, for this very name, in any letter case. */
bool lc_protocol_lists(const lc_protocol *protocol, const char *feature);
/* A feature of the protocol that needs this one; or NULL. */
const char *lc_protocol_dependent(const lc_protocol *protocol, const char *feature);
/* Whether the table's schema or properties call for a known feature. */
LC_MUST_USE lc_status lc_feature_is_used(lc_ctx *cx, const lc_definition *definition,
                                         const char *feature, bool *out);
/* The lowest protocol that has all its other features, and `added` unless that is NULL. */
LC_MUST_USE lc_status lc_protocol_lower(lc_ctx *cx, lc_arena *arena, const char *dropped,
                                        const char *added, lc_protocol *protocol);
