/* parts.c: reading by splits, and writing in parts. */
#include "native.h"

static int to_bytes(PyObject *object, void *out)
{
    lochan_bytes *bytes = out;
    return PyArg_Parse(object, "y#", &bytes->data, &bytes->size);
}

static int to_outcomes(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_bytes), to_bytes, out);
}

static int to_split_options(PyObject *object, void *out)
{
    lochan_split_options *options = out;
    *options = (lochan_split_options){.size = sizeof *options};
    return PyArg_ParseTuple(object, "nK", &options->slots, &options->target_size);
}

PY_FUNCTION(snapshot_split)
{
    lochan_connection *connection;
    lochan_snapshot *snapshot;
    lochan_scan_options scan = {.size = sizeof scan};
    lochan_split_options options;
    PY_LIST parameters = {0};
    if (!PyArg_ParseTuple(args, "O&O&zO&O&", py_to_connection, &connection, py_to_snapshot,
                          &snapshot, &scan.filter, py_to_parameters, &parameters, to_split_options,
                          &options))
        return NULL;
    scan.parameters = parameters.items;
    scan.parameter_count = parameters.count;
    return PY_RESULT_OF(lochan_snapshot_split, connection, snapshot, &scan, &options);
}

PY_FUNCTION(feed_pass)
{
    lochan_connection *connection;
    lochan_stream *stream;
    const char *batch = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_feed, &stream))
        return NULL;
    if (!PY_CALL(lochan_stream_pass, connection, stream, &batch))
        return NULL;
    return Py_BuildValue("zz", batch, lochan_stream_position(stream));
}

PY_FUNCTION(feed_split)
{
    lochan_connection *connection;
    lochan_stream *stream;
    const char *batch;
    lochan_split_options options;
    if (!PyArg_ParseTuple(args, "O&O&sO&", py_to_connection, &connection, py_to_feed, &stream,
                          &batch, to_split_options, &options))
        return NULL;
    return PY_RESULT_OF(lochan_stream_split, connection, stream, batch, &options);
}

PY_FUNCTION(split_scan)
{
    lochan_connection *connection;
    lochan_bytes split;
    const char *filter;
    PY_LIST columns = {0};
    PY_LIST parameters = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&zO&", py_to_connection, &connection, to_bytes, &split,
                          py_to_names, &columns, &filter, py_to_parameters, &parameters))
        return NULL;
    lochan_scan_options options = {sizeof options, columns.items,    columns.count,
                                   filter,         parameters.items, parameters.count};
    return PY_RESULT_OF(lochan_split_scan, connection, split, &options);
}

PY_FUNCTION(parts_plan)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *schema;
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&sO&", py_to_connection, &connection, py_to_table, &table,
                          &schema, py_to_write, &write))
        return NULL;
    return PY_RESULT_OF(lochan_parts_plan, connection, table, schema, &write.options);
}

PY_FUNCTION(parts_write)
{
    lochan_connection *connection;
    lochan_bytes plan;
    struct ArrowArrayStream *rows;
    lochan_task_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&O&O&I", py_to_connection, &connection, to_bytes, &plan,
                          py_to_stream, &rows, &options.attempt))
        return NULL;
    return PY_RESULT_OF(lochan_parts_write, connection, plan, rows, &options);
}

PY_FUNCTION(parts_commit)
{
    lochan_connection *connection;
    lochan_table *table;
    lochan_bytes plan;
    PY_LIST outcomes = {0};
    PY_WRITE write = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&", py_to_connection, &connection, py_to_table, &table,
                          to_bytes, &plan, to_outcomes, &outcomes, py_to_write, &write))
        return NULL;
    return PY_RESULT_OF(lochan_parts_commit, connection, table, plan, outcomes.items,
                        outcomes.count, &write.options);
}

PY_FUNCTION(parts_abort)
{
    lochan_connection *connection;
    lochan_bytes plan;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, to_bytes, &plan))
        return NULL;
    return py_none_if(PY_CALL(lochan_parts_abort, connection, plan));
}

PyMethodDef py_parts_functions[] = {
    PY_ENTRY(snapshot_split), PY_ENTRY(feed_pass),   PY_ENTRY(feed_split),
    PY_ENTRY(split_scan),     PY_ENTRY(parts_plan),  PY_ENTRY(parts_write),
    PY_ENTRY(parts_commit),   PY_ENTRY(parts_abort), {0},
};
