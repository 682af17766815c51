/* metadata.h: the structures of parquet.thrift as plain C, for reading and writing alike:
 *
 *     lc_thrift_write(&bytes, &lc_pq_footer_thrift, &footer);
 *
 * Names follow the specification. A zeroed struct has none of its optional fields. One without a
 * has_ flag is absent when it is 0, an empty list, or a string whose data is NULL. A struct that
 * was read may hold any number in an enum, a size or an offset.
 */
#pragma once

#include "base/thrift.h"

#define LC_PQ_MAGIC "PAR1"
enum { LC_PQ_MAGIC_SIZE = sizeof LC_PQ_MAGIC - 1 };

typedef enum {
    LC_PQ_BOOLEAN,
    LC_PQ_INT32,
    LC_PQ_INT64,
    LC_PQ_INT96,
    LC_PQ_FLOAT,
    LC_PQ_DOUBLE,
    LC_PQ_BYTE_ARRAY,
    LC_PQ_FIXED_LEN_BYTE_ARRAY,
} lc_pq_physical;

typedef enum { LC_PQ_REQUIRED, LC_PQ_OPTIONAL, LC_PQ_REPEATED } lc_pq_repetition;

typedef enum {
    LC_PQ_CONVERTED_UTF8,
    LC_PQ_CONVERTED_MAP,
    LC_PQ_CONVERTED_MAP_KEY_VALUE,
    LC_PQ_CONVERTED_LIST,
    LC_PQ_CONVERTED_ENUM,
    LC_PQ_CONVERTED_DECIMAL,
    LC_PQ_CONVERTED_DATE,
    LC_PQ_CONVERTED_TIME_MILLIS,
    LC_PQ_CONVERTED_TIME_MICROS,
    LC_PQ_CONVERTED_TIMESTAMP_MILLIS,
    LC_PQ_CONVERTED_TIMESTAMP_MICROS,
    LC_PQ_CONVERTED_UINT_8,
    LC_PQ_CONVERTED_UINT_16,
    LC_PQ_CONVERTED_UINT_32,
    LC_PQ_CONVERTED_UINT_64,
    LC_PQ_CONVERTED_INT_8,
    LC_PQ_CONVERTED_INT_16,
    LC_PQ_CONVERTED_INT_32,
    LC_PQ_CONVERTED_INT_64,
    LC_PQ_CONVERTED_JSON,
    LC_PQ_CONVERTED_BSON,
    LC_PQ_CONVERTED_INTERVAL,
} lc_pq_converted;

typedef enum {
    LC_PQ_LOGICAL_NONE,
    LC_PQ_LOGICAL_STRING,
    LC_PQ_LOGICAL_MAP,
    LC_PQ_LOGICAL_LIST,
    LC_PQ_LOGICAL_ENUM,
    LC_PQ_LOGICAL_DECIMAL,
    LC_PQ_LOGICAL_DATE,
    LC_PQ_LOGICAL_TIME,
    LC_PQ_LOGICAL_TIMESTAMP,
    LC_PQ_LOGICAL_INTEGER = 10,
    LC_PQ_LOGICAL_UNKNOWN, /* always NULL */
    LC_PQ_LOGICAL_JSON,
    LC_PQ_LOGICAL_BSON,
    LC_PQ_LOGICAL_UUID,
    LC_PQ_LOGICAL_FLOAT16,
    LC_PQ_LOGICAL_VARIANT,
    LC_PQ_LOGICAL_GEOMETRY,
    LC_PQ_LOGICAL_GEOGRAPHY,
} lc_pq_logical_kind;

typedef enum { LC_PQ_MILLIS = 1, LC_PQ_MICROS, LC_PQ_NANOS } lc_pq_time_unit;

typedef enum {
    LC_PQ_PLAIN,
    LC_PQ_PLAIN_DICTIONARY = 2,
    LC_PQ_RLE,
    LC_PQ_BIT_PACKED,
    LC_PQ_DELTA_BINARY_PACKED,
    LC_PQ_DELTA_LENGTH_BYTE_ARRAY,
    LC_PQ_DELTA_BYTE_ARRAY,
    LC_PQ_RLE_DICTIONARY,
    LC_PQ_BYTE_STREAM_SPLIT,
    LC_PQ_ALP,
} lc_pq_encoding;

/* Whether a data page of this encoding holds dictionary codes. */
static inline bool lc_pq_is_coded(lc_pq_encoding encoding)
{
    return encoding == LC_PQ_PLAIN_DICTIONARY || encoding == LC_PQ_RLE_DICTIONARY;
}

