/* Calls the second example of docs/c.md, on the table that the first one made. */
#include "lochan.h"

lochan_status delete_where(lochan_connection *connection, lochan_snapshot *snapshot,
                           const char *predicate, lochan_result **result, lochan_error **error);

int main(void)
{
    lochan_engine *engine = NULL;
    lochan_connection *connection = NULL;
    lochan_table *table = NULL;
    lochan_snapshot *snapshot = NULL, *after = NULL;
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    int failed = lochan_engine_open(NULL, &engine, &error) ||
                 lochan_connection_open(engine, NULL, &connection, &error) ||
                 lochan_table_open(connection, "./numbers", &table, &error) ||
                 lochan_table_snapshot(connection, table, NULL, &snapshot, &error) ||
                 delete_where(connection, snapshot, "id < 10", &result, &error) ||
                 lochan_result_snapshot(result, &after, &error) ||
                 lochan_snapshot_version(after) != 1;
    lochan_error_free(error);
    lochan_result_close(result);
    lochan_snapshot_close(after);
    lochan_snapshot_close(snapshot);
    lochan_table_close(table);
    lochan_connection_close(connection);
    lochan_engine_close(engine);
    return failed;
}
