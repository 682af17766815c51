/* transaction.h: a session's transaction, and its idempotent writes. */
#pragma once

#include "session/session.h"

LC_ERROR_CLASS(DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS, "42616", LC_INVALID)

#define LC_TXN_APP_ID_SETTING "spark.databricks.delta.write.txnAppId"
#define LC_TXN_VERSION_SETTING "spark.databricks.delta.write.txnVersion"
#define LC_TXN_RESET_SETTING "spark.databricks.delta.write.txnVersion.autoReset.enabled"

/* BEGIN, COMMIT and ROLLBACK. */
LC_MUST_USE lc_session_statement lc_session_run_transaction;
/* Gives a write the application version of the session's settings, unless it has its own. */
LC_MUST_USE lc_status lc_session_take_app_version(lc_ctx *cx, const lc_command *command,
                                                  lc_write_settings *settings, bool *taken);
/* After such a write: clears the version, if the settings ask for that. */
LC_MUST_USE lc_status lc_session_app_version_done(lc_ctx *cx, lc_session *session,
                                                  const lc_command *command);
/* Ends the open transaction, if there is one, and deletes its files. */
void lc_session_roll_back(lc_session *session);
