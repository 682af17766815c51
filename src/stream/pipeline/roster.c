/* roster.c: pairs the streams of today's text with those on the table's record. */
#include "stream/pipeline/roster.h"

#include <inttypes.h>

#include "log/properties.h"
#include "sql/lexer.h"
#include "store/location.h"
#include "stream/members.h"
#include "stream/pipeline/table.h"

enum { FORMAT = 1, LARGEST_NUMBER = INT32_MAX };

typedef struct {
    const char *flow, *source, *branch, *sequence;
    int64_t number;
    bool is_gone;
    bool has_begun; /* the table has a batch of it */
    bool is_paired; /* with a stream of today */
    bool *suits;    /* for each tap of its flow, whether that could go on from it; or NULL */
} entry;

typedef struct {
    lc_pass *pass;
    const lc_snapshot *table;
    lc_app_versions apps;
    LC_LIST(entry) entries;
} roster;

/* ---- What streams are known by ---- */

static void add_lower(lc_bytes *out, lc_str text)
{
    for (size_t i = 0; i < text.size; i++)
        lc_bytes_add_char(out, lc_ascii_lower(text.data[i]));
}

static bool keeps_order(const lc_syntax *node)
{
    return node->kind == LC_SYNTAX_CAST ||
           (node->kind == LC_SYNTAX_CALL && node->args.count &&
            (strcmp(node->text, "coalesce") == 0 || strcmp(node->text, "nvl") == 0 ||
             strcmp(node->text, "ifnull") == 0));
}

void lc_syntax_outline(lc_bytes *out, const lc_syntax *node, const char *qualifier)
{
    while (keeps_order(node))
        node = node->args.items[0];
    size_t first =
        qualifier && node->names.count > 1 && lc_name_equal(node->names.items[0], qualifier);
    for (size_t i = first; i < node->names.count; i++) {
        lc_bytes_add_text(out, i > first ? "." : "");
        add_lower(out, lc_str_of(node->names.items[i]));
    }
    lc_bytes_add_text(out, node->text ?: "");
    for (size_t i = 0; i < node->args.count; i++) {
        lc_bytes_add_text(out, i ? ", " : "(");
        lc_syntax_outline(out, node->args.items[i], qualifier);
    }
    lc_bytes_add_text(out, node->args.count ? ")" : "");
}

lc_status lc_branch_mark(lc_ctx *cx, const lc_query *query, lc_mark *out)
{
    SCOPED(lc_bytes) words = lc_bytes_make(cx);
    lc_str rest = lc_str_of(query->at.text + query->at.offset);
    for (int depth = 0;;) {
        lc_token token = lc_lex(&rest, query->at.dialect);
        depth += lc_str_is(token.text, "(") - lc_str_is(token.text, ")");
        if (token.kind == LC_TOKEN_END || depth < 0 || lc_str_is(token.text, ";") ||
            (!depth && lc_str_is_word(token.text, "union")))
            break;
        if (token.kind == LC_TOKEN_WORD)
            add_lower(&words, token.text);
        else
            lc_bytes_add_str(&words, token.text);
        lc_bytes_add_char(&words, ' ');
    }
    TRY(lc_bytes_view(cx, &words, &rest));
    *out = lc_mark_of(rest);
    return LC_OK;
}

/* NULL unless the flow is AUTO CDC. */
static lc_status sequence_of(lc_ctx *cx, lc_arena *arena, const lc_route *route, const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const lc_select *select = &route->passage.statement->query->select;
    *out = NULL;
    if (!route->passage.says->cdc)
        return LC_OK;
    const lc_names *name = &select->from->names;
    lc_syntax_outline(&text, select->items.items[select->items.count - 2]->args.items[0],
                      select->from->alias
                          ?: name->count ? name->items[name->count - 1]
                                         : NULL);
    return lc_bytes_keep(cx, &text, arena, out);
}

/* ---- The record ---- */

