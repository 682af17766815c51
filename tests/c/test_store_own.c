/* A store of an embedder's own, through lochan.h. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "lochan.h"
#include "support.h"

enum { MOST_OBJECTS = 200 };

typedef struct {
    char *url, *data;
    size_t size;
} object;

typedef struct {
    pthread_mutex_t lock;
    object objects[MOST_OBJECTS];
    bool loses_reply, is_full, is_released;
    atomic_int uploads_begun, uploads_ended;
} memory;

/* The slot of a URL, or a free one. */
static object *lock_slot(memory *self, const char *url)
{
    object *spare = NULL;
    pthread_mutex_lock(&self->lock);
    for (object *at = self->objects; at < self->objects + MOST_OBJECTS; at++) {
        if (at->url && strcmp(at->url, url) == 0)
            return at;
        spare = at->url ? spare : at;
    }
    return spare;
}

static lochan_status unlock(memory *self, lochan_status status)
{
    pthread_mutex_unlock(&self->lock);
    return status;
}

static lochan_status stat_object(void *user, lochan_store_call *call, const char *url)
{
    const object *found = lock_slot(user, url);
    if (found->url)
        lochan_store_report(call, url, found->size, 1000000, NULL);
    return unlock(user, found->url ? LOCHAN_OK : LOCHAN_NOT_FOUND);
}

static lochan_status list_objects(void *user, lochan_store_call *call, const char *prefix,
                                  const char *after)
{
    (void)after;
    memory *self = user;
    pthread_mutex_lock(&self->lock);
    for (const object *at = self->objects; at < self->objects + MOST_OBJECTS; at++)
        if (at->url && strncmp(at->url, prefix, strlen(prefix)) == 0)
            lochan_store_report(call, at->url, at->size, 1000000, NULL);
    return unlock(self, LOCHAN_OK);
}

static lochan_status read_object(void *user, lochan_store_call *call, const char *url,
                                 uint64_t offset, size_t size, void *into)
{
    (void)call;
    const object *found = lock_slot(user, url);
    if (found->url)
        memcpy(into, found->data + offset, size);
    return unlock(user, found->url ? LOCHAN_OK : LOCHAN_NOT_FOUND);
}

static void clear(object *slot)
{
    free(slot->url);
    free(slot->data);
    *slot = (object){0};
}

static lochan_status put_object(void *user, lochan_store_call *call, const char *url,
                                const void *data, size_t size, bool if_absent)
{
    memory *self = user;
    if (self->is_full)
        return lochan_store_fail(call, LOCHAN_IO, "no room on the shelf");
    object *slot = lock_slot(self, url);
    if (slot->url && if_absent)
        return unlock(self, LOCHAN_EXISTS);
    clear(slot);
    *slot = (object){strdup(url), memcpy(malloc(size + 1), data, size), size};
    bool is_lost = self->loses_reply && if_absent && strstr(url, ".json");
    return unlock(self, is_lost ? LOCHAN_UNKNOWN_OUTCOME : LOCHAN_OK);
}

static lochan_status remove_object(void *user, lochan_store_call *call, const char *url)
{
    (void)call;
    clear(lock_slot(user, url));
    return unlock(user, LOCHAN_OK);
}

typedef struct {
    memory *home;
    object made;
    FILE *stream;
} upload;

static lochan_status begin_upload(void *user, lochan_store_call *call, const char *url, void **out)
{
    (void)call;
    upload *self = *out = calloc(1, sizeof *self);
    *self = (upload){user, {strdup(url)}};
    self->stream = open_memstream(&self->made.data, &self->made.size);
    self->home->uploads_begun++;
    return LOCHAN_OK;
}

static lochan_status write_upload(void *state, lochan_store_call *call, const void *data,
                                  size_t size)
{
    (void)call;
    return fwrite(data, 1, size, ((upload *)state)->stream) == size ? LOCHAN_OK : LOCHAN_IO;
}

