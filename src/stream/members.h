/* members.h: reads the JSON objects that streams store, and the options that users give them. */
#pragma once

#include "base/json.h"
#include "stream/digests.h"

typedef enum {
    LC_MEMBER_FLAG,    /* bool */
    LC_MEMBER_NUMBER,  /* int64_t; in an option, not negative */
    LC_MEMBER_TEXT,    /* const char * */
    LC_MEMBER_JSON,    /* const char *: any value, as it is written; not in options */
    LC_MEMBER_DIGESTS, /* lc_digests; not in options */
    LC_MEMBER_SIZE,    /* int64_t: bytes, as in "10g"; only in options */
    LC_MEMBER_MILLIS,  /* int64_t: a time, as in "2 seconds"; only in options */
} lc_member_kind;

/* A list of these ends with one that has no name. What is not given is left as it was. */
typedef struct {
    const char *name;
    lc_member_kind kind;
    void *into;
} lc_member_spec;

/* Other keys are passed over, and so are nulls. Fails with STREAM_INVALID_POSITION. */
LC_MUST_USE lc_status lc_members_read(lc_ctx *cx, lc_arena *arena, const char *text,
                                      const lc_member_spec *members);

/* Names match in any letter case. The others go to `rest`; if that is NULL, they are refused as
 * options that `owner` lacks. Texts are copied to the arena. */
LC_MUST_USE lc_status lc_options_read(lc_ctx *cx, lc_arena *arena, const lc_pairs *options,
                                      const lc_member_spec *members, const char *owner,
                                      lc_pairs *rest);

/* A key with its value. A NULL text is left out. */
void lc_member_add_number(lc_bytes *out, const char *key, int64_t value);
void lc_member_add_json(lc_bytes *out, const char *key, const char *json);
/* Only if it is true. */
void lc_member_add_flag(lc_bytes *out, const char *key, bool flag);
/* Closes the object, and copies it. */
LC_MUST_USE lc_status lc_members_keep(lc_ctx *cx, lc_bytes *object, lc_arena *arena,
                                      const char **out);
