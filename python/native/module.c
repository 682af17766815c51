/* module.c: one function for each of the library's. _native.pyi gives their signatures. */
#include "native.h"

#define FUNCTION(name) \
    static PyObject *name(__attribute__((unused)) PyObject *module, PyObject *args)

FUNCTION(parse_size)
{
    const char *text;
    if (!PyArg_ParseTuple(args, "s", &text))
        return NULL;
    uint64_t bytes;
    return lochan_parse_size(text, &bytes) ? PyLong_FromUnsignedLongLong(bytes)
                                           : Py_NewRef(Py_None);
}

FUNCTION(engine_open)
{
    Py_ssize_t threads;
    long long memory_limit, temp_limit = 0, cache_limit = 0;
    const char *cache_dir = NULL;
    if (!PyArg_ParseTuple(args, "nL|LzL", &threads, &memory_limit, &temp_limit, &cache_dir,
                          &cache_limit))
        return NULL;
    lochan_engine_options options = {sizeof options,         (size_t)threads,
                                     (uint64_t)memory_limit, .temp_limit = (uint64_t)temp_limit,
                                     .cache_dir = cache_dir, .cache_limit = (uint64_t)cache_limit};
    lochan_engine *engine = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_engine_open(&options, &engine, &call.error);
    return py_handle_from_call(&call, PY_ENGINE, engine);
}

FUNCTION(connection_open)
{
    lochan_engine *engine;
    lochan_connection_options options = {.size = sizeof options};
    PY_LIST storage = {0};
    int calls_back;
    if (!PyArg_ParseTuple(args, "O&zO&p", py_to_engine, &engine, &options.warehouse, py_to_pairs,
                          &storage, &calls_back))
        return NULL;
    options.storage_options = storage.items;
    options.storage_option_count = storage.count;
    options.on_message = calls_back ? py_on_message : NULL;
    options.on_progress = calls_back ? py_on_progress : NULL;
    lochan_connection *connection = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_connection_open(engine, &options, &connection, &call.error);
    return py_handle_from_call(&call, PY_CONNECTION, connection);
}

FUNCTION(connection_interrupt)
{
    lochan_connection *connection;
    if (!PyArg_ParseTuple(args, "O&", py_to_connection, &connection))
        return NULL;
    lochan_connection_interrupt(connection);
    Py_RETURN_NONE;
}

FUNCTION(connection_in_transaction)
{
    lochan_connection *connection;
    if (!PyArg_ParseTuple(args, "O&", py_to_connection, &connection))
        return NULL;
    return PyBool_FromLong(lochan_connection_in_transaction(connection));
}

FUNCTION(connection_set)
{
    lochan_connection *connection;
    const char *key, *value;
    if (!PyArg_ParseTuple(args, "O&ss", py_to_connection, &connection, &key, &value))
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_connection_set(connection, key, value, &call.error);
    return py_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

static int fill_flag(PyObject *item, void *out)
{
    *(bool *)out = item == Py_True;
    return 1;
}

static int to_flags(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(bool), fill_flag, out);
}

FUNCTION(sql)
{
    lochan_connection *connection;
    const char *statements;
    PY_LIST parameters = {0};
    PY_LIST inputs = {0};
    PY_LIST expressions = {0};
    PY_LIST in_memory = {0};
    PY_WRITE write = {0};
    lochan_dialect dialect = LOCHAN_DIALECT_SPARK;
    if (!PyArg_ParseTuple(args, "O&sO&O&|O&IO&O&", py_to_connection, &connection, &statements,
                          py_to_parameters, &parameters, py_to_inputs, &inputs, py_to_expressions,
                          &expressions, &dialect, py_to_write, &write, to_flags, &in_memory))
        return NULL;
    lochan_sql_options options = {sizeof options,    parameters.items, parameters.count,
                                  inputs.items,      inputs.count,     expressions.items,
                                  expressions.count, dialect,          &write.options};
    if (!write.options.size)
        options.write = NULL;
    if (in_memory.count == inputs.count)
        options.inputs_in_memory = in_memory.items;
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_sql(connection, statements, &options, &result, &call.error);
    return py_handle_from_call(&call, PY_RESULT, result);
}

