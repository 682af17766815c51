/* donor.c: decides which chunks may be copied, and carries their metadata over. */
#include "parquet/write/donor.h"

#include "base/number.h"
#include "parquet/read/statistics.h"
#include "parquet/seal.h"

enum { MOST_INDEX_BYTES = 32 << 20 };

/* ---- Writers ---- */

/* Older releases of these wrote wrong statistics or chunk sizes, or pages that depend on the page
 * before, and readers make up for that by the name in the footer. */
static const struct {
    const char *prefix;
    int64_t major, minor;
    bool counts_outer_nulls;
} sound_writers[] = {
    {"lochan version ", 0, 0, true},
    {"delta-rs version ", 0, 0, true},
    {"parquet-rs version ", 30, 0, true},
    {"parquet-mr version ", 1, 10, true},
    {"parquet-cpp-arrow version ", 4, 0, false},
};

static int64_t take_number(lc_str *text)
{
    size_t digits = 0;
    int64_t number;
    while (digits < text->size && lc_is_digit(text->data[digits]))
        digits++;
    if (!lc_parse_int64((lc_str){text->data, digits}, &number))
        return 0;
    digits += digits < text->size;
    *text = (lc_str){text->data + digits, text->size - digits};
    return number;
}

static bool is_from_sound_writer(lc_parquet_donor *donor)
{
    const lc_pq_footer *footer = &donor->file->base.footer;
    for (size_t i = 0; i < LC_COUNT(sound_writers) && !footer->is_encrypted; i++) {
        if (!lc_str_starts_with(footer->created_by, sound_writers[i].prefix))
            continue;
        size_t skipped = strlen(sound_writers[i].prefix);
        lc_str version = {footer->created_by.data + skipped, footer->created_by.size - skipped};
        int64_t major = take_number(&version), minor = take_number(&version);
        donor->counts_outer_nulls = sound_writers[i].counts_outer_nulls;
        return major > sound_writers[i].major ||
               (major == sound_writers[i].major && minor >= sound_writers[i].minor);
    }
    return false;
}

/* ---- Leaves ---- */

static bool has_same_values(const lc_pqr_file *file, const lc_pqr_node *node,
                            const lc_pq_written_leaf *leaf)
{
    const lc_type *type = leaf->field->type;
    bool is_timestamp = type->kind == LC_TIMESTAMP || type->kind == LC_TIMESTAMP_NTZ;
    if (!node->is_leaf || node->refusal || node->element->type != leaf->physical ||
        !lc_type_equal(node->field.type, type))
        return false;
    if (leaf->physical == LC_PQ_FIXED_LEN_BYTE_ARRAY)
        return (size_t)node->element->type_length == leaf->plain_size;
    if (is_timestamp && node->logical.unit != LC_PQ_MICROS)
        return false;
    return !file->julian || !(is_timestamp || type->kind == LC_DATE);
}

/* Follows the leaf's steps through the file, for as long as the levels agree. */
static const lc_pqr_node *find_source(const lc_parquet_donor *donor, const lc_pq_written_leaf *leaf)
{
    const lc_pqr_binding *binding = &donor->projection.root;
    const lc_pqr_node *node = binding->node;
    unsigned defined = 0, repetition = 0;
    for (size_t i = 0; i < leaf->depth; i++) {
        const lc_pq_step *step = &leaf->steps[i];
        bool repeats = lc_type_layout(binding->type) == LC_AS_LIST;
        if (binding->type->kind == LC_VARIANT) {
            bool is_shredded = node->child_count != 2;
            node = is_shredded || lc_pqr_node_child(node, "typed_value")
                       ? NULL
                       : lc_pqr_node_child(node, step->field->name);
        } else {
            binding = &binding->children[step->index];
            node = binding->node;
        }
        defined += (unsigned)repeats + step->optional;
        repetition += repeats;
        if (!node || node->defined != defined || node->repetition != repetition)
            return NULL;
    }
    return has_same_values(donor->file, node, leaf) ? node : NULL;
}

