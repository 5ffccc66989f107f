"""From the paths that a user gives to the files that hold documents."""

import os
from collections.abc import Iterable
from dataclasses import replace

from pairsmith.corpus import listing, urls
from pairsmith.corpus.listing import Entry, Listing, Local, Remote
from pairsmith.corpus.names import STDIN, display_name, name_of
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.sources import Source, local_source
from pairsmith.errors import CorpusError, UsageError, describe_os_error, option


def find_sources(paths: Iterable[str], options: ReadOptions, keep_scripts: bool) -> tuple[list[Source], dict[str, str]]:
    """The files in the order given, folders sorted by name; and what was left out of folders, with the reason."""
    finder = _Finder(options, keep_scripts)
    try:
        sources = [source for path in paths for source in finder.sources_of(path)]
    except OSError as error:
        raise CorpusError(f"cannot read {error.filename}: {describe_os_error(error)}") from error
    for pattern in options.exclude or ():
        if pattern not in finder.used_patterns:
            raise UsageError(f"{option('exclude', pattern)} matches nothing in the corpus's folders and globs")
    if options.split not in (None, "all") and not finder.met_splits:
        raise UsageError(f"{option('split', options.split)} has no effect: no folder or glob of the corpus has splits")
    return sources, finder.skipped


class _Finder:
    def __init__(self, options: ReadOptions, keep_scripts: bool) -> None:
        self._options, self._keep_scripts = options, keep_scripts
        self.skipped: dict[str, str] = {}
        self.used_patterns: set[str] = set()
        self.met_splits = False

    def sources_of(self, path: str) -> list[Source]:
        if path == STDIN:
            return [Source(path, None, "stdin")]
        local = urls.as_local(path)
        if local is None and urls.is_url(path):
            return self._remote(path)
        return self._local(os.path.expanduser(path if local is None else local))

    def _local(self, path: str) -> list[Source]:
        system = Local()
        if os.path.isdir(path):
            return self._selected(system, system.folder(path), [], path)
        if os.path.lexists(path) or not listing.has_wildcard(path):
            return [_named(local_source(path))]
        folder, steps = listing.divided_glob(path)
        if not os.path.exists(folder or os.curdir):
            raise CorpusError(f"no file matches {path}")
        return self._selected(system, system.folder(folder), steps, path)

    def _remote(self, url: str) -> list[Source]:
        system = Remote(url)
        # A query and the brackets around an IPv6 address are no wildcards.
        if listing.has_wildcard(urls.file_part(url).rpartition("]:")[2]):
            folder, steps = listing.divided_glob(system.path)
            return self._selected(system, system.folder(folder), steps, url)
        if system.path and not urls.file_part(url).endswith("/"):
            details = urls.details_of(url)
            # A web server answers for a folder by sending the client on to its index.
            if details["type"] != "directory" and not details.get("url", "").endswith("/"):
                return [_named(Source(url, details.get("size"), stamp=urls.stamp_of(details)))]
        return self._selected(system, system.folder(system.path), [], url)

    def _selected(self, system: Local | Remote, folder: Entry, steps: list[str], path: str) -> list[Source]:
        from pairsmith.corpus.selection import Selection  # its patterns take a while to compile

        files = Listing(system, list(self._options.exclude or ()), self.skipped, self.used_patterns)
        found = files.of_glob(folder, steps) if steps else files.of_folder(folder)
        if not found and steps:
            raise CorpusError(f"no file matches {display_name(path)}")
        if not found:
            self.skipped[display_name(path)] = "an empty folder"
        selection = Selection(found, display_name(path), self._options, self.skipped)
        sources = selection.sources(self._keep_scripts)
        self.met_splits |= selection.has_splits
        return sources


def _named(source: Source) -> Source:
    return replace(source, group=listing.group_of(name_of(source.path)))
