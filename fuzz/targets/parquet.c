/* parquet.c: a file is read whole, and then used in the way that the first byte chooses. */
#include "parquet_files.h"

#include "parquet/read/reader.h"
#include "vector/format.h"

enum { ONLY_READ, FILTER, PROJECT, REWRITE, USE_COUNT };
#define PATH "/t/f.parquet"

/* A value of the first column, as text. */
static lc_str sample(trial *t, lc_parquet_file *file)
{
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    SCOPED(lc_batch) batch = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(t->cx);
    if (!lc_parquet_read(t->cx, file, &(lc_parquet_request){file->schema}, &source) &&
        !lc_stream_open(t->cx, source, &stream) && !lc_stream_next(t->cx, stream, &batch) &&
        batch.rows)
        lc_format_value(&text, *batch.columns, batch.rows / 2, NULL);
    return lc_str_of(trial_text(t, (lc_str){text.data, LC_MIN(text.size, 1000)}));
}

/* These go through statistics, bloom filters, the page index, and the copying of chunks. */
static void use_in_sql(trial *t, lc_parquet_file *file, int use)
{
    const lc_field *first = file->schema->fields;
    lc_str value = sample(t, file);
    lc_label type = lc_type_name(t->cx, first->type);
    lochan_parameter parameter = {"x", value.data, value.size, type.text};
    lochan_sql_options options = {sizeof options, &parameter, !lc_is_nested(first->type)};
    SCOPED(lc_bytes) name = lc_bytes_make(t->cx);
    lc_name_print(&name, first->name);
    const char *column = trial_text(t, (lc_str){name.data, name.size});
    const char *script =
        use == FILTER
            ? trial_printf(t, "SELECT * FROM parquet.`" PATH "` WHERE %s %s", column,
                           options.parameter_count ? "= :x" : "IS NULL")
            : trial_printf(t,
                           "CONVERT TO DELTA parquet.`/t`; UPDATE delta.`/t` SET %s = NULL "
                           "WHERE %s IS NOT NULL; SELECT * FROM delta.`/t`",
                           column, column);
    run_sql(t, script, &options);
}

/* The last column alone, without some rows. */
static void project(trial *t, lc_parquet_file *file)
{
    SCOPED_BLOCK uint8_t *bits = NULL;
    SCOPED_BLOCK lc_source *source = NULL;
    lc_type last = {LC_STRUCT, .field_count = 1,
                    .fields = file->schema->fields + file->schema->field_count - 1};
    MUST(LC_ALLOC_ZEROED(t->cx, 32, &bits));
    memset(bits, 0xff, 7);
    bits[0] = bits[9] = 0x35;
    lc_parquet_request request = {&last, .row_index = true,
                                  .marks = {bits, LC_MIN(file->rows, 256)}};
    if (WORKS(lc_parquet_read(t->cx, file, &request, &source)))
        read_source(t, source, NULL);
}

static bool run(trial *t, lc_str input)
{
    SCOPED_BLOCK lc_input *opened = NULL;
    SCOPED_BLOCK lc_parquet_file *file = NULL;
    SCOPED_BLOCK lc_source *source = NULL;
    int use = (uint8_t)*input.data % USE_COUNT;
    files_put(PATH, after(input, 1));
    MUST(t->store->open(t->cx, t->store, PATH, &opened));
    if (!WORKS(lc_parquet_open(t->cx, opened, &file)))
        return false;
    bool is_read =
        WORKS(lc_parquet_read(t->cx, file, &(lc_parquet_request){file->schema}, &source)) &&
        read_source(t, source, NULL);
    if (trial_was_cut_short(t) || !file->schema->field_count)
        return is_read;
    if (use == PROJECT)
        project(t, file);
    else if (use == FILTER || (use == REWRITE && is_read))
        use_in_sql(t, file, use);
    return is_read;
}

static void take_file(trial *t, lc_str file)
{
    add_seed(t, ONLY_READ, file);
    add_seed(t, (int)(FILTER + file.size % (USE_COUNT - 1)), file);
}

static void seed(trial *t)
{
    make_parquet_files(t, take_file);
}

const fuzz_target parquet_target = {"parquet", run, seed, SHAPE_PARQUET, 1, 8192};
