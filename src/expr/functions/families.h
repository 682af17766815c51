/* families.h: the parts of the function table. Each ends in a zeroed row. To add one, list it here.
 */
#pragma once

#include "base/words.h"
#include "expr/function.h"

#define LC_FUNCTION_FAMILIES(X) \
    X(arithmetic)               \
    X(conditional)              \
    X(access)                   \
    X(like)                     \
    X(string)                   \
    X(search)                   \
    X(regexp)                   \
    X(math)                     \
    X(random)                   \
    X(round)                    \
    X(date)                     \
    X(timestamp)                \
    X(time_text)                \
    X(array)                    \
    X(sequence)                 \
    X(map)                      \
    X(lambda)                   \
    X(digest)                   \
    X(cipher)                   \
    X(session)                  \
    X(hash)                     \
    X(codec)                    \
    X(charset)                  \
    X(url)                      \
    X(number_picture)           \
    X(number_pattern)           \
    X(printf)                   \
    X(json_query)               \
    X(from_json)                \
    X(to_json)                  \
    X(csv)                      \
    X(variant)                  \
    X(schema_of)

#define LC_DECLARE_FAMILY(name) extern const lc_function lc_##name##_functions[];
LC_FUNCTION_FAMILIES(LC_DECLARE_FAMILY)

/* Short for most rows of the table. */
#define SAFE .failure = LC_NEVER_FAILS

/* For `keeps_order`: the first argument. */
int lc_keeps_first_order(const lc_expr *call);
/* Spark's form of the 32-bit hash. */
uint64_t lc_murmur3(const void *data, size_t size, uint64_t seed);