static lc_status fetch_indexes(lc_ctx *cx, lc_parquet_donor *donor)
{
    const lc_pq_footer *footer = &donor->file->base.footer;
    int64_t first = INT64_MAX, end = 0;
    for (size_t group = 0; group < footer->row_groups.count; group++) {
        const lc_pq_row_group *entry = &footer->row_groups.items[group];
        for (size_t i = 0; i < 2 * entry->columns.count; i++) {
            lc_pq_place place = lc_pq_index_place(&entry->columns.items[i / 2],
                                                  i % 2 ? LC_PQ_COLUMN_INDEX : LC_PQ_OFFSET_INDEX);
            if (place.size > 0 && lc_pqr_file_holds(donor->file, place.offset, place.size)) {
                first = LC_MIN(first, place.offset);
                end = LC_MAX(end, place.offset + place.size);
            }
        }
    }
    if (end == 0 || end - first > MOST_INDEX_BYTES)
        return LC_OK;
    return lc_pqr_fetch(cx, donor->file, (uint64_t)first, (size_t)(end - first), &donor->indexes);
}

static void donor_destroy(void *object)
{
    lc_parquet_donor *donor = object;
    lc_pqr_extent_release(&donor->indexes);
    lc_arena_release(&donor->arena);
    lc_drop(donor->file);
}

lc_status lc_parquet_donor_open(lc_ctx *cx, lc_parquet_file *file, const lc_type *schema,
                                const lc_parquet_write_options *options, bool by_id,
                                bool same_codec, lc_parquet_donor **out)
{
    SCOPED_BLOCK lc_parquet_donor *donor = NULL;
    TRY(LC_ALLOC_OBJECT(cx, donor_destroy, &donor));
    *donor = (lc_parquet_donor){lc_retain(file), .codec = lc_pq_codec_of(options->codec),
                                .same_codec = same_codec};
    lc_arena *arena = &donor->arena;
    TRY(lc_pq_layout_make(cx, arena, schema, options, &donor->layout));
    TRY_CTX(cx, lc_pqr_project(cx, arena, donor->file, schema, by_id, &donor->projection),
            "reading \"%s\"", file->input->location);
    TRY(LC_NEW(cx, arena, schema->field_count + 1, &donor->first_leaves));
    TRY(LC_NEW(cx, arena, donor->layout.leaves.count, &donor->sources));
    bool is_sound = is_from_sound_writer(donor);
    for (size_t i = 0; i < donor->layout.leaves.count; i++) {
        const lc_pq_written_leaf *leaf = &donor->layout.leaves.items[i];
        donor->first_leaves[leaf->steps[0].index + 1] = i + 1;
        donor->sources[i] = is_sound ? find_source(donor, leaf) : NULL;
    }
    if (is_sound)
        TRY(fetch_indexes(cx, donor));
    *out = LC_MOVE(&donor);
    return LC_OK;
}

/* ---- Chunks ---- */

static const lc_pq_row_group *entry_of(const lc_parquet_donor *donor, size_t group)
{
    return &donor->file->base.footer.row_groups.items[group];
}

const lc_pq_chunk *lc_pq_donor_chunk(const lc_parquet_donor *donor, size_t group, size_t leaf)
{
    return &entry_of(donor, group)->columns.items[donor->sources[leaf]->column];
}

static bool has_bloom(const lc_parquet_donor *donor, const lc_pq_column_meta *meta)
{
    return meta->bloom_filter_length > 0 &&
           lc_pqr_file_holds(donor->file, meta->bloom_filter_offset, meta->bloom_filter_length);
}

/* The others are not read by every engine. */
static bool is_common(lc_pq_codec codec)
{
    return codec == LC_PQ_UNCOMPRESSED || codec == LC_PQ_SNAPPY || codec == LC_PQ_GZIP ||
           codec == LC_PQ_ZSTD || codec == LC_PQ_LZ4_RAW;
}

