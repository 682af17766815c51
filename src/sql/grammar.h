/* grammar.h: what the parts of the recursive-descent parser share.
 *
 * Errors are sticky. The first one is kept and the parser jumps to the end of its tokens, so every
 * rule unwinds without checks of its own. What rules return after that is never NULL and may be
 * written to, but means nothing: check `status` before following a pointer inside it.
 */
#pragma once

#include "sql/errors.h"
#include "sql/lexer.h"

typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    lc_position origin;
    const lc_fragment *fragments;
    size_t fragment_count;
    LC_LIST(lc_token) tokens; /* the last is END */
    size_t next, nesting;
    lc_pairs texts;   /* see lc_script */
    bool spells_name; /* the text is just a name, in which IDENTIFIER means nothing */
    bool in_pipeline;
    lc_lookup column_names; /* of the list of definitions that is being parsed */
    lc_status status;
    max_align_t spare[48]; /* stands in for any node once memory has run out */
} lc_parser;

/* ---- Tokens. A phrase is keywords and symbols with spaces between: "NOT NULL", "= (". ---- */

static inline const lc_token *peek(const lc_parser *p, size_t ahead)
{
    return &p->tokens.items[LC_MIN(p->next + ahead, p->tokens.count - 1)];
}

static inline const lc_token *advance(lc_parser *p)
{
    const lc_token *token = peek(p, 0);
    p->next += token->kind != LC_TOKEN_END;
    return token;
}

static inline lc_position here(const lc_parser *p)
{
    lc_position at = p->origin;
    at.offset = (uint32_t)(peek(p, 0)->text.data - at.text);
    return at;
}

static inline bool is_deltalake(const lc_parser *p)
{
    return p->origin.dialect == LC_DIALECT_DELTALAKE;
}

static inline bool is_name(const lc_token *token)
{
    return token->kind == LC_TOKEN_WORD || token->kind == LC_TOKEN_QUOTED;
}

/* How many tokens the phrase matches, `ahead` tokens on; 0 if it does not. With "|" between
 * phrases, the first that matches counts. */
size_t lc_parser_match(const lc_parser *p, size_t ahead, const char *phrases);

static inline bool looking_at(const lc_parser *p, const char *phrases)
{
    return lc_parser_match(p, 0, phrases) > 0;
}

static inline bool take(lc_parser *p, const char *phrases)
{
    size_t count = lc_parser_match(p, 0, phrases);
    p->next += count;
    return count > 0;
}

/* ---- Failing ---- */

/* Each points at the next token. */
LC_PRINTF(3, 4)
void lc_parser_fail(lc_parser *p, const lc_error_class *cause, const char *format, ...);
/* `what` is prose: "a name". */
void lc_parser_expected(lc_parser *p, const char *what);
void lc_parser_expect(lc_parser *p, const char *phrase);
/* Fails as unsupported if one of the phrases comes next. */
void lc_parser_refuse(lc_parser *p, const char *phrases);
void lc_parser_unsupported(lc_parser *p, const char *what);
/* Keeps the failure of a call outside the parser. */
void lc_parser_check(lc_parser *p, lc_status status);

/* Counts a level of nesting; the caller takes it off again. */
void lc_parser_descend(lc_parser *p);

/* ---- Building ---- */

void *lc_parser_alloc(lc_parser *p, size_t size);
#define NEW(p, type)                                                                \
    ({                                                                              \
        _Static_assert(sizeof(type) <= sizeof(p)->spare, "the spare is too small"); \
        (type *)lc_parser_alloc(p, sizeof(type));                                   \
    })
#define APPEND(p, list, ...)                                                     \
    do {                                                                         \
        __typeof__(*(list)->items) item_ = (__VA_ARGS__);                        \
        if (!(p)->status)                                                        \
            lc_parser_check(p, LC_ARENA_PUSH((p)->cx, (p)->arena, list, item_)); \
    } while (0)

const char *lc_parser_keep(lc_parser *p, lc_str text);
const char *lc_parser_keep_lower(lc_parser *p, lc_str text);
const char *lc_parser_keep_bytes(lc_parser *p, lc_bytes *bytes);
/* The text from token `first` to the last one taken. That of a lone fragment is the fragment's own,
 * which may be in another dialect. */
lc_str lc_parser_span(const lc_parser *p, size_t first);

