/* draft.h: finding and moving fields in the schema that an action is making. */
#pragma once

#include "command/alter/alteration.h"

/* A nested type within the new schema that may be changed. It has room for one more field. */
typedef struct {
    lc_type *type;
    lc_field *fields;
    lc_field *owner;   /* the nearest field of a struct that holds it; NULL at the top */
    const char *inner; /* the way from there, if that leads through arrays or maps */
} lc_draft_place;

/* A field that the table has. */
typedef struct {
    lc_field_path path; /* in the table as it was */
    lc_label name;
    lc_draft_place parent;
    size_t index;
} lc_draft_field;

/* Makes the type one that can be changed, with room for another field. */
LC_MUST_USE lc_status lc_draft_open_type(lc_ctx *cx, lc_alteration *self, const lc_type **type,
                                         lc_draft_place *out);
/* Where changes of the type of a field are noted. */
LC_MUST_USE lc_status lc_draft_step_in(lc_ctx *cx, lc_arena *arena, size_t index,
                                       lc_draft_place *at);
/* The type around the field that a change names, in the new schema. */
LC_MUST_USE lc_status lc_draft_open_parent(lc_ctx *cx, lc_alteration *self,
                                           const lc_column_change *change, lc_draft_place *out);
LC_MUST_USE lc_status lc_draft_locate(lc_ctx *cx, lc_alteration *self,
                                      const lc_column_change *change, lc_draft_field *out);
lc_field lc_draft_take_out(lc_draft_place *at, size_t index);
LC_MUST_USE lc_status lc_draft_put_in(lc_ctx *cx, lc_draft_place *at,
                                      const lc_column_change *change, lc_field field);
LC_MUST_USE lc_status lc_draft_locate_child(lc_ctx *cx, lc_alteration *self,
                                            const lc_draft_place *parent, lc_field_path outer,
                                            size_t index, lc_draft_field *out);
