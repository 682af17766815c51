/* pipeline.c: the grammar of declarative pipelines. */
#include "sql/statement/pipeline.h"

#include "base/json.h"
#include "base/number.h"
#include "sql/statement/columns.h"

/* ---- STREAM ---- */

/* A name alone is true, as in WITH (SKIPCHANGECOMMITS). */
static void stream_options(lc_parser *p, lc_pairs *options)
{
    if (!lc_parser_match(p, 2, ")")) {
        lc_rule_properties(p, options);
        return;
    }
    lc_parser_expect(p, "(");
    APPEND(p, options, (lc_pair){lc_rule_name(p), "true"});
    lc_parser_expect(p, ")");
}

static void stream_clauses(lc_parser *p, lc_stream_syntax *stream)
{
    if (looking_at(p, "WITH (") && !stream->options.count) {
        advance(p);
        stream_options(p, &stream->options);
    }
    if (!lc_parser_take_once(p, "WATERMARK", stream->event_time))
        return;
    stream->event_time = lc_rule_value(p);
    if (take(p, "AS") || !looking_at(p, "DELAY OF")) {
        lc_syntax *alias = lc_syntax_over(p, LC_SYNTAX_ALIAS, here(p), stream->event_time);
        APPEND(p, &alias->names, lc_rule_name(p));
        stream->event_time = alias;
    }
    lc_parser_expect(p, "DELAY OF");
    stream->delay = lc_rule_value(p);
}

const lc_relation *lc_rule_stream(lc_parser *p)
{
    lc_relation *relation = NEW(p, lc_relation);
    lc_stream_syntax *stream = NEW(p, lc_stream_syntax);
    bool is_enclosed = take(p, "(");
    relation->at = here(p);
    if (lc_parser_sees_call(p)) {
        relation->kind = LC_RELATION_FUNCTION;
        relation->function = lc_rule_call(p);
    } else {
        relation->names = lc_rule_dotted_name(p);
    }
    if (is_enclosed)
        lc_parser_expect(p, ")");
    if (looking_at(p, "VERSION AS OF|TIMESTAMP AS OF"))
        lc_parser_unsupported(p, "time travel in a stream (write WITH (startingVersion = …))");
    stream_clauses(p, stream);
    lc_rule_table_alias(p, relation);
    stream_clauses(p, stream);
    relation->stream = stream;
    return relation;
}

/* ---- Tables and views ---- */

static double percentage(lc_parser *p)
{
    double value = 0;
    if (peek(p, 0)->kind != LC_TOKEN_NUMBER || !lc_parse_double(peek(p, 0)->text, &value) ||
        value >= 100)
        lc_parser_expected(p, "a percentage below 100");
    advance(p);
    if (!take(p, "PERCENT|%"))
        lc_parser_expected(p, "PERCENT");
    return value;
}

static void expectation(lc_parser *p, lc_declaration *self)
{
    lc_expectation rule = {.warn_above = -1, .fail_above = -1};
    lc_parser_expect(p, "CONSTRAINT");
    for (size_t i = 0; !p->status && i < self->expectations.count; i++) {
        const char *earlier = self->expectations.items[i].name;
        size_t start = p->next;
        bool is_taken = lc_name_equal(lc_rule_name(p), earlier);
        p->next = start;
        if (is_taken)
            lc_parser_fail(p, &lc_class_DUPLICATE_KEY, "two expectations are called %s", earlier);
    }
    rule.name = lc_rule_name(p);
    lc_parser_expect(p, "EXPECT (");
    rule.test = lc_rule_expression(p);
    lc_parser_expect(p, ")");
    if (take(p, "ON VIOLATION")) {
        rule.reaction = take(p, "DROP ROW")                    ? LC_EXPECT_DROP
                        : take(p, "FAIL UPDATE")               ? LC_EXPECT_FAIL
                        : take(p, "QUARANTINE ROW|QUARANTINE") ? LC_EXPECT_QUARANTINE
                                                               : LC_EXPECT_WARN;
        if (rule.reaction == LC_EXPECT_WARN)
            lc_parser_expected(p, "DROP ROW, FAIL UPDATE or QUARANTINE");
    }
    for (;;) {
        if (lc_parser_take_once(p, "WARN ABOVE", rule.warn_above >= 0))
            rule.warn_above = percentage(p);
        else if (lc_parser_take_once(p, "FAIL ABOVE", rule.fail_above >= 0))
            rule.fail_above = percentage(p);
        else
            break;
    }
    APPEND(p, &self->expectations, rule);
}

