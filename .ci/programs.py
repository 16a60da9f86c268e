"""Installs the programs that the tests run: MicroPython from conda-forge, the others from Debian."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

DEBIAN = ["chromium", "mbpoll", "openssl", "socat"]


async def conda_forge(prefix: Path, *specs: str) -> None:
    packages = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, prefix, show_progress=False)


asyncio.run(conda_forge(Path(sys.argv[1]).absolute(), "micropython >=1.28"))
if missing := [name for name in DEBIAN if not shutil.which(name)]:
    apt = ["sudo", "apt-get"] if os.geteuid() else ["apt-get"]
    subprocess.run([*apt, "update", "-qq"], check=True)
    subprocess.run([*apt, "install", "-qq", "--yes", *missing], check=True)
