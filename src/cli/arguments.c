/* arguments.c: not getopt, which takes abbreviations (every later flag would break a script) and
 * mistakes SQL that starts with a comment for a flag. */
#include "cli/arguments.h"

#include "cli/console.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef enum { SWITCH, WORD, COUNT, SIZE, LIST, PAIR, PARAMETER, TRIGGER } flag_kind;

typedef struct {
    const char *name, *short_name;
    unsigned commands;
    flag_kind kind;
    size_t member;
    const char *choices; /* for a WORD, separated by | */
} flag;

#define MEMBER(name) offsetof(cli_arguments, name)

enum {
    QUERIES = CLI_SHELL | CLI_SQL | CLI_HISTORY,
    EVERYWHERE =
        QUERIES | CLI_LOAD | CLI_VERIFY | CLI_INSPECT | CLI_PIPELINE | CLI_SERVE | CLI_PASSWD,
};

static const flag flags[] = {
    {"--help", "-h", EVERYWHERE, SWITCH, MEMBER(help)},
    {"--version", NULL, EVERYWHERE, SWITCH, MEMBER(version)},
    {"--quiet", "-q", EVERYWHERE, SWITCH, MEMBER(quiet)},
    {"--warehouse", NULL, EVERYWHERE, WORD, MEMBER(warehouse)},
    {"--threads", NULL, EVERYWHERE, COUNT, MEMBER(threads)},
    {"--memory-limit", NULL, EVERYWHERE, SIZE, MEMBER(memory_limit)},
    {"--cache-dir", NULL, EVERYWHERE, WORD, MEMBER(cache_dir)},
    {"--cache-limit", NULL, EVERYWHERE, SIZE, MEMBER(cache_limit)},
    {"--set", NULL, EVERYWHERE, PAIR, MEMBER(settings)},
    {"--storage-option", NULL, EVERYWHERE, PAIR, MEMBER(storage_options)},
    {"--format", NULL, EVERYWHERE & ~CLI_LOAD, WORD, MEMBER(format), "table|csv|jsonl"},
    {"--output", "-o", CLI_SQL | CLI_HISTORY | CLI_PIPELINE, WORD, MEMBER(output)},
    {"--file", "-f", CLI_SQL, WORD, MEMBER(file)},
    {"--param", NULL, CLI_SHELL | CLI_SQL | CLI_PIPELINE, PARAMETER, MEMBER(parameters)},
    {"--mode", NULL, CLI_LOAD, WORD, MEMBER(mode), "append|overwrite|error|ignore"},
    {"--partition-by", NULL, CLI_LOAD, LIST, MEMBER(partition_by)},
    {"--merge-schema", NULL, CLI_LOAD, SWITCH, MEMBER(merge_schema)},
    {"--overwrite-schema", NULL, CLI_LOAD, SWITCH, MEMBER(overwrite_schema)},
    {"--schema", NULL, CLI_LOAD, WORD, MEMBER(schema)},
    {"--option", NULL, CLI_LOAD, PAIR, MEMBER(options)},
    {"--limit", NULL, CLI_HISTORY, COUNT, MEMBER(limit)},
    {"--deep", NULL, CLI_VERIFY, SWITCH, MEMBER(deep)},
    {"--html", NULL, CLI_INSPECT | CLI_PIPELINE, WORD, MEMBER(html)},
    {"--trigger", NULL, CLI_PIPELINE, TRIGGER, MEMBER(trigger)},
    {"--full-refresh", NULL, CLI_PIPELINE, SWITCH, MEMBER(full_refresh)},
    {"--alert", NULL, CLI_PIPELINE, WORD, MEMBER(alert)},
    {"--name", NULL, CLI_PIPELINE, WORD, MEMBER(name)},
    {"--host", NULL, CLI_SERVE, WORD, MEMBER(server.host)},
    {"--port", NULL, CLI_SERVE, WORD, MEMBER(server.port)},
    {"--users", NULL, CLI_SERVE, WORD, MEMBER(server.users)},
    {"--tls-certificate", NULL, CLI_SERVE, WORD, MEMBER(server.tls_certificate)},
    {"--tls-key", NULL, CLI_SERVE, WORD, MEMBER(server.tls_key)},
    {"--allow-writes", NULL, CLI_SERVE, SWITCH, MEMBER(server.allow_writes)},
    {"--allow-paths", NULL, CLI_SERVE, SWITCH, MEMBER(server.allow_paths)},
    {"--allow-settings", NULL, CLI_SERVE, SWITCH, MEMBER(server.allow_settings)},
    {"--allow-insecure", NULL, CLI_SERVE, SWITCH, MEMBER(server.allow_insecure)},
    {"--max-connections", NULL, CLI_SERVE, COUNT, MEMBER(server.max_connections)},
    {"--max-frame-size", NULL, CLI_SERVE, SIZE, MEMBER(server.max_frame_size)},
    {"--idle-timeout", NULL, CLI_SERVE, COUNT, MEMBER(server.idle_timeout)},
    {"--stall-timeout", NULL, CLI_SERVE, COUNT, MEMBER(server.stall_timeout)},
    {"--query-timeout", NULL, CLI_SERVE, COUNT, MEMBER(server.query_timeout)},
    {"--drain-timeout", NULL, CLI_SERVE, COUNT, MEMBER(server.drain_timeout)},
};

