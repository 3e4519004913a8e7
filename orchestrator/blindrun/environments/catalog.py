"""All that uv is told about packages: for each version, the one wheel that a run could use."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.parser import HeaderParser
from pathlib import Path, PurePosixPath

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from blindrun.environments import download, wheels
from blindrun.environments.context import BuildContext, BuildFailed
from blindrun.environments.draft import LocalWheel, wheel_name, wheel_remedy
from blindrun.environments.lock import Package
from blindrun.environments.origins import Origin, origin_of
from blindrun.environments.platforms import wheel_ranks
from blindrun.environments.recipe import Recipe

NAMED_BY_URL = "0+url"
"""Stands in for the URL by which one package requires another. No index has this version."""


class Listed(Struct, frozen=True):
    origin: Origin
    link: wheels.Link


class Installed(Struct, frozen=True):
    """A Python package that a conda package brings."""

    version: Version
    metadata: str


Offer = Listed | LocalWheel | Installed


class Catalog:
    """`remarks` say, by package, why a wheel that may be wanted is not on offer."""

    def __init__(
        self,
        recipe: Recipe,
        python: str,
        installed: dict[str, Installed],
        folder: Path,
        context: BuildContext,
    ) -> None:
        self.recipe, self.python, self.installed = recipe, python, installed
        self.folder, self.context = folder, context
        self.remarks: dict[str, str] = {}
        self._ranks = wheel_ranks(python)
        self._offers: dict[str, dict[Version, Offer | None]] = {}
        self._spent = 0

    def offers(self, name: str) -> dict[Version, Offer | None]:
        """None stands for a version that has no wheel for this Python."""
        if name not in self._offers:
            offers = self._from_folder(name)
            if not offers and name not in self.recipe.folder_only:
                offers = self._from_indexes(name)
                if installed := self.installed.get(name):
                    offers[installed.version] = installed
            self._offers[name] = offers
        return self._offers[name]

    def without_wheels(self) -> set[str]:
        """The packages that were asked for, of which some version has no wheel."""
        return {name for name, offers in list(self._offers.items()) if None in offers.values()}

    def metadata(self, name: str, version: Version) -> str:
        """Only the fields that a resolver needs, and no URL."""
        offer = self._offer(name, version)
        headers = HeaderParser().parsestr(self._own_metadata(offer))
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        for field in ("Requires-Python", "Provides-Extra", "Requires-Dist"):
            for value in (" ".join(str(value).split()) for value in headers.get_all(field, [])):
                if field != "Requires-Dist":
                    lines.append(f"{field}: {value}")
                # conda has met what its own packages require, apart from their extras.
                elif "extra" in value.partition(";")[2] or not isinstance(offer, Installed):
                    lines.append(f"{field}: {self._without_url(value, name)}")
        return "\n".join(lines) + "\n"

    def package(self, name: str, version: Version) -> Package | None:
        offer = self._offer(name, version)
        if isinstance(offer, Installed):
            return None
        if isinstance(offer, LocalWheel):
            return Package(
                name=name,
                version=str(version),
                source="folder",
                file=offer.path,
                sha256=offer.sha256,
            )
        return Package(
            name=name,
            version=str(version),
            source="index",
            origin=offer.origin.label,
            file=offer.link.file,
            sha256=offer.link.sha256 or self._fetched(offer).name,
        )

    def _offer(self, name: str, version: Version) -> Offer:
        offer = self.offers(name)[version]
        assert offer is not None
        return offer

    def _rank(self, file: str) -> int | None:
        tags = parse_wheel_filename(file)[3]
        return min((self._ranks[tag] for tag in tags if tag in self._ranks), default=None)

    def _from_folder(self, name: str) -> dict[Version, Offer | None]:
        ranked = []
        for wheel in self.recipe.wheels:
            file = PurePosixPath(wheel.path).name
            if wheel_name(file) != name:
                continue
            if (rank := self._rank(file)) is None:
                self.remarks[name] = (
                    f"{wheel.path} is not for Python {self.python} on {self.recipe.platform}; "
                    f"set python in blindrun.toml to suit it, or {wheel_remedy(name)}"
                )
            else:
                ranked.append((rank, parse_wheel_filename(file)[1], wheel))
        if ranked:
            self.remarks.pop(name, None)
        return {version: wheel for _, version, wheel in sorted(ranked, reverse=True)}

    def _from_indexes(self, name: str) -> dict[Version, Offer | None]:
        pins = [p for p in (*self.recipe.requirements, *self.recipe.constraints) if p.name == name]
        hashes = {digest for pin in pins for digest in pin.hashes}
        labels = [pin.index for pin in pins if pin.index][:1] or self.recipe.indexes
        offers: dict[Version, Offer | None] = {}
        best: dict[Version, tuple[bool, int]] = {}
        for version, rank, listed in self._listed(name, list(labels)):
            offers.setdefault(version, None)
            if rank is None:
                continue
            if hashes and listed.link.sha256 not in hashes:
                if not any(version in Requirement(pin.text).specifier for pin in pins):
                    continue
                if listed.link.sha256 or self._fetched(listed).name not in hashes:
                    remark = (
                        f"{listed.link.file} has a hash that the file does not list; lock again"
                    )
                    self.remarks.setdefault(name, remark)
                    continue
            if version not in best or (listed.link.yanked, rank) < best[version]:
                offers[version], best[version] = listed, (listed.link.yanked, rank)
        return offers

    def _listed(self, name: str, labels: list[str]) -> Iterator[tuple[Version, int | None, Listed]]:
        for label in labels:
            origin = origin_of("index", label, self.context.settings)
            for link in wheels.links(name, origin, self.context):
                # Old releases have files whose names follow no rule.
                with suppress(ValueError):
                    if not link.file.endswith(".whl"):
                        yield parse_sdist_filename(link.file)[1], None, Listed(origin, link)
                    elif "/" not in link.file and wheel_name(link.file) == name:
                        version = parse_wheel_filename(link.file)[1]
                        yield version, self._rank(link.file), Listed(origin, link)

    def _own_metadata(self, offer: Offer) -> str:
        if isinstance(offer, Installed):
            return offer.metadata
        if isinstance(offer, LocalWheel):
            file = wheels.in_folder(self.folder, offer.path, offer.sha256, self.context)
            return wheels.metadata_of(file, offer.path).decode(errors="replace")
        link = offer.link
        if link.has_metadata:
            with suppress(download.Missing):
                page, _ = download.read(
                    f"{link.url}.metadata", offer.origin, link.file, self.context
                )
                return page.decode(errors="replace")
        return wheels.metadata_of(self._fetched(offer), link.file).decode(errors="replace")

    def _fetched(self, listed: Listed) -> Path:
        link = listed.link
        path = download.cached(
            link.url, listed.origin, link.file, link.sha256, self.context, self._spent
        )
        self._spent += path.stat().st_size
        return path

    def _without_url(self, text: str, parent: str) -> str:
        # Such a line names no place, and uv mends old slips in it that `packaging` refuses.
        if not re.search(r"[@/:\\$]", text):
            return text
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise BuildFailed(f"{parent} requires {text[:200]!r}, which cannot be read") from None
        name, url = canonicalize_name(requirement.name), requirement.url
        requirement.url = None
        if url and not self._from_folder(name):
            requirement.specifier = SpecifierSet(f"=={NAMED_BY_URL}")
            self.remarks[name] = (
                f"{parent} requires {name} by a URL, which is not fetched; {wheel_remedy(url)}"
            )
        return str(requirement)
