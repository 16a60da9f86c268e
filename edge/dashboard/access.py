"""Who may reach the dashboard: its socket, its two tokens and its certificate."""

import ipaddress
import json
import os
import secrets
import socket
import subprocess
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from edge import state
from edge.disk import replace_file
from edge.errors import UserError
from edge.site import DashboardSite

ROLES = ("experimenter", "participant")


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    tokens: dict[str, str]  # by role
    tls: tuple[str, str] | None  # the certificate's file and the key's

    def link(self, role: str) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http{'s' * bool(self.tls)}://{host}:{self.port}/{self.tokens[role]}/"


def saved_access(folder: Path) -> Access | None:
    """As the service last set it up."""
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        access = Access(**json.loads((folder / state.DASHBOARD).read_bytes()))
        if all(len(access.tokens[role]) >= 20 for role in ROLES):
            return access
    return None


def open_access(site: DashboardSite, folder: Path) -> tuple[Access, socket.socket]:
    """Tokens and port stay as they were, so that an open page lives through a restart."""
    try:
        address = ipaddress.ip_address("127.0.0.1" if site.listen.lower() == "localhost" else site.listen)
    except ValueError:
        raise UserError(
            f'dashboard.listen is {site.listen!r}; make it an IP address, or "0.0.0.0" for all'
        ) from None
    host = site.name or (
        f"{socket.gethostname().removesuffix('.local')}.local" if address.is_unspecified else str(address)
    )
    tls = _certificate(site, folder) if site.tls or site.certificate or not address.is_loopback else None

    before = saved_access(folder)
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server(
            (str(address), site.port or (before.port if before else 0)), family=family
        )
    except OSError as error:
        if site.port:
            raise UserError(
                f"the dashboard cannot use {address} port {site.port} ({os.strerror(error.errno or 0)}); "
                "change dashboard.listen or dashboard.port"
            ) from None
        listener = socket.create_server((str(address), 0), family=family)
    tokens = before.tokens if before else {role: secrets.token_urlsafe(18) for role in ROLES}
    access = Access(host.lower(), listener.getsockname()[1], tokens, tls)
    if (content := json.dumps(asdict(access))) != (before and json.dumps(asdict(before))):
        replace_file(folder / state.DASHBOARD, content.encode())
    return access, listener


def _certificate(site: DashboardSite, folder: Path) -> tuple[str, str]:
    if site.certificate:
        for path in (site.certificate, site.key):
            if not (path and os.access(path, os.R_OK)):
                raise UserError(f"the dashboard cannot read {path}; check the path and its rights")
        return str(site.certificate), str(site.key)
    both = folder / "dashboard.pem"
    if not both.exists():
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        command += ["-days", "3650", "-subj", "/CN=cotrust", "-keyout", "-"]
        try:
            replace_file(both, subprocess.run(command, capture_output=True, check=True).stdout)
        except (FileNotFoundError, subprocess.CalledProcessError):
            raise UserError(
                "cannot make a certificate; install openssl, or set dashboard.certificate"
            ) from None
    return str(both), str(both)
