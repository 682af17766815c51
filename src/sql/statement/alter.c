/* alter.c: the grammar of ALTER TABLE and COMMENT ON. */
#include "sql/statement/alter.h"

#include "sql/statement/columns.h"

static lc_column_change column_path(lc_parser *p)
{
    lc_column_change change = {.at = here(p)};
    change.path = lc_rule_dotted_name(p);
    return change;
}

static bool take_position(lc_parser *p, lc_column_change *change)
{
    if (change->is_first || change->after)
        return false;
    change->is_first = take(p, "FIRST");
    if (!change->is_first && take(p, "AFTER"))
        change->after = lc_rule_name(p);
    return change->is_first || change->after;
}

static void add_columns(lc_parser *p, lc_alter_syntax *alter)
{
    bool is_bracketed = take(p, "(");
    do {
        lc_column_change change = column_path(p);
        change.field.name = p->status ? "" : change.path.items[change.path.count - 1];
        lc_rule_column_definition(p, &change.field, NULL);
        take_position(p, &change);
        APPEND(p, &alter->columns, change);
    } while (take(p, ","));
    if (is_bracketed)
        lc_parser_expect(p, ")");
}

static void drop_columns(lc_parser *p, lc_alter_syntax *alter)
{
    alter->if_exists = take(p, "IF EXISTS");
    bool is_bracketed = take(p, "(");
    do
        APPEND(p, &alter->columns, column_path(p));
    while (take(p, ","));
    if (is_bracketed)
        lc_parser_expect(p, ")");
}

static void rename_column(lc_parser *p, lc_alter_syntax *alter)
{
    lc_column_change change = column_path(p);
    lc_parser_expect(p, "TO");
    change.field.name = lc_rule_name(p);
    APPEND(p, &alter->columns, change);
}

static void new_type(lc_parser *p, lc_column_change *change)
{
    SCOPED(lc_bytes) json = lc_bytes_make(p->cx);
    lc_rule_column_type(p, &change->field, &json);
    lc_parser_end_metadata(p, &change->field, &json);
}

static bool take_column_action(lc_parser *p, lc_column_change *change)
{
    bool has_nullness = change->sets_not_null || change->drops_not_null;
    if (!change->field.type && take(p, "TYPE|SET DATA TYPE"))
        new_type(p, change);
    else if (take(p, "COMMENT"))
        APPEND(p, &change->notes, (lc_pair){"comment", lc_rule_text(p)});
    else if (!has_nullness && take(p, "SET NOT NULL"))
        change->sets_not_null = true;
    else if (!has_nullness && take(p, "DROP NOT NULL"))
        change->drops_not_null = true;
    else if (take(p, "SET DEFAULT"))
        APPEND(p, &change->notes, (lc_pair){"CURRENT_DEFAULT", lc_rule_default(p)});
    else if (take(p, "DROP DEFAULT"))
        APPEND(p, &change->notes, (lc_pair){"CURRENT_DEFAULT"});
    else if (take(p, "SYNC IDENTITY"))
        change->syncs_identity = true;
    else if (take(p, "SET METADATA"))
        lc_rule_properties(p, &change->notes);
    else
        return take_position(p, change);
    return true;
}

/* Hive's form repeats the name before the type. */
static bool take_name_and_type(lc_parser *p, lc_column_change *change)
{
    if (p->status || peek(p, 1)->kind != LC_TOKEN_WORD || !is_name(peek(p, 0)) ||
        looking_at(p, "TYPE|AFTER|SET|DROP|SYNC|FIRST|NOT|DEFAULT"))
        return false;
    size_t start = p->next;
    if (!lc_name_equal(lc_rule_name(p), change->path.items[change->path.count - 1])) {
        p->next = start;
        lc_parser_unsupported(p, "a new name in CHANGE COLUMN (use RENAME COLUMN)");
    }
    new_type(p, change);
    return true;
}

static void change_columns(lc_parser *p, lc_alter_syntax *alter)
{
    do {
        lc_column_change change = column_path(p);
        lc_parser_refuse(p, "SET MASK|DROP MASK|SET TAGS|UNSET TAGS");
        bool has_action = take_name_and_type(p, &change);
        while (take_column_action(p, &change))
            has_action = true;
        if (!has_action)
            lc_parser_expected(p, "TYPE, COMMENT, FIRST, AFTER, SET or DROP NOT NULL, SET or DROP "
                                  "DEFAULT, or SYNC IDENTITY");
        APPEND(p, &alter->columns, change);
    } while (take(p, ","));
}

static void replace_columns(lc_parser *p, lc_alter_syntax *alter)
{
    lc_parser_expect(p, "(");
    alter->schema = lc_rule_columns(p);
    lc_parser_expect(p, ")");
}

static void add_constraints(lc_parser *p, lc_alter_syntax *alter)
{
    do {
        take(p, "ADD");
        lc_rule_constraint(p, &alter->checks);
    } while (take(p, ","));
}

static void drop_constraint(lc_parser *p, lc_alter_syntax *alter)
{
    alter->if_exists = take(p, "IF EXISTS");
    alter->name = lc_parser_keep_lower(p, lc_str_of(lc_rule_name(p)));
    take(p, "RESTRICT|CASCADE"); /* nothing can depend on a CHECK */
}

