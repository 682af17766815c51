/* report.c: building small results. */
#include "command/report.h"

#include <fnmatch.h>
#include <stdlib.h>

lc_status lc_report_start(lc_ctx *cx, lc_command *command, const char *columns, lc_builder *report)
{
    const lc_type *schema;
    TRY(lc_parse_columns(cx, command->planner.table.arena, lc_str_of(columns), &schema));
    return lc_builder_init(cx, report, schema);
}

lc_status lc_report_matches(lc_ctx *cx, lc_arena *arena, const char *patterns, const char *name,
                            bool *out)
{
    *out = !patterns;
    for (const char *rest = patterns, *pattern; rest && !*out;
         rest = strchr(rest, '|') ? strchr(rest, '|') + 1 : NULL) {
        TRY(lc_arena_text(cx, arena, lc_str_trim((lc_str){rest, strcspn(rest, "|")}), &pattern));
        *out = fnmatch(pattern, name, FNM_CASEFOLD) == 0;
    }
    return LC_OK;
}

void lc_names_sort(lc_names *names)
{
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, lc_compare_texts);
}
