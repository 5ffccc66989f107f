"""Public functions whose arguments are a class of options.

    @takes(TrainArguments)
    def train(options: TrainArguments) -> Tokenizer: ...

Callers write `train(files, vocab_size=9)`, and the body gets one checked object. To type checkers, `inspect.signature`
and `help`, the function has the parameters of the class, each with its type and default.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ForwardRef, ParamSpec, TypeVar

from pairsmith.errors import ArgumentError, PairsmithError
from pairsmith.options.declaring import NO_DEFAULT, Declaration, Options

P = ParamSpec("P")
G = TypeVar("G", bound=Options)
R = TypeVar("R")
S = TypeVar("S")


def takes(group: Callable[P, G]) -> Callable[[Callable[[G], R]], Callable[P, R]]:
    def decorate(function: Callable[[G], R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return function(_bind(group, function.__name__, args, kwargs))

        _describe(call, group, [])
        return call

    return decorate


def method_takes(
    group: Callable[P, G], shortcut: Callable[..., Any] | None = None
) -> Callable[[Callable[[S, G], R]], Callable[Concatenate[S, P], R]]:
    """Like `takes`, for a method.

    A `shortcut` is a method that gets the arguments first, unchecked. It gives the result of a usual call, or None.
    If it fails, the checked call follows too, and says what is wrong.
    """

    def decorate(method: Callable[[S, G], R]) -> Callable[Concatenate[S, P], R]:
        @functools.wraps(method)
        def call(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
            try:
                if shortcut and (result := shortcut(self, *args, **kwargs)) is not None:
                    return result
            except (TypeError, PairsmithError):
                pass
            return method(self, _bind(group, method.__name__, args, kwargs))

        _describe(call, group, [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)])
        return call

    return decorate


def _bind(group: Any, function: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """An instance of the group from the arguments of a call."""
    group.require_known(kwargs, function)
    if len(args) > len(group.positional):
        raise ArgumentError(f"`{function}` takes only {', '.join(group.positional)} by position; give options by name")
    for name, value in zip(group.positional, args, strict=False):
        if name in kwargs:
            raise ArgumentError(f"`{function}` got {name!r} both by position and by name")
        kwargs[name] = value
    return group(**kwargs)


def _describe(function: Any, group: Any, leading: list[inspect.Parameter]) -> None:
    """Show the options in the function's signature, and their help at the end of its docstring."""
    declarations = [group.declarations[name] for name in dict.fromkeys([*group.positional, *group.declarations])]
    parameters = list(map(_parameter, declarations))
    result = function.__annotations__["return"]
    function.__signature__ = inspect.Signature([*leading, *parameters], return_annotation=result)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters} | {"return": result}
    lines = [f"    {declaration.name}: {declaration.about.help}" for declaration in declarations]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])


def _parameter(declaration: Declaration) -> inspect.Parameter:
    annotation = declaration.annotation
    return inspect.Parameter(
        declaration.name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD if declaration.positional else inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if declaration.default is NO_DEFAULT else declaration.default,
        annotation=annotation.__forward_arg__ if isinstance(annotation, ForwardRef) else annotation,
    )
