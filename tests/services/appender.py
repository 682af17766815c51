"""One of many writers. Usage: appender.py PACKAGE URL OPTIONS_AS_JSON WRITER COUNT"""

import importlib
import json
import sys

import pyarrow as pa

name, url, options, writer, count = sys.argv[1:]
package = importlib.import_module(name)
for number in range(int(count)):
    package.write_deltalake(
        url,
        pa.table({"writer": [int(writer)], "number": [number]}),
        mode="append",
        storage_options=json.loads(options),
        commit_properties=package.CommitProperties(max_commit_retries=1000),
    )
