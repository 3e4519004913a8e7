"""The pages for participants and organizers. `site_map` lists them all."""

from blindrun.server.pages.routing import install

__all__ = ["install"]
