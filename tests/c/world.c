/* world.c: as on a file system, a new object's bytes and its name each become durable when they are
 * synced. As on an object store there are no folders, and a deleted object cannot be read on. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/errors.h"
#include "store/routing.h"
#include "support.h"

world world_make(uint64_t seed)
{
    return (world){.now = INT64_C(1767225600000000), .seed = seed};
}

static char *copy_bytes(const char *bytes, size_t size)
{
    char *copy = calloc(size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

world world_copy(const world *from)
{
    world copy = *from;
    copy.objects = calloc(from->count + 1, sizeof *copy.objects);
    for (size_t i = 0; i < from->count; i++) {
        copy.objects[i] = from->objects[i];
        copy.objects[i].name = strdup(from->objects[i].name);
        copy.objects[i].bytes = copy_bytes(from->objects[i].bytes, from->objects[i].size);
    }
    return copy;
}

static void forget(world *self, world_object *object)
{
    free(object->name);
    free(object->bytes);
    *object = self->objects[--self->count];
}

bool world_is_as(const world *self, const world *original)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->objects[i].modified > original->now)
            return false;
    return self->count == original->count;
}

void world_release(world *self)
{
    while (self->count)
        forget(self, &self->objects[self->count - 1]);
    free(self->objects);
}

uint64_t world_random(world *self, uint64_t bound)
{
    uint64_t x = self->seed += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return (x ^ x >> 31) % bound;
}

static int64_t tell_time(void *state)
{
    return ((world *)state)->now += 1000;
}

static void pass_time(void *state, int64_t micros)
{
    ((world *)state)->now += micros;
}

static void fill_randomly(void *state, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)world_random(state, 256);
}

/* ---- The store ---- */

typedef struct {
    lc_store store;
    party *party;
} sim_store;

static party *party_of(lc_store *store)
{
    return ((sim_store *)store)->party;
}

static call_fate fate_of_call(party *self)
{
    return self->before_call ? self->before_call(self) : CALL_WORKS;
}

static lc_status outcome(lc_ctx *cx, call_fate fate, const char *location)
{
    return fate ? LC_FAIL(cx, IO_ERROR, "the store failed on \"%s\"", location) : LC_OK;
}

static bool is_seen(const party *self, const world_object *object)
{
    return !self->is_after_power_cut || object->has_durable_name;
}

static lc_entry entry_of(const party *self, const world_object *object)
{
    bool is_lost = self->is_after_power_cut && !object->has_durable_bytes;
    return (lc_entry){object->name, is_lost ? 0 : object->size, object->modified};
}

static world_object *find(const party *self, const char *location)
{
    for (size_t i = 0; i < self->world->count; i++) {
        world_object *object = &self->world->objects[i];
        if (strcmp(object->name, location) == 0 && is_seen(self, object))
            return object;
    }
    return NULL;
}

static lc_status look_up(lc_ctx *cx, party *self, const char *location, world_object **out)
{
    TRY(outcome(cx, fate_of_call(self), location));
    *out = find(self, location);
    return *out ? LC_OK : LC_FAIL(cx, PATH_NOT_FOUND, "there is no file \"%s\"", location);
}

static world_object *put(party *self, const char *location, lc_str contents, bool is_durable)
{
    world *in = self->world;
    if (find(self, location))
        forget(in, find(self, location));
    in->objects = realloc(in->objects, (in->count + 1) * sizeof *in->objects);
    in->objects[in->count] =
        (world_object){strdup(location), copy_bytes(contents.data, contents.size),
                       contents.size,    tell_time(in),
                       is_durable,       is_durable};
    return &in->objects[in->count++];
}

void world_put(world *self, const char *location, const char *contents)
{
    put(&(party){self}, location, lc_str_of(contents), true);
}

void world_cut_power(world *self)
{
    for (size_t i = self->count; i-- > 0;) {
        world_object *object = &self->objects[i];
        object->size = object->has_durable_bytes ? object->size : 0;
        if (object->has_durable_name || world_random(self, 2))
            object->has_durable_name = object->has_durable_bytes = true;
        else
            forget(self, object);
    }
}

