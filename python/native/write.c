/* write.c: the calls that change a table, and their options. */
#include "native.h"

void py_write_release(py_write *write)
{
    py_list_release(&write->partition_by);
    py_list_release(&write->properties);
    py_list_release(&write->columns);
    py_list_release(&write->encodings);
    py_list_release(&write->parameters);
    py_list_release(&write->commit_info);
    py_list_release(&write->app_versions);
    py_list_release(&write->unseen);
}

/* Leaves `out` alone if the dict lacks the key. */
static bool read_value(PyObject *dict, const char *key, const char *format, void *out)
{
    PyObject *value = PyDict_GetItemString(dict, key);
    return !value || PyArg_Parse(value, format, out);
}

static bool read_with(PyObject *dict, const char *key, int (*convert)(PyObject *, void *),
                      void *out)
{
    PyObject *value = PyDict_GetItemString(dict, key);
    return !value || convert(value, out);
}

#define READ(member, format) read_value(dict, #member, format, &options->member)

static bool read_values(PyObject *dict, lochan_write_options *options)
{
    return READ(mode, "s") && READ(schema_mode, "I") && READ(name, "z") && READ(description, "z") &&
           READ(target_file_size, "K") && READ(compression, "z") && READ(compression_level, "i") &&
           READ(row_group_rows, "n") && READ(user_metadata, "z") && READ(replace_where, "z") &&
           READ(dialect, "I") && READ(checkpoint, "I") && READ(clean_log, "I") &&
           READ(max_attempts, "I") && READ(page_rows, "n") && READ(page_bytes, "n") &&
           READ(dictionary_bytes, "n") && READ(bound_bytes, "n") && READ(keeps_rows, "b") &&
           READ(merge_schema_hint, "s") && READ(overwrite_schema_hint, "s") &&
           read_with(dict, "base", py_to_snapshot, &options->base);
}

static int fill_column(PyObject *item, void *out)
{
    lochan_column_options *column = out;
    return PyArg_ParseTuple(item, "zIIIdn", &column->name, &column->dictionary, &column->statistics,
                            &column->bloom_filter, &column->bloom_filter_error,
                            &column->bloom_filter_values);
}

static int to_columns(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_column_options), fill_column, out);
}

static int fill_encoding(PyObject *item, void *out)
{
    lochan_pair *pair = out;
    return PyArg_ParseTuple(item, "zs", &pair->key, &pair->value);
}

static int to_encodings(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_pair), fill_encoding, out);
}

static int fill_unseen(PyObject *item, void *out)
{
    lochan_unseen_commits *unseen = out;
    return PyArg_ParseTuple(item, "O&LL", py_to_snapshot, &unseen->base, &unseen->first,
                            &unseen->last);
}

static int to_unseen(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_unseen_commits), fill_unseen, out);
}

#define READ_LIST(member, counter, convert, list)  \
    (read_with(dict, #member, convert, &(list)) && \
     (options->member = (list).items, options->counter = (list).count, true))

int py_to_write(PyObject *dict, void *out)
{
    py_write *write = out;
    lochan_write_options *options = &write->options;
    if (dict == Py_None)
        return 1;
    *options = (lochan_write_options){
        .size = sizeof *options,
        .merge_schema_hint = "schema_mode=\"merge\"",
        .overwrite_schema_hint = "mode=\"overwrite\", schema_mode=\"overwrite\"",
    };
    if (!read_with(dict, "executor", py_to_executor, &write->executor))
        return 0;
    options->executor = write->executor.run ? &write->executor : NULL;
    return read_values(dict, options) &&
           READ_LIST(partition_by, partition_by_count, py_to_names, write->partition_by) &&
           READ_LIST(properties, property_count, py_to_pairs, write->properties) &&
           READ_LIST(columns, column_count, to_columns, write->columns) &&
           READ_LIST(encodings, encoding_count, to_encodings, write->encodings) &&
           READ_LIST(parameters, parameter_count, py_to_parameters, write->parameters) &&
           READ_LIST(commit_info, commit_info_count, py_to_pairs, write->commit_info) &&
           READ_LIST(unseen, unseen_count, to_unseen, write->unseen) &&
           READ_LIST(app_versions, app_version_count, py_to_app_versions, write->app_versions);
}

PY_FUNCTION(table_write)
{
    lochan_connection *connection;
    lochan_table *table;
    struct ArrowArrayStream *rows;
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&O&", py_to_connection, &connection, py_to_table, &table,
                          py_to_stream, &rows, py_to_write, &write))
        return NULL;
    return PY_RESULT_OF(lochan_table_write, connection, table, rows, &write.options);
}

PY_FUNCTION(table_load)
{
    lochan_connection *connection;
    lochan_table *table;
    lochan_load_options load = {.size = sizeof load};
    PY_LIST paths = {0};
    PY_LIST options = {0};
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&zO&O&", py_to_connection, &connection, py_to_table, &table,
                          py_to_names, &paths, &load.schema, py_to_pairs, &options, py_to_write,
                          &write))
        return NULL;
    load.options = options.items;
    load.option_count = options.count;
    return PY_RESULT_OF(lochan_table_load, connection, table, paths.items, paths.count, &load,
                        &write.options);
}

PY_FUNCTION(table_create)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *schema;
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&sO&", py_to_connection, &connection, py_to_table, &table,
                          &schema, py_to_write, &write))
        return NULL;
    return PY_RESULT_OF(lochan_table_create, connection, table, schema, &write.options);
}

static void release_files(py_list *list)
{
    const lochan_data_file *files = list->items;
    for (size_t i = 0; files && i < list->count; i++)
        PyMem_Free((void *)files[i].partition_values);
    py_list_release(list);
}

static int fill_file(PyObject *item, void *out)
{
    lochan_data_file *file = out;
    py_list values = {0};
    int is_fine = PyArg_ParseTuple(item, "sLLO&z", &file->path, &file->size, &file->modified,
                                   py_to_pairs, &values, &file->statistics);
    file->partition_values = values.items;
    file->partition_value_count = values.count;
    return is_fine;
}

static int to_files(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_data_file), fill_file, out);
}

PY_FUNCTION(table_add_files)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *schema;
    __attribute__((cleanup(release_files))) py_list files = {0};
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&sO&O&", py_to_connection, &connection, py_to_table, &table,
                          &schema, to_files, &files, py_to_write, &write))
        return NULL;
    return PY_RESULT_OF(lochan_table_add_files, connection, table, schema, files.items, files.count,
                        &write.options);
}

PY_FUNCTION(table_alter)
{
    lochan_connection *connection;
    lochan_table *table;
    lochan_alter_options changes = {.size = sizeof changes};
    PY_LIST metadata = {0};
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&zzzzO&O&", py_to_connection, &connection, py_to_table, &table,
                          &changes.name, &changes.description, &changes.add_columns,
                          &changes.column, py_to_pairs, &metadata, py_to_write, &write))
        return NULL;
    changes.column_metadata = metadata.items;
    changes.column_metadata_count = metadata.count;
    return PY_RESULT_OF(lochan_table_alter, connection, table, &changes, &write.options);
}

PyMethodDef py_write_functions[] = {
    PY_ENTRY(table_write),     PY_ENTRY(table_load),  PY_ENTRY(table_create),
    PY_ENTRY(table_add_files), PY_ENTRY(table_alter), {0},
};
