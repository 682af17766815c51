/* options.c: the options of a folder, under the names of Databricks' read_files and Auto Loader. */
#include "text/options.h"
#include "log/properties.h"
#include "sql/lexer.h"
#include "store/location.h"
#include "stream/files/files.h"

typedef struct {
    const char *format, *schema, *hints, *evolution, *rescue, *mode, *names, *after, *before;
    bool is_whole_text, is_recursive, takes_existing, merges;
} given;

/* Options of Auto Loader that can only say what is done anyway. */
static lc_status check_fixed(lc_ctx *cx, lc_pair option, bool *is_fixed)
{
    static const struct {
        const char *name, *value, *why;
    } fixed[] = {
        {"useNotifications", "false", "Folders are listed, and local ones watched."},
        {"useStrictGlobber", "true", "Patterns are always matched strictly."},
        {"ignoreCorruptFiles", "false", "A file that cannot be read is noted in the rescued data."},
        {"ignoreMissingFiles", "true", "A file that vanishes unread is passed over."},
        {"cleanSource", "off", "Files that were loaded are left where they are."},
        {"schemaLocation", "", "The columns are kept with the stream's progress: leave it out."},
    };
    *is_fixed = false;
    for (size_t i = 0; i < LC_COUNT(fixed); i++) {
        if (!lc_name_equal(option.key, fixed[i].name))
            continue;
        *is_fixed = true;
        if (!lc_name_equal(option.value ?: "", fixed[i].value))
            return lc_hint(cx,
                           LC_FAIL(cx, INVALID_OPTION, "the option %s cannot be \"%s\"",
                                   fixed[i].name, option.value ?: ""),
                           "%s", fixed[i].why);
    }
    return LC_OK;
}

static lc_status read_given(lc_ctx *cx, lc_files_inlet *self, const lc_pairs *options, given *out)
{
    lc_pairs bare = {0};
    for (size_t i = 0; i < options->count; i++) {
        lc_pair option = options->items[i];
        option.key = lc_property_suffix(option.key, "cloudFiles.") ?: option.key;
        bool is_fixed;
        TRY(check_fixed(cx, option, &is_fixed));
        if (!is_fixed)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &bare, option));
    }
    lc_arrivals *arrivals = &self->arrivals;
    const lc_member_spec members[] = {
        {"format", LC_MEMBER_TEXT, &out->format},
        {"schema", LC_MEMBER_TEXT, &out->schema},
        {"schemaHints", LC_MEMBER_TEXT, &out->hints},
        {"schemaEvolutionMode", LC_MEMBER_TEXT, &out->evolution},
        {"rescuedDataColumn", LC_MEMBER_TEXT, &out->rescue},
        {"partitionColumns", LC_MEMBER_TEXT, &self->rules.folder_columns},
        {"mode", LC_MEMBER_TEXT, &out->mode},
        {"mergeSchema", LC_MEMBER_FLAG, &out->merges},
        {"wholeText", LC_MEMBER_FLAG, &out->is_whole_text},
        {"pathGlobFilter", LC_MEMBER_TEXT, &out->names},
        {"fileNamePattern", LC_MEMBER_TEXT, &out->names},
        {"recursiveFileLookup", LC_MEMBER_FLAG, &out->is_recursive},
        {"modifiedAfter", LC_MEMBER_TEXT, &out->after},
        {"modifiedBefore", LC_MEMBER_TEXT, &out->before},
        {"minFileAge", LC_MEMBER_MILLIS, &arrivals->least_age_millis},
        /* The rest mean nothing to COPY INTO. */
        {self->rules.copy ? NULL : "includeExistingFiles", LC_MEMBER_FLAG, &out->takes_existing},
        {"allowOverwrites", LC_MEMBER_FLAG, &arrivals->takes_overwrites},
        {"maxFilesPerTrigger", LC_MEMBER_NUMBER, &self->most_files},
        {"maxBytesPerTrigger", LC_MEMBER_SIZE, &self->most_bytes},
        {"pollInterval", LC_MEMBER_MILLIS, &arrivals->poll_millis},
        {0}};
    return lc_options_read(cx, &self->arena, &bare, members, NULL, &self->rules.text_options);
}