static const char *name_within(const char *folder, const char *location)
{
    size_t size = strlen(folder);
    return strncmp(location, folder, size) == 0 && location[size] == '/' ? location + size + 1
                                                                         : NULL;
}

static lc_status sim_stat(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    party *self = party_of(store);
    world_object *object = NULL;
    lc_status status = look_up(cx, self, location, &object);
    for (size_t i = 0; status == LC_NOT_FOUND && i < self->world->count; i++)
        if (name_within(location, self->world->objects[i].name))
            status = LC_OK;
    *out = object ? entry_of(self, object) : (lc_entry){.is_folder = true};
    out->name = location;
    return status;
}

static lc_status sim_list(lc_ctx *cx, lc_store *store, const char *folder, lc_list_options options,
                          lc_arena *arena, lc_entries *out)
{
    party *self = party_of(store);
    size_t first = out->count;
    TRY(outcome(cx, fate_of_call(self), folder));
    for (size_t i = 0; i < self->world->count; i++) {
        const world_object *object = &self->world->objects[i];
        const char *name = name_within(folder, object->name);
        if (!name || !is_seen(self, object))
            continue;
        lc_entry entry = entry_of(self, object);
        size_t size = options.recursive ? strlen(name) : strcspn(name, "/");
        entry.is_folder = name[size] == '/';
        TRY(lc_arena_text(cx, arena, (lc_str){name, size}, &entry.name));
        if (!options.after || strcmp(entry.name, options.after) > 0)
            TRY(LC_ARENA_PUSH(cx, arena, out, entry));
    }
    lc_entries_sort(out, first);
    lc_entries_drop_repeats(out, first);
    return LC_OK;
}

enum { LONGEST_LOCATION = 256 };

typedef struct {
    lc_input input;
    party *party;
    char location[LONGEST_LOCATION];
} sim_input;

static lc_status sim_read(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count)
{
    world_object *object;
    TRY(look_up(cx, ((sim_input *)input)->party, input->location, &object));
    if (object->modified != input->modified || object->size < input->size)
        return LC_FAIL(cx, IO_ERROR, "\"%s\" was replaced while it was read", input->location);
    for (size_t i = 0; i < count; i++) {
        TRY(lc_input_check_range(cx, input, &ranges[i]));
        if (ranges[i].size)
            memcpy(ranges[i].into, object->bytes + ranges[i].offset, ranges[i].size);
    }
    return LC_OK;
}

static lc_status sim_open(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    world_object *object;
    sim_input *self;
    TRY(look_up(cx, party_of(store), location, &object));
    TRY(LC_ALLOC_ZEROED(cx, 1, &self));
    self->party = party_of(store);
    (void)snprintf(self->location, sizeof self->location, "%s", location);
    self->input =
        (lc_input){self->location, entry_of(self->party, object).size, object->modified, sim_read};
    *out = &self->input;
    return LC_OK;
}

typedef struct {
    lc_output output;
    party *party;
    lc_create_mode mode;
    char *bytes;
    char location[LONGEST_LOCATION];
} sim_output;

static lc_status sim_write(lc_ctx *cx, lc_output *output, const lc_str *parts, size_t count)
{
    sim_output *self = (sim_output *)output;
    TRY(outcome(cx, fate_of_call(self->party), output->location));
    for (const lc_str *part = parts; part < parts + count; part++) {
        self->bytes = realloc(self->bytes, output->size + part->size + 1);
        if (part->size)
            memcpy(self->bytes + output->size, part->data, part->size);
        output->size += part->size;
    }
    return LC_OK;
}

static lc_status sim_finish(lc_ctx *cx, lc_output *output)
{
    sim_output *self = (sim_output *)output;
    call_fate fate = fate_of_call(self->party);
    if (fate != CALL_FAILS)
        put(self->party, output->location, (lc_str){self->bytes, output->size},
            self->mode == LC_CREATE_REPLACE)
            ->has_durable_bytes = true;
    return outcome(cx, fate, output->location);
}