static void untyped_column(lc_parser *p, lc_fields *columns)
{
    SCOPED(lc_bytes) notes = lc_bytes_make(p->cx);
    lc_field column = {lc_rule_new_column_name(p, columns)};
    if (take(p, "COMMENT")) {
        lc_json_add_key(&notes, "comment");
        lc_json_add_text(&notes, lc_rule_text(p));
    }
    lc_parser_end_metadata(p, &column, &notes);
    APPEND(p, columns, column);
}

static void elements(lc_parser *p, lc_statement *statement, lc_declaration *self, lc_fields *typed)
{
    do {
        if (looking_at(p, "CONSTRAINT") && lc_parser_match(p, 2, "EXPECT"))
            expectation(p, self);
        else if (lc_parser_sees_constraint(p))
            lc_rule_constraint(p, &statement->table.checks);
        else if (!typed->count && (self->renamed.count || lc_parser_match(p, 1, ",|)|COMMENT")))
            untyped_column(p, &self->renamed);
        else
            lc_rule_table_column(p, typed, &statement->table.checks);
    } while (take(p, ",") || looking_at(p, "CONSTRAINT"));
    if (!take(p, ")"))
        lc_parser_expected(p, "\",\" or \")\"");
}

static void dataset(lc_parser *p, lc_statement *statement, lc_declaration *self)
{
    lc_table_syntax *table = &statement->table;
    lc_fields columns = {0};
    take(p, "IF NOT EXISTS");
    lc_rule_target(p, statement);
    if (take(p, "("))
        elements(p, statement, self, &columns);
    size_t listed = columns.count;
    lc_rule_table_clauses(p, table, &columns);
    lc_parser_refuse(p, "SCHEDULE|TRIGGER ON|REFRESH POLICY|WITH ROW FILTER|FLOW");
    if (self->is_private && table->location)
        lc_parser_unsupported(p, "LOCATION on a private table");
    if (table->options.count || (table->format && strcmp(table->format, "delta") != 0))
        lc_parser_unsupported(p, "OPTIONS, or a format other than DELTA, in a pipeline");
    if (columns.count && !listed)
        lc_parser_unsupported(p, "a type in PARTITIONED BY without a list of columns");
    if (columns.count)
        table->schema = lc_parser_struct_type(p, &columns);
    if (self->kind == LC_DECLARE_VIEW &&
        (columns.count || self->expectations.count || table->checks.count || table->location ||
         table->partition_by.count || table->cluster_by.count || table->properties.count))
        lc_parser_unsupported(p, "anything but column names and a comment on a temporary view");
    if (take(p, "AS"))
        statement->query = lc_rule_query(p);
    else if (self->kind != LC_DECLARE_STREAMING_TABLE)
        lc_parser_expected(p, "AS and a query");
}

/* ---- Flows ---- */

static lc_column_choice column_choice(lc_parser *p)
{
    lc_column_choice choice = {.is_list = !take(p, "*")};
    if (!choice.is_list && !take(p, "EXCEPT"))
        return choice;
    bool is_enclosed = take(p, "(");
    do
        APPEND(p, &choice.names, lc_rule_name(p));
    while (take(p, ","));
    if (is_enclosed)
        lc_parser_expect(p, ")");
    return choice;
}

