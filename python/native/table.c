/* table.c: reading tables and their snapshots. */
#include "native.h"

static int to_as_of(PyObject *object, void *out)
{
    int at, clamp;
    long long value;
    if (!PyArg_ParseTuple(object, "iLp", &at, &value, &clamp))
        return 0;
    *(lochan_as_of *)out = (lochan_as_of){(lochan_at)at, value, clamp};
    return 1;
}

PY_FUNCTION(table_open)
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

PY_FUNCTION(table_location)
{
    lochan_table *table;
    if (!PyArg_ParseTuple(args, "O&", py_to_table, &table))
        return NULL;
    return PyUnicode_DecodeFSDefault(lochan_table_location(table));
}

PY_FUNCTION(table_snapshot)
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

PY_FUNCTION(table_changes)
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
    return PY_RESULT_OF(lochan_table_changes, connection, table, &first, &last, &options);
}

PY_FUNCTION(snapshot_version)
{
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&", py_to_snapshot, &snapshot))
        return NULL;
    return PyLong_FromLongLong(lochan_snapshot_version(snapshot));
}

PY_FUNCTION(snapshot_json)
{
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&", py_to_snapshot, &snapshot))
        return NULL;
    return PyUnicode_FromString(lochan_snapshot_json(snapshot));
}

PY_FUNCTION(snapshot_app_version)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    const char *app_id;
    if (!PyArg_ParseTuple(args, "O&O&s", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &app_id))
        return NULL;
    int64_t version = 0;
    bool found = false;
    if (!PY_CALL(lochan_snapshot_app_version, connection, snapshot, app_id, &version, &found))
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
    return PY_RESULT_OF(scan, connection, snapshot, &options);
}

PY_FUNCTION(snapshot_scan)
{
    return run_scan(lochan_snapshot_scan, args);
}

PY_FUNCTION(snapshot_files)
{
    return run_scan(lochan_snapshot_files, args);
}

PY_FUNCTION(snapshot_add_actions)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    int flatten;
    if (!PyArg_ParseTuple(args, "O&O&p", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &flatten))
        return NULL;
    return PY_RESULT_OF(lochan_snapshot_add_actions, connection, snapshot, flatten);
}

PY_FUNCTION(snapshot_history)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    long long limit;
    if (!PyArg_ParseTuple(args, "O&O&L", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &limit))
        return NULL;
    return PY_RESULT_OF(lochan_snapshot_history, connection, snapshot, limit);
}

PY_FUNCTION(snapshot_checkpoint)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_snapshot, &snapshot))
        return NULL;
    return py_none_if(PY_CALL(lochan_snapshot_checkpoint, connection, snapshot));
}

PY_FUNCTION(snapshot_deletions)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_snapshot, &snapshot))
        return NULL;
    return PY_RESULT_OF(lochan_snapshot_deletions, connection, snapshot);
}

PY_FUNCTION(snapshot_compact_log)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    long long first, last;
    if (!PyArg_ParseTuple(args, "O&O&LL", py_to_connection, &connection, py_to_snapshot, &snapshot,
                          &first, &last))
        return NULL;
    return py_none_if(PY_CALL(lochan_snapshot_compact_log, connection, snapshot, first, last));
}

PyMethodDef py_table_functions[] = {
    PY_ENTRY(table_open),           PY_ENTRY(table_location),       PY_ENTRY(table_snapshot),
    PY_ENTRY(table_changes),        PY_ENTRY(snapshot_version),     PY_ENTRY(snapshot_json),
    PY_ENTRY(snapshot_app_version), PY_ENTRY(snapshot_scan),        PY_ENTRY(snapshot_files),
    PY_ENTRY(snapshot_add_actions), PY_ENTRY(snapshot_history),     PY_ENTRY(snapshot_checkpoint),
    PY_ENTRY(snapshot_deletions),   PY_ENTRY(snapshot_compact_log), {0},
};
