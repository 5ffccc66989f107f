"""The sections of a command's `--help`."""

import re
from collections import defaultdict

from pairsmith.cli import flags
from pairsmith.options.declaring import Argument, Declaration

Rows = list[tuple[str, str]]


def sections(declarations: list[Declaration]) -> dict[str, Rows]:
    """Each title with its rows. Arguments come first, and then the sections in the order of their first options."""
    flag_of = {declaration.name: declaration.flag for declaration in declarations}
    found: dict[str, Rows] = defaultdict(list, Arguments=[])
    for declaration in declarations:
        text = re.sub(r"`(\w+)`", lambda match: flag_of[match[1]], declaration.about.help)
        if isinstance(declaration.about, Argument):
            found["Arguments"].append((declaration.about.metavar, text))
        else:
            found[declaration.section].append((_usage(declaration), " ".join([text, *_facts(declaration)])))
    found["Help"].append(("-h, --help", "Show this page."))
    return {title: rows for title, rows in found.items() if rows}


def _usage(declaration: Declaration) -> str:
    names = ", ".join(flags.spellings(declaration)).replace("/", " / ")
    return f"{names} {declaration.about.metavar}".rstrip()


def _facts(declaration: Declaration) -> list[str]:
    """The sentences that follow from an option's type and default."""
    facts = []
    choices = (declaration.type.item or declaration.type).choices
    if flags.takes_none(declaration):
        choices += ("none",)
    if choices:
        facts.append(f"The choices are {', '.join(choices[:-1])} and {choices[-1]}.")
    if flags.is_repeatable(declaration):
        facts.append("Repeat the flag for more.")
    if flags.is_required(declaration):
        facts.append("It is required.")
    elif default := _shown_default(declaration):
        facts.append(f"The default is {default}.")
    return facts


def _shown_default(declaration: Declaration) -> str:
    """Empty where there is nothing to say: a switch is off, or a list is empty."""
    default = declaration.default
    if default is True:
        return declaration.flag
    if default is None or default is False or default == {}:
        return ""
    if isinstance(default, tuple):
        return ", ".join(default)
    return f"{default:g}" if isinstance(default, float) else str(default)
