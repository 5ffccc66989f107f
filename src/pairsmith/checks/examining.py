"""Running every check on a spec."""

from typing import get_args

from pairsmith.checks import chat_templates, coverage, decoders, numbering, patterns, settings, transformers_use
from pairsmith.checks.results import PatternPath
from pairsmith.errors import TokenizerFileError
from pairsmith.models.faults import Finding, Severity
from pairsmith.models.table import algorithm_of
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer


def examine(spec: Spec, known: list[Finding]) -> tuple[list[Finding], list[PatternPath]]:
    """All findings with those already `known`, the gravest first, and how each pattern runs."""
    faults = algorithm_of(spec).faults()
    found = [*known, *faults.fatal_findings()]
    found += coverage.findings(spec, faults)
    found += numbering.findings(spec)
    found += settings.findings(spec)
    found += decoders.findings(spec)
    found += chat_templates.findings(spec)
    paths: list[PatternPath] = []
    try:
        runnable = faults.runnable()
        tokenizer = Tokenizer(runnable)
        # Some parts are built on first use, and only then turn out to be malformed.
        tokenizer.decode(tokenizer.encode("a b", template=False, unknown="drop"))
        paths = patterns.paths_of(spec, tokenizer.engine.pipeline)
        found += algorithm_of(runnable).faults().findings(_explained_tokens(runnable))
        found += patterns.findings(paths)
        found += transformers_use.findings(spec)
    except TokenizerFileError as error:
        cause = str(error).removeprefix("tokenizer: ") + "."
        found.append(Finding("error", "cannot-run", cause, "Nothing can be encoded.", "Edit that part of the file."))
    return sorted(found, key=lambda finding: get_args(Severity).index(finding.severity)), paths


def _explained_tokens(spec: Spec) -> set[str]:
    """The tokens that the model need not give for their own text, and those that another finding is about."""
    tokens = {"", spec.model.unk_token or ""}
    tokens.update(token.content for token in spec.added)
    if spec.model.byte_fallback:
        tokens.update(alphabet.fallback_token(byte) for byte in range(256))
    tokens.update(text for text, _ in coverage.rewritten_symbols(spec).values())
    return tokens
