/* Prints the ids of the rows whose value is above 20, from the table that append.c makes. */
#include <stdio.h>

#include <lochan.h>

static lochan_status print_ids(lochan_result *result, lochan_error **error)
{
    for (;;) {
        struct ArrowArray batch;
        lochan_status status = lochan_result_next(result, &batch, error);
        if (status || !batch.release)
            return status;
        const struct ArrowArray *column = batch.children[0];
        const int64_t *ids = (const int64_t *)column->buffers[1] + column->offset + batch.offset;
        for (int64_t row = 0; row < batch.length; row++)
            printf("%lld\n", (long long)ids[row]);
        batch.release(&batch);
    }
}

int main(void)
{
    const char *columns[] = {"id"};
    lochan_parameter least = {"least", "20", 2, "DOUBLE"};
    lochan_scan_options options = {.size = sizeof options,
                                   .columns = columns,
                                   .column_count = 1,
                                   .filter = "value > :least",
                                   .parameters = &least,
                                   .parameter_count = 1};
    lochan_engine *engine = NULL;
    lochan_connection *connection = NULL;
    lochan_table *table = NULL;
    lochan_snapshot *snapshot = NULL;
    lochan_result *result = NULL;
    lochan_error *error = NULL;

    int failed = lochan_engine_open(NULL, &engine, &error) ||
                 lochan_connection_open(engine, NULL, &connection, &error) ||
                 lochan_table_open(connection, "./readings", &table, &error) ||
                 lochan_table_snapshot(connection, table, NULL, &snapshot, &error) ||
                 lochan_snapshot_scan(connection, snapshot, &options, &result, &error) ||
                 print_ids(result, &error);
    if (failed)
        (void)fprintf(stderr, "[%s] %s\n", error->error_class, error->message);

    lochan_error_free(error);
    lochan_result_close(result);
    lochan_snapshot_close(snapshot);
    lochan_table_close(table);
    lochan_connection_close(connection);
    lochan_engine_close(engine);
    return failed;
}
