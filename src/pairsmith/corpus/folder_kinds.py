"""What kind of folder a file lies in.

a project     source code outweighs the data in it; all its text is read, its package.json too
a dataset     it holds records or splits; its README, metadata and scripts are side files
neither       all its text is read
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pairsmith.corpus.candidates import LARGEST_FIXTURE, Candidate, Names
from pairsmith.corpus.kinds import Role
from pairsmith.corpus.names import suffix_of

_MOST_SCRIPTS = 5
"""More source files than this beside a dataset's data are a part of the corpus."""
_PROJECT_FILES = {
    *("pyproject.toml", "setup.py", "__init__.py", "package.json", "tsconfig.json", "composer.json", "Cargo.toml"),
    *("go.mod", "pom.xml", "build.gradle", "Gemfile", "CMakeLists.txt", "meson.build", "ansible.cfg", "main.tf"),
}
_SIGNS_OF_A_PROJECT = {"Makefile", "src"}
"""A dataset may have one of these too."""
_DATA_FOLDERS = {"data", "dataset", "datasets", "raw", "corpus"}
_PROSE = ("", ".txt", ".md", ".rst")


@dataclass
class _Contents:
    """Of a folder and all that lies below it."""

    names: set[str] = field(default_factory=set)
    """Of the files and folders directly in it."""
    scripts: int = 0
    """Source files directly in it."""
    files: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)
    """Both by what `_share_of` says."""
    has_dataset: bool = False
    has_card: bool = False
    has_own_data: bool = False
    """Data lies directly in it or in a folder such as data/, and not where a project keeps its examples."""

    @property
    def is_project(self) -> bool:
        if self.has_card:
            return False
        if self.names & _PROJECT_FILES or self.names >= _SIGNS_OF_A_PROJECT:
            # Its language may be one whose suffix is not known here.
            code_files = self.files["code"] + self.files["unknown"]
            code_bytes = self.bytes["code"] + self.bytes["unknown"]
            return code_files > self.files["data"] and self.bytes["data"] <= max(code_bytes, LARGEST_FIXTURE)
        code, data = self.files["code"], self.files["data"]
        if code <= data or code < self.files["objects"] or self.bytes["code"] < self.bytes["data"]:
            return False
        if self.has_own_data and code <= _MOST_SCRIPTS:
            return False
        is_mostly_code = not data and code > self.files["prose"] + self.files["unknown"]
        return bool(self.scripts or self.names & _SIGNS_OF_A_PROJECT or is_mostly_code)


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

    def is_script(self, file: Candidate) -> bool:
        """Whether it is one of the few source files beside a dataset, or in the dataset's scripts/ folder."""
        folder = file.names[:-1]
        if file.kind.role is not Role.CODE:
            return False
        if folder[-1:] == ("scripts",) and self._contents[folder[:-1]].has_card:
            return True
        return self._contents[folder].has_dataset and self._contents[folder].scripts <= _MOST_SCRIPTS

    def describes_dataset(self, file: Candidate) -> bool:
        folder = self._contents[file.names[:-1]]
        return file.describes_others and (folder.has_dataset or file.kind.role is not Role.TEXT)


def _contents_of(files: list[Candidate], is_divided: bool) -> dict[Names, _Contents]:
    folders: dict[Names, _Contents] = defaultdict(_Contents)
    splits = {file.split for file in files} - {None}
    has_text_splits = "train" in splits and len(splits) > 1
    for file in files:
        role, share = file.kind.role, _share_of(file, has_text_splits)
        is_data = share in ("data", "objects") and role in (Role.RECORDS, Role.TEXT)
        shows_dataset = is_data or file.is_dataset_card or (is_divided and share in ("prose", "unknown"))
        # A notebook's size is that of its pictures.
        size = 0 if file.name.endswith(".ipynb") else file.size
        own = folders[file.names[:-1]]
        own.scripts += role is Role.CODE
        own.has_card |= file.is_dataset_card
        for depth, name in enumerate(file.names):
            contents = folders[file.names[:depth]]
            contents.names.add(name)
            contents.files[share] += 1
            contents.bytes[share] += size
            contents.has_dataset |= shows_dataset
            contents.has_own_data |= share == "data" and (contents is own or name.lower() in _DATA_FOLDERS)
    return folders


def _share_of(file: Candidate, has_text_splits: bool) -> str:
    """What a file counts as, when a folder is judged."""
    role = file.kind.role
    if role is Role.CODE:
        return "code"
    if role is Role.TEXT and file.name.endswith((".yml", ".yaml")):
        return "unknown"
    if file.describes_others or role is Role.TALLY:
        return "other"
    if role is not Role.TEXT:
        return "objects" if role is Role.RECORDS and not file.is_list else "data"
    if has_text_splits and file.split:
        return "data"
    return "prose" if suffix_of(file.name) in _PROSE else "unknown"
