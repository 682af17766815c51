#include "native.h"

#include <unistd.h>

typedef struct {
    void *pointer;
    py_kind kind;
    pid_t process;
} handle_box;

static const char *const capsule_names[] = {
    [PY_ENGINE] = "lochan.engine", [PY_CONNECTION] = "lochan.connection",
    [PY_TABLE] = "lochan.table",   [PY_SNAPSHOT] = "lochan.snapshot",
    [PY_RESULT] = "lochan.result", [PY_FEED] = "lochan.feed",
};

static void close_handle(py_kind kind, void *pointer)
{
    PyThreadState *thread = PyEval_SaveThread();
    switch (kind) {
    case PY_ENGINE: lochan_engine_close(pointer); break;
    case PY_CONNECTION: lochan_connection_close(pointer); break;
    case PY_TABLE: lochan_table_close(pointer); break;
    case PY_SNAPSHOT: lochan_snapshot_close(pointer); break;
    case PY_FEED: lochan_stream_close(pointer); break;
    case PY_RESULT: lochan_result_close(pointer); break;
    }
    PyEval_RestoreThread(thread);
}

static void destroy(PyObject *capsule)
{
    handle_box *box = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    /* After a fork, closing could wait for threads that only the parent has. */
    if (box->process == getpid()) {
        /* Closing can release the caller's streams, which runs Python code. */
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        close_handle(box->kind, box->pointer);
        PyErr_Restore(type, value, traceback);
    }
    PyMem_Free(box);
}

PyObject *py_handle_wrap(py_kind kind, void *pointer)
{
    handle_box *box = PyMem_Malloc(sizeof *box);
    PyObject *capsule = box ? PyCapsule_New(box, capsule_names[kind], destroy) : NULL;
    if (!capsule) {
        PyMem_Free(box);
        close_handle(kind, pointer);
        return PyErr_NoMemory();
    }
    *box = (handle_box){pointer, kind, getpid()};
    return capsule;
}

PyObject *py_handle_from_call(py_call *call, py_kind kind, void *handle)
{
    bool is_fine = py_call_end(call);
    PY_OWNED capsule = handle ? py_handle_wrap(kind, handle) : Py_NewRef(Py_None);
    return is_fine ? Py_XNewRef(capsule) : NULL;
}

static int unwrap(PyObject *object, py_kind kind, void *out)
{
    const handle_box *box = PyCapsule_GetPointer(object, capsule_names[kind]);
    if (!box)
        return 0;
    if (kind == PY_RESULT && box->process != getpid()) {
        PyErr_SetString(PyExc_RuntimeError, "a result cannot be read in the child of a fork");
        return 0;
    }
    *(void **)out = box->pointer;
    return 1;
}

int py_to_engine(PyObject *object, void *out)
{
    return unwrap(object, PY_ENGINE, out);
}

int py_to_connection(PyObject *object, void *out)
{
    return unwrap(object, PY_CONNECTION, out);
}

int py_to_table(PyObject *object, void *out)
{
    return unwrap(object, PY_TABLE, out);
}

int py_to_snapshot(PyObject *object, void *out)
{
    return unwrap(object, PY_SNAPSHOT, out);
}

int py_to_result(PyObject *object, void *out)
{
    return unwrap(object, PY_RESULT, out);
}

int py_to_feed(PyObject *object, void *out)
{
    return unwrap(object, PY_FEED, out);
}