static void set_properties(lc_parser *p, lc_alter_syntax *alter)
{
    lc_rule_properties(p, &alter->properties);
}

static void unset_properties(lc_parser *p, lc_alter_syntax *alter)
{
    alter->if_exists = take(p, "IF EXISTS");
    lc_rule_property_keys(p, &alter->properties);
}

static void cluster_by(lc_parser *p, lc_alter_syntax *alter)
{
    alter->cluster_by = lc_rule_cluster_by(p);
}

static void drop_feature(lc_parser *p, lc_alter_syntax *alter)
{
    alter->name = lc_rule_key_or_text(p);
    alter->truncates_history = take(p, "TRUNCATE HISTORY");
}

static const struct {
    const char *phrases;
    lc_alter_kind kind;
    void (*rule)(lc_parser *p, lc_alter_syntax *alter);
    bool rereads;
} actions[] = {
    {"ADD COLUMNS|ADD COLUMN", LC_ALTER_ADD_COLUMNS, add_columns},
    {"DROP COLUMNS|DROP COLUMN", LC_ALTER_DROP_COLUMNS, drop_columns},
    {"RENAME COLUMN", LC_ALTER_RENAME_COLUMN, rename_column},
    {"ALTER COLUMN|CHANGE COLUMN|ALTER|CHANGE", LC_ALTER_CHANGE_COLUMNS, change_columns},
    {"REPLACE COLUMNS", LC_ALTER_REPLACE_COLUMNS, replace_columns},
    {"ADD CONSTRAINT|ADD CHECK", LC_ALTER_ADD_CONSTRAINTS, add_constraints, true},
    {"DROP CONSTRAINT", LC_ALTER_DROP_CONSTRAINT, drop_constraint},
    {"SET TBLPROPERTIES", LC_ALTER_SET_PROPERTIES, set_properties},
    {"UNSET TBLPROPERTIES", LC_ALTER_UNSET_PROPERTIES, unset_properties},
    {"CLUSTER BY", LC_ALTER_CLUSTER_BY, cluster_by},
    {"DROP FEATURE", LC_ALTER_DROP_FEATURE, drop_feature},
};

static lc_alter_syntax *begin(lc_parser *p, lc_statement *statement)
{
    lc_alter_syntax *alter = NEW(p, lc_alter_syntax);
    statement->kind = LC_STATEMENT_ALTER_TABLE;
    statement->syntax = alter;
    lc_rule_target(p, statement);
    return alter;
}

void lc_rule_alter_table(lc_parser *p, lc_statement *statement)
{
    lc_alter_syntax *alter = begin(p, statement);
    if (lc_rule_rename_table(p, statement))
        return;
    lc_parser_refuse(p, "SET LOCATION|SET SERDEPROPERTIES|SET SERDE|SET FILEFORMAT|SET OWNER|"
                        "SET TAGS|UNSET TAGS|OWNER TO|PARTITION|ADD PARTITION|ADD IF NOT EXISTS|"
                        "DROP PARTITION|DROP IF EXISTS|RECOVER PARTITIONS|ADD PRIMARY KEY|"
                        "ADD FOREIGN KEY|DROP PRIMARY KEY|DROP FOREIGN KEY|DEFAULT COLLATION");
    for (size_t i = 0; i < LC_COUNT(actions); i++) {
        if (actions[i].rereads ? looking_at(p, actions[i].phrases) : take(p, actions[i].phrases)) {
            alter->kind = actions[i].kind;
            actions[i].rule(p, alter);
            return;
        }
    }
    lc_parser_expected(p, "ADD, ALTER, DROP or RENAME COLUMN, ADD or DROP CONSTRAINT, SET or UNSET "
                          "TBLPROPERTIES, CLUSTER BY, DROP FEATURE or RENAME TO");
}

static lc_pair comment(lc_parser *p)
{
    lc_parser_expect(p, "IS");
    return (lc_pair){"comment", take(p, "NULL") ? NULL : lc_rule_text(p)};
}

void lc_rule_comment_on_table(lc_parser *p, lc_statement *statement)
{
    lc_alter_syntax *alter = begin(p, statement);
    lc_pair property = comment(p);
    alter->kind = property.value ? LC_ALTER_SET_PROPERTIES : LC_ALTER_UNSET_PROPERTIES;
    alter->if_exists = true;
    APPEND(p, &alter->properties, property);
}

void lc_rule_comment_on_column(lc_parser *p, lc_statement *statement)
{
    lc_alter_syntax *alter = begin(p, statement);
    lc_column_change change = {.at = statement->name_at};
    if (statement->name.count < 2)
        lc_parser_expected(p, "\".\": the column comes after the name of its table");
    if (p->status)
        return;
    APPEND(p, &change.path, statement->name.items[--statement->name.count]);
    APPEND(p, &change.notes, comment(p));
    alter->kind = LC_ALTER_CHANGE_COLUMNS;
    APPEND(p, &alter->columns, change);
}
