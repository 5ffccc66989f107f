"""What a check finds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pairsmith.errors import option, spelled_as_flags
from pairsmith.tokenizer import Tokenizer

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """An error is text dropped without a trace or an id that is wrong. What a file does on purpose is a warning."""

    severity: Severity
    code: str
    cause: str
    consequence: str
    remedy: str
    ids: Sequence[int] = ()
    tokens: Sequence[str] = ()
    """All that it concerns; the cause names only the first few."""


@dataclass(frozen=True)
class PatternPath:
    """Whether a pattern runs from a table, and if not, why it needs the much slower backtracking engine."""

    pattern: str
    fast: bool
    reason: str = ""


@dataclass(frozen=True)
class CheckReport:
    name: str
    vocab_size: int
    findings: list[Finding]
    patterns: list[PatternPath]
    repair: "Repair | None" = None

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    @property
    def ok(self) -> bool:
        """The tokenizer as given has no error. `repair.ok` says the same of the repaired copy."""
        return not self.errors

    def to_dict(self) -> dict[str, Any]:
        return {
            "tokenizer": self.name,
            "vocab_size": self.vocab_size,
            "ok": self.ok,
            "findings": _plain(self.findings),
            "patterns": [asdict(pattern) for pattern in self.patterns],
            "repair": self.repair and self.repair.to_dict(),
        }


@dataclass(frozen=True)
class Repair:
    tokenizer: Tokenizer
    changes: list[str]
    remaining: list[Finding] = field(default_factory=list)
    """What a check of the repaired copy finds."""

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.remaining)

    def to_dict(self) -> dict[str, Any]:
        size = self.tokenizer.vocab_size
        return {"ok": self.ok, "vocab_size": size, "changes": self.changes, "remaining": _plain(self.remaining)}


def _plain(findings: list[Finding]) -> list[dict[str, Any]]:
    return [vars(finding) | {"ids": list(finding.ids), "tokens": list(finding.tokens)} for finding in findings]


def fix_option() -> str:
    return option("fix", True)


def name_option(id_: object = "ID") -> str:
    return f"--name {id_}=TEXT" if spelled_as_flags() else f"names={{{id_}: TEXT}}"
