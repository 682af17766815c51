/* metadata.c: the calls that browse the catalog, each as a query with the columns that JDBC's
 * DatabaseMetaData defines. */
#include "server/state.h"

#include <stdlib.h>
#include <string.h>

#define NO_TEXT "CAST(NULL AS STRING)"
#define NO_INT "CAST(NULL AS INT)"
#define IN_CATALOG "'spark_catalog' ILIKE :p0"
/* Right on a table of information_schema, this spares opening the tables that it rules out. */
#define NAMED IN_CATALOG " AND table_schema ILIKE :p1 AND table_name ILIKE :p2"

/* `code` is from java.sql.Types. */
#define WITH_TYPES                                                                               \
    "WITH types AS (SELECT * FROM VALUES "                                                       \
    "('VOID', 0, NULL, NULL, NULL), ('BOOLEAN', 16, 1, NULL, NULL), ('TINYINT', -6, 3, 0, 10), " \
    "('SMALLINT', 5, 5, 0, 10), ('INT', 4, 10, 0, 10), ('BIGINT', -5, 19, 0, 10), "              \
    "('FLOAT', 6, 7, 7, 10), ('DOUBLE', 8, 15, 15, 10), ('DECIMAL', 3, 38, 38, 10), "            \
    "('STRING', 12, 2147483647, NULL, NULL), ('BINARY', -2, 2147483647, NULL, NULL), "           \
    "('DATE', 91, 10, NULL, NULL), ('TIMESTAMP', 93, 26, 6, NULL), "                             \
    "('TIMESTAMP_NTZ', 93, 26, 6, NULL), ('ARRAY', 2003, NULL, NULL, NULL), "                    \
    "('MAP', 2000, NULL, NULL, NULL), ('STRUCT', 2002, NULL, NULL, NULL), "                      \
    "('VARIANT', 1111, NULL, NULL, NULL) AS t(name, code, size, digits, radix)) "

static const char type_info[] = WITH_TYPES
    "SELECT name TYPE_NAME, code DATA_TYPE, size `PRECISION`, " NO_TEXT " LITERAL_PREFIX, " NO_TEXT
    " LITERAL_SUFFIX, " NO_TEXT " CREATE_PARAMS, 1S NULLABLE, name = 'STRING' CASE_SENSITIVE, "
    "if(code > 1000, 0S, 3S) SEARCHABLE, radix IS NULL UNSIGNED_ATTRIBUTE, false FIXED_PREC_SCALE, "
    "false AUTO_INCREMENT, " NO_TEXT " LOCAL_TYPE_NAME, 0S MINIMUM_SCALE, "
    "CAST(coalesce(digits, 0) AS SMALLINT) MAXIMUM_SCALE, " NO_INT " SQL_DATA_TYPE, " NO_INT
    " SQL_DATETIME_SUB, radix NUM_PREC_RADIX FROM types ORDER BY 2, 1";

static const char schemas[] =
    "SELECT schema_name TABLE_SCHEM, catalog_name TABLE_CATALOG FROM information_schema.schemata "
    "WHERE " IN_CATALOG " AND schema_name ILIKE :p1 ORDER BY 1";

static const char tables[] =
    "SELECT * FROM (SELECT table_catalog TABLE_CAT, table_schema TABLE_SCHEM, table_name "
    "TABLE_NAME, "
    "if(table_type = 'VIEW', 'VIEW', 'TABLE') TABLE_TYPE, coalesce(`comment`, '') REMARKS, " NO_TEXT
    " TYPE_CAT, " NO_TEXT " TYPE_SCHEM, " NO_TEXT " TYPE_NAME, " NO_TEXT
    " SELF_REFERENCING_COL_NAME, " NO_TEXT " REF_GENERATION FROM information_schema.tables "
    "WHERE " NAMED
    ") WHERE (:p3 = ',' OR contains(upper(:p3), concat(',', TABLE_TYPE, ','))) ORDER BY 4, 2, 3";

static const char columns[] = WITH_TYPES
    "SELECT table_catalog TABLE_CAT, table_schema TABLE_SCHEM, table_name TABLE_NAME, "
    "column_name COLUMN_NAME, coalesce(code, 1111) DATA_TYPE, "
    "if(code >= 2000, concat(data_type, substr(full_data_type, length(data_type) + 1)), "
    "upper(full_data_type)) TYPE_NAME, coalesce(numeric_precision, size) COLUMN_SIZE, "
    "CAST(NULL AS TINYINT) BUFFER_LENGTH, coalesce(numeric_scale, digits) DECIMAL_DIGITS, "
    "radix NUM_PREC_RADIX, if(is_nullable = 'YES', 1, 0) NULLABLE, coalesce(`comment`, '') "
    "REMARKS, "
    "column_default COLUMN_DEF, " NO_INT " SQL_DATA_TYPE, " NO_INT " SQL_DATETIME_SUB, " NO_INT
    " CHAR_OCTET_LENGTH, ordinal_position ORDINAL_POSITION, is_nullable IS_NULLABLE, " NO_TEXT
    " SCOPE_CATALOG, " NO_TEXT " SCOPE_SCHEMA, " NO_TEXT " SCOPE_TABLE, "
    "CAST(NULL AS SMALLINT) SOURCE_DATA_TYPE, '' IS_AUTO_INCREMENT "
    "FROM (SELECT * FROM information_schema.columns WHERE " NAMED " AND column_name ILIKE :p3) "
    "LEFT JOIN types ON name = data_type "
    "ORDER BY 2, 3, 17";

