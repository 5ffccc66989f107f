"""The options of `extend` and `prune`."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated

from pairsmith.corpus.options import FILES, TEXTS, Documents, FileOptions
from pairsmith.corpus.resources import CountingOptions
from pairsmith.evaluation.options import SUITE
from pairsmith.formats.options import TOKENIZER, Source
from pairsmith.options.declaring import Argument, Option
from pairsmith.options.recipe import MergingOptions, SamplingOptions
from pairsmith.training.options import FolderOptions

if TYPE_CHECKING:
    from pairsmith.corpus.corpus import Paths
    from pairsmith.evaluation.suites import SuiteSource


class AdaptingOptions(FolderOptions, SamplingOptions, FileOptions, CountingOptions, section="Output"):
    """All that `extend` and `prune` have in common."""

    texts: Annotated[Documents | None, TEXTS] = None
    suite: Annotated["SuiteSource", SUITE] = None


class ExtendArguments(MergingOptions, AdaptingOptions, section="New tokens", kw_only=False):
    """Of `pairsmith.extend`."""

    tokenizer: Annotated[Source, TOKENIZER]
    files: Annotated["Paths | None", FILES] = None
    _: KW_ONLY
    add: Annotated[int, Option("Add this many tokens.", "N")]
    keep_marks: Annotated[bool, Option("Change the pattern so that letters keep their combining marks.")] = False


class PruneArguments(AdaptingOptions, section="Pruning", kw_only=False):
    """Of `pairsmith.prune`."""

    tokenizer: Annotated[Source, TOKENIZER]
    files: Annotated[
        "Paths | None",
        Argument("Keep the tokens that this corpus needs most. Without one, those that rank last go.", "[PATH]..."),
    ] = None
    _: KW_ONLY
    vocab_size: Annotated[int, Option("Prune to this many tokens, special tokens included.", "N")]
