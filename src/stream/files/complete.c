/* complete.c: whether a file is still being written. Objects appear whole; files do not. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "stream/files/arrivals.h"
#include "text/input/detect.h"

enum {
    QUIET_MICROS = 100000,  /* for a writer that opens the file anew for each part */
    BLIND_MICROS = 2000000, /* where writers cannot be seen */
    CUT_OFF_MICROS = 60000000,
    RECHECK_MICROS = 500000,
};

typedef enum { NO_WRITER, HAS_WRITER, UNKNOWN } writers;

/* The kernel refuses a read lease while anyone has the file open for writing. It gives one only to
 * the file's owner. A writer that comes in the instant that we hold it makes the kernel send a
 * signal, so that is changed to one which does nothing unless the host has asked for it. */
static writers find_writers(int file)
{
    if (fcntl(file, F_SETSIG, SIGURG) != 0)
        return UNKNOWN;
    if (fcntl(file, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? HAS_WRITER : UNKNOWN;
    fcntl(file, F_SETLEASE, F_UNLCK);
    return NO_WRITER;
}

static lc_file_end ending_of(const lc_arrivals *arrivals, const char *name)
{
    lc_str path = lc_str_of(name);
    if (arrivals->ending != LC_ENDS_BY_NAME)
        return arrivals->ending;
    if (lc_str_ends_with(path, ".parquet"))
        return LC_ENDS_AS_PARQUET;
    return lc_has_extension(name, ".json") || lc_has_extension(name, ".jsonl") ||
                   lc_has_extension(name, ".ndjson")
               ? LC_ENDS_AS_JSON
               : LC_ENDS_ANYHOW;
}

static bool is_cut_off(int file, uint64_t size, lc_file_end ending)
{
    char head[4] = "", tail[4] = "";
    size_t count = LC_MIN(size, sizeof tail);
    if (ending == LC_ENDS_ANYHOW || pread(file, head, count, 0) != (ssize_t)count ||
        pread(file, tail + sizeof tail - count, count, (off_t)(size - count)) != (ssize_t)count)
        return false;
    if (ending == LC_ENDS_AS_PARQUET)
        return memcmp(head, "PAR1", count) == 0 && (size < 8 || memcmp(tail, "PAR", 3) != 0);
    bool is_plain = (*head == '{' || *head == '[') && (size < 2 || head[1]);
    return is_plain && !memchr("}]\n", tail[3], 3);
}

int64_t lc_file_wait(lc_ctx *cx, const lc_arrivals *arrivals, const lc_entry *file,
                     const char **reason)
{
    int64_t age = lc_now_micros(cx) - file->modified, least = file->tag ? 0 : BLIND_MICROS;
    int descriptor = *file->name == '/' ? open(file->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    *reason = NULL;
    if (descriptor >= 0) {
        writers found = find_writers(descriptor);
        least = found == UNKNOWN ? BLIND_MICROS : QUIET_MICROS;
        if (found == HAS_WRITER)
            *reason = "it is open for writing";
        else if (arrivals->least_age_millis < 0 && age < CUT_OFF_MICROS && age > -CUT_OFF_MICROS &&
                 is_cut_off(descriptor, file->size, ending_of(arrivals, file->name)))
            *reason = "it ends in the middle of a record, and is less than a minute old";
        close(descriptor);
    }
    if (*reason)
        return RECHECK_MICROS;
    if (arrivals->least_age_millis >= 0)
        least = arrivals->least_age_millis * 1000;
    /* A time in the future is from another clock, and says nothing. */
    return least && age > -BLIND_MICROS && age < least ? least - age : 0;
}
