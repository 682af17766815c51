/* native.h: lochan._native, the functions of lochan.h for Python. The package around it checks
 * arguments and keeps each connection and result to one thread at a time.
 *
 * Invariant: the library is never entered with the GIL, not even to close a handle. Its workers may
 * release the caller's Arrow arrays, which can need the GIL, while we wait for them. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "lochan.h"

static inline void py_release(PyObject **object)
{
    Py_XDECREF(*object);
}

/* A reference that is dropped at the end of its scope. */
#define PY_OWNED __attribute__((cleanup(py_release))) PyObject *

/* ---- The module's functions: each file lists its own, and module.c adds the lists ---- */

#define PY_FUNCTION(name) \
    static PyObject *py_##name(__attribute__((unused)) PyObject *module, PyObject *args)
/* clang-format off */
#define PY_ENTRY(name) {#name, py_##name, METH_VARARGS}
/* clang-format on */

extern PyMethodDef py_arrow_functions[], py_connection_functions[], py_describe_functions[],
    py_files_functions[], py_parts_functions[], py_pipeline_functions[], py_result_functions[],
    py_stream_functions[], py_table_functions[], py_task_functions[], py_values_functions[],
    py_write_functions[];

/* ---- call.c: one call into the library ---- */

typedef struct py_call {
    struct py_call *outer;
    PyThreadState *thread;
    lochan_error *error;
    /* What Python code raised during the call. It cancels the work, and reaches the caller. */
    PyObject *raised_type, *raised_value, *raised_traceback;
    bool has_progressed;
} py_call;

/* Gives up the GIL. */
void py_call_begin(py_call *call);
/* Takes it back. Returns false with an exception set if the call failed. */
bool py_call_end(py_call *call);

/* Both around a function of lochan.h, to which it adds the last argument, the error. */
#define PY_CALL(function, ...)                 \
    ({                                         \
        py_call call_;                         \
        py_call_begin(&call_);                 \
        (function)(__VA_ARGS__, &call_.error); \
        py_call_end(&call_);                   \
    })

static inline PyObject *py_none_if(bool is_fine)
{
    return is_fine ? Py_NewRef(Py_None) : NULL;
}

/* Brackets Python code that a callback runs, on any thread. An exception that is set on leaving
 * goes to the call that this thread is in, if there is one. */
typedef struct {
    PyGILState_STATE gil;
    py_call *call;
} py_callback;

py_callback py_callback_enter(void);
void py_callback_leave(py_callback callback);

void py_on_message(void *user, lochan_severity severity, const char *message);
bool py_on_progress(void *user, uint64_t done, uint64_t total);

/* ---- handle.c: handles as capsules, closed with their last reference ---- */

typedef enum { PY_ENGINE, PY_CONNECTION, PY_TABLE, PY_SNAPSHOT, PY_RESULT, PY_FEED } py_kind;

/* Takes the handle. */
PyObject *py_handle_wrap(py_kind kind, void *pointer);

/* Ends the call, and takes the handle that it made, if any. */
PyObject *py_handle_from_call(py_call *call, py_kind kind, void *handle);
/* As PY_CALL, for a function that puts out a result before the error. Gives its capsule. */
#define PY_RESULT_OF(function, ...)                      \
    ({                                                   \
        lochan_result *result_ = NULL;                   \
        py_call call_;                                   \
        py_call_begin(&call_);                           \
        (function)(__VA_ARGS__, &result_, &call_.error); \
        py_handle_from_call(&call_, PY_RESULT, result_); \
    })

/* Converters for "O&". */
int py_to_engine(PyObject *object, void *out);
int py_to_connection(PyObject *object, void *out);
int py_to_table(PyObject *object, void *out);
int py_to_snapshot(PyObject *object, void *out);
int py_to_result(PyObject *object, void *out);
int py_to_feed(PyObject *object, void *out); /* a lochan_stream */

/* ---- arrow.c: the capsules of Arrow's PyCapsule interface ---- */

enum { PY_MAX_DEPTH = 1000 }; /* of a schema */

/* Each makes a capsule around an empty struct for the caller to fill. */
PyObject *py_schema_new(struct ArrowSchema **schema);
PyObject *py_array_new(struct ArrowArray **array);
PyObject *py_stream_new(struct ArrowArrayStream **stream);

/* Converters for "O&". They lend the struct, and refuse one that was released. */
int py_to_schema(PyObject *object, void *out);
int py_to_array(PyObject *object, void *out);
int py_to_stream(PyObject *object, void *out);

/* ---- task.c: executors ---- */

/* A converter for "O&", from (function, slots). The function takes a list of tasks, and gives an
 * iterator of their outcomes. */
int py_to_executor(PyObject *object, void *out);

/* ---- lists.c: tuples as C arrays that point into them ---- */

/* `items` is NULL for None. */
typedef struct {
    void *items;
    size_t count;
} py_list;

void py_list_release(py_list *list);
#define PY_LIST __attribute__((cleanup(py_list_release))) py_list

/* Each item is zeroed, and then given to `fill`. */
int py_list_convert(PyObject *object, size_t item_size, int (*fill)(PyObject *, void *),
                    py_list *list);
/* Converters for "O&", each from a tuple of what its comment says. */
int py_to_names(PyObject *object, void *out);        /* str */
int py_to_pairs(PyObject *object, void *out);        /* (key, value or None) */
int py_to_parameters(PyObject *object, void *out);   /* (name, text or bytes or None, type) */
int py_to_inputs(PyObject *object, void *out);       /* (name, stream or snapshot) */
int py_to_expressions(PyObject *object, void *out);  /* (name, text, dialect) */
int py_to_app_versions(PyObject *object, void *out); /* (app id, version, updated) */

/* ---- write.c: the options of a change ---- */

/* `options` points into the lists, and into the dict that it was read from. */
typedef struct {
    lochan_write_options options;
    lochan_executor executor;
    py_list partition_by, properties, columns, encodings, parameters, commit_info, app_versions,
        unseen;
} py_write;

void py_write_release(py_write *write);
#define PY_WRITE __attribute__((cleanup(py_write_release))) py_write
/* A converter for "O&", from a dict as _native.pyi describes it, or None. */
int py_to_write(PyObject *dict, void *out);
