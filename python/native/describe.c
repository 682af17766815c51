/* describe.c: what the package needs to know about Arrow objects without an Arrow package. */
#include "native.h"

#include <stdlib.h>

/* ---- A schema as a tuple ---- */

static PyObject *next_bytes(const char **at)
{
    int32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size + (size_t)size;
    return PyBytes_FromStringAndSize(*at - size, size);
}

/* Pairs, since a key may repeat. */
static PyObject *read_metadata(const char *at)
{
    int32_t count = 0;
    if (at) {
        memcpy(&count, at, sizeof count);
        at += sizeof count;
    }
    PY_OWNED pairs = PyList_New(0);
    for (int32_t i = 0; pairs && i < count; i++) {
        PY_OWNED key = next_bytes(&at);
        PY_OWNED value = key ? next_bytes(&at) : NULL;
        PY_OWNED pair = value ? PyTuple_Pack(2, key, value) : NULL;
        if (!pair || PyList_Append(pairs, pair) < 0)
            return NULL;
    }
    return Py_XNewRef(pairs);
}

static PyObject *describe(const struct ArrowSchema *schema, int depth)
{
    if (depth > PY_MAX_DEPTH)
        return PyErr_Format(PyExc_ValueError, "the Arrow schema nests too deeply");
    PY_OWNED children = PyList_New(schema->n_children);
    for (Py_ssize_t i = 0; children && i < schema->n_children; i++) {
        PyObject *child = describe(schema->children[i], depth + 1);
        if (!child || PyList_SetItem(children, i, child) < 0)
            return NULL;
    }
    PY_OWNED metadata = children ? read_metadata(schema->metadata) : NULL;
    if (!metadata)
        return NULL;
    return Py_BuildValue("(ssLOON)", schema->format, schema->name ?: "", (long long)schema->flags,
                         metadata, children,
                         schema->dictionary ? describe(schema->dictionary, depth + 1)
                                            : Py_NewRef(Py_None));
}

PY_FUNCTION(schema_read)
{
    struct ArrowSchema *schema;
    return PyArg_ParseTuple(args, "O&", py_to_schema, &schema) ? describe(schema, 0) : NULL;
}

/* ---- Reading the caller's stream ---- */

static bool end_step(py_call *call, struct ArrowArrayStream *stream, int code)
{
    if (!py_call_end(call))
        return false;
    if (code)
        PyErr_Format(PyExc_OSError, "the Arrow stream failed: %s",
                     stream->get_last_error(stream) ?: strerror(code));
    return !code;
}

PY_FUNCTION(stream_schema)
{
    struct ArrowArrayStream *stream;
    struct ArrowSchema *schema;
    if (!PyArg_ParseTuple(args, "O&", py_to_stream, &stream))
        return NULL;
    PY_OWNED capsule = py_schema_new(&schema);
    if (!capsule)
        return NULL;
    py_call call;
    py_call_begin(&call);
    return end_step(&call, stream, stream->get_schema(stream, schema)) ? Py_NewRef(capsule) : NULL;
}

PY_FUNCTION(stream_next)
{
    struct ArrowArrayStream *stream;
    struct ArrowArray *batch;
    if (!PyArg_ParseTuple(args, "O&", py_to_stream, &stream))
        return NULL;
    PY_OWNED capsule = py_array_new(&batch);
    if (!capsule)
        return NULL;
    py_call call;
    py_call_begin(&call);
    if (!end_step(&call, stream, stream->get_next(stream, batch)))
        return NULL;
    return Py_NewRef(batch->release ? capsule : Py_None);
}

/* ---- A tuple as a schema, from malloc since it is released without the GIL ---- */

static void release_schema(struct ArrowSchema *schema)
{
    struct ArrowSchema *children = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (children[i].release)
            children[i].release(&children[i]);
    free(children);
    free((void *)schema->children);
    free((char *)schema->format);
    free((char *)schema->name);
    free((char *)schema->metadata);
    schema->release = NULL;
}

static bool add_sized(char **text, size_t *used, const char *data, Py_ssize_t size)
{
    int32_t length = (int32_t)size;
    size_t more = data ? (size_t)size : 0;
    char *grown = length == size ? realloc(*text, *used + sizeof length + more) : NULL;
    if (!grown)
        return PyErr_NoMemory();
    *text = grown;
    memcpy(grown + *used, &length, sizeof length);
    memcpy(grown + *used + sizeof length, data ?: "", more);
    *used += sizeof length + more;
    return true;
}

