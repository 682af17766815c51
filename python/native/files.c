/* files.c: the objects in a table's folder. */
#include "native.h"

static PyObject *info_tuple(const lochan_file_info *info)
{
    return Py_BuildValue("(yKLO)", info->name, (unsigned long long)info->size,
                         (long long)info->modified, info->is_folder ? Py_True : Py_False);
}

PY_FUNCTION(file_stat)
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

PY_FUNCTION(file_list)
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
    if (!PY_CALL(lochan_file_list, connection, table, folder, recursive, collect, found))
        return NULL;
    return Py_NewRef(found);
}

PY_FUNCTION(file_read)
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
    if (!PY_CALL(lochan_file_read, connection, table, path, offset, (size_t)size, into))
        return NULL;
    return Py_NewRef(bytes);
}

PY_FUNCTION(file_put)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *path, *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&O&sy#", py_to_connection, &connection, py_to_table, &table,
                          &path, &data, &size))
        return NULL;
    return py_none_if(PY_CALL(lochan_file_put, connection, table, path, data, (size_t)size));
}

PY_FUNCTION(file_remove)
{
    lochan_connection *connection;
    lochan_table *table;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&O&s", py_to_connection, &connection, py_to_table, &table, &path))
        return NULL;
    return py_none_if(PY_CALL(lochan_file_remove, connection, table, path));
}

PyMethodDef py_files_functions[] = {
    PY_ENTRY(file_stat), PY_ENTRY(file_list),   PY_ENTRY(file_read),
    PY_ENTRY(file_put),  PY_ENTRY(file_remove), {0},
};
