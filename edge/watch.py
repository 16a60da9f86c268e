"""Notices a new trust bundle in the site's folder, and checks it away from the service's loop."""

from contextlib import suppress

from edge import bundle
from edge.bundle import Bundle
from edge.errors import UserError
from edge.link import log
from edge.site import Site


class BundleWatch:
    def __init__(self, site: Site) -> None:
        """Raises UserError if the first one is no good. After that, a bad one only leaves the old in use."""
        self._site = site
        self._stamp = self._look()
        self.newest: Bundle = bundle.load("trust", site.bundle("trust"))

    def check(self) -> None:
        """For the disk's thread."""
        if (stamp := self._look()) == self._stamp:
            return
        self._stamp = stamp
        try:
            offered = bundle.load("trust", self._site.bundle("trust"))
        except UserError as error:
            log.warning("keeping the bundle that is running: %s", error)
            return
        if offered.manifest != self.newest.manifest:
            log.warning("taking the new bundle, %s", offered.digest[:12])
            self.newest = offered

    def _look(self) -> list[tuple[int, int, int]]:
        if folder := self._site.bundle("trust"):
            with suppress(OSError):
                found = [(folder / name).stat() for name in (bundle.MANIFEST, bundle.MODEL, bundle.GOLDEN)]
                return [(about.st_ino, about.st_size, about.st_mtime_ns) for about in found]
        return []
