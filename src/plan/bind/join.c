/* join.c: JOIN with ON, USING or NATURAL, and LATERAL. */
#include "plan/bind/generator.h"
#include "plan/reads.h"

typedef struct {
    lc_planner *planner;
    const lc_relation *syntax;
    lc_scope sides[2];
    lc_plan lateral; /* gathers the parameters of a LATERAL subquery */
    lc_ids used[2];  /* the entries that USING names */
    const lc_expr *condition;
    lc_subqueries subqueries;
} joining;

static lc_status add_entries(lc_ctx *cx, lc_arena *arena, const lc_scope *from, lc_scope *to)
{
    for (size_t i = 0; i < from->entries.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &to->entries, from->entries.items[i]));
    return LC_OK;
}

static lc_status bind_right(lc_ctx *cx, joining *self)
{
    const lc_relation *syntax = self->syntax;
    lc_planner *planner = self->planner;
    lc_outer *around = planner->outer;
    if (syntax->right->lateral) {
        if (syntax->natural || syntax->using_columns.count)
            return LC_FAIL(cx, INCOMPATIBLE_JOIN_TYPES, "a LATERAL join takes no USING or NATURAL");
        if (syntax->join > LC_JOIN_LEFT)
            return LC_FAIL(cx, INVALID_LATERAL_JOIN_TYPE, "a LATERAL join is INNER, CROSS or LEFT");
        TRY(LC_NEW(cx, planner->table.arena, 1, &planner->outer));
        *planner->outer = (lc_outer){&self->sides[0], &self->lateral};
    }
    lc_status status = lc_bind_relation(cx, planner, syntax->right, &self->sides[1]);
    planner->outer = around;
    return status;
}

static lc_status find_used(lc_ctx *cx, joining *self, int side, const char *name,
                           const lc_expr **out)
{
    const lc_scope *scope = &self->sides[side];
    size_t used, at = lc_lookup_name(lc_scope_lookup(scope), name);
    TRY(lc_scope_find(cx, self->planner, scope, &(lc_names){&name, 1}, &used, out));
    if (!*out)
        return LC_FAIL(cx, UNRESOLVED_USING_COLUMN_FOR_JOIN,
                       "the %s side of the join has no column \"%s\"", side ? "right" : "left",
                       name);
    while (scope->entries.items[at].id != (*out)->index ||
           !lc_name_equal(scope->entries.items[at].name, name))
        at = lc_lookup_after(lc_scope_lookup(scope), at);
    return LC_ARENA_PUSH(cx, self->planner->table.arena, &self->used[side], at);
}

static lc_status use_column(lc_ctx *cx, joining *self, const char *name, lc_exprs *equalities)
{
    lc_arena *arena = self->planner->table.arena;
    const lc_expr *left, *right, *equal;
    TRY(find_used(cx, self, 0, name, &left));
    TRY(find_used(cx, self, 1, name, &right));
    TRY(lc_expr_compare(cx, arena, &self->planner->environment->settings, LC_EQ, left, right,
                        &equal));
    return lc_expr_conjuncts(cx, arena, equal, equalities);
}

static bool shows(const lc_scope *scope, const char *name)
{
    LC_FOR_NAMED (i, lc_scope_lookup(scope), name, scope->entries.count)
        if (!scope->entries.items[i].hidden && lc_name_equal(scope->entries.items[i].name, name))
            return true;
    return false;
}

static lc_status bind_using(lc_ctx *cx, joining *self)
{
    const lc_relation *syntax = self->syntax;
    lc_exprs equalities = {0};
    for (int side = 0; side < 2; side++)
        TRY(lc_scope_index(cx, self->planner, &self->sides[side]));
    for (size_t i = 0; i < syntax->using_columns.count; i++)
        TRY(use_column(cx, self, syntax->using_columns.items[i], &equalities));
    for (size_t i = 0; syntax->natural && i < self->sides[0].entries.count; i++) {
        const lc_scope_entry *entry = &self->sides[0].entries.items[i];
        if (!entry->hidden && shows(&self->sides[1], entry->name))
            TRY(use_column(cx, self, entry->name, &equalities));
    }
    return lc_expr_conjoin(cx, self->planner->table.arena, &equalities, &self->condition);
}

static lc_status bind_condition(lc_ctx *cx, joining *self)
{
    const lc_relation *syntax = self->syntax;
    if (syntax->natural && syntax->join == LC_JOIN_CROSS)
        return LC_FAIL(cx, INCOMPATIBLE_JOIN_TYPES, "a join cannot be both NATURAL and CROSS");
    if (syntax->natural || syntax->using_columns.count)
        TRY(bind_using(cx, self));
    if (!syntax->on)
        return LC_OK;
    lc_scope both = {0};
    TRY(add_entries(cx, self->planner->table.arena, &self->sides[0], &both));
    TRY(add_entries(cx, self->planner->table.arena, &self->sides[1], &both));
    return lc_bind_join_condition(cx, self->planner, &both, syntax->on, &self->subqueries,
                                  &self->condition);
}

/* Outside an inner join, a subquery of ON is joined to the side that it reads. */
static lc_status place_subqueries(lc_ctx *cx, joining *self)
{
    for (size_t i = 0; i < self->subqueries.count; i++) {
        lc_plan *join = self->subqueries.items[i];
        bool right = lc_node_reads_any(join, &self->sides[1].plan->columns);
        if (right && lc_node_reads_any(join, &self->sides[0].plan->columns))
            return LC_FAIL(cx, UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                           "a subquery in the ON of this join cannot use both of its sides");
        TRY(lc_subquery_attach(cx, self->planner->table.arena, join, &self->sides[right].plan));
    }
    return LC_OK;
}

