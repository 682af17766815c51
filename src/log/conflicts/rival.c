/* rival.c: reads a commit that won. */
#include "log/conflicts/rival.h"

#include "base/json.h"

static const lc_field rival_fields[] = {{"protocol", &lc_protocol_type},
                                        {"metaData", &lc_metadata_type},
                                        {"txn", &lc_txn_type},
                                        {"domainMetadata", &lc_domain_type},
                                        {"commitInfo", LC_TYPE(LC_STRING)},
                                        {"add", &lc_stats_add_type},
                                        {"remove", &lc_stats_add_type}};
static const lc_type rival_kinds = LC_STRUCT_OF(rival_fields);
/* All that matters to a transaction that depends on no file. */
static const lc_type blind_kinds = {
    .kind = LC_STRUCT, .field_count = LC_RIVAL_ADDS, .fields = rival_fields};

void lc_rival_release(lc_rival *winner)
{
    lc_actions_release(&winner->actions);
    lc_drop(winner->after);
}

lc_status lc_rival_read(lc_ctx *cx, const lc_txn *txn, bool with_files, lc_rival *winner)
{
    lc_log_file file = lc_commit_file(winner->version);
    lc_status status = lc_commit_read(cx, txn->log, &file, with_files ? &rival_kinds : &blind_kinds,
                                      &winner->actions);
    if (status == LC_NOT_FOUND)
        return LC_LOSE_TO(cx, txn, winner, DELTA_CONCURRENT_WRITE,
                          "came first, and is no longer in the log to be checked");
    return status;
}

lc_str lc_info_member(lc_ctx *cx, lc_str object, const char *name)
{
    SCOPED(lc_json) json = lc_json_make(cx, object);
    lc_str key, value;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (lc_str_is(key, name))
            return lc_json_raw(&json, &value) ? value : LC_STR("");
    return LC_STR("");
}

lc_str lc_rival_info(lc_ctx *cx, const lc_rival *winner, const char *name)
{
    const lc_vector *infos = winner->actions.of[LC_RIVAL_INFOS];
    return lc_info_member(cx, infos->length ? lc_text_or_empty(infos, 0) : LC_STR(""), name);
}