static lc_status find_progress(lc_ctx *cx, const roster *self, const char *flow, int64_t number,
                               bool *out)
{
    const char *name, *prefix;
    *out = false;
    if (!self->table)
        return LC_OK;
    TRY(lc_progress_name(cx, &self->pass->arena, flow, number, self->table, &name));
    TRY(lc_arena_printf(cx, &self->pass->arena, &prefix, "lochan/%s/", name));
    for (size_t i = 0; !*out && i < self->apps.count; i++) {
        SCOPED(lc_bytes) decoded = lc_bytes_make(cx);
        lc_str id;
        lc_percent_decode(&decoded, lc_str_of(self->apps.items[i].app_id));
        TRY(lc_bytes_view(cx, &decoded, &id));
        *out = lc_str_starts_with(id, prefix);
    }
    return LC_OK;
}

static lc_status read_entries(lc_ctx *cx, roster *self, const char *list, bool *is_sound)
{
    lc_arena *arena = &self->pass->arena;
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(list));
    lc_str raw;
    for (lc_json_enter_array(&json); lc_json_next_element(&json) && lc_json_raw(&json, &raw);) {
        entry each = {.number = -1};
        const char *text;
        TRY(lc_arena_text(cx, arena, raw, &text));
        TRY(lc_members_read(cx, arena, text,
                            (lc_member_spec[]){{"flow", LC_MEMBER_TEXT, &each.flow},
                                               {"number", LC_MEMBER_NUMBER, &each.number},
                                               {"source", LC_MEMBER_TEXT, &each.source},
                                               {"branch", LC_MEMBER_TEXT, &each.branch},
                                               {"sequence", LC_MEMBER_TEXT, &each.sequence},
                                               {"gone", LC_MEMBER_FLAG, &each.is_gone},
                                               {0}}));
        if (!each.flow || !each.source || !each.branch || each.number < 0 ||
            each.number > LARGEST_NUMBER)
            return LC_OK;
        TRY(find_progress(cx, self, each.flow, each.number, &each.has_begun));
        TRY(LC_ARENA_PUSH(cx, arena, &self->entries, each));
    }
    *is_sound = lc_json_finish(&json);
    return LC_OK;
}

static lc_status roster_read(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table, roster *out)
{
    *out = (roster){pass, table && lc_table_generation(table) ? table : NULL};
    if (!out->table)
        return LC_OK;
    const char *text = lc_pairs_get(&table->definition->metadata.properties, LC_ROSTER), *list = "";
    int64_t format = 0;
    bool is_sound = false;
    TRY(lc_snapshot_app_versions(cx, table, &pass->arena, &out->apps));
    if (!text)
        return LC_OK;
    lc_status status = lc_members_read(cx, &pass->arena, text,
                                       (lc_member_spec[]){{"format", LC_MEMBER_NUMBER, &format},
                                                          {"streams", LC_MEMBER_JSON, &list},
                                                          {0}});
    if (format > FORMAT)
        return LC_FAIL(cx, STREAM_UNKNOWN_FORMAT_VERSION,
                       "the property " LC_ROSTER " has format version %" PRId64
                       ", which needs a newer lochan",
                       format);
    status = status ?: read_entries(cx, out, list, &is_sound);
    if (status ? !LC_FAILED_WITH(cx, STREAM_INVALID_POSITION) : is_sound && format == FORMAT)
        return status;
    return lc_hint(
        cx, LC_FAIL(cx, STREAM_PROGRESS_DAMAGED, "the property " LC_ROSTER " is damaged"),
        "Set it back as the table's history has it, or use --full-refresh %s.", pass->stage->name);
}

static lc_status roster_write(lc_ctx *cx, const roster *self, const char **out)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_bytes_printf(&json, "{\"format\":%d,\"streams\":[", FORMAT);
    for (size_t i = 0; i < self->entries.count; i++) {
        const entry *each = &self->entries.items[i];
        lc_bytes_add_text(&json, i ? ",{" : "{");
        lc_json_add_member(&json, "flow", each->flow);
        lc_member_add_number(&json, "number", each->number);
        lc_json_add_member(&json, "source", each->source);
        lc_json_add_member(&json, "branch", each->branch);
        lc_json_add_member(&json, "sequence", each->sequence);
        lc_member_add_flag(&json, "gone", each->is_gone);
        lc_bytes_add_char(&json, '}');
    }
    lc_bytes_add_char(&json, ']');
    return lc_members_keep(cx, &json, &self->pass->arena, out);
}

static entry *find_entry(const roster *self, const lc_route *route, int64_t number)
{
    for (size_t i = 0; i < self->entries.count; i++)
        if (self->entries.items[i].number == number &&
            strcmp(self->entries.items[i].flow, route->name) == 0)
            return &self->entries.items[i];
    return NULL;
}