/* ---- Results ---- */

FUNCTION(result_columns)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    PY_OWNED columns = PyList_New(0);
    for (size_t i = 0; columns && i < lochan_result_column_count(result); i++) {
        PY_OWNED column = Py_BuildValue("(ss)", lochan_result_column_name(result, i),
                                        lochan_result_column_type(result, i));
        if (!column || PyList_Append(columns, column) < 0)
            return NULL;
    }
    return Py_XNewRef(columns);
}

FUNCTION(result_schema)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    struct ArrowSchema *schema;
    PY_OWNED capsule = py_schema_new(&schema);
    if (!capsule)
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_result_schema(result, schema, &call.error);
    return py_call_end(&call) ? Py_NewRef(capsule) : NULL;
}

FUNCTION(result_next)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    struct ArrowArray *batch;
    PY_OWNED capsule = py_array_new(&batch);
    if (!capsule)
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_result_next(result, batch, &call.error);
    return py_call_end(&call) ? Py_NewRef(batch->release ? capsule : Py_None) : NULL;
}

/* Its reader needs no GIL, if the connection has no callbacks. */
FUNCTION(result_stream)
{
    lochan_result *result;
    struct ArrowArrayStream *stream;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    PyObject *capsule = py_stream_new(&stream);
    if (capsule)
        lochan_result_stream(result, stream);
    return capsule;
}

FUNCTION(result_metrics)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    return Py_BuildValue("z", lochan_result_metrics(result));
}

FUNCTION(result_commit)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    const lochan_commit *commit = lochan_result_commit(result);
    return commit ? PyLong_FromLongLong(commit->version) : Py_NewRef(Py_None);
}

FUNCTION(result_progress)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    return PyLong_FromUnsignedLongLong(lochan_result_progress(result));
}

FUNCTION(result_snapshot)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    lochan_snapshot *snapshot = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_result_snapshot(result, &snapshot, &call.error);
    return py_handle_from_call(&call, PY_SNAPSHOT, snapshot);
}

/* ---- Tables and snapshots ---- */

static int to_as_of(PyObject *object, void *out)
{
    int at, clamp;
    long long value;
    if (!PyArg_ParseTuple(object, "iLp", &at, &value, &clamp))
        return 0;
    *(lochan_as_of *)out = (lochan_as_of){(lochan_at)at, value, clamp};
    return 1;
}

FUNCTION(table_open)
{
    lochan_connection *connection;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&y", py_to_connection, &connection, &name))
        return NULL;
    lochan_table *table = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_table_open(connection, name, &table, &call.error);
    return py_handle_from_call(&call, PY_TABLE, table);
}

FUNCTION(table_location)
{
    lochan_table *table;
    if (!PyArg_ParseTuple(args, "O&", py_to_table, &table))
        return NULL;
    return PyUnicode_DecodeFSDefault(lochan_table_location(table));
}

FUNCTION(table_snapshot)
{
    lochan_connection *connection;
    lochan_table *table;
    lochan_as_of as_of;
    if (!PyArg_ParseTuple(args, "O&O&O&", py_to_connection, &connection, py_to_table, &table,
                          to_as_of, &as_of))
        return NULL;
    lochan_snapshot *snapshot = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_table_snapshot(connection, table, &as_of, &snapshot, &call.error);
    return py_handle_from_call(&call, PY_SNAPSHOT, snapshot);
}