static const lc_syntax *sequence(lc_parser *p)
{
    const lc_syntax *first = lc_rule_expression(p);
    if (!looking_at(p, ","))
        return first;
    lc_syntax *parts = lc_syntax_add(p, lc_syntax_call(p, "struct", here(p)), first);
    while (take(p, ","))
        lc_syntax_add(p, parts, lc_rule_expression(p));
    return parts;
}

static void select_as(lc_parser *p, lc_query *query, const lc_syntax *value, const char *name)
{
    lc_syntax *alias = lc_syntax_over(p, LC_SYNTAX_ALIAS, value->at, value);
    APPEND(p, &alias->names, name);
    APPEND(p, &query->select.items, alias);
}

static const lc_syntax *call_of(lc_parser *p, const char *name, const lc_syntax *first,
                                const lc_syntax *second)
{
    return lc_syntax_add(p, lc_syntax_add(p, lc_syntax_call(p, name, first->at), first), second);
}

/* Each condition may be NULL. */
static const lc_syntax *is_deleted(lc_parser *p, const lc_syntax *deletes,
                                   const lc_syntax *truncates)
{
    const lc_syntax *no = lc_syntax_literal(p, LC_TYPE(LC_BOOLEAN), LC_STR("false"), here(p));
    const lc_syntax *deleted = call_of(p, "coalesce", deletes ?: no, no);
    if (!truncates)
        return deleted;
    const lc_syntax *null = call_of(p, "nullif", no, no);
    return lc_syntax_add(p, (lc_syntax *)call_of(p, "if", truncates, null), deleted);
}

static void cdc_clauses(lc_parser *p, lc_cdc_syntax *cdc, lc_query *query)
{
    const lc_syntax *order = NULL, *deletes = NULL, *truncates = NULL;
    bool has_columns = false, has_type = false, has_tracked = false;
    while (!p->status) {
        lc_parser_refuse(p, "IGNORE NULL UPDATES ON");
        if (lc_parser_take_once(p, "WHERE", query->select.where)) {
            query->select.where = lc_rule_expression(p);
        } else if (lc_parser_take_once(p, "IGNORE NULL UPDATES", cdc->ignores_nulls)) {
            cdc->ignores_nulls = true;
        } else if (lc_parser_take_once(p, "APPLY AS DELETE WHEN", deletes)) {
            deletes = lc_rule_expression(p);
        } else if (lc_parser_take_once(p, "APPLY AS TRUNCATE WHEN", truncates)) {
            truncates = lc_rule_expression(p);
        } else if (lc_parser_take_once(p, "SEQUENCE BY", order)) {
            order = sequence(p);
        } else if (lc_parser_take_once(p, "COLUMNS", has_columns)) {
            has_columns = true;
            cdc->columns = column_choice(p);
        } else if (lc_parser_take_once(p, "STORED AS SCD TYPE", has_type)) {
            has_type = true;
            cdc->keeps_history = lc_str_is(peek(p, 0)->text, "2");
            if (!cdc->keeps_history && !lc_str_is(peek(p, 0)->text, "1"))
                lc_parser_expected(p, "1 or 2");
            advance(p);
        } else if (cdc->keeps_history && lc_parser_take_once(p, "TRACK HISTORY ON", has_tracked)) {
            has_tracked = true;
            cdc->tracked = column_choice(p);
        } else {
            break;
        }
    }
    if (!order) {
        lc_parser_expected(p, "SEQUENCE BY");
        return;
    }
    if (truncates && cdc->keeps_history)
        lc_parser_unsupported(p, "APPLY AS TRUNCATE with SCD TYPE 2");
    cdc->truncates = truncates;
    select_as(p, query, order, LC_CDC_SEQUENCE);
    select_as(p, query, is_deleted(p, deletes, truncates), LC_CDC_DELETED);
}

