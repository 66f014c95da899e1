"""Make the API calls that the argument lists as JSON, and print the seconds of the last."""

import json
import sys
import time

import emulator

for _, function, paths, options in json.loads(sys.argv[1]):
    call, began = getattr(emulator, function), time.perf_counter()
    call(*paths, **options)
print(time.perf_counter() - began)
