"""From a function's annotated parameters to a Click command.

A parameter is one flag or argument, declared as a field of `Options` is; or it stands for a whole group of options.
The command then gets a dict of those that the user gave, ready to pass on as keyword arguments:

    def command(given: Annotated[Given, TrainArguments], as_json: Json = False) -> None:
        train(**given)

Typer reads such signatures too, but importing it takes as long as encoding a text may.
"""

import inspect
from collections.abc import Callable
from typing import Any

import click

from pairsmith.cli import flags, helping
from pairsmith.options.declaring import NO_DEFAULT, Declaration, Option, PythonOnly

Given = dict[str, Any]


class Command(click.Command):
    def __init__(self, name: str, function: Callable[..., None]) -> None:
        self._function = function
        self._groups: dict[str, list[Declaration]] = {}
        self.declarations: list[Declaration] = []
        for parameter in inspect.signature(function).parameters.values():
            about = parameter.annotation.__metadata__[0]
            if isinstance(about, Option):
                default = NO_DEFAULT if parameter.default is parameter.empty else parameter.default
                self.declarations.append(Declaration(parameter.name, parameter.annotation, default, "Output"))
            else:
                members = [each for each in about.declarations.values() if not isinstance(each.about, PythonOnly)]
                self._groups[parameter.name] = members
                self.declarations += members
        parameters = list(map(flags.click_parameter, self.declarations))
        super().__init__(name, params=parameters, help=inspect.getdoc(function))

    def invoke(self, ctx: click.Context) -> None:
        given = {
            declaration.name: flags.value_of(declaration, ctx.params[declaration.name])
            for declaration in self.declarations
            if ctx.get_parameter_source(declaration.name) is click.core.ParameterSource.COMMANDLINE
            and ctx.params[declaration.name] not in (None, ())  # an argument that was left out
        }
        groups = {
            group: {member.name: given.pop(member.name) for member in members if member.name in given}
            for group, members in self._groups.items()
        }
        self._function(**given, **groups)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, rows in helping.sections(self.declarations).items():
            with formatter.section(title):
                formatter.write_dl(rows)
