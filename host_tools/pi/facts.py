"""Prints what decides which packages a machine needs. deploy.sh pipes this to the Pi's own Python."""

import importlib.metadata
import platform
import sys

if __name__ == "__main__":
    numpy = next((each.version for each in importlib.metadata.distributions(name="numpy")), "")
    # A 32-bit system reports its 64-bit kernel's machine.
    machine = platform.machine() if sys.maxsize > 2**32 else "32-bit"
    major, minor = map(int, platform.libc_ver()[1].split(".")[:2])
    print(machine, "{}.{}".format(*sys.version_info), f"{major}_{min(minor, 40)}", numpy)