/* The bits that levels or codes up to `greatest` take. */
static inline unsigned lc_pq_bits_for(uint32_t greatest)
{
    return greatest ? 32 - (unsigned)__builtin_clz(greatest) : 0;
}

typedef enum {
    LC_PQ_UNCOMPRESSED,
    LC_PQ_SNAPPY,
    LC_PQ_GZIP,
    LC_PQ_LZO,
    LC_PQ_BROTLI,
    LC_PQ_LZ4,
    LC_PQ_ZSTD,
    LC_PQ_LZ4_RAW,
} lc_pq_codec;

typedef enum {
    LC_PQ_DATA_PAGE,
    LC_PQ_INDEX_PAGE,
    LC_PQ_DICTIONARY_PAGE,
    LC_PQ_DATA_PAGE_V2,
} lc_pq_page_type;

typedef enum { LC_PQ_UNORDERED, LC_PQ_ASCENDING, LC_PQ_DESCENDING } lc_pq_boundary_order;

typedef enum {
    LC_PQ_TYPE_ORDER = 1,
    LC_PQ_IEEE_754_TOTAL_ORDER,
    LC_PQ_INT96_TIMESTAMP_ORDER,
} lc_pq_column_order;

typedef LC_LIST(int64_t) lc_pq_counts;
typedef LC_LIST(lc_str) lc_pq_strings;

/* ---- The schema ---- */

/* The members of the union lie side by side. */
typedef struct {
    lc_pq_logical_kind kind;
    int32_t scale, precision; /* DECIMAL */
    bool is_adjusted_to_utc;  /* TIME, TIMESTAMP */
    lc_pq_time_unit unit;
    int32_t bit_width; /* INTEGER */
    bool is_signed;
    int32_t specification_version; /* VARIANT */
} lc_pq_logical;

typedef struct {
    lc_str name;
    lc_pq_physical type;
    lc_pq_repetition repetition;
    lc_pq_converted converted_type;
    int32_t type_length, num_children, scale, precision, field_id;
    bool has_type, has_repetition, has_converted_type, has_scale, has_field_id;
    lc_pq_logical logical;
} lc_pq_schema_element;

/* ---- Row groups ---- */

typedef struct {
    lc_str key, value;
} lc_pq_key_value;
typedef LC_LIST(lc_pq_key_value) lc_pq_key_values;

typedef struct {
    lc_str min, max; /* deprecated: in signed order, whatever the type */
    lc_str min_value, max_value;
    int64_t null_count, distinct_count, nan_count;
    bool has_null_count, has_distinct_count, has_nan_count;
    bool is_min_value_exact, is_max_value_exact;
    bool has_is_min_value_exact, has_is_max_value_exact;
} lc_pq_statistics;

typedef struct {
    int64_t unencoded_byte_array_data_bytes;
    bool has_unencoded_byte_array_data_bytes;
    lc_pq_counts repetition_level_histogram, definition_level_histogram;
} lc_pq_size_statistics;

typedef struct {
    lc_pq_page_type page_type;
    lc_pq_encoding encoding;
    int32_t count;
} lc_pq_encoding_stats;

typedef struct {
    lc_pq_physical type;
    lc_pq_codec codec;
    LC_LIST(lc_pq_encoding) encodings;
    lc_pq_strings path_in_schema;
    int64_t num_values, total_uncompressed_size, total_compressed_size;
    lc_pq_key_values key_value_metadata;
    int64_t data_page_offset, index_page_offset, dictionary_page_offset, bloom_filter_offset;
    int32_t bloom_filter_length;
    bool has_statistics, has_size_statistics;
    lc_pq_statistics statistics;
    lc_pq_size_statistics size_statistics;
    LC_LIST(lc_pq_encoding_stats) encoding_stats;
} lc_pq_column_meta;

/* Not in parquet.thrift: see seal.h. An empty list or a zero says nothing. */
typedef struct {
    lc_str headers, bloom;
    uint32_t offset_index, column_index;
} lc_pq_chunk_sums;

typedef struct {
    lc_str file_path;
    int64_t file_offset, offset_index_offset, column_index_offset;
    int32_t offset_index_length, column_index_length;
    bool has_meta, is_encrypted;
    lc_pq_column_meta meta;
    lc_pq_chunk_sums sums;
} lc_pq_chunk;

/* Where the first page of a chunk lies. It takes total_compressed_size bytes from there. */
static inline int64_t lc_pq_chunk_start(const lc_pq_column_meta *meta)
{
    int64_t dictionary = meta->dictionary_page_offset, data = meta->data_page_offset;
    return dictionary > 0 && (dictionary < data || data == 0) ? dictionary : data;
}