static void auto_cdc(lc_parser *p, lc_statement *statement, lc_declaration *self)
{
    lc_cdc_syntax *cdc = NEW(p, lc_cdc_syntax);
    lc_query *query = NEW(p, lc_query);
    self->is_once = take(p, "ONCE");
    lc_parser_expect(p, "INTO");
    lc_rule_target(p, statement);
    lc_parser_expect(p, "FROM");
    query->at = here(p);
    APPEND(p, &query->select.items, lc_syntax_make(p, LC_SYNTAX_STAR, here(p)));
    query->select.from = lc_rule_relation(p);
    lc_parser_expect(p, "KEYS");
    cdc->keys = lc_rule_name_list(p);
    cdc_clauses(p, cdc, query);
    statement->query = query;
    self->cdc = cdc;
}

static const char cdc_words[] = "AUTO CDC|APPLY CHANGES";

static void flow(lc_parser *p, lc_statement *statement, lc_declaration *self)
{
    self->flow = lc_parser_keep_lower(p, lc_str_of(lc_rule_name(p)));
    if (take(p, "COMMENT"))
        statement->table.comment = lc_rule_text(p);
    lc_parser_expect(p, "AS");
    if (take(p, cdc_words)) {
        auto_cdc(p, statement, self);
        return;
    }
    lc_parser_expect(p, "INSERT");
    self->is_once = take(p, "ONCE");
    lc_parser_expect(p, "INTO");
    self->is_once |= !lc_parser_match(p, 1, "BY NAME|.") && take(p, "ONCE");
    lc_rule_target(p, statement);
    lc_parser_expect(p, "BY NAME");
    statement->query = lc_rule_query(p);
}

static void create(lc_parser *p, lc_statement *statement, lc_declaration *self)
{
    take(p, "OR REFRESH|OR REPLACE");
    if (take(p, "FLOW")) {
        flow(p, statement, self);
        return;
    }
    bool is_temporary = take(p, "TEMPORARY|TEMP");
    self->is_private = is_temporary || take(p, "PRIVATE");
    if (take(p, "STREAMING TABLE|STREAMING LIVE TABLE|INCREMENTAL LIVE TABLE"))
        self->kind = LC_DECLARE_STREAMING_TABLE;
    else if (take(p, "MATERIALIZED VIEW|LIVE TABLE"))
        self->kind = LC_DECLARE_MATERIALIZED_VIEW;
    else if (take(p, "LIVE VIEW|STREAMING LIVE VIEW|INCREMENTAL LIVE VIEW") ||
             (is_temporary && take(p, "VIEW")))
        self->kind = LC_DECLARE_VIEW;
    else
        lc_parser_expected(p, "STREAMING TABLE, MATERIALIZED VIEW, TEMPORARY VIEW or FLOW");
    dataset(p, statement, self);
}

const lc_statement *lc_rule_declaration(lc_parser *p)
{
    lc_statement *statement = NEW(p, lc_statement);
    lc_declaration *self = NEW(p, lc_declaration);
    statement->at = here(p);
    self->kind = LC_DECLARE_FLOW;
    if (take(p, "CREATE")) {
        create(p, statement, self);
    } else if (take(p, cdc_words)) {
        auto_cdc(p, statement, self);
    } else if (take(p, "SET")) {
        self->kind = LC_DECLARE_SETTING;
        lc_rule_set(p, statement);
        if (!statement->value)
            lc_parser_expected(p, "a name, \"=\" and a value");
    } else if (take(p, "USE")) {
        self->kind = take(p, "CATALOG") ? LC_DECLARE_CATALOG : LC_DECLARE_SCHEMA;
        take(p, "SCHEMA|DATABASE");
        lc_rule_target(p, statement);
    } else {
        lc_parser_expected(p, "CREATE, APPLY CHANGES, SET or USE, the statements of a pipeline");
    }
    if (!p->status)
        self->text = lc_parser_span(p, 0);
    statement->syntax = self;
    return statement;
}
