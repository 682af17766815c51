/* support.c: the test fixture. */
#include "support.h"

#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/location.h"
#include "vector/format.h"

static void note_warning(void *user, const char *message)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    fixture *f = user;
    pthread_mutex_lock(&lock);
    f->warnings++;
    snprintf(f->last_warning, sizeof f->last_warning, "%s", message);
    pthread_mutex_unlock(&lock);
}

/* Whatever URL a test names, it reaches no host but loopback. */
__attribute__((constructor)) static void shut_out_the_cloud(void)
{
    setenv("LOCHAN_METADATA_LOOKUPS", "false", 1);
    setenv("LOCHAN_ALLOWED_HOSTS", "127.0.0.1", 1);
}

int fixture_setup(void **state)
{
    fixture *f = calloc(1, sizeof *f);
    assert_non_null(f);
    assert_true(lc_runtime_init(&f->runtime, 4, (size_t)2 << 30));
    f->job.warn = note_warning;
    f->job.user = f;
    f->cx = &f->context;
    lc_ctx_init(f->cx, &f->runtime, &f->job, true);
    OK(lc_posix_store_open(f->cx, &f->store));
    snprintf(f->folder, sizeof f->folder, "/tmp/lochan-test-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    *state = f;
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int fixture_teardown(void **state)
{
    fixture *f = *state;
    nftw(f->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    lc_arena_release(&f->arena);
    lc_drop(f->store);
    size_t leaked = lc_memory_used(f->runtime.memory);
    lc_runtime_release(&f->runtime);
    free(f);
    if (leaked)
        print_error("%zu bytes leaked\n", leaked);
    return leaked ? -1 : 0;
}

void check_failure(fixture *f, lc_status status, const char *class_name, const char *words)
{
    const lc_error *error = &f->cx->error;
    if (status == LC_OK)
        fail_msg("expected %s, but the call succeeded", class_name);
    if (!lc_error_is(f->cx, class_name) || status != error->cause->status ||
        !(strstr(error->message, words) || strstr(error->detail, words) ||
          strstr(error->hint, words)))
        fail_msg("expected %s with \"%s\", got %s: %s\n%s\n%s", class_name, words,
                 error->cause ? error->cause->name : "no class", error->message, error->detail,
                 error->hint);
}

const char *path_of(fixture *f, const char *name)
{
    const char *path = NULL;
    OK(lc_location_join(f->cx, &f->arena, f->folder, name, &path));
    return path;
}

const char *write_file(fixture *f, const char *name, lc_str contents)
{
    const char *path = path_of(f, name);
    OK(lc_store_put(f->cx, f->store, path, contents));
    return path;
}

const char *show_vector(fixture *f, const lc_vector *vector)
{
    lc_batch batch = {vector->length, 1, (lc_vector **)&vector};
    return show_batches(f, &(lc_batches){&batch, 1, 1});
}

const char *show_batches(fixture *f, const lc_batches *batches)
{
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    bool first = true;
    for (size_t i = 0; i < batches->count; i++) {
        const lc_batch *batch = &batches->items[i];
        for (size_t row = 0; row < batch->rows; row++, first = false) {
            lc_bytes_add_text(&text, first ? "" : "|");
            for (size_t column = 0; column < batch->width; column++) {
                lc_bytes_add_text(&text, column ? "," : "");
                lc_format_value(&text, batch->columns[column], row, NULL);
            }
        }
    }
    const char *shown = NULL;
    OK(lc_bytes_keep(f->cx, &text, &f->arena, &shown));
    return shown;
}
