#include "native.h"

/* The innermost call on this thread; NULL while one of its callbacks runs Python code. */
static _Thread_local py_call *current;

/* Calls a function of lochan._hooks, and takes the arguments. */
static PyObject *call_hook(const char *name, PyObject *arguments)
{
    PY_OWNED owned = arguments;
    PY_OWNED hooks = owned ? PyImport_ImportModule("lochan._hooks") : NULL;
    PY_OWNED hook = hooks ? PyObject_GetAttrString(hooks, name) : NULL;
    return hook ? PyObject_CallObject(hook, owned) : NULL;
}

void py_call_begin(py_call *call)
{
    *call = (py_call){.outer = current};
    current = call;
    call->thread = PyEval_SaveThread();
}

static void raise_error(const lochan_error *e)
{
    PY_OWNED exception =
        call_hook("make_error", Py_BuildValue("(issyyy)", (int)e->status, e->error_class,
                                              e->sqlstate, e->message, e->detail, e->hint));
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
}

bool py_call_end(py_call *call)
{
    PyEval_RestoreThread(call->thread);
    current = call->outer;

    bool is_fine = !call->error && !call->raised_type;
    /* Nothing may hide that a commit is in doubt. */
    if (call->error && (!call->raised_type || call->error->status == LOCHAN_UNKNOWN_OUTCOME)) {
        Py_XDECREF(call->raised_type);
        Py_XDECREF(call->raised_value);
        Py_XDECREF(call->raised_traceback);
        raise_error(call->error);
    } else if (call->raised_type) {
        PyErr_Restore(call->raised_type, call->raised_value, call->raised_traceback);
    }
    lochan_error_free(call->error);
    return is_fine;
}

py_callback py_callback_enter(void)
{
    py_callback callback = {.gil = PyGILState_Ensure(), .call = current};
    current = NULL;
    return callback;
}

void py_callback_leave(py_callback callback)
{
    py_call *call = current = callback.call;
    if (call && !call->raised_type)
        PyErr_Fetch(&call->raised_type, &call->raised_value, &call->raised_traceback);
    PyErr_Clear();
    PyGILState_Release(callback.gil);
}

void py_on_message(void *user, lochan_severity severity, const char *message)
{
    (void)user;
    py_callback callback = py_callback_enter();
    Py_XDECREF(
        call_hook(severity == LOCHAN_WARNING ? "warn" : "notice", Py_BuildValue("(y)", message)));
    py_callback_leave(callback);
}

bool py_on_progress(void *user, uint64_t done, uint64_t total)
{
    (void)user;
    py_callback callback = py_callback_enter();
    /* The two zeros before a commit would look like a step back. */
    bool is_news = done || total || !callback.call || !callback.call->has_progressed;
    if (callback.call)
        callback.call->has_progressed |= done || total;
    if (PyErr_CheckSignals() == 0 && is_news)
        Py_XDECREF(call_hook("progress", Py_BuildValue("(KK)", (unsigned long long)done,
                                                       (unsigned long long)total)));
    py_callback_leave(callback);
    return callback.call && callback.call->raised_type;
}