static bool can_copy(const lc_parquet_donor *donor, size_t group, size_t index)
{
    if (!donor->sources[index])
        return false;
    const lc_pq_written_leaf *leaf = &donor->layout.leaves.items[index];
    const lc_pq_chunk *chunk = lc_pq_donor_chunk(donor, group, index);
    const lc_pq_column_meta *meta = &chunk->meta;
    int64_t start = lc_pq_chunk_start(meta), rows = entry_of(donor, group)->num_rows;
    return chunk->has_meta && !chunk->is_encrypted && chunk->file_path.size == 0 &&
           meta->type == leaf->physical &&
           (donor->same_codec ? meta->codec == donor->codec : is_common(meta->codec)) &&
           lc_pqr_file_holds(donor->file, start, meta->total_compressed_size) &&
           meta->data_page_offset >= start &&
           meta->data_page_offset - start < meta->total_compressed_size &&
           meta->total_uncompressed_size >= 0 && meta->total_uncompressed_size < INT64_C(1) << 40 &&
           (leaf->max_repetition ? meta->num_values >= rows : meta->num_values == rows) &&
           !leaf->is_tuned && (!leaf->has_bloom || has_bloom(donor, meta));
}

lc_parquet_offer lc_parquet_donor_offer(const lc_parquet_donor *donor, size_t group, size_t column)
{
    const lc_pq_row_group *entry = entry_of(donor, group);
    const lc_pqr_binding *binding = &donor->projection.root.children[column];
    const int64_t most = INT64_C(1) << 40; /* keeps the sums from overflowing */
    lc_parquet_offer offer = {true, 0, (uint64_t)LC_MIN(entry->num_rows, most) * sizeof(int64_t)};
    for (size_t i = donor->first_leaves[column]; i < donor->first_leaves[column + 1]; i++)
        offer.can_copy &= can_copy(donor, group, i);
    for (size_t i = 0; i < binding->leaf_count; i++) {
        const lc_pqr_node *node = donor->projection.leaves.items[binding->first_leaf + i].node;
        const lc_pq_column_meta *meta = &entry->columns.items[node->column].meta;
        uint64_t values = (uint64_t)LC_MIN(LC_MAX(meta->num_values, 0), most);
        offer.stored += (uint64_t)LC_MIN(LC_MAX(meta->total_compressed_size, 0), most);
        offer.decoded += (uint64_t)LC_MIN(LC_MAX(meta->total_uncompressed_size, 0), most) +
                         values * lc_type_width(node->field.type);
    }
    return offer;
}

/* ---- Statistics ---- */

static bool parse_bound(const lc_pq_written_leaf *leaf, lc_str bound, lc_pq_value *out)
{
    if (!bound.data)
        return false;
    if (leaf->layout == LC_AS_VIEW) {
        out->view = lc_view_make(bound.data, bound.size);
        return leaf->field->type->kind != LC_STRING || lc_utf8_valid_prefix(bound) == bound.size;
    }
    if (bound.size != leaf->plain_size)
        return false;
    if (leaf->layout != LC_AS_I128) {
        memcpy(out, bound.data, bound.size);
        return leaf->physical != LC_PQ_BOOLEAN || out->boolean <= 1;
    }
    lc_u128 bits = bound.data[0] & 0x80 ? ~(lc_u128)0 : 0;
    for (size_t i = 0; i < bound.size; i++)
        bits = bits << 8 | (uint8_t)bound.data[i];
    out->i128 = (lc_i128)bits;
    return true;
}

static lc_pqr_facts facts_of(const lc_parquet_donor *donor, size_t group, size_t leaf)
{
    return lc_pqr_chunk_facts(donor->file, donor->sources[leaf], entry_of(donor, group));
}

