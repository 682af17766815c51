/* stream.c: the functions of lochan_stream. */
#include "native.h"

PY_FUNCTION(feed_open)
{
    lochan_connection *connection;
    lochan_table *table;
    PyObject *sink;
    PY_LIST pairs = {0};
    lochan_stream_options options = {sizeof options};
    if (!PyArg_ParseTuple(args, "O&O&O&zOz", py_to_connection, &connection, py_to_table, &table,
                          py_to_pairs, &pairs, &options.position, &sink, &options.name) ||
        (sink != Py_None && !py_to_table(sink, &options.sink)))
        return NULL;
    options.options = pairs.items;
    options.option_count = pairs.count;
    lochan_stream *stream = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_stream_open(connection, table, &options, &stream, &call.error);
    return py_handle_from_call(&call, PY_FEED, stream);
}

PY_FUNCTION(feed_next)
{
    lochan_connection *connection;
    lochan_stream *stream;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_feed, &stream))
        return NULL;
    PY_OWNED rows = PY_RESULT_OF(lochan_stream_next, connection, stream);
    return rows ? Py_BuildValue("Oz", rows, lochan_stream_position(stream)) : NULL;
}

static bool on_batch(void *function, const lochan_batch *batch)
{
    py_callback callback = py_callback_enter();
    PyObject *rows = py_handle_wrap(PY_RESULT, batch->rows);
    PyObject *answer = rows
                           ? PyObject_CallFunction(function, "OsL", rows, batch->app_version.app_id,
                                                   (long long)batch->app_version.version)
                           : NULL;
    bool is_done = answer != NULL;
    Py_XDECREF(answer);
    Py_XDECREF(rows);
    py_callback_leave(callback);
    return is_done;
}

PY_FUNCTION(feed_step)
{
    lochan_connection *connection;
    lochan_stream *stream;
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O&O&O", py_to_connection, &connection, py_to_feed, &stream,
                          &function))
        return NULL;
    bool ran = false;
    if (!PY_CALL(lochan_stream_step, connection, stream, on_batch, function, &ran))
        return NULL;
    return PyBool_FromLong(ran);
}

PY_FUNCTION(feed_wait)
{
    lochan_connection *connection;
    lochan_stream *stream;
    long long millis;
    if (!PyArg_ParseTuple(args, "O&O&L", py_to_connection, &connection, py_to_feed, &stream,
                          &millis))
        return NULL;
    return py_none_if(PY_CALL(lochan_stream_wait, connection, stream, millis));
}

PyMethodDef py_stream_functions[] = {
    PY_ENTRY(feed_open), PY_ENTRY(feed_next), PY_ENTRY(feed_step), PY_ENTRY(feed_wait), {0},
};
