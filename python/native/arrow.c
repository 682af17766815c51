/* arrow.c: Arrow capsules, and an Arrow stream over a Python iterator. That one stream carries the
 * caller's batches in and our results out, so that exceptions and Ctrl-C stay Python's. */
#include "native.h"

#include <errno.h>

#define SCHEMA_NAME "arrow_schema"
#define ARRAY_NAME "arrow_array"
#define STREAM_NAME "arrow_array_stream"

static void destroy_schema(PyObject *capsule)
{
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA_NAME);
    if (schema->release)
        schema->release(schema);
    PyMem_Free(schema);
}

static void destroy_array(PyObject *capsule)
{
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY_NAME);
    if (array->release)
        array->release(array);
    PyMem_Free(array);
}

static void destroy_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_NAME);
    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

static PyObject *capsule_new(size_t size, const char *name, PyCapsule_Destructor destroy, void *out)
{
    void *memory = PyMem_Calloc(1, size);
    PyObject *capsule = memory ? PyCapsule_New(memory, name, destroy) : PyErr_NoMemory();
    if (capsule)
        *(void **)out = memory;
    else
        PyMem_Free(memory);
    return capsule;
}

PyObject *py_schema_new(struct ArrowSchema **schema)
{
    return capsule_new(sizeof **schema, SCHEMA_NAME, destroy_schema, schema);
}

PyObject *py_array_new(struct ArrowArray **array)
{
    return capsule_new(sizeof **array, ARRAY_NAME, destroy_array, array);
}

PyObject *py_stream_new(struct ArrowArrayStream **stream)
{
    return capsule_new(sizeof **stream, STREAM_NAME, destroy_stream, stream);
}

static int check_live(bool is_live)
{
    if (!is_live)
        PyErr_SetString(PyExc_ValueError, "this Arrow object was already consumed");
    return is_live;
}

int py_to_schema(PyObject *object, void *out)
{
    struct ArrowSchema *schema = *(void **)out = PyCapsule_GetPointer(object, SCHEMA_NAME);
    return schema && check_live(schema->release);
}

int py_to_array(PyObject *object, void *out)
{
    struct ArrowArray *array = *(void **)out = PyCapsule_GetPointer(object, ARRAY_NAME);
    return array && check_live(array->release);
}

int py_to_stream(PyObject *object, void *out)
{
    struct ArrowArrayStream *stream = *(void **)out = PyCapsule_GetPointer(object, STREAM_NAME);
    return stream && check_live(stream->release);
}

/* ---- The stream ---- */

typedef struct {
    PyObject *make_schema; /* () -> a new schema capsule */
    PyObject *batches;     /* yields (schema capsule or None, array capsule) */
    PyObject *schema;      /* the capsule that batches are checked against, once needed */
    PyObject *error;       /* bytes */
} iterator_stream;

static const char *name_of(const struct ArrowSchema *schema)
{
    return schema->name ? schema->name : "";
}

static bool same_layout(const struct ArrowSchema *a, const struct ArrowSchema *b, int depth)
{
    if (depth > PY_MAX_DEPTH || strcmp(a->format, b->format) != 0 ||
        a->n_children != b->n_children || !a->dictionary != !b->dictionary)
        return false;
    bool has_names = strcmp(a->format, "+s") == 0;
    for (int64_t i = 0; i < a->n_children; i++) {
        if (has_names && strcmp(name_of(a->children[i]), name_of(b->children[i])) != 0)
            return false;
        if (!same_layout(a->children[i], b->children[i], depth + 1))
            return false;
    }
    return !a->dictionary || same_layout(a->dictionary, b->dictionary, depth + 1);
}

/* An array does not say what type it has, so one of another type would be misread. */
static bool check_batch_schema(iterator_stream *self, PyObject *capsule)
{
    if (!self->schema)
        self->schema = PyObject_CallNoArgs(self->make_schema);
    struct ArrowSchema *expected, *found;
    if (!self->schema || !py_to_schema(self->schema, &expected) || !py_to_schema(capsule, &found))
        return false;
    if (same_layout(expected, found, 0))
        return true;
    PyErr_SetString(PyExc_ValueError, "the batches of the data do not all have the same schema");
    return false;
}

static void take_schema(iterator_stream *self, void *out)
{
    PY_OWNED capsule = PyObject_CallNoArgs(self->make_schema);
    struct ArrowSchema *schema;
    if (capsule && py_to_schema(capsule, &schema)) {
        *(struct ArrowSchema *)out = *schema;
        schema->release = NULL;
    }
}

static void take_batch(iterator_stream *self, void *out)
{
    *(struct ArrowArray *)out = (struct ArrowArray){0};
    PY_OWNED pair = PyIter_Next(self->batches);
    PyObject *schema;
    struct ArrowArray *array;
    if (pair && PyArg_ParseTuple(pair, "OO&", &schema, py_to_array, &array) &&
        (schema == Py_None || check_batch_schema(self, schema))) {
        *(struct ArrowArray *)out = *array;
        array->release = NULL;
    }
}

/* The text of the exception that is set, which stays set. */
static PyObject *describe_exception(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PY_OWNED name = PyObject_GetAttrString(type, "__name__");
    PY_OWNED text = name ? PyUnicode_FromFormat("%S: %S", name, value) : NULL;
    PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "replace") : NULL;
    PyErr_Restore(type, value, traceback);
    return bytes ? bytes : PyBytes_FromString("");
}

static int run_step(struct ArrowArrayStream *stream, void (*step)(iterator_stream *, void *),
                    void *out)
{
    iterator_stream *self = stream->private_data;
    /* An iterator that has raised would look as if it had ended. */
    if (self->error || !Py_IsInitialized())
        return EIO;
    py_callback callback = py_callback_enter();
    step(self, out);
    bool has_failed = PyErr_Occurred();
    if (has_failed)
        self->error = describe_exception();
    py_callback_leave(callback);
    return has_failed ? EIO : 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    return run_step(stream, take_schema, out);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    return run_step(stream, take_batch, out);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const iterator_stream *self = stream->private_data;
    /* Needs no GIL: the object is immutable, and we hold a reference. */
    return self->error ? PyBytes_AsString(self->error) : NULL;
}

static void release(struct ArrowArrayStream *stream)
{
    iterator_stream *self = stream->private_data;
    stream->release = NULL;
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(self->batches);
    Py_DECREF(self->make_schema);
    Py_XDECREF(self->schema);
    Py_XDECREF(self->error);
    PyMem_Free(self);
    PyGILState_Release(gil);
}

PY_FUNCTION(make_stream)
{
    PyObject *make_schema, *batches;
    if (!PyArg_ParseTuple(args, "OO", &make_schema, &batches))
        return NULL;
    struct ArrowArrayStream *stream = NULL;
    PY_OWNED iterator = PyObject_GetIter(batches);
    PY_OWNED capsule = iterator ? py_stream_new(&stream) : NULL;
    if (!capsule)
        return NULL;
    iterator_stream *self = PyMem_Malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = (iterator_stream){Py_NewRef(make_schema), Py_NewRef(iterator)};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return Py_NewRef(capsule);
}

PyMethodDef py_arrow_functions[] = {
    PY_ENTRY(make_stream),
    {0},
};
