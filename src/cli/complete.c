/* complete.c: names come from SHOW and DESCRIBE, run afresh each time. One that fails, as it does
 * for a name that is no table, only gives none. */
#include "cli/complete.h"

#include "cli/cell.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>

/* Until the statement names a table, the columns of this many known tables are offered. */
enum { MOST_TABLES = 20 };

static const char keywords[] =
    "ALL ANALYZE AND ANTI ARRAY AS ASC BETWEEN BIGINT BINARY BOOLEAN BY CASE CAST CLONE COMMENT "
    "CONVERT CREATE CROSS CUBE CURRENT DATE DECIMAL DEEP DELTA DESC DESCRIBE DETAIL DISTINCT "
    "DOUBLE DROP ELSE END ERASE EXCEPT EXISTS EXPLAIN FALSE FILTER FIRST FLOAT FOLLOWING FROM "
    "FSCK FULL FUNCTION FUNCTIONS GENERATE GROUP GROUPING HAVING HISTORY HOURS IF ILIKE IN INNER "
    "INSERT INT INTERSECT INTERVAL INTO IS JOIN LAST LATERAL LEFT LIKE LIMIT LOCATION MAP NATURAL "
    "NOT NULL NULLS OF OFFSET ON OR ORDER OUTER OVER OVERWRITE PARTITION PARTITIONED PIVOT "
    "PRECEDING QUALIFY RANGE REPLACE RESET RESTORE RETAIN RIGHT RLIKE ROLLUP ROWS SCHEMA SCHEMAS "
    "SELECT SEMI SET SHALLOW SHOW SMALLINT STRING STRUCT TABLE TABLES TBLPROPERTIES TEMPORARY "
    "THEN TIME TIMESTAMP TINYINT TRUE TRUNCATE UNBOUNDED UNION UNPIVOT USING VACUUM VALUES VERIFY "
    "VERSION VIEW WHEN WHERE WINDOW WITH ZONE ";

static const char *const before_a_table[] = {"FROM", "JOIN", "INTO", "OVERWRITE", "TABLE", NULL};

/* Lists of words are texts in which a NUL ends each word. */
static const char *next_word(const cli_text *list, const char *word)
{
    size_t at = word ? (size_t)(word - list->bytes) + strlen(word) + 1 : 0;
    return at < list->size ? list->bytes + at : NULL;
}

