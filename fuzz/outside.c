/* outside.c: what stands in for the world outside the process. The linker sends each call of NAME
 * to __wrap_NAME; CMakeLists.txt takes the names from this file. */
#include "fuzz.h"

#include <stdlib.h>

#include "server/link.h"
#include "store/errors.h"
#include "store/net/client.h"
#include "store/net/network.h"
#include "stream/kafka/client.h"

#define INSTEAD_OF(name)                                                    \
    __typeof__(name) __wrap_##name; /* NOLINT(bugprone-reserved-identifier) \
                                     */
/* NOLINTBEGIN(bugprone-reserved-identifier) */

/* The environment may hold credentials and settings. */
__attribute__((constructor)) static void forget_environment(void)
{
    clearenv();
}

/* Every CRC is zero, in what the writers make too, so no mutation is turned away by one. */
uint32_t __wrap_libdeflate_crc32(uint32_t crc, const void *bytes, size_t size);
uint32_t __wrap_libdeflate_crc32(uint32_t crc, const void *bytes, size_t size)
{
    (void)crc;
    if (size) /* for the sanitizer to check the range */
        (void)((const volatile char *)bytes)[0], (void)((const volatile char *)bytes)[size - 1];
    return 0;
}

/* ---- The disk and the network ---- */

INSTEAD_OF(lc_posix_store_open)
lc_status __wrap_lc_posix_store_open(lc_ctx *cx, lc_store **out)
{
    return files_open_store(cx, out);
}

INSTEAD_OF(lc_network_store)
lc_status __wrap_lc_network_store(lc_ctx *cx, lc_network *network, lc_str root,
                                  const lc_pairs *options, lc_store **out)
{
    (void)network, (void)options, (void)out;
    return LC_FAIL(cx, UNSUPPORTED_STORE, "\"%.*s\" is out of reach", LC_SHOW(root));
}

INSTEAD_OF(lc_kafka_open)
lc_status __wrap_lc_kafka_open(lc_ctx *cx, const lc_pairs *settings, int64_t timeout_millis,
                               lc_kafka **out)
{
    (void)settings, (void)timeout_millis, (void)out;
    return LC_FAIL(cx, UNSUPPORTED_FEATURE, "Kafka is out of reach");
}

static lc_str replies;

void expect_replies(lc_str given)
{
    replies = given;
}

#ifdef FUZZ_NETWORK
/* A reply is as in HTTP, but starts with its status. */
static void give_reply(lc_request *request)
{
    lc_str body = take_until(&replies, REPLY_MARK), head = take_until(&body, "\r\n\r\n");
    request->status = 0;
    for (size_t i = 0; i < 3 && i < head.size && lc_is_digit(head.data[i]); i++)
        request->status = request->status * 10 + head.data[i] - '0';
    request->reply.size = request->reply_headers.size = 0;
    lc_bytes_add_text(&request->reply_headers, "HTTP/1.1 ");
    lc_bytes_add_str(&request->reply_headers, head);
    lc_bytes_add_text(&request->reply_headers, "\r\n\r\n");
    lc_bytes_add_str(&request->reply, body);
    request->is_doubtful |= !request->status || request->status >= 500;
    request->tries++;
}

/* Nothing else loads libcurl. */
INSTEAD_OF(lc_client_send)
lc_status __wrap_lc_client_send(lc_ctx *cx, lc_client *client, lc_request *request)
{
    (void)client;
    SCOPED(lc_bytes) url = lc_bytes_make(cx);
    if (request->ran_out)
        return lc_out_of_memory(cx, 0);
    lc_request_add_url(&url, request);
    strcpy(request->problem, "no reply came");
    do
        give_reply(request);
    while (request->policy->is_transient && request->policy->is_transient(request));
    request->is_done = true;
    return LC_OK;
}
#endif

/* ---- The server's clients ---- */

/* Every handle is the same, so that an input can name it. */
int __wrap_getentropy(void *bytes, size_t size);
int __wrap_getentropy(void *bytes, size_t size)
{
    memset(bytes, 'h', size);
    return 0;
}

INSTEAD_OF(srv_link_write)
bool __wrap_srv_link_write(srv_link *link, const void *data, size_t size, size_t patience)
{
    (void)link, (void)patience;
    __wrap_libdeflate_crc32(0, data, size);
    return true;
}

/* The client sends everything at once and hangs up, but its statements are to run. */
INSTEAD_OF(srv_link_is_gone)
bool __wrap_srv_link_is_gone(const srv_link *link)
{
    (void)link;
    return false;
}

/* NOLINTEND(bugprone-reserved-identifier) */
