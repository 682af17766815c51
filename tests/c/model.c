/* model.c: the statements, and their meaning. */
#include "model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

void model_create(party *creator, unsigned features)
{
    static const char *const properties[MODEL_FEATURES - 1] = {
        ", delta.enableDeletionVectors = true",    ", delta.enableChangeDataFeed = true",
        ", delta.columnMapping.mode = 'name'",     ", delta.enableRowTracking = true",
        ", delta.enableInCommitTimestamps = true", ", delta.checkpointPolicy = 'v2'",
        ", delta.autoOptimize.autoCompact = true"};
    char chosen[400] = "", *end = chosen;
    for (size_t i = 0; i < LC_COUNT(properties); i++)
        end = stpcpy(end, features >> (i + 1) & 1 ? properties[i] : "");
    if (party_run(creator,
                  "CREATE TABLE t (k INT, v BIGINT, p INT) %s "
                  "TBLPROPERTIES (delta.checkpointInterval = 3%s)",
                  features & 1 ? "PARTITIONED BY (p)" : "", chosen))
        fail_msg("%s", creator->error->message);
}

step step_make(step_kind kind, int key, int other, int64_t value)
{
    /* $k is the key, $o the other key and $v the value. */
    static const char *const forms[STEP_KINDS] = {
        "INSERT INTO t (k, v, p) VALUES ($k, $v, $k % 2), ($o, $v, $o % 2)",
        "INSERT INTO t (k, v, p) SELECT $k, count(*), $k % 2 FROM t",
        "INSERT OVERWRITE t (k, v, p) VALUES ($k, $v, $k % 2)",
        "INSERT INTO t REPLACE WHERE k = $k VALUES ($k, $v, $k % 2)",
        "DELETE FROM t WHERE k = $k",
        "DELETE FROM t WHERE p = $k % 2",
        "TRUNCATE TABLE t",
        "UPDATE t SET v = v * 2 % 1009 + 1 WHERE k <= $k",
        "UPDATE t SET k = $o, p = $o % 2 WHERE k = $k",
        ("MERGE INTO t USING (SELECT $k AS k) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = v + "
         "$v "
         "WHEN NOT MATCHED THEN INSERT (k, v, p) VALUES (s.k, $v, s.k % 2)"),
        ("BEGIN; UPDATE t SET v = v - $v WHERE k = $k; INSERT INTO t VALUES ($o, $v, $o % 2); "
         "COMMIT"),
        "RESTORE t TO VERSION AS OF $k",
        "ERASE FROM t WHERE k = $k TRUNCATE HISTORY",
        MODEL_QUERY,
        "OPTIMIZE t",
        "OPTIMIZE t ZORDER BY (k, v)",
        "REORG TABLE t APPLY (PURGE)",
        "ALTER TABLE t ALTER COLUMN v COMMENT '$v'",
        "VACUUM t",
        "VACUUM t RETAIN 0 HOURS OPTIONS (retentionCheck = false)",
        "VACUUM t LOG",
    };
    step made = {kind, key, other, value};
    char *end = made.sql;
    for (const char *at = forms[kind]; *at; at++) {
        if (*at != '$') {
            *end++ = *at;
            continue;
        }
        at++;
        end += snprintf(end, 24, "%" PRId64, *at == 'k' ? key : *at == 'o' ? other : value);
    }
    return made;
}

static void add_row(table_model *model, int k, int64_t v)
{
    assert_true(model->count < MOST_ROWS);
    size_t at = model->count++;
    for (;
         at && (model->rows[at - 1].k != k ? model->rows[at - 1].k > k : model->rows[at - 1].v > v);
         at--)
        model->rows[at] = model->rows[at - 1];
    model->rows[at].k = k;
    model->rows[at].v = v;
}

static void carry_row(const step *change, int k, int64_t v, table_model *after)
{
    bool is_meant = k == change->key;
    switch (change->kind) {
    case STEP_TRUNCATE:
    case STEP_OVERWRITE: return;
    case STEP_REPLACE_WHERE:
    case STEP_DELETE:
    case STEP_ERASE:
        if (is_meant)
            return;
        break;
    case STEP_DELETE_PARTITION:
        if (k % 2 == change->key % 2)
            return;
        break;
    case STEP_UPDATE: v = k <= change->key ? v * 2 % 1009 + 1 : v; break;
    case STEP_MOVE: k = is_meant ? change->other : k; break;
    case STEP_UPSERT: v += is_meant ? change->value : 0; break;
    case STEP_TRANSFER: v -= is_meant ? change->value : 0; break;
    default: break;
    }
    add_row(after, k, v);
}

table_model step_apply(const step *change, const table_model *before, const table_model *versions)
{
    step_kind kind = change->kind;
    if (kind == STEP_RESTORE)
        return versions[change->key];
    table_model after = {0};
    bool has_key = false;
    for (size_t i = 0; i < before->count; i++) {
        has_key |= before->rows[i].k == change->key;
        carry_row(change, before->rows[i].k, before->rows[i].v, &after);
    }
    if (kind == STEP_INSERT || kind == STEP_OVERWRITE || kind == STEP_REPLACE_WHERE ||
        (kind == STEP_UPSERT && !has_key))
        add_row(&after, change->key, change->value);
    if (kind == STEP_INSERT || kind == STEP_TRANSFER)
        add_row(&after, change->other, change->value);
    if (kind == STEP_INSERT_COUNT)
        add_row(&after, change->key, (int64_t)before->count);
    return after;
}

const char *model_show(const table_model *model, char *text, size_t size)
{
    size_t used = 0;
    *text = '\0';
    for (size_t i = 0; i < model->count && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%d,%" PRId64 "\n", model->rows[i].k,
                                 model->rows[i].v);
    return text;
}

bool model_matches(const table_model *model, const char *rows)
{
    char text[8192];
    return strcmp(model_show(model, text, sizeof text), rows) == 0;
}

uint64_t number_from_environment(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}