/* Whether the footer tells of a dictionary page. Some writers have one and do not. */
static inline bool lc_pq_names_dictionary(const lc_pq_column_meta *meta)
{
    return lc_pq_chunk_start(meta) != meta->data_page_offset;
}

/* The two halves of a chunk's page index. */
typedef enum { LC_PQ_OFFSET_INDEX, LC_PQ_COLUMN_INDEX } lc_pq_index_kind;

typedef struct {
    int64_t offset, size;
} lc_pq_place;

static inline lc_pq_place lc_pq_index_place(const lc_pq_chunk *chunk, lc_pq_index_kind kind)
{
    return kind == LC_PQ_COLUMN_INDEX
               ? (lc_pq_place){chunk->column_index_offset, chunk->column_index_length}
               : (lc_pq_place){chunk->offset_index_offset, chunk->offset_index_length};
}

typedef struct {
    int32_t column_idx;
    bool descending, nulls_first;
} lc_pq_sorting_column;

typedef struct {
    LC_LIST(lc_pq_chunk) columns;
    int64_t total_byte_size, num_rows, file_offset, total_compressed_size;
    LC_LIST(lc_pq_sorting_column) sorting_columns;
    int32_t ordinal; /* 16 bits */
    bool has_ordinal;
} lc_pq_row_group;

/* FileMetaData. */
typedef struct {
    int32_t version;
    LC_LIST(lc_pq_schema_element) schema;
    int64_t num_rows;
    LC_LIST(lc_pq_row_group) row_groups;
    lc_pq_key_values key_value_metadata;
    lc_str created_by;
    LC_LIST(lc_pq_column_order) column_orders;
    bool is_encrypted;
} lc_pq_footer;

/* ---- Pages ---- */

/* The statistics that old writers put in page headers are passed over. */
typedef struct {
    int32_t num_values;
    lc_pq_encoding encoding, definition_level_encoding, repetition_level_encoding;
} lc_pq_data_page;

typedef struct {
    int32_t num_values;
    lc_pq_encoding encoding;
    bool is_sorted;
} lc_pq_dictionary_page;

typedef struct {
    int32_t num_values, num_nulls, num_rows;
    lc_pq_encoding encoding;
    int32_t definition_levels_byte_length, repetition_levels_byte_length;
    bool is_compressed, has_is_compressed; /* absent means true */
} lc_pq_data_page_v2;

typedef struct {
    lc_pq_page_type type;
    int32_t uncompressed_page_size, compressed_page_size, crc;
    bool has_crc, has_data, has_dictionary, has_data_v2;
    lc_pq_data_page data;
    lc_pq_dictionary_page dictionary;
    lc_pq_data_page_v2 data_v2;
} lc_pq_page_header;

/* ---- The page index and bloom filters ---- */

typedef struct {
    int64_t offset, first_row_index;
    int32_t compressed_page_size; /* with the header */
} lc_pq_page_location;

typedef struct {
    LC_LIST(lc_pq_page_location) page_locations;
    lc_pq_counts unencoded_byte_array_data_bytes;
} lc_pq_offset_index;

typedef struct {
    LC_LIST(bool) null_pages;
    lc_pq_strings min_values, max_values;
    lc_pq_boundary_order boundary_order;
    lc_pq_counts null_counts, repetition_level_histograms, definition_level_histograms, nan_counts;
} lc_pq_column_index;

/* Each of the three unions has one member so far: split blocks, XXH64, no compression. */
enum { LC_PQ_BLOOM_STANDARD = 1 };
typedef struct {
    int32_t num_bytes, algorithm, hash, compression;
} lc_pq_bloom_header;

enum { LC_PQ_BLOOM_BLOCK_SIZE = 32 };

/* The block of eight words that a hash (XXH64 of the plain value, seed 0) falls in. */
static inline size_t lc_pq_bloom_block(uint64_t hash, size_t blocks)
{
    return (size_t)((hash >> 32) * blocks >> 32);
}

/* The bit that the hash sets in one word of its block. */
static inline uint32_t lc_pq_bloom_bit(uint64_t hash, size_t word)
{
    static const uint32_t salts[8] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                      0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    return UINT32_C(1) << ((uint32_t)hash * salts[word] >> 27);
}

extern const lc_thrift_type lc_pq_footer_thrift, lc_pq_page_header_thrift,
    lc_pq_offset_index_thrift, lc_pq_column_index_thrift, lc_pq_bloom_header_thrift;
