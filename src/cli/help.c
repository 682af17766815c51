#include "cli/arguments.h"

#define TABLE_NAMES "A TABLE with a / in it is a path (./orders); any other is in the warehouse.\n"

#define RESULT_FLAGS                                                \
    "      --format FORMAT     table (the default), csv or jsonl\n" \
    "  -o, --output FILE       save the last result as .parquet, .csv or .jsonl\n"

#define COMMON_FLAGS                                                                    \
    "\n"                                                                                \
    "Flags of every command:\n"                                                         \
    "      --warehouse DIR     where named tables live; default: $LOCHAN_WAREHOUSE,\n"  \
    "                          else ./lochan-warehouse\n"                               \
    "      --threads N         default: $LOCHAN_THREADS, else every core\n"             \
    "      --memory-limit SIZE such as 2GB; default: $LOCHAN_MEMORY_LIMIT, else half\n" \
    "                          of the machine's memory\n"                               \
    "      --cache-dir DIR     keeps remote data; default: $LOCHAN_CACHE_DIR\n"         \
    "      --cache-limit SIZE  default: $LOCHAN_CACHE_LIMIT, else 10GB\n"               \
    "      --set KEY=VALUE     a setting, as by SET; may be repeated\n"                 \
    "      --storage-option KEY=VALUE\n"                                                \
    "                          for S3, Azure, GCS and HDFS; may be repeated\n"          \
    "  -q, --quiet             no progress and no notices; warnings still show\n"       \
    "  -h, --help              this text\n"                                             \
    "      --version           the version of lochan\n"

static const char main_help[] =
    "lochan reads, writes and queries Delta Lake tables.\n"
    "\n"
    "Usage:\n"
    "  lochan sql 'STATEMENTS'     run Spark SQL; -f FILE reads it from a file\n"
    "  lochan load TABLE FILE...   load CSV, JSON or Parquet files in one commit\n"
    "  lochan history TABLE        list a table's commits\n"
    "  lochan inspect TABLE        show a table's health, with advice\n"
    "  lochan verify TABLE         check a table's log and files\n"
    "  lochan pipeline run PATH    keep the tables of a SQL file current\n"
    "  lochan serve                serve the catalog to JDBC and other Hive clients\n"
    "  lochan passwd FILE USER     add a user of the server, or change a password\n"
    "  lochan                      the SQL shell, or runs standard input;\n"
    "                              it takes --format and --param\n"
    "\n" TABLE_NAMES "\"lochan COMMAND --help\" tells more.\n" COMMON_FLAGS "\n"
    "Exit status: 0 done; 1 failed; 2 wrong usage; 3 lost a conflict and committed\n"
    "nothing, so it is safe to repeat; 4 commit outcome unknown; 130 interrupted.\n";

static const char sql_help[] =
    "Usage: lochan sql 'STATEMENTS' [FLAGS]\n"
    "       lochan sql -f FILE [FLAGS]\n"
    "\n"
    "Runs Spark SQL statements in order, and stops at the first error. Each commits\n"
    "by itself, unless it stands between BEGIN and COMMIT.\n"
    "\n"
    "Flags:\n"
    "  -f, --file FILE         read the statements from FILE; - is standard input\n" RESULT_FLAGS
    "      --param NAME=VALUE  bind :NAME to a string; may be repeated\n" COMMON_FLAGS "\n"
    "Examples:\n"
    "  lochan sql 'SELECT count(*) FROM delta.`./orders` VERSION AS OF 3'\n"
    "  lochan sql 'SELECT * FROM orders WHERE id = :id' --param id=7 --format jsonl\n"
    "  lochan sql \"SELECT * FROM read_files('in/*.csv')\" --output all.parquet\n";

static const char load_help[] =
    "Usage: lochan load TABLE FILE... [FLAGS]\n"
    "\n"
    "Loads CSV, TSV, JSON, JSON Lines or Parquet in one commit: every row or none.\n"
    "A FILE may be compressed, a folder, a glob, or - for standard input.\n" TABLE_NAMES "\n"
    "Flags:\n"
    "      --mode MODE         if the table exists: append (the default), overwrite,\n"
    "                          error or ignore\n"
    "      --partition-by A,B  partition the table by these columns\n"
    "      --merge-schema      add the columns that the table lacks\n"
    "      --overwrite-schema  replace the table's schema; with --mode overwrite\n"
    "      --schema COLUMNS    the files' columns, such as 'id BIGINT, day DATE';\n"
    "                          default: the table's, or inferred\n"
    "      --option KEY=VALUE  how to read the files, such as format=csv, sep=';' or\n"
    "                          dateFormat=dd/MM/yyyy; may be repeated\n" COMMON_FLAGS "\n"
    "Examples:\n"
    "  lochan load ./orders january.csv february.csv.gz --partition-by day\n"
    "  producer | lochan load ./events - --merge-schema\n";