static const lc_route *find_route(const lc_stage *stage, const char *name)
{
    for (size_t i = 0; i < stage->routes.count; i++)
        if (strcmp(stage->routes.items[i]->name, name) == 0)
            return stage->routes.items[i];
    return NULL;
}

/* A stream of the tap's source whose flow has only now left the pipeline; or NULL. */
static const entry *find_forerunner(const roster *self, const lc_route *route, const lc_tap *tap)
{
    if (find_entry(self, route, tap->number))
        return NULL;
    for (size_t i = 0; i < self->entries.count; i++) {
        const entry *each = &self->entries.items[i];
        if (each->has_begun && !each->is_gone && !find_route(self->pass->stage, each->flow) &&
            strcmp(each->source, tap->source_mark.text) == 0)
            return each;
    }
    return NULL;
}

/* ---- Pairing ---- */

/* Each is tried on the streams that those before it have left. The first three go by the text. The
 * next two ask the sources, since one source has many spellings, and a table may be renamed. */
typedef enum { UNCHANGED, EDITED, RETURNED, RENAMED, RETURNED_RENAMED, REDIRECTED } likeness;

static bool is_free(const entry *old, const lc_route *route)
{
    return !old->is_paired && strcmp(old->flow, route->name) == 0;
}

static lc_status ask_sources(lc_ctx *cx, roster *self, const lc_route *route)
{
    for (size_t i = 0; i < self->entries.count; i++) {
        entry *old = &self->entries.items[i];
        if (!is_free(old, route) || !old->has_begun)
            continue;
        TRY(LC_NEW(cx, &self->pass->arena, route->taps.count, &old->suits));
        for (size_t at = 0; at < route->taps.count; at++)
            if (route->taps.items[at]->number < 0)
                TRY(lc_tap_try_progress(cx, self->pass, route, route->taps.items[at], old->number,
                                        self->table, &old->suits[at]));
    }
    return LC_OK;
}

static bool is_like(likeness how, const entry *old, const lc_route *route, size_t at)
{
    const lc_tap *tap = route->taps.items[at];
    if (tap->number >= 0 || !is_free(old, route))
        return false;
    bool has_source = strcmp(old->source, tap->source_mark.text) == 0;
    bool suits = old->suits && old->suits[at];
    switch (how) {
    case UNCHANGED: return has_source && strcmp(old->branch, tap->branch_mark.text) == 0;
    case EDITED: return has_source && !old->is_gone;
    case RETURNED: return has_source;
    case RENAMED: return suits && !old->is_gone;
    case RETURNED_RENAMED: /* only a table can tell for sure, so the others need the old place */
        return suits && old->is_gone && (!tap->relation->function || old->number == (int64_t)at);
    default: return !old->is_gone;
    }
}

static lc_status pair(lc_ctx *cx, roster *self, const lc_route *route, likeness how, size_t at)
{
    entry *first = NULL;
    size_t olds = 0, news = 0;
    bool has_begun = false;
    for (size_t i = 0; i < self->entries.count; i++) {
        entry *old = &self->entries.items[i];
        if (!is_like(how, old, route, at))
            continue;
        first = first ?: old;
        has_begun |= old->has_begun;
        olds++;
    }
    for (size_t i = 0; first && i < route->taps.count; i++)
        news += is_like(how, first, route, i);
    bool is_doubtful = how != UNCHANGED && olds != news && has_begun;
    if (!first || (is_doubtful && how == RENAMED))
        return LC_OK;
    if (is_doubtful)
        return lc_hint(cx,
                       LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH,
                               "streams were both changed and %s, so it is not known which of them "
                               "has read how far",
                               first->is_gone ? "brought back"
                               : news > olds  ? "added"
                                              : "removed"),
                       "Make one of those changes, run, and then make the other. Or start again "
                       "with --full-refresh %s.",
                       self->pass->stage->name);
    first->is_paired = true;
    route->taps.items[at]->number = first->number;
    return LC_OK;
}

