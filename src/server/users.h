/* users.h: the file of users. Each line is  name:pbkdf2-sha256:rounds:salt:hash,  with the last two
 * in hexadecimal. The second field is the format's version. Empty lines and # comments may stand
 * between. The file is read at each login, so a change needs no restart. */
#pragma once

#include "server/server.h"

enum { SRV_NAME_SIZE = 128 };

/* Fails unless the file is well formed and has a user. */
bool srv_users_check(const char *path, srv_failure *failure);
/* Takes as long for a user who does not exist. */
bool srv_users_admit(const char *path, const char *user, const char *password);
