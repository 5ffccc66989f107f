"""What kind of folder a file lies in.

a project     source code outweighs the data in it; all its text is read, its package.json too
a dataset     it holds records or splits; its README, metadata and scripts are side files
neither       all its text is read
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pairsmith.corpus.candidates import Candidate, Names
from pairsmith.corpus.kinds import Role

MOST_SCRIPTS = 5
"""More source files than this beside a dataset's data are a part of the corpus."""
_PROJECT_NAMES = {
    *("pyproject.toml", "setup.py", "__init__.py", "package.json", "tsconfig.json", "composer.json", "Cargo.toml"),
    *("go.mod", "pom.xml", "build.gradle", "Gemfile", "CMakeLists.txt", "Makefile", "meson.build", "src"),
}


@dataclass
class _Contents:
    """Of a folder and all that lies below it."""

    names: set[str] = field(default_factory=set)
    """Of the files and folders directly in it."""
    scripts: int = 0
    """Source files directly in it."""
    files: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)
    """Both by `code`, `data`, `objects` and `text`."""
    has_dataset: bool = False

    @property
    def is_project(self) -> bool:
        code = self.files["code"]
        if code <= self.files["data"]:
            return False
        if self.names & _PROJECT_NAMES:
            return True
        is_its_top = self.scripts or (code > self.files["text"] and not self.files["data"])
        return bool(is_its_top) and code >= self.files["objects"] and self.bytes["code"] >= self.bytes["data"]


class FolderKinds:
    """Of all folders that hold some files. `is_divided` says that the user divides text files into documents."""

    def __init__(self, files: list[Candidate], is_divided: bool) -> None:
        self._contents = _contents_of(files, is_divided)
        self._projects: set[Names] = set()
        for names in sorted(self._contents):  # each folder comes before those in it
            if self._contents[names].is_project or names[:-1] in self._projects:
                self._projects.add(names)

    def is_in_project(self, file: Candidate) -> bool:
        return file.names[:-1] in self._projects

    def is_side_file(self, file: Candidate) -> bool:
        folder = self._contents[file.names[:-1]]
        if file.kind.role is Role.CODE:
            return folder.has_dataset and folder.scripts <= MOST_SCRIPTS
        return file.describes_others and (folder.has_dataset or file.kind.role is not Role.TEXT)


def _contents_of(files: list[Candidate], is_divided: bool) -> dict[Names, _Contents]:
    folders: dict[Names, _Contents] = defaultdict(_Contents)
    has_splits = len({file.split for file in files} - {None}) > 1
    for file in files:
        role, share = file.kind.role, _share_of(file, has_splits)
        is_data = share in ("data", "objects") and role in (Role.RECORDS, Role.TEXT)
        shows_dataset = is_data or file.is_dataset_card or (is_divided and share == "text")
        folders[file.names[:-1]].scripts += role is Role.CODE
        for depth, name in enumerate(file.names):
            contents = folders[file.names[:depth]]
            contents.names.add(name)
            contents.files[share] += 1
            contents.bytes[share] += file.size
            contents.has_dataset |= shows_dataset
    return folders


def _share_of(file: Candidate, has_splits: bool) -> str:
    """What a file counts as, when a folder is judged."""
    role = file.kind.role
    if role is Role.CODE:
        return "code"
    if file.describes_others or role is Role.TALLY:
        return "other"
    if role is Role.TEXT:
        return "data" if has_splits and file.split else "text"
    return "objects" if role is Role.RECORDS and not file.is_list else "data"