/* Functions are built in, so each is there in every schema. */
static const char functions[] =
    "SELECT " NO_TEXT " FUNCTION_CAT, " NO_TEXT " FUNCTION_SCHEM, `function` FUNCTION_NAME, "
    "'' REMARKS, 0 FUNCTION_TYPE, `function` SPECIFIC_NAME FROM listing "
    "WHERE `function` ILIKE :p2 ORDER BY 3";

/* Delta tables have no keys. */
static const char primary_keys[] = "SELECT '' TABLE_CAT, '' TABLE_SCHEM, '' TABLE_NAME, '' "
                                   "COLUMN_NAME, 0 KEY_SEQ, '' PK_NAME LIMIT 0";

static const char foreign_keys[] =
    "SELECT '' PKTABLE_CAT, '' PKTABLE_SCHEM, '' PKTABLE_NAME, '' PKCOLUMN_NAME, '' FKTABLE_CAT, "
    "'' FKTABLE_SCHEM, '' FKTABLE_NAME, '' FKCOLUMN_NAME, 0 KEY_SEQ, 0 UPDATE_RULE, 0 DELETE_RULE, "
    "'' FK_NAME, '' PK_NAME, 0 DEFERRABILITY LIMIT 0";

static const struct {
    const char *name;
    int type;     /* its TOperationType */
    int patterns; /* how many of the fields after the session's handle are patterns */
    const char *sql, *listing;
} calls[] = {
    {"GetTypeInfo", 1, 0, type_info},
    {"GetCatalogs", 2, 0, "SELECT 'spark_catalog' TABLE_CAT"},
    {"GetSchemas", 3, 2, schemas},
    {"GetTables", 4, 3, tables},
    {"GetTableTypes", 5, 0, "SELECT * FROM VALUES ('TABLE'), ('VIEW') AS t(TABLE_TYPE)"},
    {"GetColumns", 6, 4, columns},
    {"GetFunctions", 7, 3, functions, "SHOW FUNCTIONS"},
    {"GetPrimaryKeys", 8, 0, primary_keys},
    {"GetCrossReference", 8, 0, foreign_keys},
};

static char *finish(srv_buffer *text)
{
    srv_put(text, "", 1);
    if (text->failed)
        srv_buffer_release(text);
    return text->data;
}

/* In the protocol, a backslash that escapes nothing stands for itself. LIKE refuses it. */
static char *like_pattern(const char *pattern)
{
    srv_buffer text = {0};
    if (!pattern || !*pattern || strcmp(pattern, "*") == 0)
        pattern = "%";
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\')
            srv_put(&text, at[1] && strchr("\\_%", at[1]) ? at++ : at, 1);
        srv_put(&text, at, 1);
    }
    return finish(&text);
}

/* Such as ",TABLE,VIEW,". */
static char *join_types(const srv_value *list)
{
    srv_buffer text = {0};
    srv_put(&text, ",", 1);
    for (const srv_value *type = list ? list->first : NULL; type; type = type->next) {
        srv_put(&text, type->text, strlen(type->text));
        srv_put(&text, ",", 1);
    }
    return finish(&text);
}

static int find_call(const char *name)
{
    int at = sizeof calls / sizeof *calls - 1;
    while (at >= 0 && strcmp(calls[at].name, name) != 0)
        at--;
    return at;
}

bool srv_is_metadata_call(const char *call)
{
    return find_call(call) >= 0;
}

int srv_metadata_job(const char *call, const srv_value *request, srv_job *job)
{
    int i = find_call(call);
    bool is_whole = true;
    for (int at = 0; at < calls[i].patterns; at++)
        is_whole &= !!(job->parameters[at] = like_pattern(srv_field_text(request, at + 2)));
    if (calls[i].sql == tables)
        is_whole &= !!(job->parameters[3] = join_types(srv_field(request, 5, SRV_LIST)));
    job->sql = is_whole ? strdup(calls[i].sql) : NULL;
    job->listing = calls[i].listing;
    return calls[i].type;
}
