/* schema.h: Delta's JSON form of a schema, and the metadata of its fields. */
#pragma once

#include "vector/bounds.h"

#define LC_TYPE_CHANGES_KEY "delta.typeChanges"

/* Each field keeps its metadata as text, or NULL if that is empty. */
LC_MUST_USE lc_status lc_schema_from_json(lc_ctx *cx, lc_arena *arena, lc_str text,
                                          const lc_type **out);
/* Fails on a type that Delta cannot store. */
LC_MUST_USE lc_status lc_schema_to_json(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                        const char **out);

/* Appends the JSON of one type. `owner` is for messages. */
LC_MUST_USE lc_status lc_schema_add_type(lc_ctx *cx, const lc_field *owner, const lc_type *type,
                                         lc_bytes *out);

/* The type that the log calls "long" or "decimal(12,2)"; or NULL. */
const lc_type *lc_schema_type_named(lc_str name);

const lc_field *lc_field_at(const lc_type *schema, lc_field_path path);
/* The field that some names lead to; those of arrays and maps are element, key and value. */
LC_MUST_USE lc_status lc_schema_resolve(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                        const lc_names *names, lc_field_path *out);
/* Appends a field's dotted name, with backticks where SQL needs them. */
void lc_field_path_print(lc_bytes *out, const lc_type *schema, lc_field_path path);

/* One entry of a field's metadata: the text of a string, the JSON of anything else; or NULL. */
LC_MUST_USE lc_status lc_field_get(lc_ctx *cx, lc_arena *arena, const lc_field *field,
                                   const char *key, const char **out);
/* Sets an entry to some JSON, or removes it if that is NULL. */
LC_MUST_USE lc_status lc_field_set(lc_ctx *cx, lc_arena *arena, lc_field *field, const char *key,
                                   const char *value);
/* Sets an entry to a string, or removes it if that is NULL. */
LC_MUST_USE lc_status lc_field_set_text(lc_ctx *cx, lc_arena *arena, lc_field *field,
                                        const char *key, const char *text);
/* Whether any field, at any depth, has this entry. */
LC_MUST_USE lc_status lc_schema_has_key(lc_ctx *cx, const lc_type *schema, const char *key,
                                        bool *out);
/* Takes these entries, up to a NULL, off every field at any depth. */
LC_MUST_USE lc_status lc_schema_strip(lc_ctx *cx, lc_arena *arena, const char *const *keys,
                                      const lc_type **schema);
