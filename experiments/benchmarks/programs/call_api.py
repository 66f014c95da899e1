"""Print the seconds of `emulator.NAME(JOB)`, imports apart. Arguments: NAME WARM_UP JOB."""

import sys
import time

import emulator

name, warm_up, job = sys.argv[1:]
call = getattr(emulator, name)
call(warm_up)
began = time.perf_counter()
call(job)
print(time.perf_counter() - began)