static lc_status read_format(lc_ctx *cx, lc_files_inlet *self, const given *options)
{
    lc_read_rules *rules = &self->rules;
    const char *name = options->format;
    lc_input_format format = LC_FILE_CSV;
    self->arrivals.ending = name ? LC_ENDS_ANYHOW : LC_ENDS_BY_NAME;
    if (name && lc_name_equal(name, "text")) {
        rules->format = options->is_whole_text ? LC_READ_WHOLE_TEXT : LC_READ_LINES;
    } else if (name && (lc_name_equal(name, "binaryFile") || lc_name_equal(name, "binary"))) {
        rules->format = LC_READ_BINARY;
    } else if (name) {
        lc_status status = lc_input_format_parse(cx, name, &format);
        if (status)
            return lc_hint(cx, status, "The formats are csv, json, parquet, text and binaryFile.");
        rules->format = format == LC_FILE_PARQUET ? LC_READ_PARQUET : LC_READ_RECORDS;
        if (format != LC_FILE_CSV)
            self->arrivals.ending = format == LC_FILE_JSON ? LC_ENDS_AS_JSON : LC_ENDS_AS_PARQUET;
    }
    if (options->is_whole_text && rules->format != LC_READ_WHOLE_TEXT)
        return LC_FAIL(cx, INVALID_OPTION, "the option wholeText is for the format text");
    if (rules->format == LC_READ_RECORDS)
        TRY(LC_ARENA_PUSH(cx, &self->arena, &rules->text_options, (lc_pair){"format", name}));
    if (rules->format <= LC_READ_RECORDS)
        return lc_text_options_parse(cx, &rules->text_options, &(lc_text_options){0});
    for (size_t i = 0; i < rules->text_options.count; i++) {
        lc_pair option = rules->text_options.items[i];
        bool is_text = rules->format == LC_READ_LINES || rules->format == LC_READ_WHOLE_TEXT;
        /* Parquet has types whether or not they are asked for. */
        bool is_idle = rules->format == LC_READ_PARQUET && lc_name_equal(option.value, "true") &&
                       (lc_name_equal(option.key, "inferSchema") ||
                        lc_name_equal(option.key, "inferColumnTypes"));
        if (!is_idle && !(is_text && lc_name_equal(option.key, "encoding")))
            return LC_FAIL(cx, INVALID_OPTION, "%s files have no option \"%s\"", name, option.key);
    }
    return LC_OK;
}

/* One hint. "a.b T" is "a STRUCT<b T>", and "a.element T" is "a ARRAY<T>". */
static lc_status read_hint(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_type **hints)
{
    SCOPED(lc_bytes) ddl = lc_bytes_make(cx);
    const lc_type *one;
    lc_str nested;
    size_t depth = 0;
    lc_str name = lc_lex(&text, LC_DIALECT_SPARK).text;
    lc_bytes_printf(&ddl, "%.*s ", LC_SHOW(name));
    for (lc_str rest = text; lc_str_is(lc_lex(&rest, LC_DIALECT_SPARK).text, "."); depth++) {
        name = lc_lex(&rest, LC_DIALECT_SPARK).text;
        if (lc_str_is(name, "element"))
            lc_bytes_add_text(&ddl, "ARRAY<");
        else
            lc_bytes_printf(&ddl, "STRUCT<%.*s ", LC_SHOW(name));
        text = rest;
    }
    lc_bytes_add(&ddl, text.data, text.size);
    while (depth--)
        lc_bytes_add_text(&ddl, " >");
    TRY(lc_bytes_view(cx, &ddl, &nested));
    TRY(lc_parse_columns(cx, arena, nested, &one));
    return lc_columns_unite(cx, arena, *hints, one, hints);
}

static lc_status read_hints(lc_ctx *cx, lc_arena *arena, const char *text, const lc_type **out)
{
    lc_str rest = lc_str_of(text);
    if (!strchr(text, '.'))
        return lc_parse_columns(cx, arena, rest, out);
    for (int depth = 0;;) {
        lc_token token = lc_lex(&rest, LC_DIALECT_SPARK);
        char symbol = token.kind == LC_TOKEN_SYMBOL ? *token.text.data : 0;
        depth += (symbol == '(' || symbol == '<') - (symbol == ')' || symbol == '>');
        if (token.kind == LC_TOKEN_END)
            return read_hint(cx, arena, lc_str_of(text), out);
        if (symbol != ',' || depth)
            continue;
        TRY(read_hint(cx, arena, (lc_str){text, (size_t)(token.text.data - text)}, out));
        text = rest.data;
    }
}

static lc_status read_evolution(lc_ctx *cx, lc_read_rules *rules, const given *options)
{
    static const char *const modes[] = {[LC_NEW_ADDED] = "addNewColumns",
                                        [LC_NEW_RESCUED] = "rescue",
                                        [LC_NEW_REFUSED] = "failOnNewColumns",
                                        [LC_NEW_IGNORED] = "none"};
    bool may_grow = rules->copy ? rules->copy->merges || !rules->copy->table : true;
    rules->new_columns = may_grow && !rules->declared ? LC_NEW_ADDED
                         : rules->rescue              ? LC_NEW_RESCUED
                                                      : LC_NEW_REFUSED;
    for (size_t i = 0; options->evolution && i < LC_COUNT(modes); i++) {
        if (lc_name_equal(options->evolution, modes[i]) && (i != LC_NEW_RESCUED || rules->rescue)) {
            rules->new_columns = (lc_new_columns)i;
            return LC_OK;
        }
    }
    if (!options->evolution)
        return LC_OK;
    return LC_FAIL(cx, INVALID_OPTION,
                   "the option schemaEvolutionMode must be addNewColumns, %sfailOnNewColumns or "
                   "none, not \"%s\"",
                   rules->rescue ? "rescue, " : "", options->evolution);
}

