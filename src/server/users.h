/* users.h: the file of users. Each line is  name:pbkdf2-sha256:rounds:salt:hash,  with the last two
 * in hexadecimal. The second field is the format's version. Empty lines and # comments may stand
 * between. The file is read at each login, so a change needs no restart. */
#pragma once

#include "server/server.h"

#include <pthread.h>

enum { SRV_NAME_SIZE = 128, SRV_MOST_LOGINS = 256, SRV_DIGEST_SIZE = 32 };

/* Passwords that were right, each as a fast digest of it and its user's line. Over HTTP every
 * request is a login, and the slow hash would be most of its work. */
typedef struct {
    pthread_mutex_t lock;
    uint8_t digests[SRV_MOST_LOGINS][SRV_DIGEST_SIZE];
    size_t count; /* ever added; the oldest make room */
} srv_logins;

/* Fails unless the file is well formed and has a user. */
bool srv_users_check(const char *path, srv_failure *failure);
/* A wrong password is always slow, and takes as long for a user who does not exist. */
bool srv_users_admit(const char *path, srv_logins *logins, const char *user, const char *password,
                     srv_failure *failure);
