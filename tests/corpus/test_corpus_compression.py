"""A compressed file is read to its end, or refused."""

import bz2
import gzip
import lzma
import random

import pytest
import zstandard
from corpus_support import quietly, read, write
from support import Floor

from pairsmith.corpus import compression
from pairsmith.errors import CorpusError


def zstd_with_checksum(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


COMPRESSORS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd_with_checksum}
SKIPPABLE_FRAME = b"\x5e\x2a\x4d\x18\x03\0\0\0abc"
each_kind = pytest.mark.parametrize("suffix", COMPRESSORS)


@each_kind
@pytest.mark.parametrize("read_bytes", [1, 7, 1 << 17])
def test_every_stream_is_read(suffix, read_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_READ_BYTES", read_bytes)
    compress = COMPRESSORS[suffix]
    content = compress(b"") + compress(b"one\n") + bytes(4) + compress(b"two\n" * 50_000) + bytes(512)
    assert read(write(tmp_path / f"a.{suffix}", content)) == ["one\n" + "two\n" * 50_000]
    assert read(write(tmp_path / "misnamed.gz", content)) == ["one\n" + "two\n" * 50_000]


@each_kind
def test_a_cut_anywhere_in_a_stream_is_an_error(suffix, tmp_path):
    first, second = (COMPRESSORS[suffix](text * 9) for text in (b"one ", b"two "))
    for size in {*range(len(first + second))} - {len(first)}:
        with pytest.raises(CorpusError, match=f"a.txt.{suffix}"):
            read(write(tmp_path / f"a.txt.{suffix}", (first + second)[:size]))


@each_kind
def test_a_flipped_bit_never_loses_text(suffix, tmp_path):
    content, rng = COMPRESSORS[suffix](b"one " * 9) + COMPRESSORS[suffix](b"two " * 9), random.Random(0)
    write(tmp_path / "b.txt", "and a longer file beside it " * 99)
    with Floor(0.51) as floor:
        for at in floor.count(range(len(content))):
            damaged = bytearray(content)
            damaged[at] ^= 1 << rng.randrange(8)
            write(tmp_path / f"a.{suffix}", damaged)
            try:
                assert quietly(tmp_path)[0] == "one " * 9 + "two " * 9  # some bits of a header mean nothing
            except CorpusError:
                floor.tested += 1


@each_kind
def test_other_data_after_the_last_stream_is_an_error(suffix, tmp_path):
    with pytest.raises(CorpusError, match="damaged or truncated"):
        read(write(tmp_path / f"a.{suffix}", COMPRESSORS[suffix](b"one") + b"and plain text"))


def test_zstd_with_frames_to_skip_and_a_long_window(tmp_path):
    long_window = zstandard.ZstdCompressionParameters(window_log=31)
    compressor = zstandard.ZstdCompressor(compression_params=long_window).compressobj()
    frame = compressor.compress(b"one") + compressor.flush()
    assert read(write(tmp_path / "a.zst", SKIPPABLE_FRAME + frame + SKIPPABLE_FRAME)) == ["one"]


@pytest.mark.parametrize("read_bytes", [5, 1000, 1 << 19])
@pytest.mark.parametrize("checksum", [False, True])
def test_each_kind_of_zstd_block_is_read_and_may_not_be_cut(read_bytes, checksum, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_READ_BYTES", read_bytes)
    rng = random.Random(0)
    texts = ["stored", "a" * 300_000, "".join(rng.choices("abc ", k=9000)), "x"]
    compressor, flush = (
        zstandard.ZstdCompressor(write_checksum=checksum).compressobj(),
        zstandard.COMPRESSOBJ_FLUSH_BLOCK,
    )
    frame = (
        b"".join(compressor.compress(text.encode()) + compressor.flush(flush) for text in texts) + compressor.flush()
    )
    assert read(write(tmp_path / "a.zst", frame * 2)) == ["".join(texts) * 2]
    for size in (*range(1, 50), *range(len(frame) - 20, len(frame))):
        with pytest.raises(CorpusError, match="damaged or truncated"):
            read(write(tmp_path / "a.zst", frame + frame[:size]))


def test_the_older_lzma_format(tmp_path):
    assert read(write(tmp_path / "a.lzma", lzma.compress(b"one", lzma.FORMAT_ALONE))) == ["one"]


def test_compressed_twice(tmp_path):
    with pytest.raises(CorpusError, match="compressed twice"):
        read(write(tmp_path / "a.gz", gzip.compress(gzip.compress(b"one"))), errors="replace")
