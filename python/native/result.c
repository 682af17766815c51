/* result.c: reading a result. */
#include "native.h"

PY_FUNCTION(result_columns)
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

PY_FUNCTION(result_schema)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    struct ArrowSchema *schema;
    PY_OWNED capsule = py_schema_new(&schema);
    if (!capsule)
        return NULL;
    if (!PY_CALL(lochan_result_schema, result, schema))
        return NULL;
    return Py_NewRef(capsule);
}

PY_FUNCTION(result_next)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    struct ArrowArray *batch;
    PY_OWNED capsule = py_array_new(&batch);
    if (!capsule)
        return NULL;
    if (!PY_CALL(lochan_result_next, result, batch))
        return NULL;
    return Py_NewRef(batch->release ? capsule : Py_None);
}

/* Its reader needs no GIL, if the connection has no callbacks. */
PY_FUNCTION(result_stream)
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

PY_FUNCTION(result_metrics)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    return Py_BuildValue("z", lochan_result_metrics(result));
}

PY_FUNCTION(result_commit)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    const lochan_commit *commit = lochan_result_commit(result);
    return commit ? PyLong_FromLongLong(commit->version) : Py_NewRef(Py_None);
}

PY_FUNCTION(result_progress)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    return PyLong_FromUnsignedLongLong(lochan_result_progress(result));
}

PY_FUNCTION(result_snapshot)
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

PyMethodDef py_result_functions[] = {
    PY_ENTRY(result_columns),  PY_ENTRY(result_schema),   PY_ENTRY(result_next),
    PY_ENTRY(result_stream),   PY_ENTRY(result_metrics),  PY_ENTRY(result_commit),
    PY_ENTRY(result_progress), PY_ENTRY(result_snapshot), {0},
};
