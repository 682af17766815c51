/* files.c: the objects in a table's folder. */
#include "native.h"

static PyObject *info_tuple(const lochan_file_info *info)
{
    return Py_BuildValue("(yKLO)", info->name, (unsigned long long)info->size,
                         (long long)info->modified, info->is_folder ? Py_True : Py_False);
}

PyObject *py_file_stat(__attribute__((unused)) PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&O&s", py_to_connection, &connection, py_to_table, &table, &path))
        return NULL;
    lochan_file_info info = {0};
    py_call call;
    py_call_begin(&call);
    if (lochan_file_stat(connection, table, path, &info, &call.error) == LOCHAN_NOT_FOUND) {
        lochan_error_free(call.error);
        call.error = NULL;
    }
    if (!py_call_end(&call))
        return NULL;
    return info.name ? info_tuple(&info) : Py_NewRef(Py_None);
}

static void collect(void *list, const lochan_file_info *info)
{
    py_callback callback = py_callback_enter();
    PyObject *item = info_tuple(info);
    if (item)
        PyList_Append(list, item);
    Py_XDECREF(item);
    py_callback_leave(callback);
}

PyObject *py_file_list(__attribute__((unused)) PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *folder;
    int recursive;
    if (!PyArg_ParseTuple(args, "O&O&sp", py_to_connection, &connection, py_to_table, &table,
                          &folder, &recursive))
        return NULL;
    PY_OWNED found = PyList_New(0);
    if (!found)
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_file_list(connection, table, folder, recursive, collect, found, &call.error);
    return py_call_end(&call) ? Py_NewRef(found) : NULL;
}

PyObject *py_file_read(__attribute__((unused)) PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *path;
    unsigned long long offset;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&O&sKn", py_to_connection, &connection, py_to_table, &table,
                          &path, &offset, &size))
        return NULL;
    PY_OWNED bytes = PyBytes_FromStringAndSize(NULL, size);
    if (!bytes)
        return NULL;
    char *into = PyBytes_AsString(bytes);
    py_call call;
    py_call_begin(&call);
    lochan_file_read(connection, table, path, offset, (size_t)size, into, &call.error);
    return py_call_end(&call) ? Py_NewRef(bytes) : NULL;
}

PyObject *py_file_put(__attribute__((unused)) PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *path, *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&O&sy#", py_to_connection, &connection, py_to_table, &table,
                          &path, &data, &size))
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_file_put(connection, table, path, data, (size_t)size, &call.error);
    return py_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

PyObject *py_file_remove(__attribute__((unused)) PyObject *module, PyObject *args)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&O&s", py_to_connection, &connection, py_to_table, &table, &path))
        return NULL;
    py_call call;
    py_call_begin(&call);
    lochan_file_remove(connection, table, path, &call.error);
    return py_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}
