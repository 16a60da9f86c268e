"""Runs a command, and prints its seconds, its peak memory in MB and its exit code.

A child's peak starts from its parent's, so this small process stands between the benchmark and the command.
"""

import os
import sys
import time

if __name__ == "__main__":
    start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
    print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, status)
