import bz2
import csv
import gzip
import lzma
import zipfile

import pytest

from emulator.errors import InputError
from emulator.files import reading
from emulator.files.writing import unguard, write_csv


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_up_to_the_limit(tmp_path, monkeypatch, suffix, module):
    path = tmp_path / f"edges.txt.{suffix}"
    packed = module.compress(b"1 2\r\n" * 1000)
    path.write_bytes(packed)
    assert reading.read_text(path) == "1 2\n" * 1000
    assert reading.read_opening(path, 3) == b"1 2"

    monkeypatch.setattr(reading, "_QUICK_BYTES", 100)
    assert reading.read_text(path) == "1 2\n" * 1000

    monkeypatch.setattr(reading, "MOST_UNPACKED_BYTES", 4000)
    with pytest.raises(InputError, match="more than the limit"):
        reading.read_text(path)

    path.write_bytes(packed[:20])
    with pytest.raises(InputError, match="cannot be read"):
        reading.read_text(path)


def test_a_gzip_file_is_refused_by_the_size_that_it_declares(tmp_path):
    path = tmp_path / "edges.gz"
    packed = gzip.compress(bytes(40 * 2**20), compresslevel=1)
    path.write_bytes(packed[:-4] + (2**31).to_bytes(4, "little"))
    with pytest.raises(InputError, match="more than the limit"):
        reading.open_bytes(path)


def test_a_zip_must_hold_one_file(tmp_path):
    path = tmp_path / "edges.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("edges.txt", "1 2")
        archive.writestr("__MACOSX/._edges.txt", "")
    assert reading.read_text(path) == "1 2"
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.txt", "")
    with pytest.raises(InputError, match="holds 2 files"):
        reading.read_text(path)


def test_other_encodings_are_refused_with_the_line(tmp_path):
    path = tmp_path / "names.txt"
    path.write_bytes("a b\nZürich c\n".encode("latin-1"))
    with pytest.raises(InputError, match=r"line 2: .* save the file as UTF-8"):
        reading.read_text(path)


def test_text_never_becomes_a_formula(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", "'a", "plain"]
    write_csv(tmp_path / "out.csv", texts, [[-1.5, None, 0.1, 2, "=x", "y"]])
    header, row = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert not any(cell.startswith(tuple("=+-@")) for cell in header)
    assert [unguard(cell) for cell in header] == texts
    assert row == ["-1.5", "", "0.1", "2", "'=x", "y"]