FUNCTION(table_changes)
{
    lochan_connection *connection;
    lochan_table *table;
    lochan_as_of first, last;
    PY_LIST columns = {0};
    lochan_scan_options options = {sizeof options, .dialect = LOCHAN_DIALECT_DELTALAKE};
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&z", py_to_connection, &connection, py_to_table, &table,
                          to_as_of, &first, to_as_of, &last, py_to_names, &columns,
                          &options.filter))
        return NULL;
    options.columns = columns.items;
    options.column_count = columns.count;
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_table_changes(connection, table, &first, &last, &options, &result, &call.error);
    return py_handle_from_call(&call, PY_RESULT, result);
}

FUNCTION(snapshot_version)
{
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&", py_to_snapshot, &snapshot))
        return NULL;
    return PyLong_FromLongLong(lochan_snapshot_version(snapshot));
}

FUNCTION(snapshot_json)
{
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&", py_to_snapshot, &snapshot))
        return NULL;
    return PyUnicode_FromString(lochan_snapshot_json(snapshot));
}

FUNCTION(snapshot_app_version)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    const char *app_id;
    if (!PyArg_ParseTuple(args, "O&O&s", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &app_id))
        return NULL;
    int64_t version = 0;
    bool found = false;
    py_call call;
    py_call_begin(&call);
    lochan_snapshot_app_version(connection, snapshot, app_id, &version, &found, &call.error);
    if (!py_call_end(&call))
        return NULL;
    return found ? PyLong_FromLongLong(version) : Py_NewRef(Py_None);
}

typedef lochan_status scan_function(lochan_connection *, const lochan_snapshot *,
                                    const lochan_scan_options *, lochan_result **, lochan_error **);

static PyObject *run_scan(scan_function *scan, PyObject *args)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    const char *filter;
    PY_LIST columns = {0};
    PY_LIST parameters = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&zO&", py_to_connection, &connection, py_to_snapshot,
                          &snapshot, py_to_names, &columns, &filter, py_to_parameters, &parameters))
        return NULL;
    lochan_scan_options options = {sizeof options, columns.items,    columns.count,
                                   filter,         parameters.items, parameters.count};
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    scan(connection, snapshot, &options, &result, &call.error);
    return py_handle_from_call(&call, PY_RESULT, result);
}

FUNCTION(snapshot_scan)
{
    return run_scan(lochan_snapshot_scan, args);
}

FUNCTION(snapshot_files)
{
    return run_scan(lochan_snapshot_files, args);
}

FUNCTION(snapshot_add_actions)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    int flatten;
    if (!PyArg_ParseTuple(args, "O&O&p", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &flatten))
        return NULL;
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_snapshot_add_actions(connection, snapshot, flatten, &result, &call.error);
    return py_handle_from_call(&call, PY_RESULT, result);
}

FUNCTION(snapshot_history)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    long long limit;
    if (!PyArg_ParseTuple(args, "O&O&L", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &limit))
        return NULL;
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_snapshot_history(connection, snapshot, limit, &result, &call.error);
    return py_handle_from_call(&call, PY_RESULT, result);
}

FUNCTION(snapshot_checkpoint)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_snapshot, &snapshot))
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_snapshot_checkpoint(connection, snapshot, &call.error);
    return py_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

FUNCTION(snapshot_deletions)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_snapshot, &snapshot))
        return NULL;
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_snapshot_deletions(connection, snapshot, &result, &call.error);
    return py_handle_from_call(&call, PY_RESULT, result);
}

FUNCTION(snapshot_compact_log)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    long long first, last;
    if (!PyArg_ParseTuple(args, "O&O&LL", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &first, &last))
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_snapshot_compact_log(connection, snapshot, first, last, &call.error);
    return py_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

/* ---- The module ---- */