static void destroy_output(void *block)
{
    free(((sim_output *)block)->bytes);
}

static lc_status sim_create(lc_ctx *cx, lc_store *store, const char *location, lc_create_mode mode,
                            lc_output **out)
{
    sim_output *self;
    TRY(outcome(cx, fate_of_call(party_of(store)), location));
    TRY(LC_ALLOC_OBJECT(cx, destroy_output, &self));
    *self = (sim_output){{self->location, 0, sim_write, sim_finish}, party_of(store), mode};
    (void)snprintf(self->location, sizeof self->location, "%s", location);
    *out = &self->output;
    return LC_OK;
}

static lc_status sim_sync(lc_ctx *cx, lc_store *store, const char *root,
                          const char *const *locations, size_t count)
{
    TRY(outcome(cx, fate_of_call(party_of(store)), root));
    for (size_t i = 0; i < count; i++) {
        world_object *object = find(party_of(store), locations[i]);
        if (object)
            object->has_durable_name = true;
    }
    return LC_OK;
}

static lc_status put_new(lc_ctx *cx, party *self, const char *location, lc_str contents,
                         bool is_durable)
{
    call_fate fate = fate_of_call(self);
    bool exists = find(self, location) != NULL;
    if (fate != CALL_FAILS && !exists) {
        world_object *object = put(self, location, contents, is_durable);
        object->has_durable_name = true;
        if (self->after_put)
            self->after_put(self, location, object->bytes);
    }
    if (fate == CALL_LOSES_REPLY)
        return LC_FAIL(cx, PUT_OUTCOME_UNKNOWN, "the reply for \"%s\" was lost", location);
    TRY(outcome(cx, fate, location));
    return exists ? LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" exists", location) : LC_OK;
}

static lc_status sim_put(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    return put_new(cx, party_of(store), location, contents, true);
}

static lc_status sim_hint(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    return put_new(cx, party_of(store), location, contents, false);
}

static lc_status sim_remove(lc_ctx *cx, lc_store *store, const char *root,
                            const char *const *locations, size_t count)
{
    (void)root;
    party *self = party_of(store);
    for (size_t i = 0; i < count; i++) {
        call_fate fate = fate_of_call(self);
        if (fate != CALL_FAILS && find(self, locations[i]))
            forget(self->world, find(self, locations[i]));
        TRY(outcome(cx, fate, locations[i]));
    }
    return LC_OK;
}

/* ---- Parties ---- */

lc_memory *party_memory(const party *self)
{
    return ((lc_engine *)self->engine)->runtime.memory;
}

/* An engine that is back to the memory that it began with serves the next party too, which saves
 * mapping that memory anew. */
static struct {
    lochan_engine *engine;
    sim_store *store;
    size_t used;
    bool is_taken;
} engines[8];

static void open_engine(size_t slot)
{
    /* With more memory, work on remote files would start threads of its own. */
    lochan_engine_options options = {sizeof options, .threads = 1, .memory_limit = 127 << 20};
    assert_int_equal(lochan_engine_open(&options, &engines[slot].engine, NULL), LOCHAN_OK);
    lc_engine *engine = (lc_engine *)engines[slot].engine;
    engine->runtime.now_micros = tell_time;
    engine->runtime.sleep_micros = pass_time;
    engine->runtime.random = fill_randomly;

    lc_ctx cx;
    lc_job job = {0};
    lc_ctx_init(&cx, &engine->runtime, &job, true);
    SCOPED_BLOCK sim_store *store = lc_alloc(&cx, 1, sizeof *store);
    *store = (sim_store){
        {sim_stat, sim_list, sim_open, sim_create, sim_sync, sim_put, sim_remove, sim_hint}};
    assert_int_equal(lc_stores_register(&cx, engine->stores, "sim", &store->store), LC_OK);
    engines[slot].store = store;
    engines[slot].used = lc_memory_used(engine->runtime.memory);
}

