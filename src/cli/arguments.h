/* arguments.h: the command line, parsed and checked before anything runs. */
#pragma once

#include "lochan.h"
#include "server/server.h"

/* Bits, so that a flag can name the commands that take it. */
typedef enum {
    CLI_SHELL = 1,
    CLI_SQL = 2,
    CLI_LOAD = 4,
    CLI_HISTORY = 8,
    CLI_VERIFY = 16,
    CLI_INSPECT = 32,
    CLI_PIPELINE = 64,
    CLI_SERVE = 128,
    CLI_PASSWD = 256,
} cli_command;

typedef struct {
    const char **items;
    size_t count;
} cli_words;

typedef struct {
    lochan_pair *items;
    size_t count;
} cli_pairs;

typedef struct {
    lochan_parameter *items;
    size_t count;
} cli_parameters;

typedef struct {
    bool is_given, continuous;
    int64_t interval_micros;
} cli_trigger;

/* A flag that was not given is zero. */
typedef struct {
    cli_command command;
    const char *command_name;
    cli_words operands;

    bool help, version, quiet;
    const char *warehouse;
    size_t threads;
    uint64_t memory_limit, cache_limit;
    const char *cache_dir;
    cli_pairs settings, storage_options;

    const char *format, *output, *file;
    cli_parameters parameters;

    const char *mode, *schema;
    bool merge_schema, overwrite_schema;
    cli_words partition_by;
    cli_pairs options;

    size_t limit;
    bool deep;
    const char *html;

    cli_trigger trigger;
    bool full_refresh;
    const char *alert, *name;

    srv_options server;
} cli_arguments;

/* Says what is wrong and returns false on wrong usage. The result points into `argv`, which is cut
 * in place, and needs releasing either way. */
bool cli_arguments_parse(int argc, char **argv, cli_arguments *arguments);
void cli_arguments_release(cli_arguments *arguments);

const char *cli_help(cli_command command);
