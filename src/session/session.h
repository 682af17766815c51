/* session.h: engines, and the sessions on them. Both are blocks. */
#pragma once

#include "command/command.h"
#include "store/routing.h"

LC_ERROR_CLASS(INVALID_CONF_VALUE, "22022", LC_INVALID)
LC_ERROR_CLASS(PARSE_EMPTY_STATEMENT, "42617", LC_BAD_QUERY)
LC_ERROR_CLASS(READ_ONLY_CONNECTION, "25006", LC_INVALID)
LC_ERROR_CLASS(SQL_CONF_NOT_FOUND, "42K0I", LC_INVALID)
LC_ERROR_CLASS(TEMP_TABLE_OR_VIEW_ALREADY_EXISTS, "42P07", LC_EXISTS)

typedef struct {
    lc_runtime runtime;
    lc_stores *stores;
    char temp_dir[];
} lc_engine;

/* Zeros and NULL ask for the defaults, which the environment may set. `cx` has no runtime: it is
 * there for the error. */
LC_MUST_USE lc_status lc_engine_open(lc_ctx *cx, size_t threads, uint64_t memory_limit,
                                     const char *temp_dir, lc_engine **out);
/* Before the first session, with the same defaults. An empty folder asks for no cache. */
LC_MUST_USE lc_status lc_engine_open_cache(lc_ctx *cx, lc_engine *engine, const char *folder,
                                           uint64_t limit);
bool lc_parse_size(const char *text, uint64_t *bytes);

/* The settings that the session itself acts on. Commands find the others by name. */
enum {
    LC_SETTING_BATCH_ROWS,
    LC_SETTING_ESCAPE_FORMULAS,
    LC_SETTING_FORCE_SPILL,
    LC_SETTING_SKIPPING,
    LC_SETTING_USER_METADATA,
    LC_SETTING_ANSI,
    LC_SETTING_CODEC,
    LC_SETTING_ZONE,
    LC_MOST_SETTINGS = 48,
};

/* A block. */
typedef struct {
    lc_temp_view view;
    lc_arena arena;
} lc_stored_view;

/* Its state changes only while a statement is being started, which one thread does at a time.
 * Results that are still being read have copied what they need of it. */
typedef struct {
    lc_engine *engine;
    atomic_uint interrupts;
    void (*on_message)(void *user, bool is_warning, const char *message);
    bool (*on_progress)(void *user, uint64_t done, uint64_t total);
    void *user; /* a block */

    char *settings[LC_MOST_SETTINGS]; /* blocks; NULL for the default */
    lc_zone *zone;
    lc_store *store, *first_store; /* routers, with today's storage options and the connection's */
    LC_LIST(lc_stored_view *) views;
    char *warehouse;                 /* NULL for the default */
    char *schema;                    /* the current one; likewise */
    lc_catalog catalog;              /* as the current statement has read it */
    struct lc_open_txn *transaction; /* between BEGIN and its end */
    bool is_read_only, is_catalog_only, has_harmless_settings;
} lc_session;

/* Whether the session's restrictions allow a statement, and a change of a setting. */
LC_MUST_USE lc_status lc_session_permit(lc_ctx *cx, const lc_session *session,
                                        const lc_statement *statement);
bool lc_session_may_set(const lc_session *session, const char *key);

LC_MUST_USE lc_status lc_session_open(lc_ctx *cx, lc_engine *engine, const char *warehouse,
                                      lc_session **out);

/* A NULL value restores the default. */
LC_MUST_USE lc_status lc_session_set(lc_ctx *cx, lc_session *session, const char *key,
                                     const char *value);
/* The value in force; NULL if there is none. */
const char *lc_session_setting(const lc_session *session, int setting);
/* Every setting that has a value in force, copied to the arena. */
LC_MUST_USE lc_status lc_session_settings(lc_ctx *cx, const lc_session *session, lc_arena *arena,
                                          lc_pairs *out);

/* Gives the storage options that the session starts with, and that RESET returns to. */
LC_MUST_USE lc_status lc_session_open_storage(lc_ctx *cx, lc_session *session,
                                              const lc_pairs *options);
void lc_session_reset_storage(lc_session *session);
/* The storage option that a setting's key names; or NULL. */
const char *lc_storage_option_of(const char *key);
LC_MUST_USE lc_status lc_session_set_storage(lc_ctx *cx, lc_session *session, const char *option,
                                             const char *value);
/* Adds a row of key and value for one option, or for all that are set. Secrets are hidden. */
LC_MUST_USE lc_status lc_session_report_storage(lc_ctx *cx, const lc_session *session,
                                                const char *option, lc_builder *report);

/* Fills in what a statement takes from the session. The command's arena keeps it. */
LC_MUST_USE lc_status lc_session_prepare(lc_ctx *cx, lc_session *session,
                                         lc_environment *environment, lc_command *command);
LC_MUST_USE lc_status lc_session_run(lc_ctx *cx, lc_session *session, lc_command *command,
                                     const lc_statement *statement);

/* The statements that change the session. */
typedef lc_status lc_session_statement(lc_ctx *cx, lc_session *session, lc_command *command,
                                       const lc_statement *statement);
LC_MUST_USE lc_session_statement lc_session_run_set, lc_session_create_view,
    lc_session_change_catalog, lc_session_show, lc_session_use;
const lc_temp_view *lc_session_find_view(void *session, const char *name);
void lc_session_suggest_view(void *session, lc_suggestion *near);

/* A copy of a string, as a block; NULL stays NULL. */
LC_MUST_USE lc_status lc_text_block(lc_ctx *cx, const char *text, char **out);

/* Whether a key is one of Spark's that changes only how fast it runs. */
bool lc_setting_only_tunes_spark(const char *key);
/* The one value that a setting of Spark's or Hive's can have here, or NULL. */
const char *lc_setting_fixed_value(const char *key);