static const char history_help[] =
    "Usage: lochan history TABLE [FLAGS]\n"
    "\n"
    "Lists a table's commits, newest first. The table format shows the main columns;\n"
    "the others give all that DESCRIBE HISTORY does.\n" TABLE_NAMES "\n"
    "Flags:\n"
    "      --limit N           only the newest N commits\n" RESULT_FLAGS COMMON_FLAGS;

static const char inspect_help[] =
    "Usage: lochan inspect TABLE [FLAGS]\n"
    "\n"
    "Shows file sizes, partition skew, deleted rows, clustering, the log's length and\n"
    "reclaimable bytes, and the statements worth running. Changes nothing.\n" TABLE_NAMES "\n"
    "Flags:\n"
    "      --html FILE         also write it as one page, with charts and history\n"
    "      --format FORMAT     table (the default: a report), csv or jsonl\n" COMMON_FLAGS;

static const char verify_help[] =
    "Usage: lochan verify TABLE [FLAGS]\n"
    "\n"
    "Checks that the log is whole, and that each live file is there at its size.\n"
    "Lists what is wrong, and then exits with 1. Changes nothing.\n" TABLE_NAMES "\n"
    "Flags:\n"
    "      --deep              also read every file and checkpoint, and check\n"
    "                          checksums, statistics and constraints\n"
    "      --format FORMAT     table (the default: a line each), csv or jsonl\n" COMMON_FLAGS;

static const char pipeline_help[] =
    "Usage: lochan pipeline run PATH [FLAGS] [--full-refresh [TABLE...]]\n"
    "       lochan pipeline plan PATH [FLAGS]\n"
    "       lochan pipeline report PATH [--html FILE]\n"
    "\n"
    "PATH is a SQL file, or a folder of them, that declares streaming tables and\n"
    "materialized views. run brings them up to date, each row exactly once. plan\n"
    "checks them and says how each is updated, without writing. report makes a page\n"
    "of the graph, rows, lag and expectations.\n"
    "\n"
    "Flags:\n"
    "      --trigger WHEN      available-now (the default: take what is there, and\n"
    "                          end), continuous, or an interval such as 30s or 5m\n"
    "      --full-refresh      compute the TABLEs anew, and what depends on them;\n"
    "                          all tables if none is named\n"
    "      --alert COMMAND     run it for each alert or failure, with JSON as input\n"
    "      --param NAME=VALUE  the value of :NAME and ${NAME}; may be repeated\n"
    "      --name NAME         in the event log; default: the name of PATH\n"
    "      --format FORMAT     table, csv or jsonl: the plan, or a run's counts\n"
    "      --html FILE         where the report goes; default: standard output, or\n"
    "                          on a terminal pipeline-report.html\n" COMMON_FLAGS;

static const char serve_help[] =
    "Usage: lochan serve [FLAGS]\n"
    "\n"
    "Serves the catalog over HiveServer2's protocol, binary and HTTP on one port.\n"
    "SIGTERM lets the statements that have begun finish. Times are in seconds.\n"
    "\n"
    "Flags:\n"
    "      --host HOST         default: 127.0.0.1; any but loopback needs users and TLS\n"
    "      --port N            default: 10000; 0 takes a free one\n"
    "      --users FILE        ask for passwords; lochan passwd makes the file\n"
    "      --tls-certificate FILE, --tls-key FILE\n"
    "                          speak only TLS; both are PEM\n"
    "      --allow-writes      also run statements that change tables or the catalog\n"
    "      --allow-paths       let statements name any file or URL\n"
    "      --allow-settings    let clients change any setting, storage options too\n"
    "      --allow-insecure    listen beyond loopback without users or TLS\n"
    "      --max-connections N default: 200\n"
    "      --max-frame-size SIZE\n"
    "                          of one request; default: 16MB\n"
    "      --idle-timeout N    for a connection or a session; default: 3600\n"
    "      --stall-timeout N   for unread rows or half a message; default: 300\n"
    "      --query-timeout N   for the work on one statement; default: 3600\n"
    "      --drain-timeout N   after SIGTERM; default: 25\n" COMMON_FLAGS;

static const char passwd_help[] =
    "Usage: lochan passwd FILE USER\n"
    "\n"
    "Adds a user to a file for lochan serve --users, or changes the password, which\n"
    "is read from the terminal or standard input. Delete a user's line to remove "
    "it.\n" COMMON_FLAGS;

const char *cli_help(cli_command command)
{
    switch (command) {
    case CLI_SQL: return sql_help;
    case CLI_LOAD: return load_help;
    case CLI_HISTORY: return history_help;
    case CLI_INSPECT: return inspect_help;
    case CLI_VERIFY: return verify_help;
    case CLI_SERVE: return serve_help;
    case CLI_PASSWD: return passwd_help;
    case CLI_PIPELINE: return pipeline_help;
    default: return main_help;
    }
}
