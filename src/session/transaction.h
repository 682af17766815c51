/* transaction.h: a session's transaction, and its idempotent writes. */
#pragma once

#include "session/session.h"

LC_ERROR_CLASS(DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS, "42616", LC_INVALID)

#define LC_TXN_APP_ID_SETTING "spark.databricks.delta.write.txnAppId"
#define LC_TXN_VERSION_SETTING "spark.databricks.delta.write.txnVersion"
#define LC_TXN_RESET_SETTING "spark.databricks.delta.write.txnVersion.autoReset.enabled"

/* BEGIN, COMMIT and ROLLBACK. */
LC_MUST_USE lc_session_statement lc_session_run_transaction;
/* Sends a statement to its command, once. It is lc_session_run that callers want. */
LC_MUST_USE lc_session_statement lc_session_dispatch;
/* Ends the open transaction, if there is one, and deletes its files. */
void lc_session_roll_back(lc_session *session);