static bool is_word_byte(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

/* Adds the name as SQL spells it. */
static void add_name(cli_text *list, cli_cell name)
{
    if (name.size == 0 || memchr(name.bytes, '\0', name.size))
        return;
    size_t plain = 0;
    while (plain < name.size && is_word_byte(name.bytes[plain]))
        plain++;
    if (plain == name.size)
        cli_text_append(list, name.bytes, name.size);
    else
        cli_text_quote_name(list, name.bytes, name.size);
    cli_text_repeat(list, '\0', 1);
}

/* Adds one column of the result of "<verb> <object>", down to the first row where it is empty. */
static void add_answers(cli_run *run, cli_text *list, const char *verb, cli_cell object,
                        size_t column)
{
    CLI_TEXT query = {0};
    cli_text_format(&query, "%s %.*s", verb, (int)object.size, object.bytes);
    lochan_result *result = NULL;
    if (lochan_sql(run->connection, query.bytes, NULL, &result, NULL))
        return;
    struct ArrowArray batch;
    bool is_wanted = column < lochan_result_column_count(result) &&
                     lochan_result_stringify(result, NULL) == LOCHAN_OK;
    while (is_wanted && lochan_result_next(result, &batch, NULL) == LOCHAN_OK && batch.release) {
        for (int64_t row = 0; is_wanted && row < batch.length; row++) {
            cli_cell name = cli_cell_at(&batch, column, row);
            is_wanted = name.size > 0 && name.bytes[0] != '#';
            if (is_wanted)
                add_name(list, name);
        }
        batch.release(&batch);
    }
    lochan_result_close(result);
}

/* The size of the name at `text`, such as sales.orders or delta.`/a b`. It holds nothing else, so
 * it is safe to put in a statement. */
static size_t name_size(const char *text)
{
    const char *at = text;
    for (;;) {
        const char *closing = *at == '`' ? strchr(at + 1, '`') : NULL;
        if (closing)
            at = closing + 1;
        else if (is_word_byte(*at) || *at == '.')
            at++;
        else
            return (size_t)(at - text);
    }
}

static bool is_before_a_table(cli_cell word)
{
    for (const char *const *keyword = before_a_table; *keyword; keyword++)
        if (word.size == strlen(*keyword) && strncasecmp(word.bytes, *keyword, word.size) == 0)
            return true;
    return false;
}

static void add_columns_of_named_tables(cli_run *run, cli_text *list, const char *text)
{
    cli_cell previous = {"", 0};
    while (*text) {
        cli_cell word = {text, name_size(text)};
        text += word.size ? word.size : 1;
        if (word.size == 0)
            continue;
        if (is_before_a_table(previous))
            add_answers(run, list, "DESCRIBE TABLE", word, 0);
        previous = word;
    }
}

static void add_keywords(cli_text *list, bool in_lower_case)
{
    for (const char *at = keywords; *at; at++)
        cli_text_repeat(list, *at == ' ' ? '\0' : in_lower_case ? *at | 0x20 : *at, 1);
}

static void add_unqualified(cli_run *run, cli_text *list, const char *typed)
{
    const cli_cell nothing = {"", 0};
    CLI_TEXT tables = {0};
    add_answers(run, &tables, "SHOW TABLES", nothing, 1);
    size_t allowed = list->size ? 0 : MOST_TABLES;
    for (const char *table = NULL; allowed > 0 && (table = next_word(&tables, table)); allowed--) {
        add_answers(run, list, "DESCRIBE TABLE", (cli_cell){table, strlen(table)}, 0);
    }
    cli_text_append(list, tables.bytes, tables.size);
    add_answers(run, list, "SHOW SCHEMAS", nothing, 0);
    add_keywords(list, *typed >= 'a' && *typed <= 'z');
    if (*typed != '`')
        add_answers(run, list, "SHOW FUNCTIONS", nothing, 0);
}

/* An open backtick starts a word that may hold anything. */
static size_t word_start(const char *text, size_t end)
{
    const char *open = NULL;
    for (const char *at = text; at < text + end; at++)
        if (*at == '`' || *at == '\n')
            open = open || *at == '\n' ? NULL : at;
    if (open)
        return (size_t)(open - text);
    while (end > 0 && is_word_byte(text[end - 1]))
        end--;
    return end;
}

static int compare_words(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

static void keep_matches(cli_candidates *found, const cli_text *list)
{
    found->words = cli_allocate(list->size, sizeof *found->words);
    for (const char *word = NULL; (word = next_word(list, word));) {
        const char *bare = word + (*word == '`' && *found->typed != '`');
        bool is_new = strncasecmp(bare, found->typed, found->typed_size) == 0;
        for (size_t i = 0; is_new && i < found->count; i++)
            is_new = strcasecmp(found->words[i], word) != 0;
        if (is_new)
            found->words[found->count++] = strcpy(cli_allocate(strlen(word) + 1, 1), word);
    }
    qsort(found->words, found->count, sizeof *found->words, compare_words);
}

cli_candidates cli_complete(cli_run *run, const char *text, size_t cursor)
{
    size_t start = word_start(text, cursor);
    cli_candidates found = {.typed = text + start, .typed_size = cursor - start};

    CLI_TEXT list = {0};
    run->is_silent = true;
    add_columns_of_named_tables(run, &list, text);
    if (start > 0 && text[start - 1] == '.') {
        size_t schema = word_start(text, start - 1);
        cli_cell name = {text + schema, start - 1 - schema};
        if (name.size > 0 && is_word_byte(*name.bytes))
            add_answers(run, &list, "SHOW TABLES IN", name, 1);
    } else {
        add_unqualified(run, &list, found.typed);
    }
    run->is_silent = false;
    keep_matches(&found, &list);
    return found;
}

void cli_candidates_release(cli_candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        free(candidates->words[i]);
    free(candidates->words);
}
