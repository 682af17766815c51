/* location.h: from what users and logs call a file to the location that a store takes. */
#pragma once

#include "base/bytes.h"
#include "store/store.h"

/* A relative or absolute path, or a file: URL (percent-decoded), as a clean absolute path. Other
 * URLs only lose the slashes that end their path. */
LC_MUST_USE lc_status lc_location_resolve(lc_ctx *cx, lc_arena *arena, const char *text,
                                          const char **out);
LC_MUST_USE lc_status lc_location_join(lc_ctx *cx, lc_arena *arena, const char *folder,
                                       const char *name, const char **out);
/* What follows the last slash. */
const char *lc_location_name(const char *location);
/* Whether it starts with a scheme, as "s3://" or "file:/" do. */
bool lc_location_is_url(lc_str text);

/* The scheme and host of a URL, as in "s3://lake"; empty for a path. */
lc_str lc_location_root(const char *location);
/* The host of a URL, without its port. */
lc_str lc_url_host(const char *url);
/* Whether it is an http or https URL, which names one file and may have a query. */
bool lc_location_is_web(const char *location);
/* The first password of a URL, or query of an http or https URL, that ends after `from` in a text.
 * Empty if there is none. */
lc_str lc_location_next_secret(const char *text, const char *from);
/* Blots all of those out of a text that is to be shown or kept. */
void lc_location_redact(char *text);
/* A file's location with those blotted out, and its name without a query. The arena holds them if
 * they are not parts of `location`. */
LC_MUST_USE lc_status lc_location_shown(lc_ctx *cx, lc_arena *arena, const char *location,
                                        lc_str *path, lc_str *name);
/* lc_json_add_member with those blotted out of the text, which is left as it is. */
void lc_json_add_redacted(lc_bytes *json, const char *key, const char *text);

/* Decodes each %XX once; any other % stays. */
void lc_percent_decode(lc_bytes *out, lc_str text);
/* Encodes every byte but ASCII letters, digits and those in `keep`. */
void lc_percent_encode(lc_bytes *out, lc_str text, const char *keep);

/* Appends the files that a user's path means, with their locations as names, in name order: the
 * file itself, everything under a folder, or the matches of a glob (*, ?, [a-z], {a,b}, **). Inside
 * folders and behind wildcards, names that start with "." or "_" are left out. No file is an error.
 */
LC_MUST_USE lc_status lc_store_expand(lc_ctx *cx, lc_store *store, lc_arena *arena,
                                      const char *pattern, lc_entries *out);
/* Inside the braces of a glob: the comma or closing brace that ends an alternative, or NULL. */
const char *lc_end_of_alternative(const char *at);
