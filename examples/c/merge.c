/* Upserts into the table that append.c makes. The source is the Arrow stream of another result. */
#include <stdio.h>

#include <lochan.h>

int main(void)
{
    const char *query = "SELECT * FROM VALUES (3L, 25.0D), (4L, 18.0D) AS t (id, value)";
    const char *merge = "MERGE INTO delta.`./readings` t USING changes s ON t.id = s.id "
                        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
    lochan_engine *engine = NULL;
    lochan_connection *connection = NULL;
    lochan_result *changes = NULL, *result = NULL;
    lochan_error *error = NULL;

    int failed = lochan_engine_open(NULL, &engine, &error) ||
                 lochan_connection_open(engine, NULL, &connection, &error) ||
                 lochan_sql(connection, query, NULL, &changes, &error);
    if (!failed) {
        struct ArrowArrayStream stream;
        lochan_input input = {.name = "changes", .stream = &stream};
        lochan_sql_options options = {.size = sizeof options, .inputs = &input, .input_count = 1};
        lochan_result_stream(changes, &stream);
        failed = lochan_sql(connection, merge, &options, &result, &error) != LOCHAN_OK;
    }
    if (failed)
        (void)fprintf(stderr, "[%s] %s\n", error->error_class, error->message);
    else
        puts(lochan_result_metrics(result));

    lochan_error_free(error);
    lochan_result_close(result);
    lochan_result_close(changes);
    lochan_connection_close(connection);
    lochan_engine_close(engine);
    return failed;
}
