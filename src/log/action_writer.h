/* action_writer.h: actions as lines of JSON. */
#pragma once

#include "log/deletion.h"
#include "log/snapshot.h"

void lc_write_protocol(lc_bytes *out, const lc_protocol *protocol);
void lc_write_metadata(lc_bytes *out, const lc_metadata *metadata);
/* The same, without the line around them. */
void lc_write_protocol_object(lc_bytes *out, const lc_protocol *protocol);
void lc_write_metadata_object(lc_bytes *out, const lc_metadata *metadata);
void lc_write_app_version(lc_bytes *out, const lc_app_version *app);
/* A NULL value removes the domain. */
void lc_write_domain(lc_bytes *out, lc_pair domain);
/* A comma and the member deletionVector, if there is one. */
void lc_write_deletion(lc_bytes *out, const lc_deletion_vector *deletion);
/* The remove for a row of whole adds. It repeats the add's path exactly, as Spark needs. */
void lc_write_remove(lc_bytes *out, const lc_vector *adds, size_t row, int64_t now_millis,
                     bool changes_data);

typedef struct {
    lc_str path;
    lc_deletion_vector deletion;
    lc_str stats; /* empty for none */
    bool changes_data, keeps_row_ids;
} lc_add_changes;

/* Those that leave an add as it stands. */
lc_add_changes lc_add_unchanged(const lc_vector *adds, size_t row);
/* A row of whole adds, with these members in place of its own. */
void lc_write_add(lc_bytes *out, const lc_vector *adds, size_t row, const lc_add_changes *changes);