static PyMethodDef functions[] = {
    {"parse_size", parse_size, METH_VARARGS},
    {"engine_open", engine_open, METH_VARARGS},
    {"connection_open", connection_open, METH_VARARGS},
    {"connection_interrupt", connection_interrupt, METH_VARARGS},
    {"connection_in_transaction", connection_in_transaction, METH_VARARGS},
    {"connection_set", connection_set, METH_VARARGS},
    {"sql", sql, METH_VARARGS},
    {"pipeline", py_pipeline, METH_VARARGS},
    {"result_columns", result_columns, METH_VARARGS},
    {"result_schema", result_schema, METH_VARARGS},
    {"result_next", result_next, METH_VARARGS},
    {"result_stream", result_stream, METH_VARARGS},
    {"result_metrics", result_metrics, METH_VARARGS},
    {"result_commit", result_commit, METH_VARARGS},
    {"result_progress", result_progress, METH_VARARGS},
    {"result_snapshot", result_snapshot, METH_VARARGS},
    {"table_open", table_open, METH_VARARGS},
    {"table_location", table_location, METH_VARARGS},
    {"table_snapshot", table_snapshot, METH_VARARGS},
    {"table_changes", table_changes, METH_VARARGS},
    {"table_write", py_table_write, METH_VARARGS},
    {"table_load", py_table_load, METH_VARARGS},
    {"task_run", py_task_run, METH_VARARGS},
    {"result_outcome", py_result_outcome, METH_VARARGS},
    {"snapshot_split", py_snapshot_split, METH_VARARGS},
    {"feed_pass", py_feed_pass, METH_VARARGS},
    {"feed_split", py_feed_split, METH_VARARGS},
    {"split_scan", py_split_scan, METH_VARARGS},
    {"parts_plan", py_parts_plan, METH_VARARGS},
    {"parts_write", py_parts_write, METH_VARARGS},
    {"parts_commit", py_parts_commit, METH_VARARGS},
    {"parts_abort", py_parts_abort, METH_VARARGS},
    {"table_create", py_table_create, METH_VARARGS},
    {"table_add_files", py_table_add_files, METH_VARARGS},
    {"table_alter", py_table_alter, METH_VARARGS},
    {"file_stat", py_file_stat, METH_VARARGS},
    {"file_list", py_file_list, METH_VARARGS},
    {"file_read", py_file_read, METH_VARARGS},
    {"file_put", py_file_put, METH_VARARGS},
    {"file_remove", py_file_remove, METH_VARARGS},
    {"snapshot_version", snapshot_version, METH_VARARGS},
    {"snapshot_json", snapshot_json, METH_VARARGS},
    {"snapshot_app_version", snapshot_app_version, METH_VARARGS},
    {"snapshot_scan", snapshot_scan, METH_VARARGS},
    {"snapshot_files", snapshot_files, METH_VARARGS},
    {"snapshot_add_actions", snapshot_add_actions, METH_VARARGS},
    {"snapshot_history", snapshot_history, METH_VARARGS},
    {"snapshot_checkpoint", snapshot_checkpoint, METH_VARARGS},
    {"snapshot_deletions", snapshot_deletions, METH_VARARGS},
    {"snapshot_compact_log", snapshot_compact_log, METH_VARARGS},
    {"feed_open", py_feed_open, METH_VARARGS},
    {"feed_next", py_feed_next, METH_VARARGS},
    {"feed_step", py_feed_step, METH_VARARGS},
    {"feed_wait", py_feed_wait, METH_VARARGS},
    {"schema_read", py_schema_read, METH_VARARGS},
    {"schema_make", py_schema_make, METH_VARARGS},
    {"stream_schema", py_stream_schema, METH_VARARGS},
    {"stream_next", py_stream_next, METH_VARARGS},
    {"array_share", py_array_share, METH_VARARGS},
    {"array_length", py_array_length, METH_VARARGS},
    {"make_stream", py_make_stream, METH_VARARGS},
    {"to_values", py_to_values, METH_VARARGS},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "lochan._native",
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PY_OWNED module = PyModule_Create(&definition);
    if (!module || PyModule_AddStringConstant(module, "VERSION", lochan_version()) < 0)
        return NULL;
    return Py_NewRef(module);
}
