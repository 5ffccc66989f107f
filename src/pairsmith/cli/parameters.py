"""From a function's annotated parameters to a Click command.

A group of options is a function whose parameters are those options. A command takes it as one parameter, and gets a
dict of those that the user changed, ready to pass on as keyword arguments:

    def command(paths: Paths, reading: Annotated[Options, reading_options]) -> None:
        Corpus.of(paths, **reading)

Typer reads such signatures too, but importing it takes as long as encoding a text may.
"""

import inspect
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


class Option:
    """Without names, it is named after its parameter; a `bool` then has a --no- form too."""

    def __init__(
        self, *names: str, metavar: str | None = None, help: str = "", convert: Callable[[str], Any] | None = None
    ) -> None:
        self.names, self.metavar, self.help, self.convert = names, metavar, help, convert


class Argument(Option):
    """A positional one."""


def _only_value(context: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Whoever repeats a name or a text means both, and Click would keep only the last."""
    if len(set(values)) > 1:
        raise click.BadParameter("it takes one value, but was given several")
    return values[0] if values else None


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, about = typing.get_args(parameter.annotation)
    kind = typing.get_args(kind)[0] if isinstance(kind, types.UnionType) else kind
    many = typing.get_origin(kind) is list
    kind = typing.get_args(kind)[0] if many else kind
    required = parameter.default is parameter.empty
    if isinstance(about, Argument):
        return click.Argument([parameter.name], required=required, nargs=-1 if many else 1, metavar=about.metavar)
    flag = parameter.name.replace("_", "-")
    names = about.names or (f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",)
    settings: dict[str, Any] = {"required": True} if required else {"default": parameter.default}
    settings |= (
        {"is_flag": True}
        if kind is bool
        else {"type": about.convert or kind, "multiple": many, "metavar": about.metavar}
    )
    if kind in (str, Path) and not many:
        default = () if required or parameter.default is None else (parameter.default,)
        settings |= {"multiple": True, "callback": _only_value} | ({} if required else {"default": default})
    shown = not required and parameter.default not in (None, False)
    return click.Option([*names, parameter.name], help=about.help, show_default=shown, **settings)


def as_command(name: str, function: Callable[..., None]) -> click.Command:
    groups: dict[str, list[inspect.Parameter]] = {}
    flat = []
    for parameter in inspect.signature(function).parameters.values():
        about = typing.get_args(parameter.annotation)[1]
        if inspect.isfunction(about):
            groups[parameter.name] = list(inspect.signature(about).parameters.values())
        flat += groups.get(parameter.name, [parameter])

    def run(**given: Any) -> None:
        values = {key: list(value) or None if isinstance(value, tuple) else value for key, value in given.items()}
        for group, members in groups.items():
            found = [(member, values.pop(member.name)) for member in members]
            values[group] = {member.name: value for member, value in found if value != member.default}
        function(**values)

    positional = [about for p in flat if isinstance(about := typing.get_args(p.annotation)[1], Argument)]
    text = "\n\n".join([inspect.getdoc(function) or "", *(f"{about.metavar}  {about.help}" for about in positional)])
    return click.Command(name, callback=run, params=list(map(_parameter, flat)), help=text)