static lc_status read_schema(lc_ctx *cx, lc_files_inlet *self, const given *options)
{
    lc_read_rules *rules = &self->rules;
    bool is_strict =
        options->mode ? lc_name_equal(options->mode, "FAILFAST") : rules->copy && !options->rescue;
    if (options->mode && !is_strict && !lc_name_equal(options->mode, "PERMISSIVE"))
        return LC_FAIL(cx, INVALID_OPTION,
                       "the option mode must be PERMISSIVE or FAILFAST, not \"%s\": no record is "
                       "dropped unseen",
                       options->mode);
    if (rules->format >= LC_READ_LINES) {
        if (options->schema || options->hints || options->rescue || options->evolution)
            return LC_FAIL(cx, INVALID_OPTION, "%s files have fixed columns", options->format);
        return LC_OK;
    }
    if (options->schema && options->hints)
        return LC_FAIL(cx, INVALID_OPTION, "give the option schema or schemaHints, not both");
    if (options->rescue && (is_strict || !*options->rescue))
        return LC_FAIL(cx, INVALID_OPTION,
                       "the option rescuedDataColumn needs a name, and the mode PERMISSIVE");
    rules->rescue = is_strict ? NULL : options->rescue ?: "_rescued_data";
    if (options->schema)
        TRY_CTX(cx,
                lc_parse_columns(cx, &self->arena, lc_str_of(options->schema), &rules->declared),
                "in the option schema");
    if (options->hints)
        TRY_CTX(cx, read_hints(cx, &self->arena, options->hints, &rules->hints),
                "in the option schemaHints");
    return read_evolution(cx, rules, options);
}

/* A name that exists as typed is no pattern, whatever characters it has. Nor is a web URL. */
static lc_status read_location(lc_ctx *cx, lc_files_inlet *self, const char *location)
{
    lc_arrivals *arrivals = &self->arrivals;
    const lc_copy_rules *copy = self->rules.copy;
    size_t fixed = strcspn(location, "*?[{");
    const char *pattern = copy ? copy->pattern : NULL;
    if (location[fixed] && !lc_location_is_web(location) &&
        arrivals->store->stat(cx, arrivals->store, location, &(lc_entry){0})) {
        while (fixed && location[fixed] != '/')
            fixed--;
        if (copy && copy->files.count)
            return LC_FAIL(cx, INVALID_ARGUMENT, "FILES needs a folder, not a pattern");
        TRY(lc_arena_printf(cx, &self->arena, &pattern, "%s/%s", location + fixed + 1,
                            pattern ?: ""));
    } else {
        fixed = strlen(location);
    }
    TRY(lc_arena_text(cx, &self->arena, (lc_str){location, LC_MAX(fixed, (size_t)1)},
                      &arrivals->root));
    self->rules.root = arrivals->root;
    arrivals->takes_overwrites_if_renewed = copy != NULL;
    if (copy)
        arrivals->listed = copy->files;
    return pattern ? lc_glob_parse(cx, &self->arena, pattern, &arrivals->paths) : LC_OK;
}

lc_status lc_files_options_read(lc_ctx *cx, lc_files_inlet *self, const lc_inlet_spec *spec)
{
    lc_arrivals *arrivals = &self->arrivals;
    given options = {.is_recursive = true, .takes_existing = true, .merges = true};
    *arrivals = (lc_arrivals){spec->store,
                              .modified_after = INT64_MIN,
                              .modified_before = INT64_MAX,
                              .least_age_millis = -1,
                              .poll_millis = LC_POLL_MILLIS,
                              .is_stale = true};
    self->most_files = spec->copy ? INT64_MAX : -1;
    self->most_bytes = -1;
    TRY(read_given(cx, self, &spec->options, &options));
    TRY(lc_limits_settle(cx, &self->most_files, &self->most_bytes));
    TRY(read_format(cx, self, &options));
    TRY(read_schema(cx, self, &options));
    TRY(read_location(cx, self, spec->location));
    if (options.names)
        TRY(lc_glob_parse(cx, &self->arena, options.names, &arrivals->names));
    if (options.after)
        TRY(lc_option_instant(cx, "modifiedAfter", options.after, spec->zone,
                              &arrivals->modified_after));
    if (options.before)
        TRY(lc_option_instant(cx, "modifiedBefore", options.before, spec->zone,
                              &arrivals->modified_before));
    arrivals->is_shallow = !options.is_recursive;
    self->skips_existing = !options.takes_existing;
    self->was_empty = spec->was_empty;
    if (options.merges)
        return LC_OK;
    return lc_hint(
        cx,
        LC_FAIL(cx, UNSUPPORTED_FEATURE, "the format option mergeSchema = false is not supported"),
        "The columns are always those of all files.");
}