enum { FLAG_COUNT = sizeof flags / sizeof *flags };

static const struct {
    const char *name;
    cli_command command;
} commands[] = {
    {"sql", CLI_SQL},         {"load", CLI_LOAD},     {"history", CLI_HISTORY},
    {"inspect", CLI_INSPECT}, {"verify", CLI_VERIFY}, {"pipeline", CLI_PIPELINE},
    {"serve", CLI_SERVE},     {"passwd", CLI_PASSWD},
};

__attribute__((format(printf, 2, 3))) static bool refuse(const cli_arguments *arguments,
                                                         const char *format, ...)
{
    char message[512];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);

    const char *name = arguments->command_name;
    cli_say("error [INVALID_USAGE]", message);
    snprintf(message, sizeof message, "See \"lochan %s%s--help\".", name ? name : "",
             name ? " " : "");
    cli_say("hint", message);
    return false;
}

static bool is_choice(const char *choices, const char *word)
{
    for (const char *at = choices;; at++) {
        size_t size = strcspn(at, "|");
        if (size == strlen(word) && memcmp(at, word, size) == 0)
            return true;
        at += size;
        if (!*at)
            return false;
    }
}

static bool parse_count(const char *value, size_t *count)
{
    char *end = NULL;
    errno = 0;
    long long number = strtoll(value, &end, 10);
    *count = (size_t)number;
    return !errno && !*end && number > 0;
}

static bool parse_list(char *value, cli_words *list)
{
    list->items = cli_allocate(strlen(value) + 1, sizeof *list->items);
    for (char *item = NULL; (item = strsep(&value, ","));) {
        item += strspn(item, " ");
        for (char *end = strchr(item, '\0'); end > item && end[-1] == ' ';)
            *--end = '\0';
        if (!*item)
            return false;
        list->items[list->count++] = item;
    }
    return true;
}

static bool parse_pair(char *value, cli_pairs *pairs)
{
    char *equals = strchr(value, '=');
    if (!equals || equals == value)
        return false;
    *equals = '\0';
    pairs->items[pairs->count++] = (lochan_pair){value, equals + 1};
    return true;
}

static bool parse_parameter(char *value, cli_parameters *parameters)
{
    lochan_pair pair;
    if (!parse_pair(value, &(cli_pairs){&pair}))
        return false;
    parameters->items[parameters->count++] =
        (lochan_parameter){pair.key, pair.value, strlen(pair.value)};
    return true;
}

static bool parse_trigger(const char *value, cli_trigger *trigger)
{
    static const struct {
        const char *names;
        double micros;
    } units[] = {{"ms|millisecond|milliseconds", 1e3},
                 {"s|sec|second|seconds", 1e6},
                 {"m|min|minute|minutes", 6e7},
                 {"h|hour|hours", 3.6e9},
                 {"d|day|days", 8.64e10}};
    char *unit = NULL;
    double count = strtod(value, &unit);
    *trigger = (cli_trigger){true, strcmp(value, "continuous") == 0};
    for (size_t i = 0; i < sizeof units / sizeof *units && count > 0 && count < 1e8; i++)
        if (is_choice(units[i].names, unit + strspn(unit, " ")))
            trigger->interval_micros = (int64_t)(count * units[i].micros);
    return trigger->interval_micros || is_choice("available-now|continuous", value);
}

