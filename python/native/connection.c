/* connection.c: engines, connections and SQL. */
#include "native.h"

PY_FUNCTION(parse_size)
{
    const char *text;
    if (!PyArg_ParseTuple(args, "s", &text))
        return NULL;
    uint64_t bytes;
    return lochan_parse_size(text, &bytes) ? PyLong_FromUnsignedLongLong(bytes)
                                           : Py_NewRef(Py_None);
}

PY_FUNCTION(engine_open)
{
    Py_ssize_t threads;
    long long memory_limit, temp_limit = 0, cache_limit = 0;
    const char *cache_dir = NULL;
    if (!PyArg_ParseTuple(args, "nL|LzL", &threads, &memory_limit, &temp_limit, &cache_dir,
                          &cache_limit))
        return NULL;
    lochan_engine_options options = {sizeof options,         (size_t)threads,
                                     (uint64_t)memory_limit, .temp_limit = (uint64_t)temp_limit,
                                     .cache_dir = cache_dir, .cache_limit = (uint64_t)cache_limit};
    lochan_engine *engine = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_engine_open(&options, &engine, &call.error);
    return py_handle_from_call(&call, PY_ENGINE, engine);
}

PY_FUNCTION(connection_open)
{
    lochan_engine *engine;
    lochan_connection_options options = {.size = sizeof options};
    PY_LIST storage = {0};
    int calls_back;
    if (!PyArg_ParseTuple(args, "O&zO&p", py_to_engine, &engine, &options.warehouse, py_to_pairs,
                          &storage, &calls_back))
        return NULL;
    options.storage_options = storage.items;
    options.storage_option_count = storage.count;
    options.on_message = calls_back ? py_on_message : NULL;
    options.on_progress = calls_back ? py_on_progress : NULL;
    lochan_connection *connection = NULL;
    py_call call;
    py_call_begin(&call);
    lochan_connection_open(engine, &options, &connection, &call.error);
    return py_handle_from_call(&call, PY_CONNECTION, connection);
}

PY_FUNCTION(connection_interrupt)
{
    lochan_connection *connection;
    if (!PyArg_ParseTuple(args, "O&", py_to_connection, &connection))
        return NULL;
    lochan_connection_interrupt(connection);
    Py_RETURN_NONE;
}

PY_FUNCTION(connection_in_transaction)
{
    lochan_connection *connection;
    if (!PyArg_ParseTuple(args, "O&", py_to_connection, &connection))
        return NULL;
    return PyBool_FromLong(lochan_connection_in_transaction(connection));
}

PY_FUNCTION(connection_set)
{
    lochan_connection *connection;
    const char *key, *value;
    if (!PyArg_ParseTuple(args, "O&ss", py_to_connection, &connection, &key, &value))
        return NULL;
    return py_none_if(PY_CALL(lochan_connection_set, connection, key, value));
}

static int fill_flag(PyObject *item, void *out)
{
    *(bool *)out = item == Py_True;
    return 1;
}

static int to_flags(PyObject *object, void *out)
{
    return py_list_convert(object, sizeof(bool), fill_flag, out);
}

PY_FUNCTION(sql)
{
    lochan_connection *connection;
    const char *statements;
    PY_LIST parameters = {0};
    PY_LIST inputs = {0};
    PY_LIST expressions = {0};
    PY_LIST in_memory = {0};
    PY_WRITE write = {0};
    lochan_dialect dialect = LOCHAN_DIALECT_SPARK;
    if (!PyArg_ParseTuple(args, "O&sO&O&|O&IO&O&", py_to_connection, &connection, &statements,
                          py_to_parameters, &parameters, py_to_inputs, &inputs, py_to_expressions,
                          &expressions, &dialect, py_to_write, &write, to_flags, &in_memory))
        return NULL;
    lochan_sql_options options = {sizeof options,    parameters.items, parameters.count,
                                  inputs.items,      inputs.count,     expressions.items,
                                  expressions.count, dialect,          &write.options};
    if (!write.options.size)
        options.write = NULL;
    if (in_memory.count == inputs.count)
        options.inputs_in_memory = in_memory.items;
    return PY_RESULT_OF(lochan_sql, connection, statements, &options);
}

PyMethodDef py_connection_functions[] = {
    PY_ENTRY(parse_size),
    PY_ENTRY(engine_open),
    PY_ENTRY(connection_open),
    PY_ENTRY(connection_interrupt),
    PY_ENTRY(connection_in_transaction),
    PY_ENTRY(connection_set),
    PY_ENTRY(sql),
    {0},
};