static bool write_metadata(PyObject *pairs, char **out)
{
    size_t used = 0;
    Py_ssize_t count = PyList_Size(pairs);
    bool is_fine = count == 0 || add_sized(out, &used, NULL, count);
    for (Py_ssize_t i = 0; is_fine && i < count; i++) {
        const char *key, *value;
        Py_ssize_t key_size, value_size;
        is_fine = PyArg_ParseTuple(PyList_GetItem(pairs, i), "y#y#", &key, &key_size, &value,
                                   &value_size) &&
                  add_sized(out, &used, key, key_size) && add_sized(out, &used, value, value_size);
    }
    return is_fine;
}

/* After a failure, `out` is fit for release. We never make a dictionary. */
static bool build(PyObject *described, struct ArrowSchema *out)
{
    const char *format, *name;
    long long flags;
    PyObject *metadata, *children, *dictionary;
    if (!PyArg_ParseTuple(described, "ssLO!O!O", &format, &name, &flags, &PyList_Type, &metadata,
                          &PyList_Type, &children, &dictionary))
        return false;
    size_t count = (size_t)PyList_Size(children);
    struct ArrowSchema *nodes = calloc(count + 1, sizeof *nodes);
    *out =
        (struct ArrowSchema){strdup(format),
                             strdup(name),
                             .flags = flags,
                             .children = (struct ArrowSchema **)calloc(count + 1, sizeof(void *)),
                             .release = release_schema,
                             .private_data = nodes};
    if (!nodes || !out->format || !out->name || !out->children)
        return PyErr_NoMemory();
    for (size_t i = 0; i < count; i++) {
        out->children[out->n_children++] = &nodes[i];
        if (!build(PyList_GetItem(children, (Py_ssize_t)i), &nodes[i]))
            return false;
    }
    return write_metadata(metadata, (char **)&out->metadata);
}

PY_FUNCTION(schema_make)
{
    PyObject *described;
    struct ArrowSchema *schema;
    if (!PyArg_ParseTuple(args, "O!", &PyTuple_Type, &described))
        return NULL;
    PY_OWNED capsule = py_schema_new(&schema);
    return capsule && build(described, schema) ? Py_NewRef(capsule) : NULL;
}

/* ---- Sharing an array of the library's, which has no dictionaries ---- */

typedef struct {
    PyObject *owner; /* the capsule of the original */
    struct ArrowArray children[];
} share;

static void release_share(struct ArrowArray *array)
{
    share *self = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (self->children[i].release)
            self->children[i].release(&self->children[i]);
    if (Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        Py_DECREF(self->owner);
        PyGILState_Release(gil);
    }
    free((void *)array->children);
    free(self);
    array->release = NULL;
}

static bool share_array(PyObject *owner, const struct ArrowArray *from, struct ArrowArray *out)
{
    size_t count = (size_t)from->n_children;
    share *self = calloc(1, sizeof *self + count * sizeof *self->children);
    struct ArrowArray **children = (struct ArrowArray **)calloc(count + 1, sizeof(void *));
    if (!self || !children) {
        free(self);
        free((void *)children);
        return PyErr_NoMemory();
    }
    self->owner = Py_NewRef(owner);
    *out = *from;
    out->children = children;
    out->release = release_share;
    out->private_data = self;
    for (size_t i = 0; i < count; i++)
        if (!share_array(owner, from->children[i], children[i] = &self->children[i]))
            return false;
    return true;
}

PY_FUNCTION(array_share)
{
    PyObject *owner;
    Py_ssize_t child = -1;
    struct ArrowArray *from, *to;
    if (!PyArg_ParseTuple(args, "O|n", &owner, &child) || !py_to_array(owner, &from))
        return NULL;
    if (child >= from->n_children)
        return PyErr_Format(PyExc_IndexError, "there is no column %zd", child);
    PY_OWNED capsule = py_array_new(&to);
    return capsule && share_array(owner, child < 0 ? from : from->children[child], to)
               ? Py_NewRef(capsule)
               : NULL;
}

PY_FUNCTION(array_length)
{
    struct ArrowArray *array;
    return PyArg_ParseTuple(args, "O&", py_to_array, &array) ? PyLong_FromLongLong(array->length)
                                                             : NULL;
}

PyMethodDef py_describe_functions[] = {
    PY_ENTRY(schema_read),
    PY_ENTRY(stream_schema),
    PY_ENTRY(stream_next),
    PY_ENTRY(schema_make),
    PY_ENTRY(array_share),
    PY_ENTRY(array_length),
    {0},
};
