"""A GGUF file with a vocabulary and no weights, for llama.cpp."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from pairsmith.errors import import_extra
from pairsmith.exports import fit, llama_cpp, llama_cpp_tokens
from pairsmith.exports.fit import Draft, ExportError
from pairsmith.models.bpe import faults
from pairsmith.spec import ends
from pairsmith.spec.spec import Spec
from pairsmith.wording import counted

RUNTIME = "llama.cpp"
_NAME = "vocabulary"
"""Never the file's name: where this has a word such as phi3, llama.cpp changes how tokens are matched."""


def draft(spec: Spec, name: str) -> Draft:
    splitting, differences = _choose(spec)
    differences += [*fit.pipeline_differences(spec), *fit.missing_byte_differences(spec), *fit.flag_differences(spec)]
    before, after = fit.template_ids(spec)
    differences += fit.template_differences(spec) + llama_cpp_tokens.differences(spec)
    roles = _role_ids(spec, before, after)
    no_end = "no token has the role eos_token, so llama.cpp will take id 11 for it. Name one in tokenizer_config.json"
    content = _file(spec, splitting.name, roles, (bool(before), bool(after)))
    return Draft({name: content}, differences, [] if "eos_token" in roles else [no_end], splitting.name)


def _choose(spec: Spec) -> tuple[llama_cpp.Splitting, list[str]]:
    """Looking pieces up whole matters only for tokens that the merges do not make."""
    names = llama_cpp.splittings(spec)
    unmade = faults.unmerged(spec.bpe).keys() - {"", *(token.content for token in spec.added)}
    fitting = [name for name in names if name.whole_pieces == spec.bpe.ignore_merges or not unmade]
    chosen = (fitting or names)[0]
    differences = [chosen.difference] if chosen.difference else []
    if not fitting:
        differences.append(
            f"with this pattern it treats `ignore_merges` differently, for {counted(len(unmade), 'token')}"
        )
    return chosen, differences


def _role_ids(spec: Spec, before: list[int], after: list[int]) -> dict[str, int]:
    """llama.cpp adds BOS and EOS where the template adds anything, so there the template decides."""
    named = {"eos_token": ends.end_of_text(spec), "eot_token": ends.end_of_turn(spec)}
    roles = {role: spec.ids[text] for role, text in (*named.items(), *spec.roles.items()) if text in spec.ids}
    roles |= {role: ids[0] for role, ids in (("bos_token", before), ("eos_token", after)) if ids}
    return {"bos_token": roles["eos_token"]} | roles if "eos_token" in roles else roles


def _file(spec: Spec, pre: str, roles: dict[str, int], adds: tuple[bool, bool]) -> bytes:
    gguf = import_extra("gguf", "gguf", "exporting to GGUF")
    kinds = {t.id: gguf.TokenType.CONTROL if t.special else gguf.TokenType.USER_DEFINED for t in spec.added}
    kinds |= {id_: gguf.TokenType.UNUSED for id_, text in enumerate(spec.tokens) if not text}
    with tempfile.TemporaryDirectory() as scratch:
        writer = gguf.GGUFWriter(Path(scratch, "vocabulary.gguf"), "llama")
        writer.add_name(_NAME)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(pre)
        writer.add_token_list([text or f"[PAD{id_}]" for id_, text in enumerate(spec.tokens)])
        writer.add_token_types([int(kinds.get(id_, gguf.TokenType.NORMAL)) for id_ in range(len(spec.tokens))])
        writer.add_token_merges(fit.merge_lines(spec) or ["▁ ▁"])  # it must have one; this one never applies
        for role in sorted(roles.keys() - {"cls_token"}):  # GGUF has no key for it
            getattr(writer, f"add_{role}_id")(roles[role])
        writer.add_add_bos_token(adds[0])
        writer.add_add_eos_token(adds[1])
        if template := _chat_template(spec.config.get("chat_template")):
            writer.add_chat_template(template)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return Path(scratch, "vocabulary.gguf").read_bytes()


def _chat_template(stored: Any) -> Any:
    if isinstance(stored, dict):
        stored = [{"name": name, "template": text} for name, text in stored.items()]
    named = isinstance(stored, list) and all(
        isinstance(entry, dict) and all(isinstance(value, str) for value in entry.values()) for entry in stored
    )
    return stored if named or isinstance(stored, str) else None


def ids_in_runtime(path: Path, texts: list[str]) -> list[list[int]] | None:
    """With the template, and special tokens matched. None if llama-tokenize is not installed."""
    if not (program := shutil.which("llama-tokenize")):
        return None
    rows = []
    for text in texts:
        command = [program, "--model", str(path), "--ids", "--stdin", "--no-escape", "--log-disable"]
        done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
        if done.returncode:
            raise ExportError(f"llama-tokenize failed: {done.stderr.decode(errors='replace').strip()[-300:]}")
        rows.append(json.loads(done.stdout))
    return rows
