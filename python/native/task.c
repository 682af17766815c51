/* task.c: a Python function as an executor, and running a task. */
#include "native.h"

static PyObject *list_tasks(const lochan_bytes *tasks, size_t count)
{
    PY_OWNED list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *task = PyBytes_FromStringAndSize(tasks[i].data, (Py_ssize_t)tasks[i].size);
        if (!task)
            return NULL;
        PyList_SetItem(list, (Py_ssize_t)i, task);
    }
    return Py_XNewRef(list);
}

/* Stops at the first failure, whether Python's or the library's. Dropping the iterator then lets
 * it wait for the tasks that are still running. */
static lochan_status report_outcomes(PyObject *function, lochan_executor_call *call,
                                     const lochan_bytes *tasks, size_t count, py_callback *callback)
{
    PY_OWNED list = list_tasks(tasks, count);
    PY_OWNED outcomes = list ? PyObject_CallFunctionObjArgs(function, list, NULL) : NULL;
    lochan_status status = LOCHAN_OK;
    while (outcomes && !status) {
        PY_OWNED outcome = PyIter_Next(outcomes);
        char *data;
        Py_ssize_t size;
        if (!outcome || PyBytes_AsStringAndSize(outcome, &data, &size) < 0)
            break;
        py_callback_leave(*callback);
        status = lochan_executor_report(call, (lochan_bytes){data, (size_t)size});
        *callback = py_callback_enter();
    }
    return PyErr_Occurred() ? LOCHAN_CANCELLED : status;
}

static lochan_status run_tasks(void *function, lochan_executor_call *call,
                               const lochan_bytes *tasks, size_t count)
{
    py_callback callback = py_callback_enter();
    lochan_status status = report_outcomes(function, call, tasks, count, &callback);
    py_callback_leave(callback);
    return status;
}

int py_to_executor(PyObject *object, void *out)
{
    lochan_executor *executor = out;
    *executor = (lochan_executor){.size = sizeof *executor, .run = run_tasks};
    return PyArg_ParseTuple(object, "On", &executor->user, &executor->slots);
}

PY_FUNCTION(task_run)
{
    lochan_connection *connection;
    lochan_bytes task;
    lochan_task_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&y#I", py_to_connection, &connection, &task.data, &task.size,
                          &options.attempt))
        return NULL;
    return PY_RESULT_OF(lochan_task_run, connection, task, &options);
}

PY_FUNCTION(result_outcome)
{
    lochan_result *result;
    if (!PyArg_ParseTuple(args, "O&", py_to_result, &result))
        return NULL;
    lochan_bytes outcome = lochan_result_outcome(result);
    return PyBytes_FromStringAndSize(outcome.data, (Py_ssize_t)outcome.size);
}

PyMethodDef py_task_functions[] = {
    PY_ENTRY(task_run),
    PY_ENTRY(result_outcome),
    {0},
};
