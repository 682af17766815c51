#include "table/row_ids.h"

#include "log/actions.h"
#include "log/features.h"
#include "log/row_ids.h"
#include "vector/reshape.h"

bool lc_tracks_rows(const lc_definition *definition, lc_row_id_columns *out)
{
    static const char *const keys[LC_ROW_ID_COLUMNS] = {LC_ROW_ID_COLUMN_KEY,
                                                        LC_ROW_VERSION_COLUMN_KEY};
    for (size_t i = 0; i < LC_ROW_ID_COLUMNS; i++) {
        out->fields[i] =
            (lc_field){lc_pairs_get(&definition->metadata.properties, keys[i]), LC_TYPE(LC_LONG)};
        if (!out->fields[i].name)
            return false;
    }
    return lc_feature_is_on(definition, "rowTracking");
}

lc_fresh_ids lc_fresh_ids_at(const lc_batch *files, size_t row)
{
    lc_vector *const *action = files->columns[LC_FILE_ACTION]->children;
    return (lc_fresh_ids){{lc_long_or(action[LC_ADD_BASE_ROW_ID], row, -1),
                           lc_long_or(action[LC_ADD_ROW_COMMIT_VERSION], row, -1)}};
}

lc_status lc_row_ids_fill(lc_ctx *cx, const lc_fresh_ids *fresh, size_t column,
                          const lc_vector *stored, const lc_vector *positions, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    TRY(lc_vector_flatten(cx, stored, &flat));
    if (fresh->values[column] < 0 || !flat->validity) {
        *out = LC_MOVE(&flat);
        return LC_OK;
    }
    uint64_t first = (uint64_t)fresh->values[column], step = column == LC_ROW_ID;
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), flat->length, out));
    for (size_t row = 0; row < flat->length; row++)
        (*out)->i64[row] = lc_bit(flat->validity, row)
                               ? flat->i64[row]
                               : (int64_t)(first + step * (uint64_t)positions->i64[row]);
    return LC_OK;
}
