/* Appends three rows from Arrow arrays to the table ./readings, and creates it if need be.
 * A real program would have nanoarrow or another Arrow library make the stream. */
#include <stdio.h>

#include <lochan.h>

static const int64_t ids[] = {1, 2, 3};
static const double values[] = {20.5, 21.0, 19.25};

/* Everything here is static, so there is nothing to free. */
static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    static struct ArrowSchema id = {"l", "id", .release = release_schema},
                              value = {"g", "value", .release = release_schema},
                              *columns[] = {&id, &value};
    (void)stream;
    *out = (struct ArrowSchema){"+s", "", .n_children = 2, .children = columns,
                                .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const void *no_nulls[] = {NULL}, *id_buffers[] = {NULL, ids},
                      *value_buffers[] = {NULL, values};
    static struct ArrowArray id = {3, .n_buffers = 2, .buffers = id_buffers,
                                   .release = release_array},
                             value = {3, .n_buffers = 2, .buffers = value_buffers,
                                      .release = release_array},
                             *columns[] = {&id, &value};
    int *batches_left = stream->private_data;
    *out = (struct ArrowArray){3, .n_buffers = 1, .n_children = 2, .buffers = no_nulls,
                               .children = columns};
    if ((*batches_left)-- > 0) /* an array that cannot be released marks the end */
        out->release = release_array;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

int main(void)
{
    int batches_left = 1;
    struct ArrowArrayStream rows = {get_schema, get_next, get_last_error, release_stream,
                                    &batches_left};
    lochan_engine *engine = NULL;
    lochan_connection *connection = NULL;
    lochan_table *table = NULL;
    lochan_result *result = NULL;
    lochan_error *error = NULL;

    int failed = lochan_engine_open(NULL, &engine, &error) ||
                 lochan_connection_open(engine, NULL, &connection, &error) ||
                 lochan_table_open(connection, "./readings", &table, &error) ||
                 lochan_table_write(connection, table, &rows, NULL, &result, &error);
    if (failed)
        (void)fprintf(stderr, "[%s] %s\n", error->error_class, error->message);
    else
        printf("committed version %lld\n", (long long)lochan_result_commit(result)->version);

    lochan_error_free(error);
    lochan_result_close(result);
    lochan_table_close(table);
    lochan_connection_close(connection);
    lochan_engine_close(engine);
    return failed;
}
