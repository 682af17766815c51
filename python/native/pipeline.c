/* pipeline.c: planning and running a pipeline. */
#include "native.h"

static void on_event(void *listener, const char *kind, const char *json)
{
    py_callback callback = py_callback_enter();
    (void)kind;
    Py_XDECREF(PyObject_CallFunction(listener, "y", json));
    py_callback_leave(callback);
}

PY_FUNCTION(pipeline)
{
    lochan_connection *connection;
    const char *path;
    int runs, continuous, full_refresh;
    long long interval;
    PyObject *listener;
    PY_LIST parameters = {0};
    PY_LIST refresh = {0};
    lochan_pipeline_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&ypzO&pLpO&O", py_to_connection, &connection, &path, &runs,
                          &options.name, py_to_parameters, &parameters, &continuous, &interval,
                          &full_refresh, py_to_names, &refresh, &listener))
        return NULL;
    options.parameters = parameters.items;
    options.parameter_count = parameters.count;
    options.continuous = continuous;
    options.interval_micros = interval;
    options.full_refresh = full_refresh;
    options.refresh = refresh.items;
    options.refresh_count = refresh.count;
    options.on_event = listener == Py_None ? NULL : on_event;
    options.user = listener;

    return PY_RESULT_OF(runs ? lochan_pipeline_run : lochan_pipeline_plan, connection, path,
                        &options);
}

PyMethodDef py_pipeline_functions[] = {
    PY_ENTRY(pipeline),
    {0},
};