static lc_status check_sequence(lc_ctx *cx, const roster *self, const lc_route *route,
                                const lc_tap *tap)
{
    const entry *old = find_entry(self, route, tap->number) ?: find_forerunner(self, route, tap);
    const char *now;
    TRY(sequence_of(cx, &self->pass->arena, route, &now));
    if (!now || !old || !old->has_begun || !old->sequence || strcmp(old->sequence, now) == 0)
        return LC_OK;
    return lc_hint(
        cx,
        LC_FAIL(cx, PIPELINE_NEEDS_FULL_REFRESH,
                "its changes so far have SEQUENCE BY %s, which cannot be compared with %s",
                old->sequence, now),
        "A full refresh orders all of them anew: --full-refresh %s. If the values are "
        "the same, give them their old name in a view.",
        self->pass->stage->name);
}

static lc_status number_taps(lc_ctx *cx, roster *self, const lc_route *route)
{
    lc_tap *const *taps = route->taps.items;
    int64_t next = 0;
    for (size_t i = 0; i < self->entries.count; i++)
        if (strcmp(self->entries.items[i].flow, route->name) == 0)
            next = LC_MAX(next, self->entries.items[i].number + 1);
    for (size_t i = 0; i < route->taps.count; i++)
        taps[i]->number = -1;
    lc_status status = LC_OK;
    for (likeness how = UNCHANGED; !status && how <= REDIRECTED; how++) {
        if (how == RENAMED)
            status = ask_sources(cx, self, route);
        for (size_t i = 0; !status && i < route->taps.count; i++)
            status = pair(cx, self, route, how, i);
    }
    for (size_t i = 0; !status && i < route->taps.count; i++) {
        taps[i]->number = taps[i]->number < 0 ? next++ : taps[i]->number;
        status = check_sequence(cx, self, route, taps[i]);
    }
    return status;
}

static lc_status match(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table, roster *out)
{
    TRY(roster_read(cx, pass, table, out));
    for (size_t i = 0; i < pass->stage->routes.count; i++)
        TRY(number_taps(cx, out, pass->stage->routes.items[i]));
    return LC_OK;
}

lc_status lc_roster_match(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table)
{
    return match(cx, pass, table, &(roster){0});
}

lc_status lc_roster_warn(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table)
{
    roster self;
    TRY(roster_read(cx, pass, table, &self));
    for (size_t r = 0; r < pass->stage->routes.count; r++) {
        const lc_route *route = pass->stage->routes.items[r];
        const entry *old = NULL;
        for (size_t t = 0; !old && t < route->taps.count; t++)
            old = find_forerunner(&self, route, route->taps.items[t]);
        if (old)
            lc_warn(cx,
                    "%s: the flow \"%s\" is new, so it reads again what the flow \"%s\" has read",
                    pass->stage->name, route->name, old->flow);
    }
    return LC_OK;
}

/* ---- Updating ---- */

static lc_status enter(lc_ctx *cx, roster *self, const lc_route *route, lc_tap *tap)
{
    entry *old = find_entry(self, route, tap->number);
    entry now = {route->name, tap->source_mark.text, tap->branch_mark.text, .number = tap->number};
    TRY(sequence_of(cx, &self->pass->arena, route, &now.sequence));
    if (!old || strcmp(old->source, now.source) != 0)
        TRY(find_progress(cx, self, route->name, tap->number, &now.has_begun));
    if (now.has_begun)
        TRY(lc_tap_check_progress(cx, self->pass, route, tap, self->table));
    if (!old)
        return LC_ARENA_PUSH(cx, &self->pass->arena, &self->entries, now);
    *old = now;
    return LC_OK;
}

lc_status lc_roster_put(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table, lc_pairs *properties)
{
    const lc_stage *stage = pass->stage;
    lc_pair property = {LC_ROSTER};
    roster self;
    TRY(match(cx, pass, table, &self));
    /* A flow that waits for its columns, or is over, stays on record as it is. */
    for (size_t i = 0; i < self.entries.count; i++) {
        const lc_route *route = find_route(stage, self.entries.items[i].flow);
        self.entries.items[i].is_gone |= !route || route->schema;
    }
    for (size_t r = 0; r < stage->routes.count; r++) {
        const lc_route *route = stage->routes.items[r];
        for (size_t t = 0; route->schema && t < route->taps.count; t++)
            TRY(enter(cx, &self, route, route->taps.items[t]));
    }
    TRY(roster_write(cx, &self, &property.value));
    return lc_property_put(cx, &pass->arena, properties, property);
}
