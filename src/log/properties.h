/* properties.h: the table properties that Delta defines. */
#pragma once

#include "log/definition.h"

#define LC_CONSTRAINT_PREFIX "delta.constraints."
#define LC_FEATURE_PREFIX "delta.feature."
#define LC_TIMESTAMPS_SINCE_VERSION "delta.inCommitTimestampEnablementVersion"
#define LC_TIMESTAMPS_SINCE_TIME "delta.inCommitTimestampEnablementTimestamp"

/* Each gives the fallback if the property is not set, or holds something else. */
bool lc_property_flag(const lc_metadata *metadata, const char *key, bool fallback);
int64_t lc_property_number(const lc_metadata *metadata, const char *key, int64_t fallback);
/* An interval such as "interval 1 week", in milliseconds. */
int64_t lc_property_millis(const lc_metadata *metadata, const char *key, int64_t fallback);
/* Whether the property is set to this word, in any letter case. */
bool lc_property_is(const lc_metadata *metadata, const char *key, const char *word);
/* What follows the prefix, which may be in any letter case; or NULL. */
const char *lc_property_suffix(const char *key, const char *prefix);

/* Whether the table keeps this property itself. */
bool lc_property_is_internal(const char *key);
/* Checks a property that a user sets or removes, and gives it the spelling that is stored. */
LC_MUST_USE lc_status lc_property_check(lc_ctx *cx, lc_arena *arena, lc_pair *property);
/* Makes `properties` a new list with this one set, or removed if its value is NULL. */
LC_MUST_USE lc_status lc_property_put(lc_ctx *cx, lc_arena *arena, lc_pairs *properties,
                                      lc_pair property);
/* Whether the list has this key with this value. */
bool lc_properties_hold(const lc_pairs *properties, lc_pair property);
