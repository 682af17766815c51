/* transport.c: how messages travel, and who sends them. A client's first byte tells which of the
 * three ways it has chosen: bare Thrift, frames after SASL PLAIN, or the bodies of HTTP requests.
 */
#include "server/state.h"

#include <netdb.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SASL_START = 1, SASL_OK = 2, SASL_BAD = 3, SASL_COMPLETE = 5, THRIFT_START = 0x80 };
enum { TLS_START = 0x16 };
enum { LOGIN_SECONDS = 30, LOGIN_SIZE = 2048, LONGEST_HEADER = 8192, MOST_HEADERS = 100 };

typedef struct {
    srv_client *client;
    srv_link *link;
    const srv_options *options;
    bool is_framed;
    uint64_t frame_left;
} channel;

static void warn(const channel *self, const char *deed, const char *reason)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "a client that has left", text[NI_MAXHOST + 1024];
    if (getpeername(self->link->fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    (void)snprintf(text, sizeof text, "%s from %s: %.900s", deed, host, reason);
    self->client->server->host->say("warning", text);
}

static bool send_bytes(channel *self, const void *data, size_t size)
{
    return srv_link_write(self->link, data, size, self->options->stall_timeout);
}

static bool read_size(channel *self, uint64_t most, uint64_t *size)
{
    uint8_t bytes[4];
    if (!srv_link_read(self->link, bytes, sizeof bytes))
        return false;
    *size =
        (uint64_t)bytes[0] << 24 | (uint64_t)bytes[1] << 16 | (uint64_t)bytes[2] << 8 | bytes[3];
    return *size <= most;
}

static bool read_payload(void *source, void *into, size_t size)
{
    channel *self = source;
    if (!self->is_framed)
        return srv_link_read(self->link, into, size);
    for (size_t done = 0, part; done < size; done += part) {
        if (!self->frame_left && !read_size(self, self->options->max_frame_size, &self->frame_left))
            return false;
        part = size - done < self->frame_left ? size - done : self->frame_left;
        self->frame_left -= part;
        if (!srv_link_read(self->link, (char *)into + done, part))
            return false;
    }
    return true;
}

/* A client may be idle between messages, but must not stall within one. */
static bool await_message(channel *self)
{
    srv_link_allow(self->link, self->options->idle_timeout);
    bool has_come = srv_link_peek(self->link) >= 0;
    srv_link_allow(self->link, self->options->stall_timeout);
    return has_come;
}

/* Reads one message of at most `size` bytes, and appends its answer. */
static bool exchange(channel *self, uint64_t size, const char *refusal, srv_buffer *out)
{
    srv_reader reader = {read_payload, self, size};
    srv_message message = {0};
    bool is_read =
        srv_message_read(&reader, &message) && !(self->client->is_http && reader.bytes_left);
    if (!is_read)
        warn(self, "closed a connection",
             "its message was malformed, cut short or larger than --max-frame-size");
    else if (refusal)
        srv_put_exception(out, &message, SRV_REFUSED_CALL, refusal);
    else
        srv_answer(self->client, &message, out);
    srv_message_release(&message);
    return is_read && !out->failed && out->size <= INT32_MAX;
}

static bool admit(channel *self, const char *user, const char *password)
{
    srv_failure failure;
    if (!self->options->users)
        return true;
    if (!srv_users_admit(self->options->users, &self->client->server->logins, user, password,
                         &failure)) {
        warn(self, "refused a login", failure.message);
        return false;
    }
    (void)snprintf(self->client->user, sizeof self->client->user, "%s", user);
    return true;
}

/* ---- Binary ---- */

/* `text` gets up to LOGIN_SIZE bytes, of which the last is a NUL. */
static bool read_sasl(channel *self, uint8_t *status, char *text, uint64_t *size)
{
    if (!srv_link_read(self->link, status, 1) || !read_size(self, LOGIN_SIZE - 1, size))
        return false;
    text[*size] = '\0';
    return srv_link_read(self->link, text, *size);
}

static bool send_sasl(channel *self, int status, const char *text)
{
    srv_buffer out = {0};
    srv_put_integer(&out, status, 1);
    srv_put_string(&out, text, strlen(text));
    bool is_sent = !out.failed && send_bytes(self, out.data, out.size);
    srv_buffer_release(&out);
    return is_sent && status == SASL_COMPLETE;
}

static bool log_in(channel *self)
{
    char text[LOGIN_SIZE];
    uint8_t status;
    uint64_t size;
    if (!read_sasl(self, &status, text, &size))
        return false;
    if (strcmp(text, "PLAIN") != 0)
        return send_sasl(self, SASL_BAD, "the only SASL mechanism here is PLAIN");
    if (!read_sasl(self, &status, text, &size) || (status != SASL_OK && status != SASL_COMPLETE))
        return false;
    /* Whom to act as, the user and the password, with a NUL between each. */
    const char *user = memchr(text, '\0', size);
    const char *password = user ? memchr(user + 1, '\0', size - (size_t)(user + 1 - text)) : NULL;
    bool is_admitted = password && admit(self, user + 1, password + 1);
    OPENSSL_cleanse(text, sizeof text);
    return is_admitted ? send_sasl(self, SASL_COMPLETE, "")
                       : send_sasl(self, SASL_BAD, "wrong user or password");
}

static bool serve_binary(channel *self, uint64_t most, const char *refusal)
{
    srv_buffer out = {0};
    srv_put_integer(&out, 0, self->is_framed ? 4 : 0);
    bool goes_on = exchange(self, most, refusal, &out);
    for (size_t i = 0; goes_on && self->is_framed && i < 4; i++)
        out.data[i] = (char)((out.size - 4) >> (24 - 8 * i));
    goes_on = goes_on && send_bytes(self, out.data, out.size);
    srv_buffer_release(&out);
    return goes_on;
}

/* ---- HTTP ---- */

typedef struct {
    uint64_t size;
    bool is_post, has_size, is_thrift, is_chunked, has_origin, expects, closes;
    char authorization[LOGIN_SIZE];
} http_request;

static bool read_line(channel *self, char *line)
{
    for (size_t size = 0; size < LONGEST_HEADER && srv_link_read(self->link, &line[size], 1);
         size++) {
        if (line[size] == '\n') {
            line[size - (size && line[size - 1] == '\r')] = '\0';
            return true;
        }
    }
    return false;
}

static void take_header(http_request *request, const char *name, const char *value)
{
    char *end;
    if (strcasecmp(name, "Content-Length") == 0) {
        request->size = strtoull(value, &end, 10);
        request->has_size = end != value && !*end;
    } else if (strcasecmp(name, "Content-Type") == 0) {
        request->is_thrift =
            strcasestr(value, "thrift") && strncasecmp(value, "application/", 12) == 0;
    } else if (strcasecmp(name, "Authorization") == 0) {
        (void)snprintf(request->authorization, sizeof request->authorization, "%s", value);
    }
    request->is_chunked |= strcasecmp(name, "Transfer-Encoding") == 0;
    request->has_origin |= strcasecmp(name, "Origin") == 0;
    request->expects |= strcasecmp(name, "Expect") == 0;
    request->closes |= strcasecmp(name, "Connection") == 0 && strcasecmp(value, "close") == 0;
}

static bool read_head(channel *self, http_request *request)
{
    char line[LONGEST_HEADER];
    if (!read_line(self, line) || !strstr(line, " HTTP/1."))
        return false;
    request->is_post = strncmp(line, "POST ", 5) == 0;
    request->closes = strstr(line, " HTTP/1.0") != NULL;
    for (int count = 0; count < MOST_HEADERS && read_line(self, line); count++) {
        char *value = line;
        const char *name = strsep(&value, ":");
        if (!value)
            return !*name;
        take_header(request, name, value + strspn(value, " \t"));
    }
    return false;
}

static bool authorize(channel *self, const http_request *request)
{
    static const char scheme[] = "Basic ";
    if (!self->options->users)
        return true;
    if (strncasecmp(request->authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *encoded = request->authorization + strlen(scheme);
    char text[LOGIN_SIZE] = "", *password = text;
    int size = EVP_DecodeBlock((uint8_t *)text, (const uint8_t *)encoded, (int)strlen(encoded));
    const char *user = strsep(&password, ":");
    bool is_admitted = size > 0 && password && admit(self, user, password);
    OPENSSL_cleanse(text, sizeof text);
    return is_admitted;
}

/* The status line, with any header that belongs to it; NULL if the request is to be answered. */
static const char *http_refusal(channel *self, const http_request *request)
{
    if (!request->is_post)
        return "405 Method Not Allowed\r\nAllow: POST";
    if (request->has_origin) /* a page in a browser can reach loopback too */
        return "403 Forbidden";
    if (!request->has_size || request->is_chunked)
        return "411 Length Required";
    if (request->size > self->options->max_frame_size)
        return "413 Content Too Large";
    if (!request->is_thrift)
        return "415 Unsupported Media Type";
    return authorize(self, request)
               ? NULL
               : "401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"lochan\"";
}

static bool send_http(channel *self, const char *status, const srv_buffer *body, bool closes)
{
    char head[256];
    int size = snprintf(head, sizeof head,
                        "HTTP/1.1 %s\r\nContent-Type: application/x-thrift\r\n"
                        "Content-Length: %zu\r\n%s\r\n",
                        status, body->size, closes ? "Connection: close\r\n" : "");
    return send_bytes(self, head, (size_t)size) && send_bytes(self, body->data, body->size) &&
           !closes;
}

static bool serve_http(channel *self)
{
    static const char go_ahead[] = "HTTP/1.1 100 Continue\r\n\r\n";
    http_request request = {0};
    srv_buffer out = {0};
    const char *refusal =
        read_head(self, &request) ? http_refusal(self, &request) : "400 Bad Request";
    if (refusal) {
        /* Closing with a body unread would reset the connection, and lose the answer. */
        send_http(self, refusal, &out, true);
        srv_link_allow(self->link, 1);
        for (char byte; request.size-- && srv_link_read(self->link, &byte, 1);)
            continue;
        return false;
    }
    if (request.expects && !send_bytes(self, go_ahead, strlen(go_ahead)))
        return false;
    srv_link_allow(self->link, self->options->stall_timeout);
    bool goes_on = exchange(self, request.size, NULL, &out)
                       ? send_http(self, "200 OK", &out, request.closes)
                       : send_http(self, "400 Bad Request", &(srv_buffer){0}, true);
    srv_buffer_release(&out);
    return goes_on;
}

void srv_converse(srv_client *client)
{
    channel self = {client, &client->link, &client->server->options};
    size_t patience = self.options->stall_timeout;
    srv_link_allow(self.link, patience < LOGIN_SECONDS ? patience : LOGIN_SECONDS);
    int first = srv_link_peek(self.link);
    self.is_framed = first == SASL_START;
    client->is_http = first >= 'A' && first <= 'Z';
    if (client->is_http) {
        while (serve_http(&self) && await_message(&self))
            continue;
    } else if (first == TLS_START) {
        warn(&self, "closed a connection", "it speaks TLS, and there is no --tls-certificate");
    } else if (first == THRIFT_START && self.options->users) {
        serve_binary(&self, LONGEST_HEADER, "this server needs a password, by SASL PLAIN or HTTP");
    } else if (first == THRIFT_START || (self.is_framed && log_in(&self))) {
        while (await_message(&self) && serve_binary(&self, self.options->max_frame_size, NULL))
            continue;
    }
}