static bool set_value(cli_arguments *arguments, const flag *f, char *value)
{
    void *member = (char *)arguments + f->member;
    const char *wanted = NULL;
    switch (f->kind) {
    case SWITCH: wanted = "no value"; break;
    case WORD:
        *(const char **)member = value;
        wanted = f->choices && !is_choice(f->choices, value) ? f->choices : NULL;
        break;
    case COUNT: wanted = parse_count(value, member) ? NULL : "a whole number above 0"; break;
    case SIZE:
        if (!lochan_parse_size(value, member) || *(uint64_t *)member == 0)
            wanted = "a size such as 2GB";
        break;
    case LIST:
        return parse_list(value, member) || refuse(arguments, "%s has an empty name", f->name);
    case PAIR: /* what was typed may hold a secret */
        return parse_pair(value, member) || refuse(arguments, "%s takes NAME=VALUE", f->name);
    case PARAMETER:
        return parse_parameter(value, member) || refuse(arguments, "%s takes NAME=VALUE", f->name);
    case TRIGGER:
        if (!parse_trigger(value, member))
            wanted = "available-now, continuous or an interval such as 30s";
        break;
    }
    return !wanted || refuse(arguments, "%s takes %s, not \"%s\"", f->name, wanted, value);
}

static const flag *find_flag(const char *name)
{
    for (const flag *f = flags; f < flags + FLAG_COUNT; f++)
        if (strcmp(name, f->name) == 0 || (f->short_name && strcmp(name, f->short_name) == 0))
            return f;
    return NULL;
}

/* Takes the flag at **cursor, and moves *cursor to its value if that is the next word. */
static bool take_flag(cli_arguments *arguments, char ***cursor, bool *seen)
{
    char *value = **cursor;
    const char *name = strsep(&value, "=");
    const flag *f = find_flag(name);
    if (!f)
        return refuse(arguments, "there is no flag \"%s\"", name);
    if (seen[f - flags] && f->kind != PAIR && f->kind != PARAMETER && f->kind != SWITCH)
        return refuse(arguments, "%s is given twice", f->name);
    seen[f - flags] = true;

    if (f->kind == SWITCH && !value) {
        *((bool *)arguments + f->member) = true;
        return true;
    }
    if (!value && (*cursor)[1])
        value = *++*cursor;
    if (!value || !*value)
        return refuse(arguments, "%s needs a value", f->name);
    return set_value(arguments, f, value);
}

static bool is_statement(const char *text)
{
    char word[16];
    size_t size = 0;
    for (; size < sizeof word - 1 && isalpha((unsigned char)text[size]); size++)
        word[size] = (char)tolower((unsigned char)text[size]);
    word[size] = 0;
    return is_choice("select|with|insert|merge|update|delete|create|alter|drop|show|describe|"
                     "restore|vacuum|optimize|erase",
                     word);
}

static bool take_operand(cli_arguments *arguments, const char *word)
{
    if (arguments->command_name) {
        arguments->operands.items[arguments->operands.count++] = word;
        return true;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(word, commands[i].name) == 0) {
            arguments->command = commands[i].command;
            arguments->command_name = commands[i].name;
            return true;
        }
    }
    if (strcmp(word, "help") == 0)
        return arguments->help = true;
    if (is_statement(word))
        return refuse(arguments, "statements are run by: lochan sql '%.*s …'",
                      (int)strcspn(word, " \t\n"), word);
    return refuse(arguments,
                  "there is no command \"%s\"; the commands are sql, load, history, inspect, "
                  "verify, pipeline, serve and passwd",
                  word);
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && strcspn(word, " \t\n") >= strcspn(word, "=");
}

