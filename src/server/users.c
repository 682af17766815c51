#include "server/users.h"

#include "server/failure.h"

#include <errno.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCHEME "pbkdf2-sha256"

enum { ROUNDS = 600000, MOST_ROUNDS = 100000000, SALT_SIZE = 16, HASH_SIZE = 32, LINE_SIZE = 1024 };

typedef struct {
    long rounds;
    uint8_t salt[SALT_SIZE], hash[HASH_SIZE];
} secret;

typedef struct {
    const char *user;
    secret secret; /* of that user, if found */
    bool found;
    size_t count;
    FILE *others; /* gets every other line, unless it is NULL */
} search;

static bool derive(const char *password, const secret *recipe, uint8_t *hash)
{
    return PKCS5_PBKDF2_HMAC(password, (int)strlen(password), recipe->salt, SALT_SIZE,
                             (int)recipe->rounds, EVP_sha256(), HASH_SIZE, hash) == 1;
}

static bool parse_hex(const char *text, uint8_t *bytes, size_t size)
{
    size_t parsed = 0;
    return text && OPENSSL_hexstr2buf_ex(bytes, size, &parsed, text, '\0') && parsed == size;
}

static bool parse_secret(char *rest, secret *out)
{
    const char *rounds = strsep(&rest, ":"), *salt = strsep(&rest, ":");
    out->rounds = rounds ? strtol(rounds, NULL, 10) : 0;
    return out->rounds > 0 && out->rounds <= MOST_ROUNDS && parse_hex(salt, out->salt, SALT_SIZE) &&
           parse_hex(rest, out->hash, HASH_SIZE);
}

static bool scan(FILE *file, const char *path, search *self, srv_failure *failure)
{
    char line[LINE_SIZE], fields[LINE_SIZE];
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        line[strcspn(line, "\r\n")] = '\0';
        char *rest = memcpy(fields, line, strlen(line) + 1);
        const char *name = strsep(&rest, ":"), *scheme = strsep(&rest, ":");
        secret parsed = {0};
        bool is_user = *line && *line != '#';
        if (is_user && rest && strcmp(scheme, SCHEME) != 0)
            return srv_fail(failure, SRV_UNSUPPORTED,
                            "line %zu of \"%s\" has the scheme \"%.32s\", and only " SCHEME
                            " is known",
                            number, path, scheme);
        if (is_user && (strlen(name) >= SRV_NAME_SIZE || !parse_secret(rest, &parsed)))
            return srv_fail(failure, SRV_BAD_OPTION,
                            "line %zu of \"%s\" is not as \"lochan passwd\" writes it", number,
                            path);
        self->count += is_user;
        if (is_user && strcmp(name, self->user) == 0) {
            self->secret = parsed;
            self->found = true;
        } else if (self->others) {
            (void)fprintf(self->others, "%s\n", line);
        }
    }
    return !ferror(file) || srv_fail_system(failure, "read", path);
}

static bool scan_path(const char *path, search *self, srv_failure *failure)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return (self->others && errno == ENOENT) || srv_fail_system(failure, "read", path);
    bool is_done = scan(file, path, self, failure);
    (void)fclose(file);
    return is_done;
}

bool srv_users_check(const char *path, srv_failure *failure)
{
    search self = {.user = ""};
    return scan_path(path, &self, failure) &&
           (self.count || srv_fail(failure, SRV_BAD_OPTION, "\"%s\" has no users", path));
}

static bool is_remembered(srv_logins *logins, const uint8_t *digest)
{
    bool found = false;
    pthread_mutex_lock(&logins->lock);
    for (size_t i = 0; i < logins->count && i < SRV_MOST_LOGINS; i++)
        found |= CRYPTO_memcmp(logins->digests[i], digest, SRV_DIGEST_SIZE) == 0;
    pthread_mutex_unlock(&logins->lock);
    return found;
}

static void remember(srv_logins *logins, const uint8_t *digest)
{
    pthread_mutex_lock(&logins->lock);
    memcpy(logins->digests[logins->count++ % SRV_MOST_LOGINS], digest, SRV_DIGEST_SIZE);
    pthread_mutex_unlock(&logins->lock);
}

bool srv_users_admit(const char *path, srv_logins *logins, const char *user, const char *password,
                     srv_failure *failure)
{
    search self = {.user = user, .secret.rounds = ROUNDS};
    uint8_t hash[HASH_SIZE], digest[SRV_DIGEST_SIZE];
    if (!scan_path(path, &self, failure))
        return false;
    if (!PKCS5_PBKDF2_HMAC(password, (int)strlen(password), self.secret.hash, HASH_SIZE, 1,
                           EVP_sha256(), SRV_DIGEST_SIZE, digest))
        return srv_fail_memory(failure);
    if (self.found && is_remembered(logins, digest))
        return true;
    if (!derive(password, &self.secret, hash))
        return srv_fail_memory(failure);
    if (CRYPTO_memcmp(hash, self.secret.hash, HASH_SIZE) != 0 || !self.found)
        return self.found ? srv_fail(failure, SRV_LOGIN, "a wrong password for \"%s\"", user)
                          : srv_fail(failure, SRV_LOGIN, "an unknown user");
    remember(logins, digest);
    return true;
}

static void print_hex(FILE *file, const uint8_t *bytes, size_t size, char end)
{
    for (size_t i = 0; i < size; i++)
        (void)fprintf(file, "%02x", bytes[i]);
    (void)fputc(end, file);
}

static bool write_users(FILE *file, const char *path, const char *user, const char *password,
                        srv_failure *failure)
{
    secret fresh = {.rounds = ROUNDS};
    struct stat old;
    if (getentropy(fresh.salt, SALT_SIZE) || !derive(password, &fresh, fresh.hash))
        return srv_fail_system(failure, "make a hash for", user);
    if (!scan_path(path, &(search){.user = user, .others = file}, failure))
        return false;
    (void)fprintf(file, "%s:" SCHEME ":%ld:", user, fresh.rounds);
    print_hex(file, fresh.salt, SALT_SIZE, ':');
    print_hex(file, fresh.hash, HASH_SIZE, '\n');
    /* The server may run as another user, who must still be able to read it. */
    if (stat(path, &old) == 0 &&
        (fchown(fileno(file), old.st_uid, old.st_gid) || fchmod(fileno(file), old.st_mode & 0777)))
        return srv_fail_system(failure, "keep the owner of", path);
    return (!fflush(file) && !ferror(file) && !fsync(fileno(file))) ||
           srv_fail_system(failure, "write", path);
}

bool srv_set_password(const char *path, const char *user, const char *password,
                      srv_failure *failure)
{
    if (!*user || *user == '#' || strlen(user) >= SRV_NAME_SIZE || strpbrk(user, ": \t\r\n"))
        return srv_fail(failure, SRV_BAD_OPTION,
                        "a user's name has 1 to %d bytes, no colon or space, and no # in front",
                        SRV_NAME_SIZE - 1);
    if (!*password)
        return srv_fail(failure, SRV_BAD_OPTION, "the password is empty");
    char draft[PATH_MAX];
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkstemp(draft);
    if (fd < 0)
        return srv_fail_system(failure, "write", path);
    FILE *file = fdopen(fd, "w");
    bool is_done =
        file ? write_users(file, path, user, password, failure) : srv_fail_memory(failure);
    (void)(file ? fclose(file) : close(fd));
    is_done = is_done && (rename(draft, path) == 0 || srv_fail_system(failure, "replace", path));
    if (!is_done)
        unlink(draft);
    return is_done;
}