bool lc_pq_donor_summary(const lc_parquet_donor *donor, size_t group, size_t index,
                         lc_pq_encoded_chunk *out)
{
    const lc_pq_written_leaf *leaf = &donor->layout.leaves.items[index];
    const lc_pq_column_meta *meta = &lc_pq_donor_chunk(donor, group, index)->meta;
    int64_t nulls = meta->statistics.has_null_count ? meta->statistics.null_count : -1;
    *out = (lc_pq_encoded_chunk){0};
    if (!leaf->summary_depth)
        return true;
    if (nulls < 0 || nulls > meta->num_values || (leaf->depth > 1 && !donor->counts_outer_nulls))
        return false;
    if (leaf->max_repetition)
        return nulls == 0;
    out->summary_null_count = nulls;
    if (leaf->summary_depth < leaf->depth || nulls == meta->num_values)
        return true;
    lc_pqr_facts facts = facts_of(donor, group, index);
    lc_pq_extremes *extremes = &out->extremes;
    extremes->has_values = (facts.no_nans || !lc_is_floating(leaf->field->type)) &&
                           parse_bound(leaf, facts.min, &extremes->min) &&
                           parse_bound(leaf, facts.max, &extremes->max) &&
                           lc_pq_value_compare(leaf->layout, &extremes->min, &extremes->max) <= 0;
    return extremes->has_values;
}

/* ---- Moving ---- */

/* Makes a list's items, or a string's, the arena's. */
static lc_status keep_items(lc_ctx *cx, lc_arena *arena, void *variable, size_t size)
{
    const void *items;
    char *copy;
    memcpy(&items, variable, sizeof items);
    if (!items)
        return LC_OK;
    TRY(LC_NEW(cx, arena, size + 1, &copy));
    memcpy(copy, items, size);
    memcpy(variable, &copy, sizeof copy);
    return LC_OK;
}

#define KEEP_LIST(cx, arena, list) \
    keep_items(cx, arena, &(list)->items, (list)->count * sizeof *(list)->items)

static lc_status move_statistics(lc_ctx *cx, lc_arena *arena, const lc_pq_written_leaf *leaf,
                                 lc_pqr_facts facts, const lc_pq_extremes *known,
                                 lc_pq_statistics *statistics)
{
    bool has_bounds = facts.min.data && facts.max.data && !known->has_nan;
    statistics->min = statistics->max = (lc_str){0};
    statistics->min_value = has_bounds ? facts.min : (lc_str){0};
    statistics->max_value = has_bounds ? facts.max : (lc_str){0};
    statistics->has_is_min_value_exact &= has_bounds;
    statistics->has_is_max_value_exact &= has_bounds;
    if (lc_is_floating(leaf->field->type)) {
        statistics->has_nan_count = facts.no_nans || (known->has_values && !known->has_nan);
        statistics->nan_count = 0;
    }
    TRY(keep_items(cx, arena, &statistics->min_value.data, statistics->min_value.size));
    return keep_items(cx, arena, &statistics->max_value.data, statistics->max_value.size);
}

/* A count that the donor's writer may have got wrong would be trusted under our name. */
static void correct_null_count(const lc_parquet_donor *donor, const lc_pq_written_leaf *leaf,
                               const lc_pq_encoded_chunk *known, lc_pq_statistics *statistics)
{
    if (leaf->depth == 1 || donor->counts_outer_nulls)
        return;
    statistics->has_null_count = leaf->summary_depth == leaf->depth;
    statistics->null_count = known->summary_null_count;
}

/* Empty if the index is absent, or fails its checksum. */
static lc_str index_bytes(const lc_parquet_donor *donor, const lc_pq_chunk *chunk,
                          lc_pq_index_kind kind)
{
    const lc_pqr_extent *all = &donor->indexes;
    lc_pq_place place = lc_pq_index_place(chunk, kind);
    if (place.size <= 0 || place.offset < 0 ||
        !lc_pqr_extent_holds(all, (uint64_t)place.offset, (size_t)place.size))
        return (lc_str){0};
    lc_str bytes = {(const char *)all->data + ((uint64_t)place.offset - all->offset),
                    (size_t)place.size};
    return lc_pq_index_is_sound(chunk, kind, bytes) ? bytes : (lc_str){0};
}