static bool check_pipeline(const cli_arguments *a)
{
    const char *action = a->operands.count ? a->operands.items[0] : "";
    if (!is_choice("run|plan|report", action) || a->operands.count < 2)
        return refuse(a, "pipeline takes run, plan or report, and then a file or a folder");
    if (a->operands.count > 2 && !a->full_refresh)
        return refuse(a, "pipeline takes one file or folder; tables follow --full-refresh");
    bool runs = strcmp(action, "run") == 0, reports = strcmp(action, "report") == 0;
    const char *extra = !runs && a->trigger.is_given         ? "--trigger"
                        : !runs && a->alert                  ? "--alert"
                        : reports && a->full_refresh         ? "--full-refresh"
                        : reports && a->format               ? "--format"
                        : !reports && a->html                ? "--html"
                        : a->output && (!reports || a->html) ? "--output"
                                                             : NULL;
    return !extra || refuse(a, "pipeline %s does not take %s here", action, extra);
}

static bool is_data_file(const char *path)
{
    struct stat facts;
    const char *dot = strrchr(path, '.');
    return dot && is_choice("csv|tsv|json|jsonl|parquet|gz|zst", dot + 1) &&
           stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static bool check_operands(const cli_arguments *a)
{
    size_t count = a->operands.count;
    if (a->command == CLI_PIPELINE)
        return check_pipeline(a);
    if (a->command == CLI_SQL && count + (a->file != NULL) != 1)
        return refuse(a, "sql takes its statements as one quoted argument, or from -f FILE");
    if (a->command == CLI_SERVE && count != 0)
        return refuse(a, "serve takes only flags");
    if (a->command == CLI_PASSWD && count != 2)
        return refuse(a, "passwd takes a file and a user");
    if (a->command == CLI_LOAD && count < 2)
        return refuse(a, "load takes a table and at least one file");
    if (a->command == CLI_LOAD && is_data_file(a->operands.items[0]))
        return refuse(a, "load takes the table first, but \"%s\" is a file", a->operands.items[0]);
    if ((a->command & (CLI_HISTORY | CLI_INSPECT | CLI_VERIFY)) && count != 1)
        return refuse(a, "%s takes one table", a->command_name);
    if (a->html && a->format)
        return refuse(a, "--html and --format exclude each other");
    return true;
}

static bool is_output_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".parquet") == 0 || strcasecmp(dot, ".csv") == 0 ||
                   strcasecmp(dot, ".jsonl") == 0);
}

static bool check_flags(const cli_arguments *a, const bool *seen)
{
    for (size_t i = 0; i < FLAG_COUNT; i++)
        if (seen[i] && !(flags[i].commands & a->command))
            return refuse(a, "%s does not take %s", a->command_name ? a->command_name : "the shell",
                          flags[i].name);
    if (a->output && a->command != CLI_PIPELINE && !is_output_name(a->output))
        return refuse(a, "--output takes a .parquet, .csv or .jsonl file, not \"%s\"", a->output);
    if (a->merge_schema && a->overwrite_schema)
        return refuse(a, "--merge-schema and --overwrite-schema exclude each other");
    if (a->overwrite_schema && !(a->mode && strcmp(a->mode, "overwrite") == 0))
        return refuse(a, "--overwrite-schema needs --mode overwrite");
    return true;
}

bool cli_arguments_parse(int argc, char **argv, cli_arguments *arguments)
{
    size_t most = (size_t)argc;
    *arguments = (cli_arguments){
        .command = CLI_SHELL,
        .operands.items = cli_allocate(most, sizeof(char *)),
        .settings.items = cli_allocate(most, sizeof(lochan_pair)),
        .storage_options.items = cli_allocate(most, sizeof(lochan_pair)),
        .parameters.items = cli_allocate(most, sizeof(lochan_parameter)),
        .options.items = cli_allocate(most, sizeof(lochan_pair)),
    };
    bool seen[FLAG_COUNT] = {0};
    bool flags_ended = false;
    for (char **cursor = argv + (argc > 0); *cursor; cursor++) {
        if (!flags_ended && strcmp(*cursor, "--") == 0)
            flags_ended = true;
        else if (!flags_ended && is_flag(*cursor) ? !take_flag(arguments, &cursor, seen)
                                                  : !take_operand(arguments, *cursor))
            return false;
    }
    if (arguments->help || arguments->version)
        return true;
    return check_flags(arguments, seen) && check_operands(arguments);
}

void cli_arguments_release(cli_arguments *arguments)
{
    free(arguments->operands.items);
    free(arguments->settings.items);
    free(arguments->storage_options.items);
    free(arguments->parameters.items);
    free(arguments->options.items);
    free(arguments->partition_by.items);
}