lc_syntax *lc_syntax_make(lc_parser *p, lc_syntax_kind kind, lc_position at);
/* Appends an argument, and returns the node. */
lc_syntax *lc_syntax_add(lc_parser *p, lc_syntax *node, const lc_syntax *arg);
lc_syntax *lc_syntax_over(lc_parser *p, lc_syntax_kind kind, lc_position at, const lc_syntax *arg);
lc_syntax *lc_syntax_call(lc_parser *p, const char *name, lc_position at);
lc_syntax *lc_syntax_literal(lc_parser *p, const lc_type *type, lc_str text, lc_position at);

/* ---- Rules ---- */

const char *lc_rule_name(lc_parser *p);
/* a.b.c */
lc_names lc_rule_dotted_name(lc_parser *p);
/* IDENTIFIER('a.b') */
lc_names lc_rule_identifier(lc_parser *p);
/* (a, b, c) */
lc_names lc_rule_name_list(lc_parser *p);
/* Adjacent strings, joined; NUL-terminated. */
lc_str lc_rule_string(lc_parser *p);
/* The same, where it is used as a C string and so may hold no NUL. */
const char *lc_rule_text(lc_parser *p);
int64_t lc_rule_integer(lc_parser *p);
/* NULL if no literal comes next. */
lc_syntax *lc_rule_literal(lc_parser *p);

const lc_type *lc_rule_type(lc_parser *p);
/* DAY, or DAY TO SECOND. */
const lc_type *lc_rule_interval_units(lc_parser *p);
/* A column's type. Its length, if it has one, is appended to the entries of its metadata. */
void lc_rule_column_type(lc_parser *p, lc_field *column, lc_bytes *metadata);
/* Gives the field those entries, if there are any. */
void lc_parser_end_metadata(lc_parser *p, lc_field *field, lc_bytes *entries);
/* A name that none of the columns has. */
const char *lc_rule_new_column_name(lc_parser *p, const lc_fields *columns);
/* a INT NOT NULL, b STRING COMMENT '…', as a struct type. */
const lc_type *lc_rule_columns(lc_parser *p);
const lc_type *lc_parser_struct_type(lc_parser *p, const lc_fields *fields);

/* The fragment that a parameter's name stands for, or NULL. */
const lc_fragment *lc_parser_find_fragment(const lc_parser *p, const lc_token *name);
const lc_syntax *lc_rule_fragment(lc_parser *p, const lc_fragment *fragment);

const lc_syntax *lc_rule_expression(lc_parser *p);
/* Stops short of IN, LIKE, BETWEEN, IS, AND and OR. */
const lc_syntax *lc_rule_value(lc_parser *p);
/* Sets one of them, if VERSION AS OF or TIMESTAMP AS OF follows. */
void lc_rule_as_of(lc_parser *p, const lc_syntax **version, const lc_syntax **timestamp);
/* With its alias, if it has one. */
const lc_syntax *lc_rule_named_expression(lc_parser *p);
/* Whether a function's name and "(" come next. */
bool lc_parser_sees_call(const lc_parser *p);
/* From a function's name to the end of its OVER clause. */
const lc_syntax *lc_rule_call(lc_parser *p);
const lc_window_syntax *lc_rule_window(lc_parser *p);
lc_sort_items lc_rule_sort_items(lc_parser *p);

/* Whether a query begins `ahead` tokens on, rather than an expression or a join. */
bool lc_parser_sees_query(const lc_parser *p, size_t ahead);
/* Whether the next token can be an alias without AS. */
bool lc_parser_sees_alias(const lc_parser *p);
/* SELECT * FROM the relation. */
lc_query *lc_parser_select_all(lc_parser *p, const lc_relation *from);
lc_query *lc_rule_query(lc_parser *p);
const lc_query *lc_rule_subquery(lc_parser *p);
/* VALUES and its rows, without an alias. */
lc_query *lc_rule_values(lc_parser *p);
/* WITH and its definitions, as a NESTED query that has no input yet. */
lc_query *lc_rule_with(lc_parser *p);
/* One table, function call or subquery, with its alias. */
const lc_relation *lc_rule_relation(lc_parser *p);
/* What follows FROM. */
const lc_relation *lc_rule_from(lc_parser *p);
void lc_rule_table_alias(lc_parser *p, lc_relation *relation);

const lc_statement *lc_rule_statement(lc_parser *p);
/* A statement of a pipeline, and in those what follows STREAM. */
const lc_statement *lc_rule_declaration(lc_parser *p);
const lc_relation *lc_rule_stream(lc_parser *p);
