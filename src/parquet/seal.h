/* seal.h: checksums of all that the CRCs of pages leave out: the footer, the pages' headers, the
 * page index and bloom filters.
 *
 * They lie just before the footer, in bytes that nothing points to, so other engines neither see
 * nor copy them. All numbers have 32 bits, little-endian, and all sums are CRC-32:
 *
 *     for each chunk of each row group:
 *         the sums of its offset index and of its column index; the sizes of the two lists
 *         the sums of its page headers, ascending
 *         the sums of each 4 KiB of its bloom filter's bits
 *     the size of all that; the sum of all that and the footer; the size of the footer
 *     the version of this format; "LOCHSEAL"
 *
 * A chunk's lists do not depend on where it lies, so they are copied with it. They are empty for a
 * chunk that came from a file without a seal. A footer of another size than the seal states was put
 * there by another program, and the file then counts as not sealed.
 */
#pragma once

#include "parquet/metadata.h"

enum { LC_PQ_SEAL_END_SIZE = 24, LC_PQ_BLOOM_PIECE = 4 << 10 };

uint32_t lc_pq_sum(lc_str bytes);

/* `parts` are a header and a body for each page. */
LC_MUST_USE lc_status lc_pq_sum_headers(lc_ctx *cx, lc_arena *arena, const lc_str *parts,
                                        size_t pages, lc_str *out);
LC_MUST_USE lc_status lc_pq_sum_bloom(lc_ctx *cx, lc_arena *arena, lc_str bits, lc_str *out);
/* Appends the seal and then the footer. Returns the footer's size. */
size_t lc_pq_write_sealed_footer(lc_bytes *out, const lc_pq_footer *footer);

/* `end` is the LC_PQ_SEAL_END_SIZE bytes before the footer. `size` is that of the whole seal, or 0
 * if there is none. Fails if it is of a newer format. */
LC_MUST_USE lc_status lc_pq_seal_find(lc_ctx *cx, const uint8_t *end, size_t footer_size,
                                      uint64_t *size);
/* The footer follows the seal in memory. */
bool lc_pq_seal_matches(lc_str seal, size_t footer_size);
/* Gives each chunk its sums, which borrow from the seal. False if they do not fit the footer. */
bool lc_pq_seal_apply(lc_str seal, lc_pq_footer *footer);

/* These pass whatever has no sum. */
bool lc_pq_header_is_sound(const lc_pq_chunk *chunk, lc_str header);
bool lc_pq_index_is_sound(const lc_pq_chunk *chunk, lc_pq_index_kind kind, lc_str index);
/* `bits` are whole pieces, from `offset` in the filter's bits on. */
bool lc_pq_bloom_is_sound(const lc_pq_chunk *chunk, size_t offset, lc_str bits);