/* Leaves `out` empty if the index is absent or damaged. */
static lc_status move_offsets(lc_ctx *cx, lc_arena *arena, const lc_parquet_donor *donor,
                              const lc_pq_chunk *chunk, int64_t start, lc_str *out)
{
    SCOPED(lc_arena) scratch = {0};
    lc_str bytes = index_bytes(donor, chunk, LC_PQ_OFFSET_INDEX);
    lc_pq_offset_index index = {0};
    if (bytes.size == 0)
        return LC_OK;
    lc_thrift_outcome outcome =
        lc_thrift_read(cx, &scratch, &lc_pq_offset_index_thrift, &bytes, &index);
    if (outcome != LC_THRIFT_DONE || index.page_locations.count == 0)
        return outcome == LC_THRIFT_NO_MEMORY ? LC_NO_MEMORY : LC_OK;
    int64_t from = lc_pq_chunk_start(&chunk->meta);
    for (size_t i = 0; i < index.page_locations.count; i++) {
        lc_pq_page_location *page = &index.page_locations.items[i];
        if (page->offset < from ||
            page->offset - from > chunk->meta.total_compressed_size - page->compressed_page_size)
            return LC_OK;
        page->offset += start - from;
    }
    return lc_pq_serialize(cx, arena, &lc_pq_offset_index_thrift, &index, out);
}

lc_status lc_pq_donor_move(lc_ctx *cx, lc_arena *arena, const lc_parquet_donor *donor, size_t group,
                           size_t leaf, const lc_pq_encoded_chunk *known, int64_t start,
                           lc_pq_moved_chunk *out)
{
    const lc_pq_chunk *chunk = lc_pq_donor_chunk(donor, group, leaf);
    const lc_pq_column_meta *old = &chunk->meta;
    int64_t from = lc_pq_chunk_start(old);
    *out = (lc_pq_moved_chunk){{
        .type = old->type,
        .codec = old->codec,
        .encodings = old->encodings,
        .num_values = old->num_values,
        .total_uncompressed_size = old->total_uncompressed_size,
        .total_compressed_size = old->total_compressed_size,
        .data_page_offset = old->data_page_offset - from + start,
        .dictionary_page_offset = lc_pq_names_dictionary(old) ? start : 0,
        .bloom_filter_length = has_bloom(donor, old) ? old->bloom_filter_length : 0,
        .has_statistics = old->has_statistics,
        .statistics = old->statistics,
        .encoding_stats = old->encoding_stats,
    }};
    out->sums = (lc_pq_chunk_sums){chunk->sums.headers, chunk->sums.bloom};
    TRY(keep_items(cx, arena, &out->sums.headers.data, out->sums.headers.size));
    TRY(keep_items(cx, arena, &out->sums.bloom.data, out->sums.bloom.size));
    TRY(KEEP_LIST(cx, arena, &out->meta.encodings));
    TRY(KEEP_LIST(cx, arena, &out->meta.encoding_stats));
    const lc_pq_written_leaf *written = &donor->layout.leaves.items[leaf];
    TRY(move_statistics(cx, arena, written, facts_of(donor, group, leaf), &known->extremes,
                        &out->meta.statistics));
    correct_null_count(donor, written, known, &out->meta.statistics);
    TRY(move_offsets(cx, arena, donor, chunk, start, &out->offset_index));
    /* The pages' bounds are in the same order as the chunk's, and hide the same NaNs. */
    if (!out->offset_index.size || !out->meta.statistics.min_value.data ||
        !old->statistics.min_value.data)
        return LC_OK;
    out->column_index = index_bytes(donor, chunk, LC_PQ_COLUMN_INDEX);
    return keep_items(cx, arena, &out->column_index.data, out->column_index.size);
}
