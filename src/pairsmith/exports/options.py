"""The options of `export`."""

from dataclasses import KW_ONLY
from typing import Annotated

from pairsmith.formats.options import TOKENIZER, Source
from pairsmith.formats.table import Target
from pairsmith.options.declaring import ForceOptions, Option, output_option
from pairsmith.output import StrPath


class ExportArguments(ForceOptions, section="Output", kw_only=False):
    """Of `pairsmith.export`."""

    tokenizer: Annotated[Source, TOKENIZER]
    to: Annotated[Target, Option("Write the tokenizer in this format.", "TARGET")]
    output: Annotated[
        StrPath,
        output_option("Write this file, or into this existing folder. For gpt2 it is a folder.", "PATH"),
    ]
    _: KW_ONLY
    verify: Annotated[bool, Option("First compare ids in the real runtime, if that is installed.")] = False
    inexact: Annotated[bool, Option("Write it, with a warning, even if some texts will get other ids.")] = False
