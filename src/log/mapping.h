/* mapping.h: column mapping: the physical names and ids that fields carry in their metadata. */
#pragma once

#include "log/definition.h"

#define LC_MAPPING_MODE_KEY "delta.columnMapping.mode"
#define LC_PHYSICAL_NAME_KEY "delta.columnMapping.physicalName"

/* The mode that the property asks for, whatever the protocol. */
LC_MUST_USE lc_status lc_mapping_mode(lc_ctx *cx, const lc_metadata *metadata,
                                      lc_column_mapping *out);
/* The same shape under physical names, with ids. */
LC_MUST_USE lc_status lc_mapping_physical(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                          lc_column_mapping mode, const lc_type **out);
/* Gives every field of a new schema its physical name and id, and updates the metadata's
 * delta.columnMapping.maxColumnId. Without column mapping it takes them off instead, since they
 * can only be another table's. `base` may be NULL. */
LC_MUST_USE lc_status lc_mapping_assign(lc_ctx *cx, lc_arena *arena, const lc_definition *base,
                                        const lc_table_spec *spec, lc_metadata *metadata,
                                        const lc_type **schema);