static lc_status make_plan(lc_ctx *cx, joining *self, lc_plan **out)
{
    static const lc_join_type types[] = {
        [LC_JOIN_INNER] = LC_INNER_JOIN, [LC_JOIN_CROSS] = LC_INNER_JOIN,
        [LC_JOIN_LEFT] = LC_LEFT_JOIN,   [LC_JOIN_RIGHT] = LC_LEFT_JOIN,
        [LC_JOIN_FULL] = LC_FULL_JOIN,   [LC_JOIN_SEMI] = LC_SEMI_JOIN,
        [LC_JOIN_ANTI] = LC_ANTI_JOIN,
    };
    lc_arena *arena = self->planner->table.arena;
    lc_join_type type = types[self->syntax->join];
    bool inner = type == LC_INNER_JOIN, swapped = self->syntax->join == LC_JOIN_RIGHT;
    if (!inner)
        TRY(place_subqueries(cx, self));
    *out = self->sides[swapped].plan;
    TRY(lc_plan_join(cx, arena, type, self->sides[!swapped].plan, inner ? NULL : self->condition,
                     out));
    (*out)->parameters = self->lateral.parameters;
    (*out)->arguments = self->lateral.arguments;
    if (!inner)
        return LC_OK;
    TRY(lc_subqueries_attach(cx, self->planner, &self->subqueries, out));
    return lc_plan_filter(cx, arena, self->condition, out);
}

static lc_status add_either(lc_ctx *cx, joining *self, size_t index, lc_scope *out)
{
    lc_column_table *table = &self->planner->table;
    const char *name = self->sides[0].entries.items[self->used[0].items[index]].name;
    const lc_expr *args[2], *either;
    size_t id;
    for (int side = 0; side < 2; side++)
        TRY(lc_column_ref(cx, table,
                          self->sides[side].entries.items[self->used[side].items[index]].id,
                          &args[side]));
    TRY(lc_expr_call(cx, table->arena, &self->planner->environment->settings, "coalesce", args, 2,
                     &either));
    TRY(lc_project_add(cx, table, out->plan, name, either, &id));
    return lc_scope_add(cx, self->planner, out, name, id);
}

/* The columns of USING come first and once. Each side's own can still be named with its table. */
static lc_status name_columns(lc_ctx *cx, joining *self, lc_scope *out)
{
    lc_column_table *table = &self->planner->table;
    lc_join_kind kind = self->syntax->join;
    int shown = kind == LC_JOIN_RIGHT;
    if (kind == LC_JOIN_FULL && self->used[0].count) {
        lc_ids columns = out->plan->columns;
        TRY(lc_plan_project(cx, table->arena, &out->plan));
        TRY(lc_project_pass(cx, table, out->plan, &columns));
    }
    for (size_t i = 0; i < self->used[0].count; i++)
        TRY(kind == LC_JOIN_FULL
                ? add_either(cx, self, i, out)
                : LC_ARENA_PUSH(cx, table->arena, &out->entries,
                                self->sides[shown].entries.items[self->used[shown].items[i]]));
    for (int side = 0; side < (kind < LC_JOIN_SEMI ? 2 : 1); side++) {
        for (size_t i = 0; i < self->sides[side].entries.count; i++) {
            lc_scope_entry entry = self->sides[side].entries.items[i];
            bool is_used = lc_ids_find(&self->used[side], i) >= 0;
            entry.hidden |= is_used;
            entry.is_using |= is_used;
            if (!is_used || side != shown || kind == LC_JOIN_FULL)
                TRY(LC_ARENA_PUSH(cx, table->arena, &out->entries, entry));
        }
    }
    return LC_OK;
}

/* Whether the right side is a generator that can simply run on each row of the left. */
static bool only_generates(const lc_relation *join)
{
    const lc_syntax *on = join->on;
    bool always =
        !on || (on->kind == LC_SYNTAX_LITERAL && on->type->kind == LC_BOOLEAN && on->integer);
    return join->right->lateral && lc_is_generator_relation(join->right) && !join->natural &&
           !join->using_columns.count &&
           (join->join < LC_JOIN_LEFT || (join->join == LC_JOIN_LEFT && always));
}

static lc_status bind_generation(lc_ctx *cx, joining *self, lc_scope *out)
{
    lc_relation generator = *self->syntax->right;
    generator.outer = self->syntax->join == LC_JOIN_LEFT;
    *out = self->sides[0];
    TRY(lc_bind_generator_relation(cx, self->planner, &generator, out));
    if (!self->syntax->on)
        return LC_OK;
    TRY(lc_bind_join_condition(cx, self->planner, out, self->syntax->on, &self->subqueries,
                               &self->condition));
    TRY(lc_subqueries_attach(cx, self->planner, &self->subqueries, &out->plan));
    return lc_plan_filter(cx, self->planner->table.arena, self->condition, &out->plan);
}

lc_status lc_bind_join(lc_ctx *cx, lc_planner *planner, const lc_relation *relation, lc_scope *out)
{
    joining *self; /* not on the stack, since joins nest deeply */
    TRY(LC_NEW(cx, planner->table.arena, 1, &self));
    self->planner = planner;
    self->syntax = relation;
    TRY(lc_bind_relation(cx, planner, relation->left, &self->sides[0]));
    if (only_generates(relation))
        return bind_generation(cx, self, out);
    TRY(bind_right(cx, self));
    TRY(bind_condition(cx, self));
    TRY(make_plan(cx, self, &out->plan));
    return name_columns(cx, self, out);
}
