/* stream.c: the functions of lochan_stream. */
#include "native.h"

PyObject *py_feed_open(PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_table *table;
    PyObject *sink;
    PY_LIST pairs = {0};
    lochan_stream_options options = {sizeof options};
    (void)module;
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

PyObject *py_feed_next(PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_stream *stream;
    (void)module;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_connection, &connection, py_to_feed, &stream))
        return NULL;
    lochan_result *result = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_stream_next(connection, stream, &result, &call.error);
    PY_OWNED rows = py_handle_from_call(&call, PY_RESULT, result);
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

PyObject *py_feed_step(PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_stream *stream;
    PyObject *function;
    (void)module;
    if (!PyArg_ParseTuple(args, "O&O&O", py_to_connection, &connection, py_to_feed, &stream,
                          &function))
        return NULL;
    bool ran = false;
    py_call call;
    py_call_begin(&call);
    lochan_stream_step(connection, stream, on_batch, function, &ran, &call.error);
    return py_call_end(&call) ? PyBool_FromLong(ran) : NULL;
}

PyObject *py_feed_wait(PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_stream *stream;
    long long millis;
    (void)module;
    if (!PyArg_ParseTuple(args, "O&O&L", py_to_connection, &connection, py_to_feed, &stream,
                          &millis))
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_stream_wait(connection, stream, millis, &call.error);
    return py_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}
