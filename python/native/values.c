/* values.c: a batch that the library exported, as Python objects, so that fetchall needs no Arrow
 * package. Types outside the stable ABI (dates, decimals) are finished by functions in Python. */
#include "native.h"

typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    PyObject *children; /* a tuple with a list of values for each child */
    PyObject *names;    /* a tuple with the name of each child */
} column;

static PyObject *column_values(const struct ArrowSchema *schema, const struct ArrowArray *array,
                               PyObject *finisher_for);

static bool bit_at(const void *bits, int64_t at)
{
    return ((const uint8_t *)bits)[at / 8] >> (at % 8) & 1;
}

static PyObject *pairs_at(const column *c, int64_t at)
{
    PY_OWNED pairs = PyList_New(c->schema->n_children);
    for (Py_ssize_t i = 0; pairs && i < c->schema->n_children; i++) {
        PyObject *value = PyList_GetItem(PyTuple_GetItem(c->children, i), at);
        PyObject *pair = value ? PyTuple_Pack(2, PyTuple_GetItem(c->names, i), value) : NULL;
        if (!pair || PyList_SetItem(pairs, i, pair) < 0)
            return NULL;
    }
    return Py_XNewRef(pairs);
}

/* A dict, unless that would lose a field whose name repeats. */
static PyObject *struct_at(const column *c, int64_t at)
{
    PY_OWNED fields = PyDict_New();
    for (Py_ssize_t i = 0; fields && i < c->schema->n_children; i++) {
        PyObject *value = PyList_GetItem(PyTuple_GetItem(c->children, i), at);
        if (!value || PyDict_SetItem(fields, PyTuple_GetItem(c->names, i), value) < 0)
            return NULL;
    }
    return fields && PyDict_Size(fields) < c->schema->n_children ? pairs_at(c, at)
                                                                 : Py_XNewRef(fields);
}

static PyObject *nested_at(const column *c, int64_t at)
{
    if (c->schema->format[1] == 's')
        return struct_at(c, at);
    const int32_t *offsets = c->array->buffers[1];
    return PyList_GetSlice(PyTuple_GetItem(c->children, 0), offsets[at], offsets[at + 1]);
}

static PyObject *bytes_at(const column *c, int64_t at)
{
    const int32_t *offsets = c->array->buffers[1];
    Py_ssize_t size = offsets[at + 1] - offsets[at];
    const char *bytes = size ? (const char *)c->array->buffers[2] + offsets[at] : "";
    return c->schema->format[0] == 'u' ? PyUnicode_DecodeUTF8(bytes, size, "replace")
                                       : PyBytes_FromStringAndSize(bytes, size);
}

static PyObject *plain_value_at(const column *c, int64_t at)
{
    const char *format = c->schema->format;
    if (format[0] == '+')
        return nested_at(c, at);
    const void *data = c->array->buffers[1];
    bool is_narrow_time = format[0] == 't' && (format[1] == 'd' || format[1] == 'i');
    switch (is_narrow_time ? 'i' : format[0]) {
    case 'b': return PyBool_FromLong(bit_at(data, at));
    case 'c': return PyLong_FromLong(((const int8_t *)data)[at]);
    case 's': return PyLong_FromLong(((const int16_t *)data)[at]);
    case 'i': return PyLong_FromLong(((const int32_t *)data)[at]);
    case 't':
    case 'l': return PyLong_FromLongLong(((const int64_t *)data)[at]);
    case 'f': return PyFloat_FromDouble(((const float *)data)[at]);
    case 'g': return PyFloat_FromDouble(((const double *)data)[at]);
    case 'd': return PyBytes_FromStringAndSize((const char *)data + 16 * at, 16);
    case 'u':
    case 'z': return bytes_at(c, at);
    default: return PyErr_Format(PyExc_TypeError, "no Python type for Arrow's \"%s\"", format);
    }
}

static PyObject *value_at(const column *c, PyObject *finisher, int64_t at)
{
    if (c->schema->format[0] == 'n' || (c->array->buffers[0] && !bit_at(c->array->buffers[0], at)))
        return Py_NewRef(Py_None);
    PY_OWNED plain = plain_value_at(c, at);
    if (!plain || finisher == Py_None)
        return Py_XNewRef(plain);
    return PyObject_CallFunctionObjArgs(finisher, plain, NULL);
}

static PyObject *child_values(const struct ArrowSchema *schema, const struct ArrowArray *array,
                              PyObject *finisher_for)
{
    PY_OWNED children = PyTuple_New(schema->n_children);
    for (Py_ssize_t i = 0; children && i < schema->n_children; i++) {
        PyObject *values = column_values(schema->children[i], array->children[i], finisher_for);
        if (!values || PyTuple_SetItem(children, i, values) < 0)
            return NULL;
    }
    return Py_XNewRef(children);
}

static PyObject *child_names(const struct ArrowSchema *schema)
{
    PY_OWNED names = PyTuple_New(schema->n_children);
    for (Py_ssize_t i = 0; names && i < schema->n_children; i++) {
        PyObject *name = PyUnicode_FromString(schema->children[i]->name);
        if (!name || PyTuple_SetItem(names, i, name) < 0)
            return NULL;
    }
    return Py_XNewRef(names);
}

static PyObject *column_values(const struct ArrowSchema *schema, const struct ArrowArray *array,
                               PyObject *finisher_for)
{
    PY_OWNED children = child_values(schema, array, finisher_for);
    PY_OWNED names = children ? child_names(schema) : NULL;
    PY_OWNED finisher = names ? PyObject_CallFunction(finisher_for, "s", schema->format) : NULL;
    PY_OWNED values = finisher ? PyList_New(array->length) : NULL;
    column c = {schema, array, children, names};
    for (Py_ssize_t row = 0; values && row < array->length; row++) {
        PyObject *value = value_at(&c, finisher, array->offset + row);
        if (!value || PyList_SetItem(values, row, value) < 0)
            return NULL;
    }
    return Py_XNewRef(values);
}

/* `finisher_for` maps an Arrow format to a function of the plain value, or to None. */
PY_FUNCTION(to_values)
{
    struct ArrowSchema *schema;
    struct ArrowArray *batch;
    PyObject *finisher_for;
    if (!PyArg_ParseTuple(args, "O&O&O", py_to_schema, &schema, py_to_array, &batch, &finisher_for))
        return NULL;
    PY_OWNED columns = child_values(schema, batch, finisher_for);
    if (!columns)
        return NULL;
    return Py_BuildValue("(OLL)", columns, (long long)batch->offset, (long long)batch->length);
}

PyMethodDef py_values_functions[] = {
    PY_ENTRY(to_values),
    {0},
};
