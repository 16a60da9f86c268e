"""A Pi for deploy.sh: a real sshd, sudo and users, in namespaces with folders of their own.

Only systemctl and udevadm stand in. The first starts what the unit file says, as its user.
"""

import os
import shlex
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import eventually

SYSTEMCTL = """#!/usr/bin/python3
import os, signal, socket, subprocess, sys, time
if sys.argv[1] in ("restart", "stop"):
    subprocess.run(["setpriv", "--reuid=cotrust", "sh", "-c", "kill -TERM -1"], stderr=subprocess.DEVNULL)
    subprocess.run(["flock", "/run/service", "true"])
if sys.argv[1] == "restart":
    lines = open("/etc/systemd/system/cotrust.service").read().splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line and line[0] != "#")
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind(f"\\0notify{time.time()}")
    manager.settimeout(0.2)
    env = dict([unit["Environment"].split("=")], PATH=os.environ["PATH"])
    env["NOTIFY_SOCKET"] = "@" + manager.getsockname()[1:].decode()
    user = ["setpriv", "--reuid", unit["User"], "--regid", unit["User"], "--init-groups", "--no-new-privs"]
    log = open("/run/service", "a")
    service = subprocess.Popen(
        ["flock", "/run/service", *user, *unit["ExecStart"].split()],
        env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
    )
    while service.poll() is None:
        try:
            sys.exit(manager.recv(99) != b"READY=1")
        except TimeoutError:
            pass
    sys.exit(1)
"""
BOOT = """
set -e
cd "$1"
mount -t tmpfs none /run
mkdir -p /run/sshd /run/pi
cp -a /etc host host.pub key.pub bin /run/pi/
mount --bind /run/pi/etc /etc
mount --bind /run/pi/bin /usr/local/bin
[ -z "$3" ] || { mkdir /run/root && mount --bind "$3" /run/root; }
for folder in /opt /var/lib /var/log /var/tmp /home /media; do mount -t tmpfs -o mode=755 none $folder; done
chmod 1777 /var/tmp
mkdir -p /etc/udev/rules.d
echo "127.0.0.1 $(hostname)" >>/etc/hosts
useradd --create-home --password '*' --shell /bin/bash pi
echo 'echo Welcome' >/home/pi/.bashrc
echo 'pi ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/pi
/usr/sbin/sshd -De -f /dev/null -h /run/pi/host -o ListenAddress=127.0.0.1:$2 -o LogLevel=ERROR \\
    -o AuthorizedKeysFile=/run/pi/key.pub -o StrictModes=no -o PasswordAuthentication=no &
read -r _ || true
"""
# Emulated programs start one another through this, so nothing is registered with the kernel.
QEMU = """#!/bin/sh
exec qemu-aarch64-static -cpu cortex-a72 -L /run/root -0 "$0" /run/root/usr/bin/python3 "$@"
"""
# The interpreter chooses its kernels by this file, and qemu would show it this machine's own.
PI4 = "processor\t: {}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
PI4 += "CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"


class Pi:
    def __init__(self, config):
        self.env = os.environ | {"COTRUST_SSH": f"ssh -F {config}"}

    def run(self, command, text=""):
        ssh = [*shlex.split(self.env["COTRUST_SSH"]), "pi", command]
        done = subprocess.run(ssh, input=text, capture_output=True, text=True)
        return None if done.returncode else done.stdout.removeprefix("Welcome\n")


@contextmanager
def booted(folder: Path, arm_root=""):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name in ("host", "key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "key.pub").chmod(0o644)
    (folder / "config").write_text(
        f"Host pi\nHostName 127.0.0.1\nPort {port}\nUser pi\nIdentityFile {folder}/key\nBatchMode yes\n"
        f"StrictHostKeyChecking no\nUserKnownHostsFile {folder}/known\nLogLevel ERROR\n"
        "Host gone\nHostName 127.0.0.1\nProxyCommand false\n"
    )
    programs = {
        "systemctl": SYSTEMCTL,
        "udevadm": "#!/bin/sh\n",
        "journalctl": "#!/bin/sh\ntail -n 8 /run/service\n",
    }
    if arm_root:
        if not (arm_root / "lib").exists():
            (arm_root / "lib").symlink_to("usr/lib")
        (arm_root / "proc").mkdir(exist_ok=True)
        (arm_root / "proc/cpuinfo").write_text("".join(map(PI4.format, range(os.cpu_count()))))
    (folder / "bin").mkdir()
    (folder / "bin").chmod(0o755)
    for name, text in (programs | ({"python3": QEMU} if arm_root else {})).items():
        (folder / "bin" / name).write_text(text)
        (folder / "bin" / name).chmod(0o755)
    apart = ["sudo"] * bool(os.geteuid()) + ["unshare", "--mount", "--pid", "--fork", "--mount-proc"]
    # It ends with its input, and takes every process in it along.
    with subprocess.Popen(
        [*apart, "bash", "-c", BOOT, "boot", folder, str(port), arm_root], stdin=subprocess.PIPE, umask=0o022
    ) as machine:
        pi = Pi(folder / "config")
        eventually(lambda: machine.poll() is not None or pi.run("echo up"))
        assert machine.poll() is None, "the Pi's namespaces need root"
        yield pi
