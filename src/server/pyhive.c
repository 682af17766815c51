/* pyhive.c: PyHive's SQLAlchemy dialect was written for Hive, and misreads two of Spark's answers.
 *
 * It is known by the version of the protocol that PyHive asks for, and by the exact words that it
 * sends. It then gets Spark's answer with something added.
 */
#include "server/state.h"

#include <stdio.h>
#include <string.h>

/* What follows the words, if PyHive may have sent the statement and it starts with them. */
static const char *after(const srv_operation *operation, const char *words)
{
    const char *sql = operation->job.sql;
    return operation->session->protocol == SRV_PROTOCOL_V6 && !strchr(sql, ';') &&
                   strncmp(sql, words, strlen(words)) == 0
               ? sql + strlen(words)
               : NULL;
}

static bool lists_tables(const srv_operation *operation)
{
    const char *rest = after(operation, "SHOW TABLES");
    const char *schema = after(operation, "SHOW TABLES IN `");
    return (rest && !*rest) || (schema && schema[strlen(schema) - 1] == '`');
}

/* The dialect takes the first column for the name. Spark's columns are all still there, and the
 * last two in their places. A client that fetches without asking for the columns, as PyHive alone
 * does, relies on all three places, and never gets here. */
void srv_pyhive_reshape(srv_operation *operation)
{
    enum { SPARK_WIDTH = 3, WIDTH = 4 };
    static const char *const names[WIDTH] = {"tab_name", "tableName", "isTemporary", "namespace"};
    static const char *const types[WIDTH] = {"STRING", "STRING", "BOOLEAN", "STRING"};
    static const size_t order[WIDTH] = {1, 1, 2, 0};
    if (!lists_tables(operation) || operation->width != SPARK_WIDTH)
        return;
    operation->width = WIDTH;
    operation->order = order;
    operation->schema.size = 0;
    srv_rows_begin_schema(&operation->schema, WIDTH);
    for (size_t i = 0; i < WIDTH; i++)
        srv_rows_put_description(&operation->schema, names[i], types[i], i);
    srv_put_stop(&operation->schema);
}

/* The dialect searches the whole reply for Hive's words. They go where Hive has its stack trace. */
void srv_pyhive_put_absence(srv_buffer *out, const srv_operation *operation)
{
    const char *name = after(operation, "DESCRIBE ");
    char text[1024];
    if (!name || operation->state != SRV_FAILED ||
        (strcmp(operation->failure.error_class, "TABLE_OR_VIEW_NOT_FOUND") != 0 &&
         strcmp(operation->failure.error_class, "SCHEMA_NOT_FOUND") != 0))
        return;
    (void)snprintf(text, sizeof text, "SemanticException: Table not found %s", name);
    srv_put_list(out, 2, SRV_STRING, 1);
    srv_put_utf8(out, text, strlen(text));
}
