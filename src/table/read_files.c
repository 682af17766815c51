/* read_files.c: finding files, and choosing their reader. */
#include "table/read_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/location.h"

typedef LC_LIST(lc_input *) input_list;

static bool is_pipe(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode);
}

static lc_status spool(lc_ctx *cx, const char *path, lc_input **out)
{
    if (strcmp(path, "-") == 0)
        return lc_text_spool(cx, STDIN_FILENO, "standard input", out);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return lc_fail_errno(cx, errno, "could not open \"%s\"", path);
    lc_status status = lc_text_spool(cx, file, path, out);
    close(file);
    return status;
}

lc_status lc_loose_files_find(lc_ctx *cx, lc_arena *arena, const lc_names *paths, bool streams,
                              lc_text_request *request)
{
    input_list inputs = {0};
    lc_entries *files = &request->files;
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        SCOPED_BLOCK lc_input *input = NULL;
        if (streams && (strcmp(path, "-") == 0 || is_pipe(path))) {
            TRY(spool(cx, path, &input));
            TRY(lc_arena_hold(cx, arena, input));
            TRY(LC_ARENA_PUSH(cx, arena, files,
                              (lc_entry){input->location, input->size, input->modified}));
        } else {
            TRY(lc_store_expand(cx, request->store, arena, path, files));
        }
        while (inputs.count < files->count)
            TRY(LC_ARENA_PUSH(cx, arena, &inputs, input));
    }
    request->inputs = inputs.items;
    return LC_OK;
}

/* A store that also knows the request's spooled inputs, by their names. */
typedef struct {
    lc_store store;
    const lc_text_request *request;
} spool_store;

static lc_status open_spooled(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    const lc_text_request *request = ((spool_store *)store)->request;
    for (size_t i = 0; i < request->files.count; i++) {
        if (request->inputs[i] && strcmp(request->files.items[i].name, location) == 0) {
            *out = lc_retain(request->inputs[i]);
            return LC_OK;
        }
    }
    return request->store->open(cx, request->store, location, out);
}

static lc_status store_for(lc_ctx *cx, const lc_text_request *request, lc_store **out)
{
    for (size_t i = 0; i < request->files.count; i++) {
        if (request->inputs[i]) {
            spool_store *self;
            TRY(LC_ALLOC(cx, 1, &self));
            *self = (spool_store){{.open = open_spooled}, request};
            *out = &self->store;
            return LC_OK;
        }
    }
    *out = lc_retain(request->store);
    return LC_OK;
}

static lc_status is_parquet(lc_ctx *cx, const lc_text_request *request, size_t index, bool *out)
{
    SCOPED_BLOCK lc_input *input = lc_retain(request->inputs[index]);
    lc_file_kind kind;
    if (!input)
        TRY(lc_store_open_listed(cx, request->store, &request->files, index, &input));
    TRY(lc_file_detect(cx, input, &kind));
    *out = kind.format == LC_FILE_PARQUET;
    return LC_OK;
}

static lc_status choose_parquet(lc_ctx *cx, const lc_text_request *request, bool *out)
{
    const char *name = lc_pairs_get(&request->options, "format");
    if (name) {
        lc_input_format format;
        TRY(lc_input_format_parse(cx, name, &format));
        *out = format == LC_FILE_PARQUET;
        return LC_OK;
    }
    for (size_t i = 0; i < request->files.count; i++) {
        bool parquet = false;
        TRY(is_parquet(cx, request, i, &parquet));
        if (i && parquet != *out)
            return lc_hint(cx,
                           LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is Parquet, but \"%s\" is not",
                                   request->files.items[parquet ? i : 0].name,
                                   request->files.items[parquet ? 0 : i].name),
                           "Read the Parquet files and the text files separately.");
        *out = parquet;
    }
    return LC_OK;
}

/* Reading a table's folder as files would bring back rows that were deleted or overwritten. */
static lc_status refuse_delta_table(lc_ctx *cx, lc_arena *arena, lc_store *store,
                                    const char *location)
{
    const char *log;
    lc_entry entry;
    if (lc_location_is_web(location))
        return LC_OK;
    TRY(lc_location_join(cx, arena, location, "_delta_log", &log));
    lc_status status = store->stat(cx, store, log, &entry);
    if (status)
        return status == LC_NOT_FOUND ? LC_OK : status;
    return lc_hint(cx,
                   LC_FAIL(cx, INVALID_ARGUMENT,
                           "\"%s\" is a Delta table, whose files are not all current", location),
                   "Read it as delta.`%s`.", location);
}

static lc_status open_parquet(lc_ctx *cx, lc_arena *arena, const lc_names *paths,
                              const lc_text_request *request, lc_loose_files *out)
{
    for (size_t i = 0; i < request->options.count; i++)
        if (!lc_name_equal(request->options.items[i].key, "format"))
            return LC_FAIL(cx, INVALID_OPTION, "Parquet files take no option \"%s\"",
                           request->options.items[i].key);
    const char *pattern = NULL;
    for (size_t i = 0; i < paths->count; i++) {
        TRY(lc_location_resolve(cx, arena, paths->items[i], &pattern));
        TRY(refuse_delta_table(cx, arena, request->store, pattern));
    }
    SCOPED_BLOCK lc_store *store = NULL;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    TRY(store_for(cx, request, &store));
    out->pattern = paths->count == 1 && store == request->store ? pattern : NULL;
    TRY(lc_dataset_of_files(cx, store, out->pattern, &request->files, &dataset));
    out->parquet = dataset;
    return lc_arena_hold(cx, arena, dataset);
}

lc_status lc_loose_files_open(lc_ctx *cx, lc_arena *arena, const lc_names *paths,
                              const lc_text_request *request, lc_loose_files *out)
{
    bool parquet = false;
    *out = (lc_loose_files){0};
    TRY(choose_parquet(cx, request, &parquet));
    if (parquet)
        return open_parquet(cx, arena, paths, request, out);
    SCOPED_BLOCK lc_source *text = NULL;
    TRY(lc_text_open(cx, arena, request, &text));
    out->text = text;
    return lc_arena_hold(cx, arena, text);
}