void party_open(party *self, world *in)
{
    lochan_connection_options settings = {sizeof settings, .warehouse = "sim://lake"};
    size_t slot = 0;
    while (engines[slot].is_taken)
        assert_true(++slot < LC_COUNT(engines));
    if (!engines[slot].engine)
        open_engine(slot);
    *self = (party){in, engines[slot].engine};
    engines[slot].is_taken = true;
    engines[slot].store->party = self;
    ((lc_engine *)self->engine)->runtime.world = in;
    assert_int_equal(lochan_connection_open(self->engine, &settings, &self->connection, NULL), 0);
}

void party_close(party *self)
{
    lc_memory *memory = party_memory(self);
    size_t slot = 0;
    while (engines[slot].engine != self->engine)
        slot++;
    lochan_error_free(self->error);
    lochan_connection_close(self->connection);
    engines[slot].is_taken = false;
    if (lc_memory_used(memory) == engines[slot].used)
        return;
    /* One block keeps the memory's count readable after the engine has gone. */
    SCOPED_BLOCK char *witness = lc_memory_alloc(memory, 1);
    lc_block_uncharge(witness);
    lochan_engine_close(LC_MOVE(&engines[slot].engine));
    assert_int_equal(lc_memory_used(memory), 0);
}

lochan_status party_run(party *self, const char *format, ...)
{
    char sql[1024];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(sql, sizeof sql, format, values);
    va_end(values);

    lochan_result *result = NULL;
    lochan_error_free(LC_MOVE(&self->error));
    lochan_status status = lochan_sql(self->connection, sql, NULL, &result, &self->error);
    size_t used = 0, size = 1;
    while (!status && size && lc_str_starts_with(lc_str_of(sql), "SELECT")) {
        const char *text;
        status = lochan_result_next_text(result, "csv", &text, &size, &self->error);
        assert_true(status || used + size < sizeof self->rows);
        if (!status && size) {
            memcpy(self->rows + used, text, size);
            used += size;
        }
    }
    self->rows[used] = '\0';
    size_t header = LC_MIN(strcspn(self->rows, "\n") + 1, used);
    memmove(self->rows, self->rows + header, used - header + 1);
    lochan_result_close(result);
    return status;
}

lochan_status party_run_pipeline(party *self, const char *location)
{
    lochan_error_free(LC_MOVE(&self->error));
    *self->rows = '\0';
    return lochan_pipeline_run(self->connection, location, NULL, NULL, &self->error);
}

typedef struct {
    party *party;
    lochan_table *source, *sink;
    lochan_status status; /* of the last write */
} streaming;

static bool write_batch(void *user, const lochan_batch *batch)
{
    streaming *self = user;
    lochan_write_options options = {sizeof options, .app_versions = &batch->app_version,
                                    .app_version_count = 1};
    struct ArrowArrayStream rows;
    lochan_result_stream(batch->rows, &rows);
    lochan_result_close(batch->rows);
    self->status = lochan_table_write(self->party->connection, self->sink, &rows, &options, NULL,
                                      &self->party->error);
    return self->status == LOCHAN_OK;
}

lochan_status party_stream(party *self, const char *source, const char *sink)
{
    lochan_connection *on = self->connection;
    streaming run = {self};
    lochan_stream *stream = NULL;
    lochan_error_free(LC_MOVE(&self->error));
    lochan_status status = lochan_table_open(on, source, &run.source, &self->error)
                               ?: lochan_table_open(on, sink, &run.sink, &self->error);
    lochan_stream_options options = {sizeof options, .sink = run.sink, .name = "steps"};
    status = status ?: lochan_stream_open(on, run.source, &options, &stream, &self->error);
    for (bool ran = true; !status && ran;) {
        lochan_error *error = NULL;
        status = lochan_stream_step(on, stream, write_batch, &run, &ran, &error);
        status = run.status ?: status;
        lochan_error_free(run.status ? error : NULL);
        self->error = run.status ? self->error : error;
    }
    lochan_stream_close(stream);
    lochan_table_close(run.source);
    lochan_table_close(run.sink);
    return status;
}
