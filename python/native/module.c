/* module.c: the module, which has one function for each of the library's. _native.pyi gives their
 * signatures. */
#include "native.h"

static PyMethodDef *const groups[] = {
    py_arrow_functions, py_connection_functions, py_describe_functions, py_files_functions,
    py_parts_functions, py_pipeline_functions,   py_result_functions,   py_stream_functions,
    py_table_functions, py_task_functions,       py_values_functions,   py_write_functions,
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "lochan._native"};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    PY_OWNED module = PyModule_Create(&definition);
    if (!module || PyModule_AddStringConstant(module, "VERSION", lochan_version()) < 0)
        return NULL;
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (PyModule_AddFunctions(module, groups[i]) < 0)
            return NULL;
    return Py_NewRef(module);
}
