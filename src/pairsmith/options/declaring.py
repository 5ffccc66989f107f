"""An option is declared once, as a field of a group:

    class MergingOptions(Options, section="Merges"):
        min_frequency: Annotated[int, Option("A pair must occur this often to be merged.", "N")] = 2

From that line come the keyword `min_frequency=` with its type and default, the flag `--min-frequency N` with its help,
the check of its value, its key in a config file, and the attribute that the code reads.

Groups combine by inheritance. The arguments of a public function are one such class: see `calling.takes`.
A module that declares options imports nothing heavy, because `--help` needs it. So it names heavy types in quotes.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, ClassVar, TypeVar, dataclass_transform

from pairsmith.errors import ArgumentError, option
from pairsmith.options.values import ValueType, require_between

NO_DEFAULT: Any = dataclasses.MISSING
_LEAST_LIKENESS = 0.7
"""Of an unknown name and a known one, for the first to pass as a slip of the finger."""

G = TypeVar("G", bound="Options")


class Option:
    """What a field's name, type and default do not say about an option.

    `help` is one or more whole sentences. A name in backticks is shown as a flag on the command line.
    `metavar` stands for the value there. That of a mapping is KEY=VALUE, and `example` is one such entry.
    `flag` is the spelling, if that is not the name with hyphens. A switch that is `negatable` has a --no- form too.
    `required` makes the flag required although the keyword is not. `parse` turns the flag's text into the value.
    `between` is the lowest and highest value. `needs` names the option without which this one has no effect.
    `wanted` says in a message what the value must be, where the name of its type would say too little.
    `section` is the heading in `--help`, if that is not the group's.
    """

    def __init__(
        self,
        help: str,
        metavar: str = "",
        *,
        example: str = "",
        flag: str = "",
        negatable: bool = False,
        required: bool = False,
        parse: Callable[[str], Any] | None = None,
        between: tuple[float, float] | None = None,
        needs: str = "",
        wanted: str = "",
        section: str = "",
    ) -> None:
        self.help, self.metavar, self.example, self.section = help, metavar, example, section
        self.flag, self.negatable, self.required, self.parse = flag, negatable, required, parse
        self.between, self.needs, self.wanted = between, needs, wanted


class Argument(Option):
    """On the command line it has no flag. Its metavar says whether it may be [LEFT OUT] or REPEATED..."""


class PythonOnly(Option):
    """It has no form on the command line, as its value is an object such as a function."""


def output_option(help: str, metavar: str, *, required: bool = True, section: str = "Output") -> Option:
    """Where a job writes its result."""
    return Option(
        help, metavar, flag="-o --output", required=required, wanted="a path on this machine", section=section
    )


class Declaration:
    """All that is known about one option."""

    def __init__(self, name: str, annotation: Any, default: Any, section: str, *, positional: bool = False) -> None:
        self.name, self.default, self.positional = name, default, positional
        self.annotation = annotation.__origin__
        self.about: Option = annotation.__metadata__[0]
        self.section = self.about.section or section

    @functools.cached_property
    def type(self) -> ValueType:
        return ValueType(self.annotation)

    @property
    def flag(self) -> str:
        """The long form. Of "-o --output" that is the last, and of "--parallel/--not-parallel" the first."""
        if not self.about.flag:
            return "--" + self.name.replace("_", "-")
        return self.about.flag.split()[-1].partition("/")[0]

    @property
    def spelled(self) -> str:
        """As the caller spells it, for a message."""
        return option(self.name, flag=self.flag).removesuffix("=")

    @property
    def _rule(self) -> str:
        """What a message says of the values that would do, where their type does not say it well."""
        if "=" in self.about.metavar:
            key, _, value = self.about.metavar.lower().partition("=")
            return f"maps each {key} to its {value}"
        return f"must be {self.about.wanted}" if self.about.wanted else ""

    def checked(self, value: Any) -> Any:
        """The value as the declared type, or a UsageError."""
        if not self.type.has(value):
            value = self.type.converted(value, self.spelled, self._rule)
        if self.about.between:
            require_between(self.spelled, value, *self.about.between)
        return value


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """A group of options. Each subclass is a frozen dataclass that checks its values and knows which were given.

    A check that involves several options goes in the group's `__post_init__`. That of every base runs too.
    The methods that `dataclass` would compile for each class stand here once, since compiling them would slow the
    start of every command.
    """

    declarations: ClassVar[dict[str, Declaration]] = {}
    """The class's own come first, then those of its bases, from left to right."""
    positional: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, Any]] = {}
    _required: ClassVar[tuple[str, ...]] = ()
    _checks: ClassVar[list[Callable[["Options"], None]]] = []
    _given: ClassVar[tuple[str, ...]] = ()
    """An instance has its own. One that msgspec reads from a file has none, and so counts all options as given."""
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls, *, section: str = "", kw_only: bool = True, stored_order: Sequence[str] = ()) -> None:
        """`stored_order` is the order of the fields in files. Those that it does not name come last."""
        dataclasses.dataclass(init=False, repr=False, eq=False, match_args=False, kw_only=kw_only)(cls)
        fields = cls.__dataclass_fields__
        cls.__dataclass_fields__ = {name: fields[name] for name in (*stored_order, *fields)}
        cls.declarations = {}
        for name in cls.__annotations__:
            if name in fields:  # the mark `_: KW_ONLY` is no field
                cls._declare(fields[name], section)
        for base in cls.__bases__:
            for name, declaration in getattr(base, "declarations", {}).items():
                cls.declarations.setdefault(name, declaration)
        cls.positional = tuple(name for name in fields if cls.declarations[name].positional)
        cls._defaults = {name: cls.declarations[name].default for name in cls.__dataclass_fields__}
        cls._required = tuple(name for name in fields if cls._defaults[name] is NO_DEFAULT)
        cls._given = tuple(fields)
        cls._checks = [vars(group)["__post_init__"] for group in cls.__mro__ if "__post_init__" in vars(group)]

    @classmethod
    def _declare(cls, field: dataclasses.Field[Any], section: str) -> None:
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        positional = not field.kw_only
        cls.declarations[field.name] = Declaration(field.name, field.type, default, section, positional=positional)

    def __init__(self, /, **given: Any) -> None:
        self.require_known(given)
        for name in self._required:
            if name not in given:
                raise ArgumentError(f"the argument {name!r} is missing")
        values = vars(self)
        values.update(self._defaults, _given=tuple(given))
        for name, value in given.items():
            values[name] = self.declarations[name].checked(value)
        for check in self._checks:
            check(self)

    @classmethod
    def require_known(cls, names: Iterable[str], function: str = "") -> None:
        for name in names:
            if name not in cls.declarations:
                import difflib

                if close := difflib.get_close_matches(name, cls.declarations, 1, _LEAST_LIKENESS):
                    raise ArgumentError(f"there is no option {name!r}; did you mean {close[0]!r}?")
                raise ArgumentError(f"there is no option {name!r}" + (f" for `{function}`" if function else ""))

    def given(self, group: type["Options"] | None = None) -> dict[str, Any]:
        """The options that the caller gave, even with their default values; with `group`, only those in it."""
        wanted = (group or self).declarations
        return {name: getattr(self, name) for name in self._given if name in wanted}

    def changed(self, group: type["Options"] | None = None) -> dict[str, Any]:
        """Like `given`, without those that have their default values."""
        return {name: value for name, value in self.given(group).items() if value != self._defaults[name]}

    def part(self, group: type[G]) -> G:
        """The options that this shares with `group`, as an instance of that."""
        return group(**self.given(group))

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.declarations)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and type(other) is type(self) and self._values() == other._values()

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.changed().items())
        return f"{type(self).__name__}({shown})"

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")


class ForceOptions(Options, section="Output"):
    """For everything that writes files."""

    force: Annotated[bool, Option("Replace the files of an earlier run.")] = False
