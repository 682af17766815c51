/* upkeep.c: the grammar of VACUUM, RESTORE, CLONE, CONVERT, GENERATE, FSCK, ERASE and VERIFY. */
#include "sql/statement/upkeep.h"

#include "sql/statement/rules.h"

static void options(lc_parser *p, lc_upkeep_syntax *syntax)
{
    if (take(p, "OPTIONS"))
        lc_rule_properties(p, &syntax->options);
}

static void retention(lc_parser *p, lc_upkeep_syntax *syntax)
{
    size_t start = p->next;
    take(p, "-");
    if (peek(p, 0)->kind != LC_TOKEN_NUMBER)
        lc_parser_expected(p, "a number of hours");
    advance(p);
    if (!p->status)
        syntax->retain_hours = lc_parser_keep(p, lc_parser_span(p, start));
    lc_parser_expect(p, "HOURS");
}

static void vacuum(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_rule_target_or_path(p, statement);
    if (take(p, "LOG")) {
        syntax->kind = LC_UPKEEP_VACUUM_LOG;
        syntax->is_dry_run = take(p, "DRY RUN");
        return;
    }
    for (bool has_type = false;;) {
        bool is_lite = looking_at(p, "LITE");
        lc_parser_refuse(p, "USING INVENTORY");
        if (lc_parser_take_once(p, "LITE|FULL", has_type)) {
            has_type = true;
            syntax->is_lite = is_lite;
        } else if (lc_parser_take_once(p, "RETAIN", syntax->retain_hours)) {
            retention(p, syntax);
        } else if (lc_parser_take_once(p, "DRY RUN", syntax->is_dry_run)) {
            syntax->is_dry_run = true;
        } else {
            break;
        }
    }
    options(p, syntax);
}

static bool as_of(lc_parser *p, lc_upkeep_syntax *syntax)
{
    lc_rule_as_of(p, &syntax->version, &syntax->timestamp);
    return syntax->version || syntax->timestamp;
}

static void restore(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_parser_take_before_name(p, "TABLE");
    lc_rule_target_or_path(p, statement);
    take(p, "TO");
    if (!as_of(p, syntax))
        lc_parser_expected(p, "VERSION AS OF or TIMESTAMP AS OF");
    options(p, syntax);
}

static void convert(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_parser_expect(p, "TO DELTA");
    lc_rule_target(p, statement);
    syntax->no_statistics = take(p, "NO STATISTICS");
    if (!take(p, "PARTITIONED BY"))
        return;
    lc_parser_expect(p, "(");
    syntax->partition_schema = lc_rule_columns(p);
    lc_parser_expect(p, ")");
}

static void generate(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    (void)syntax;
    if (!take(p, "SYMLINK_FORMAT_MANIFEST"))
        lc_parser_expected(p, "symlink_format_manifest, which is all that can be generated");
    lc_parser_expect(p, "FOR TABLE");
    lc_rule_target_or_path(p, statement);
}

static void fsck(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_parser_expect(p, "REPAIR TABLE");
    lc_rule_target_or_path(p, statement);
    lc_parser_refuse(p, "METADATA ONLY|VERIFY ALL FILES");
    syntax->is_dry_run = take(p, "DRY RUN");
}

static void erase(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_parser_expect(p, "FROM");
    lc_rule_target_or_path(p, statement);
    lc_parser_expect(p, "WHERE");
    syntax->condition = lc_rule_expression(p);
    if (!take(p, "TRUNCATE HISTORY"))
        lc_parser_expected(p, "TRUNCATE HISTORY, since erasing ends time travel to every earlier "
                              "version");
    syntax->is_dry_run = take(p, "DRY RUN");
}

static void verify(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_parser_take_before_name(p, "TABLE");
    lc_rule_target_or_path(p, statement);
    syntax->is_deep = take(p, "DEEP");
}

static void clone_table(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax)
{
    lc_table_syntax *table = &statement->table;
    table->must_exist = take(p, "REPLACE");
    statement->or_replace = table->must_exist || take(p, "OR REPLACE");
    lc_parser_expect(p, "TABLE");
    lc_rule_if_not_exists(p, statement);
    lc_rule_target(p, statement);
    syntax->is_deep = !take(p, "SHALLOW CLONE");
    if (syntax->is_deep)
        take(p, "DEEP CLONE|CLONE");
    syntax->source = lc_rule_dotted_name(p);
    as_of(p, syntax);
    for (;;) {
        if (lc_parser_take_once(p, "LOCATION", table->location))
            table->location = lc_rule_text(p);
        else if (lc_parser_take_once(p, "TBLPROPERTIES", table->properties.count))
            lc_rule_properties(p, &table->properties);
        else
            return;
    }
}

static bool sees_clone(const lc_parser *p)
{
    size_t at = lc_parser_match(p, 0, "CREATE TABLE|CREATE OR REPLACE TABLE|REPLACE TABLE");
    if (!at)
        return false;
    at += lc_parser_match(p, at, "IF NOT EXISTS") + 1;
    while (lc_parser_match(p, at, "."))
        at += 2;
    return lc_parser_match(p, at, "SHALLOW CLONE|DEEP CLONE|CLONE");
}

bool lc_rule_upkeep(lc_parser *p, lc_statement *statement)
{
    static const struct {
        const char *word;
        void (*rule)(lc_parser *p, lc_statement *statement, lc_upkeep_syntax *syntax);
        lc_upkeep_kind kind;
    } rules[] = {
        {"VACUUM", vacuum, LC_UPKEEP_VACUUM},    {"RESTORE", restore, LC_UPKEEP_RESTORE},
        {"CONVERT", convert, LC_UPKEEP_CONVERT}, {"GENERATE", generate, LC_UPKEEP_GENERATE},
        {"FSCK", fsck, LC_UPKEEP_FSCK},          {"ERASE", erase, LC_UPKEEP_ERASE},
        {"VERIFY", verify, LC_UPKEEP_VERIFY},    {"CREATE", clone_table, LC_UPKEEP_CLONE},
    };
    for (size_t i = 0; i < LC_COUNT(rules); i++) {
        if (rules[i].rule == clone_table ? !sees_clone(p) : !looking_at(p, rules[i].word))
            continue;
        lc_upkeep_syntax *syntax = NEW(p, lc_upkeep_syntax);
        take(p, rules[i].word);
        syntax->kind = rules[i].kind;
        statement->kind = LC_STATEMENT_UPKEEP;
        statement->syntax = syntax;
        rules[i].rule(p, statement, syntax);
        return true;
    }
    return false;
}
