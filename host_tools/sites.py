"""The site file, for commands that can do without one."""

from pathlib import Path

from edge.site import Site, read_site


def site_if_any(given: Path | None) -> Site | None:
    here = Path("site.toml")
    return read_site(given or here) if given or here.is_file() else None
