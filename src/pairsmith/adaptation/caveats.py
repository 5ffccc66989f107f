"""What a model's own code makes of an adapted tokenizer, where that is not what its user expects."""

from collections.abc import Iterator

from pairsmith.folders import classes
from pairsmith.folders.saved_configuration import as_saved
from pairsmith.spec.spec import Spec


def of_extension(old: Spec, new: Spec) -> Iterator[str]:
    if "<|notimestamps|>" in old.ids and len(new.tokens) > len(old.tokens):
        yield (
            f"Whisper takes every id after <|notimestamps|> for a time. With timestamps on, the new ids, from "
            f"{len(old.tokens)}, are read as times and not as text, so use this tokenizer only with timestamps off"
        )
    before, after = (as_saved(spec).folder.tokenizer_class for spec in (old, new))
    if before != after and str(before).startswith(classes.WHISPER):
        yield (
            f"{before} would not use the new pattern, so the copy names {after}. That class has no language= or "
            "task=: put those tokens before each text yourself"
        )
