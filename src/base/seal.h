/* seal.h: a checksum that a JSON file carries of itself, as its very first member:
 *
 *     {"commitInfo":{"lochanChecksum":"1:<size>:<first line>:<block><block>…",…
 *
 * After the version of this format come, in hexadecimal, the file's size in 12 digits, and in 8
 * digits each the CRC-32 of its first line and of each MiB, so that a part can be checked by
 * itself. The sums leave out the member's own value.
 *
 * A file is sealed only if it starts in exactly this way. So one that another program has written
 * anew is not, even if the member was carried along.
 */
#pragma once

#include "base/bytes.h"

#define LC_SEAL_KEY "lochanChecksum"
#define LC_SEAL_HINT                                                                              \
    "Restore the file from a copy. If it was edited on purpose, take \"" LC_SEAL_KEY "\" out of " \
    "it."

enum { LC_SEAL_BLOCK = 1 << 20 };

/* Puts the member into a finished text, just after `opening`, which the text starts with. That ends
 * in a brace, and has no comma. */
void lc_seal_add(lc_bytes *text, const char *opening);

/* A zeroed one is that of a file without a seal, which passes every check. */
typedef struct {
    lc_str value;
    size_t offset; /* of the value, in the file */
} lc_seal;

/* How much of a file's start is sure to hold its seal. */
size_t lc_seal_reach(uint64_t file_size);
/* `out` borrows from `head`. Fails if the seal is of a newer format. */
LC_MUST_USE lc_status lc_seal_find(lc_ctx *cx, const char *location, lc_str head, lc_seal *out);
/* `part` lies at `offset` in the file. Checks the file's size, and each block that the part holds
 * whole. Returns what is wrong, or NULL. */
const char *lc_seal_check(const lc_seal *seal, uint64_t file_size, uint64_t offset, lc_str part);
/* Finds the seal of a whole file, and checks it. */
LC_MUST_USE lc_status lc_seal_check_file(lc_ctx *cx, const char *location, lc_str contents,
                                         const char **problem);
/* As lc_seal_check, for the first line alone, which comes without its newline. */
const char *lc_seal_check_line(const lc_seal *seal, lc_str line);
