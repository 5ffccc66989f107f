"""One declaration gives the keyword, the check of its value, the flag and its help."""

import dataclasses
import inspect
import json
import pickle
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import click
import msgspec
import numpy as np
import pytest

from pairsmith.cli.parameters import Command, Given
from pairsmith.corpus.options import ReadOptions
from pairsmith.errors import UsageError
from pairsmith.options.calling import takes
from pairsmith.options.declaring import Option, Options
from pairsmith.options.pattern_names import PatternName
from pairsmith.output import StrPath
from pairsmith.patterns import well_known
from pairsmith.shards.formats import FORMATS
from pairsmith.shards.options import PackArguments
from pairsmith.training.settings import TrainingOptions


class Dough(Options, section="The dough"):
    """A group of options of every kind."""

    eggs: Annotated[int, Option("Use this many eggs.", "N", between=(1, 12))] = 2
    sugar: Annotated[float | None, Option("Add this much sugar for each of `eggs`.", "GRAMS")] = None
    flour: Annotated[Literal["wheat", "rye"], Option("Use this flour.", "KIND")] = "wheat"
    yeast: Annotated[bool, Option("Let it rise.", negatable=True)] = False
    spices: Annotated[Sequence[str], Option("Add these.", "NAME", flag="--spice")] = ()
    rests: Annotated[Sequence[int], Option("Let it rest for these minutes.", "N,N...")] = ()
    fruit: Annotated[Mapping[str, float] | None, Option("Add these.", "FRUIT=WEIGHT", example="fig=9")] = None


class Baking(Dough, section="The oven", kw_only=False):
    """The arguments of a function."""

    tin: Annotated[StrPath, Option("Bake it in this tin.", "TIN", flag="-t --tin")]


@takes(Baking)
def bake(options: Baking) -> Baking:
    return options


def parsed(line):
    found = {}

    def command(given: Annotated[Given, Baking]):
        found.update(given)

    Command("bake", command).main(line.split(), standalone_mode=False)
    return found


@pytest.mark.parametrize(
    ("keyword", "given", "taken"),
    [
        ("eggs", np.int64(3), 3),
        ("eggs", 3.0, 3),
        ("sugar", 3, 3.0),
        ("sugar", None, None),
        ("flour", np.str_("rye"), "rye"),
        ("yeast", np.True_, True),
        ("spices", "mace", ("mace",)),
        ("spices", {"mace"}, ("mace",)),
        ("rests", range(2), (0, 1)),
        ("rests", np.array([5]), (5,)),
        ("fruit", {"fig": np.int8(9)}, {"fig": 9.0}),
    ],
)
def test_a_value_with_one_reading_is_converted(keyword, given, taken):
    assert repr(getattr(bake("round", **{keyword: given}), keyword)) == repr(taken)


@pytest.mark.parametrize(
    ("keyword", "given", "message"),
    [
        ("eggs", 2.5, "eggs must be a whole number, not 2.5"),
        ("eggs", "2", "eggs must be a whole number, not '2'"),
        ("eggs", True, "eggs must be a whole number, not True"),
        ("eggs", None, "eggs must be a whole number, not None"),
        ("eggs", 13, "eggs must be between 1 and 12, not 13"),
        ("flour", "oat", "flour must be one of wheat, rye, not 'oat'"),
        ("yeast", "false", "True or False, not 'false'"),
        ("spices", {"mace", "clove"}, "a set has none"),
        ("spices", [1], "spices must be a text, not 1"),
        ("rests", 5, "rests takes a list"),
        ("fruit", ["fig"], "fruit maps each fruit to its weight"),
        ("tin", 5, "tin must be a path, not 5"),
    ],
)
def test_any_other_value_is_refused(keyword, given, message):
    with pytest.raises(UsageError, match=message):
        bake(**{"tin": "round", keyword: given})


def test_options_know_what_was_given():
    options = pickle.loads(pickle.dumps(bake(Path("round"), eggs=2, yeast=True)))
    assert options.given() == {"tin": "round", "eggs": 2, "yeast": True}
    assert options.changed(Dough) == {"yeast": True}
    assert options.part(Dough) == Dough(yeast=True) != Dough()
    assert dataclasses.replace(options, eggs=3).eggs == 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        options.eggs = 3
    assert list(inspect.signature(bake).parameters)[:2] == ["tin", "eggs"]


def test_the_checks_of_every_group_run():
    class Sweet(Dough):
        def __post_init__(self):
            if not self.sugar:
                raise UsageError("no sugar")

    class Light(Dough):
        def __post_init__(self):
            if not self.yeast:
                raise UsageError("no yeast")

    class Bun(Sweet, Light):
        pass

    for given, message in (({"yeast": True}, "no sugar"), ({"sugar": 9}, "no yeast")):
        with pytest.raises(UsageError, match=message):
            Bun(**given)


def test_flags_give_the_keywords_values_and_only_those_given():
    line = "-t round --eggs 2 --no-yeast --spice a --spice b --rests 5,10 --fruit a=b=1.5 --fruit fig=2"
    assert parsed(line) == {
        "tin": "round",
        "eggs": 2,
        "yeast": False,
        "spices": ["a", "b"],
        "rests": [5, 10],
        "fruit": {"a=b": 1.5, "fig": 2.0},
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-t a -t b", "--tin takes one value"),
        ("-t a --fruit fig", "--fruit takes FRUIT=WEIGHT, as in 'fig=9'"),
        ("-t a --fruit fig=much", "--fruit takes FRUIT=WEIGHT"),
        ("-t a --fruit fig=1 --fruit fig=2", "gives the fruit 'fig' two weights"),
        ("--eggs 2", "tin"),
    ],
)
def test_flags_that_make_no_value(line, message):
    with pytest.raises((UsageError, click.UsageError), match=message):
        parsed(line)


def test_the_help_has_sections_choices_and_defaults(capsys):
    parsed("--help")
    page = " ".join(capsys.readouterr().out.split())
    assert "The oven: -t, --tin TIN Bake it in this tin. It is required. The dough: --eggs N" in page
    assert "Use this many eggs. The default is 2." in page and "for each of --eggs." in page
    assert "The choices are wheat and rye. The default is wheat." in page
    assert "--spice NAME Add these. Repeat the flag for more." in page


def test_stored_options_keep_their_order_and_defaults():
    report = json.loads((Path(__file__).parents[1] / "stored/training/report.json").read_bytes())
    written = msgspec.to_builtins(TrainingOptions(**report["config"]))
    newer = {name: written.pop(name) for name in list(written)[len(report["config"]) :]}  # they come last
    assert json.dumps(written) == json.dumps(report["config"])
    assert newer == {name: getattr(TrainingOptions, name) for name in newer} and newer["algorithm"] == "bpe"
    manifest = json.loads((Path(__file__).parents[1] / "stored/shards/finished/manifest.json").read_bytes())
    stored = manifest["settings"]["reading"]
    assert [name for name in msgspec.to_builtins(ReadOptions()) if name in stored] == list(stored)
    chosen = ReadOptions(exclude="*.log", lines=True)
    assert msgspec.json.decode(msgspec.json.encode(chosen), type=ReadOptions) == chosen


def test_choices_are_those_of_the_tables_that_serve_them():
    assert typing.get_args(PatternName) == tuple(well_known.NAMED)
    assert PackArguments.declarations["format"].type.choices == tuple(FORMATS)
    dtypes = {dtype for each in FORMATS.values() for dtype in each.dtypes}
    assert set(PackArguments.declarations["dtype"].type.choices) == dtypes
