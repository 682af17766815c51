/* checksum.c: a checksum file holds only what the protocol requires, so its size does not grow with
 * the table. */
#include "log/checksum.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/seal.h"
#include "log/action_writer.h"
#include "log/files.h"
#include "log/state.h"

lc_status lc_checksum_recall(lc_ctx *cx, const lc_snapshot *snapshot, lc_totals *out)
{
    lc_segment segment = *snapshot->segment;
    *out = snapshot->totals;
    if (out->are_known)
        return LC_OK;
    segment.checksum = lc_checksum_file(snapshot->version);
    return lc_state_totals(cx, &segment, out);
}

lc_status lc_checksum_count(lc_ctx *cx, const lc_snapshot *snapshot, lc_totals *out)
{
    lc_file_counts counts;
    TRY(lc_count_files(cx, snapshot, &counts));
    *out = (lc_totals){true, counts.files_kept, counts.bytes_kept};
    return LC_OK;
}

lc_status lc_checksum_write(lc_ctx *cx, const lc_snapshot *snapshot, const char *txn_id,
                            int64_t stamp)
{
    const lc_log *log = snapshot->segment->log;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED_BLOCK char *location = NULL;
    lc_str contents;
    lc_bytes_printf(&text,
                    "{\"txnId\":\"%s\",\"tableSizeBytes\":%" PRId64 ",\"numFiles\":%" PRIu64
                    ",\"numMetadata\":1,\"numProtocol\":1",
                    txn_id, (int64_t)snapshot->totals.bytes, snapshot->totals.files);
    if (stamp >= 0)
        lc_bytes_printf(&text, ",\"inCommitTimestampOpt\":%" PRId64, stamp);
    lc_json_add_key(&text, "metadata");
    lc_write_metadata_object(&text, &snapshot->definition->metadata);
    lc_json_add_key(&text, "protocol");
    lc_write_protocol_object(&text, &snapshot->definition->protocol);
    lc_bytes_add_text(&text, "}\n");
    lc_seal_add(&text, "{");
    TRY(lc_bytes_view(cx, &text, &contents));
    TRY(lc_log_locate(cx, log, lc_checksum_file(snapshot->version).name, &location));
    lc_status status = lc_store_put_hint(cx, log->store, location, contents);
    return status == LC_EXISTS ? LC_OK : status;
}
