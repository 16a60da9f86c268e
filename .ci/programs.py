"""Installs the programs that the tests run: MicroPython from conda-forge, the others from Debian."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import rattler

# Each package, with a file that it brings.
DEBIAN = {
    **{
        name: f"/usr/bin/{name}"
        for name in ("chromium", "lua5.3", "mbpoll", "openssl", "python3", "shellcheck", "socat", "sudo")
    },
    "openssh-server": "/usr/sbin/sshd",
    "libosmesa6": "/usr/share/doc/libosmesa6",
    "procps": "/usr/bin/pkill",
    "systemd": "/usr/bin/systemd-analyze",
}
SLOW = {"mmdebstrap": "/usr/bin/mmdebstrap", "qemu-user-static": "/usr/bin/qemu-aarch64-static"}


async def conda_forge(prefix: Path, *specs: str) -> None:
    packages = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, prefix, show_progress=False)


asyncio.run(conda_forge(Path(sys.argv[1]).absolute(), "micropython >=1.28"))
if missing := [
    name
    for name, file in (DEBIAN | (SLOW if "--slow" in sys.argv else {})).items()
    if not Path(file).exists()
]:
    apt = ["sudo", "apt-get"] if os.geteuid() else ["apt-get"]
    subprocess.run([*apt, "update", "-qq"], check=True)
    subprocess.run(
        [*apt, "install", "-qq", "--yes", "--no-install-recommends", *missing],
        check=True,
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
    )
