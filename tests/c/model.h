/* model.h: statements on the table t (k INT, v BIGINT, p INT), and what each does to a plain list
 * of rows. The column p is k % 2. */
#pragma once

#include "world.h"

enum { MOST_ROWS = 200, KEYS = 12 };

typedef struct {
    size_t count;
    struct {
        int k;
        int64_t v;
    } rows[MOST_ROWS];
} table_model;

typedef enum {
    STEP_INSERT,
    STEP_INSERT_COUNT, /* a row that depends on the whole table */
    STEP_OVERWRITE,
    STEP_REPLACE_WHERE,
    STEP_DELETE,
    STEP_DELETE_PARTITION,
    STEP_TRUNCATE,
    STEP_UPDATE,
    STEP_MOVE, /* an UPDATE of the key */
    STEP_UPSERT,
    STEP_TRANSFER, /* two statements in one transaction */
    STEP_RESTORE,
    STEP_ERASE,
    /* These change no row. */
    STEP_SELECT,
    STEP_OPTIMIZE,
    STEP_ZORDER,
    STEP_REORG,
    STEP_ALTER,
    STEP_VACUUM,
    STEP_FORCED_VACUUM,
    STEP_VACUUM_LOG,
    STEP_KINDS,
} step_kind;

typedef struct {
    step_kind kind;
    int key, other; /* below KEYS; but for STEP_RESTORE, `key` is the version */
    int64_t value;
    char sql[400];
} step;

#define MODEL_QUERY "SELECT k, v FROM t WHERE p = k % 2 ORDER BY k, v"

/* Each bit of `features` switches one on. */
enum { MODEL_FEATURES = 8 };
void model_create(party *creator, unsigned features);
step step_make(step_kind kind, int key, int other, int64_t value);
/* `versions` is what the table has held so far. */
table_model step_apply(const step *change, const table_model *before, const table_model *versions);
/* Whether these are the rows of MODEL_QUERY. */
bool model_matches(const table_model *model, const char *rows);
const char *model_show(const table_model *model, char *text, size_t size);

/* The number in an environment variable, for longer runs. */
uint64_t number_from_environment(const char *name, uint64_t fallback);
