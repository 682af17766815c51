/* copy.c: the grammar of COPY INTO. */
#include "sql/statement/copy.h"

#include "sql/statement/rules.h"

static const char *path(lc_parser *p)
{
    if (peek(p, 0)->kind != LC_TOKEN_STRING)
        lc_parser_expected(p, "a path in quotes");
    const char *text = lc_rule_text(p);
    lc_parser_refuse(p, "WITH");
    return text;
}

static void selection(lc_parser *p, lc_copy_syntax *syntax)
{
    lc_query *query = NEW(p, lc_query);
    lc_relation *files = NEW(p, lc_relation);
    query->at = here(p);
    lc_parser_expect(p, "SELECT");
    lc_parser_refuse(p, "DISTINCT");
    do
        APPEND(p, &query->select.items, lc_rule_named_expression(p));
    while (take(p, ","));
    lc_parser_expect(p, "FROM");
    files->at = here(p);
    APPEND(p, &files->names, LC_COPIED_FILES);
    syntax->path = path(p);
    query->select.from = files;
    if (take(p, "WHERE"))
        query->select.where = lc_rule_expression(p);
    lc_parser_expect(p, ")");
    syntax->query = query;
}

static void file_names(lc_parser *p, lc_names *names)
{
    lc_parser_expect(p, "= (");
    do
        APPEND(p, names, lc_rule_text(p));
    while (take(p, ","));
    lc_parser_expect(p, ")");
}

static int64_t validated_rows(lc_parser *p)
{
    if (take(p, "ALL") || peek(p, 0)->kind != LC_TOKEN_NUMBER)
        return INT64_MAX;
    int64_t count = lc_rule_integer(p);
    if (count < 1)
        lc_parser_expected(p, "at least one row to validate");
    lc_parser_expect(p, "ROWS");
    return count;
}

void lc_rule_copy(lc_parser *p, lc_statement *statement)
{
    lc_copy_syntax *syntax = NEW(p, lc_copy_syntax);
    statement->kind = LC_STATEMENT_COPY;
    statement->syntax = syntax;
    lc_rule_target_or_path(p, statement);
    if (looking_at(p, "("))
        syntax->columns = lc_rule_name_list(p);
    syntax->is_by_position = syntax->columns.count || take(p, "BY POSITION");
    lc_parser_expect(p, "FROM");
    if (take(p, "("))
        selection(p, syntax);
    else
        syntax->path = path(p);
    lc_parser_expect(p, "FILEFORMAT =");
    syntax->format = peek(p, 0)->kind == LC_TOKEN_STRING ? lc_rule_text(p) : lc_rule_name(p);
    for (;;) {
        bool has_choice = syntax->files.count || syntax->pattern;
        bool is_list = looking_at(p, "FILES");
        if (lc_parser_take_once(p, "VALIDATE", syntax->validated)) {
            syntax->validated = validated_rows(p);
        } else if (lc_parser_take_once(p, "FILES|PATTERN =", has_choice)) {
            if (is_list)
                file_names(p, &syntax->files);
            else
                syntax->pattern = lc_rule_text(p);
        } else if (lc_parser_take_once(p, "FORMAT_OPTIONS", syntax->format_options.count)) {
            lc_rule_properties(p, &syntax->format_options);
        } else if (lc_parser_take_once(p, "COPY_OPTIONS", syntax->copy_options.count)) {
            lc_rule_properties(p, &syntax->copy_options);
        } else {
            return;
        }
    }
}