static lochan_status end_upload(void *state, lochan_store_call *call, bool keep)
{
    upload *self = state;
    fclose(self->stream);
    lochan_status status =
        keep ? put_object(self->home, call, self->made.url, self->made.data, self->made.size, false)
             : LOCHAN_OK;
    self->home->uploads_ended++;
    clear(&self->made);
    free(self);
    return status;
}

static void release(void *user)
{
    memory *self = user;
    for (size_t i = 0; i < MOST_OBJECTS; i++)
        clear(&self->objects[i]);
    self->is_released = true;
}

/* The rows as CSV without the header, or the error's message. */
static void expect(lochan_connection *connection, const char *sql, const char *wanted)
{
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    char found[1024] = "";
    const char *text;
    size_t size = 1;
    if (lochan_sql(connection, sql, NULL, &result, &error))
        snprintf(found, sizeof found, "error: %s", error->message);
    while (!error && size && lochan_result_column_count(result) &&
           !lochan_result_next_text(result, "csv", &text, &size, &error))
        strncat(found, size ? text : "", LC_MIN(size, sizeof found - strlen(found) - 1));
    if (!strstr(found, wanted) || (error && !*wanted))
        fail_msg("%s gave \"%s\", without \"%s\"", sql, found, wanted);
    lochan_error_free(error);
    lochan_result_close(result);
}

static void keep_a_warehouse(bool takes_uploads)
{
    memory shelf = {PTHREAD_MUTEX_INITIALIZER};
    lochan_store store = {sizeof store, &shelf,      release,    stat_object,
                          list_objects, read_object, put_object, remove_object};
    lochan_connection_options options = {sizeof options, "mem://shelf/warehouse"};
    lochan_engine *engine;
    lochan_connection *connection;
    assert_int_equal(lochan_engine_open(NULL, &engine, NULL), LOCHAN_OK);
    if (takes_uploads) {
        store.upload_begin = begin_upload;
        assert_int_equal(lochan_engine_register_store(engine, "mem", &store, NULL), LOCHAN_INVALID);
        store.upload_write = write_upload;
        store.upload_end = end_upload;
    }
    assert_int_equal(lochan_engine_register_store(engine, "file", &store, NULL), LOCHAN_INVALID);
    assert_int_equal(lochan_engine_register_store(engine, "mem", &store, NULL), LOCHAN_OK);
    assert_int_equal(lochan_engine_register_store(engine, "MEM", &store, NULL), LOCHAN_INVALID);
    assert_int_equal(lochan_connection_open(engine, &options, &connection, NULL), LOCHAN_OK);
    lochan_engine_close(engine);

    expect(connection, "CREATE TABLE t PARTITIONED BY (k) AS SELECT id, id % 2 k FROM range(100)",
           "");
    shelf.loses_reply = true;
    expect(connection, "INSERT INTO t VALUES (1000, 1)", "");
    shelf.loses_reply = false;
    shelf.is_full = true;
    expect(connection, "INSERT INTO t VALUES (5, 1)", "no room on the shelf");
    shelf.is_full = false;
    expect(connection, "DELETE FROM t WHERE id = 50", "");
    expect(connection, "SELECT count(id), sum(id) FROM t", "\n100,5900\n");
    expect(connection, "SELECT max(id) FROM parquet.`mem://shelf/*/t/k=1`", "\n1000\n");
    expect(connection, "DROP TABLE t", "");
    for (size_t i = 0; i < MOST_OBJECTS; i++)
        assert_true(!shelf.objects[i].url || strstr(shelf.objects[i].url, "warehouse/_lochan/"));
    assert_false(shelf.is_released);
    lochan_connection_close(connection);
    assert_true(shelf.is_released);
    assert_int_equal(shelf.uploads_begun > 0, takes_uploads);
    assert_int_equal(shelf.uploads_begun, shelf.uploads_ended);
}

static void with_whole_objects(void **state)
{
    (void)state;
    keep_a_warehouse(false);
}

static void with_uploads(void **state)
{
    (void)state;
    keep_a_warehouse(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(with_whole_objects), TEST(with_uploads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
