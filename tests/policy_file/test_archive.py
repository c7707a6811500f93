import hashlib
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain import InputError
from netgain.policy_file import archive
from netgain.policy_file.archive import read_archive, write_archive

MEMBERS = {"policy.json": b"{}", "parts/0.txt": b"tree " * 500}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    write_archive(path := tmp_path_factory.mktemp("archive") / "a.policy", MEMBERS)
    return path


def test_an_archive_is_an_ordinary_zip_that_ends_in_its_checksum(saved):
    assert read_archive(saved) == MEMBERS
    with zipfile.ZipFile(saved) as opened:
        assert opened.read("parts/0.txt") == MEMBERS["parts/0.txt"]
        assert opened.comment.decode() == hashlib.sha256(saved.read_bytes()[:-64]).hexdigest()


@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), is_cut=st.booleans())
def test_any_cut_or_changed_byte_is_refused(saved, place, flip, is_cut):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at] ^= flip
    (bad := saved.with_name("bad")).write_bytes(content[:at] if is_cut else content)
    with pytest.raises(InputError, match="not a policy"):
        read_archive(bad)


def test_what_would_unpack_past_the_limit_is_neither_read_nor_written(saved, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1_000)
    assert saved.stat().st_size < 1_000
    with pytest.raises(InputError, match="may unpack to 1,000 bytes"):
        read_archive(saved)
    with pytest.raises(InputError, match="may unpack to 1,000 bytes"):
        write_archive(saved.with_name("large"), MEMBERS)
    assert not saved.with_name("large").exists()


def test_a_packing_whose_size_cant_be_bounded_is_refused(tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as opened:
        opened.writestr("policy.json", "{}")
        opened.comment = bytes(64)
    body = packed.getvalue()[:-64]
    (path := tmp_path / "p").write_bytes(body + hashlib.sha256(body).hexdigest().encode())
    with pytest.raises(InputError, match="packed in another way"):
        read_archive(path)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"Can't read the policy .*nothing: No such file"):
        read_archive(tmp_path / "nothing")
    with pytest.raises(InputError, match="is not a policy"):
        read_archive(tmp_path)
