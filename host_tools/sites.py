"""Which site file a command means: the one named, the deployed one, or site.toml here."""

import os
from pathlib import Path

from edge.site import Site
from edge.site_file import read_site


def site_path(given: Path | None) -> Path:
    return given or Path(os.environ.get("COTRUST_SITE", "site.toml"))


def site_of(given: Path | None) -> Site:
    return read_site(site_path(given))


def site_if_any(given: Path | None) -> Site | None:
    return site_of(given) if given or site_path(None).is_file() else None
