"""What every page is made with: templates that escape everything, and one style sheet."""

import re
from collections.abc import Iterable
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

import pairsmith

FOLDER = Path(__file__).parent
# Right-to-left scripts, the marks that steer direction, and the backtick.
_DISTURBING = re.compile(
    "[`\u0590-\u08ff\u200f\u202a-\u202e\u2066-\u2069\ufb1d-\ufeff\U00010800-\U00010fff\U0001e800-\U0001efff]"
)


class _InMemory(jinja2.BytecodeCache):
    """Each page has an environment of its own. With this, a template is still compiled only once."""

    def __init__(self) -> None:
        self.by_key: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        if bucket.key in self.by_key:
            bucket.bytecode_from_string(self.by_key[bucket.key])

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.by_key[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _InMemory()


def environment(folder: Path, names: Iterable[str]) -> jinja2.Environment:
    """`names` are the users' names that sentences on the page may hold."""
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        bytecode_cache=_COMPILED,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    made.filters |= {"count": "{:,}".format, "prose": _Prose(names)}
    made.globals |= {"style": (FOLDER / "page.css").read_text(encoding="utf-8"), "version": pairsmith.__version__}
    return made


class _Prose:
    """Sets a sentence. Backticks mark code, and a right-to-left name does not reorder the words around it."""

    def __init__(self, names: Iterable[str]) -> None:
        disturbing = sorted(filter(_DISTURBING.search, names), key=len, reverse=True)
        self.marked = re.compile("|".join([*map(re.escape, disturbing), "`(?P<code>[^`]+)`"]))

    def __call__(self, text: str) -> Markup:
        parts, done = [], 0
        for match in self.marked.finditer(text):
            element = Markup("<code>{}</code>" if match["code"] else "<bdi>{}</bdi>")
            parts += [escape(text[done : match.start()]), element.format(match["code"] or match[0])]
            done = match.end()
        return Markup().join([*parts, text[done:]])
