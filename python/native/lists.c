#include "native.h"

void py_list_release(py_list *list)
{
    PyMem_Free(list->items);
}

int py_list_convert(PyObject *object, size_t item_size, int (*fill)(PyObject *, void *),
                    py_list *list)
{
    if (object == Py_None)
        return 1;
    Py_ssize_t count = PyTuple_Size(object);
    if (count < 0)
        return 0;
    *list = (py_list){PyMem_Calloc((size_t)count + 1, item_size), (size_t)count};
    if (!list->items) {
        PyErr_NoMemory();
        return 0;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (!fill(PyTuple_GetItem(object, i), (char *)list->items + (size_t)i * item_size))
            return 0;
    return 1;
}

static int fill_name(PyObject *item, void *out)
{
    return PyArg_Parse(item, "s", out);
}

static int fill_pair(PyObject *item, void *out)
{
    lochan_pair *pair = out;
    return PyArg_ParseTuple(item, "sz", &pair->key, &pair->value);
}

static int fill_parameter(PyObject *item, void *out)
{
    lochan_parameter *parameter = out;
    Py_ssize_t size = 0;
    int is_fine = PyArg_ParseTuple(item, "sz#s", &parameter->name, &parameter->value, &size,
                                   &parameter->type);
    parameter->size = (size_t)size;
    return is_fine;
}

static int fill_input(PyObject *item, void *out)
{
    lochan_input *input = out;
    PyObject *source;
    if (!PyArg_ParseTuple(item, "sO", &input->name, &source))
        return 0;
    return PyCapsule_IsValid(source, "arrow_array_stream")
               ? py_to_stream(source, &input->stream)
               : py_to_snapshot(source, &input->snapshot);
}

static int fill_expression(PyObject *item, void *out)
{
    lochan_expression *expression = out;
    return PyArg_ParseTuple(item, "ssI", &expression->name, &expression->text,
                            &expression->dialect);
}

static int fill_app_version(PyObject *item, void *out)
{
    lochan_app_version *app = out;
    return PyArg_ParseTuple(item, "sLL", &app->app_id, &app->version, &app->updated);
}

int py_to_expressions(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_expression), fill_expression, out);
}

int py_to_app_versions(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_app_version), fill_app_version, out);
}

int py_to_names(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(char *), fill_name, out);
}

int py_to_pairs(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_pair), fill_pair, out);
}

int py_to_parameters(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_parameter), fill_parameter, out);
}

int py_to_inputs(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(lochan_input), fill_input, out);
}
