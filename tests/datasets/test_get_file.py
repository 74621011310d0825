import contextlib
import gzip
import hashlib
import io
import itertools
import re
import socket
import tarfile
import zipfile
from pathlib import Path
from unittest import mock

import pytest

from layerkit.console import progress_bar
from layerkit.datasets import archives
from layerkit.errors import ArgumentError, DataFileError, LayerkitWarning
from layerkit.utils import Progbar, get_file

TEXT = b"some rows"
SHA256, MD5 = hashlib.sha256(TEXT).hexdigest(), hashlib.md5(TEXT).hexdigest()


def tar_of(members):
    """A member is its bytes, or the type and the target of a special one."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(contents, bytes):
                member.size = len(contents)
            else:
                member.type, member.linkname = contents
            archive.addfile(member, io.BytesIO(contents) if member.size else None)
    return buffer.getvalue()


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def contents_of(folder):
    files = (
        path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".origin"
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    "check",
    [
        {},
        {"file_hash": SHA256},
        {"file_hash": SHA256.upper()},
        {"file_hash": MD5},
        {"md5_hash": MD5},
    ],
)
def test_a_file_is_fetched_once(server, cache, capsys, check):
    server.files["rows.csv"] = TEXT
    paths = {get_file(origin=server.url + "rows.csv?raw=1", **check) for _ in range(2)}
    assert paths == {str(cache / "rows.csv")}
    assert contents_of(cache) == {"rows.csv": TEXT}
    assert server.asked == ["rows.csv"]
    assert capsys.readouterr() == ("", "")  # it was too quick for a bar


def test_the_place_is_chosen_and_a_download_forced(server, tmp_path):
    server.files["a"] = b"old"
    place = {"cache_dir": tmp_path / "mine", "cache_subdir": "tables"}
    get_file("b.csv", server.url + "a", **place)
    server.files["a"] = TEXT
    get_file("b.csv", server.url + "a", force_download=True, **place)
    assert contents_of(tmp_path) == {"mine/tables/b.csv": TEXT}


def test_a_cached_file_with_the_wrong_checksum_is_replaced_only_by_the_right_one(server, cache):
    server.files["a"] = b"old"
    get_file("a", server.url + "a")
    server.files["a"] = b"also wrong"
    with pytest.raises(DataFileError, match=f"sha256 checksum is .*, not {SHA256}"):
        get_file("a", server.url + "a", file_hash=SHA256)
    assert contents_of(cache) == {"a": b"old"}
    server.files["a"] = TEXT
    with pytest.warns(LayerkitWarning, match="fetched again"):
        get_file("a", server.url + "a", file_hash=SHA256)
    assert contents_of(cache) == {"a": TEXT}


@pytest.mark.parametrize(("name", "cause"), [("absent", "404 Not Found"), ("cut", "9 of 14 bytes")])
def test_a_failed_download_leaves_nothing(server, cache, name, cause):
    server.files["cut"], server.withheld = TEXT, 5
    with pytest.raises(DataFileError, match=cause):
        get_file(origin=server.url + name)
    assert list(cache.iterdir()) == []


def test_with_no_connection_the_error_says_where_to_put_the_file(cache):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(DataFileError, match=re.escape(f"save it as {cache / 'a.csv'}")):
            get_file(origin=f"http://127.0.0.1:{deaf.getsockname()[1]}/a.csv")


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize(
    ("fname", "folder"), [("a.tar.gz", "a_extracted"), ("a", "a"), (None, "pack.bin")]
)
def test_archives_unpack_into_the_folders_that_keras_uses(server, cache, pack, fname, folder):
    members = {"café/one.txt": b"1", "two.txt": b"2"}
    server.files["pack.bin"] = pack(members)
    assert get_file(fname, server.url + "pack.bin", extract=True) == str(cache / folder)
    assert contents_of(cache / folder) == members

    (cache / folder / "mine.txt").write_bytes(b"3")
    (cache / folder / "two.txt").unlink()
    get_file(fname, server.url + "pack.bin", untar=True)
    assert contents_of(cache / folder) == {**members, "mine.txt": b"3"}
    assert len(server.asked) == 1


def test_a_link_within_an_archive_becomes_a_copy(server):
    server.files["a"] = tar_of({"one": TEXT, "two": (tarfile.SYMTYPE, "one")})
    folder = Path(get_file("a", server.url + "a", extract=True))
    assert contents_of(folder) == {"one": TEXT, "two": TEXT}
    assert not (folder / "two").is_symlink()


BAD_ARCHIVES = {
    "parent in tar": (lambda outside: tar_of({"ok": TEXT, "../../../x": TEXT}), "outside"),
    "parent in zip": (lambda outside: zip_of({"ok": TEXT, "a\\..\\..\\x": TEXT}), "outside"),
    "absolute": (lambda outside: zip_of({f"{outside}/x": TEXT}), "outside"),
    "symlink": (lambda outside: tar_of({"a": (tarfile.SYMTYPE, outside), "a/x": TEXT}), "neither"),
    "hard link": (lambda outside: tar_of({"a": (tarfile.LNKTYPE, f"{outside}/x")}), "neither"),
    "link loop": (lambda outside: tar_of({"a": (tarfile.SYMTYPE, "a")}), "neither"),
    "pipe": (lambda outside: tar_of({"a": (tarfile.FIFOTYPE, "")}), "neither"),
    "damaged": (lambda outside: zip_of({"a": TEXT}).replace(TEXT, TEXT.upper()), "CRC"),
    "damaged tar": (lambda outside: tar_of({"a": TEXT})[:-8] + bytes(8), "CRC"),
    "a page": (lambda outside: b"<html>Sign in</html>", "not a tar or zip archive"),
    "cut": (lambda outside: tar_of({"a": TEXT})[:30], "could not unpack"),
}


@pytest.mark.parametrize("name", BAD_ARCHIVES)
def test_a_bad_archive_unpacks_nothing(server, tmp_path, name):
    make, cause = BAD_ARCHIVES[name]
    server.files["a"] = make(str(tmp_path))
    with pytest.raises(DataFileError, match=cause):
        get_file("a", server.url + "a", extract=True)
    assert list(contents_of(tmp_path)) == ["home/datasets/a_archive"]


@pytest.mark.parametrize(
    "bad",
    [{"fname": "../a"}, {"origin": None}, {"hash_algorithm": "crc"}, {"archive_format": "7z"}],
)
def test_bad_arguments_are_named_before_any_request(server, bad):
    with pytest.raises(ArgumentError, match=next(iter(bad))):
        get_file(**{"origin": server.url + "a", **bad})
    assert server.asked == []


def test_two_urls_with_one_name_each_keep_their_file(server, cache):
    server.files = {"train/a.csv": b"train", "test/a.csv": b"test", "mirror/a.csv": b"train"}
    for _ in range(2):
        paths = [get_file(origin=f"{server.url}{part}/a.csv") for part in ("train", "test")]
        assert [Path(path).read_bytes() for path in paths] == [b"train", b"test"]
    checksum = hashlib.md5(b"train").hexdigest()
    assert get_file(origin=server.url + "mirror/a.csv", file_hash=checksum) == str(cache / "a.csv")
    assert len(server.asked) == 2


def test_archives_with_one_stem_each_keep_their_folder(server):
    server.files = {name: zip_of({name: TEXT}) for name in ("set.train.zip", "set.test.zip")}
    folders = {name: get_file(name, server.url + name, extract=True) for name in server.files}
    assert all(list(contents_of(folder)) == [name] for name, folder in folders.items())


def test_a_file_that_was_put_in_the_cache_is_used(server, cache):
    cache.mkdir(parents=True)
    (cache / "a.csv").write_bytes(TEXT)
    assert get_file(origin=server.url + "a.csv") == str(cache / "a.csv") and not server.asked


def test_edits_last_until_the_archive_changes_and_are_then_set_aside(server, cache):
    server.files["a"] = zip_of({"old/x": TEXT, "labels": b"raw"})
    folder = Path(get_file("a", server.url + "a", extract=True))
    (folder / "labels").write_bytes(b"corrected")
    (folder / "mine").write_bytes(TEXT)
    for force in (False, True):
        get_file("a", server.url + "a", extract=True, force_download=force)
        assert (folder / "labels").read_bytes() == b"corrected"
    server.files["a"] = zip_of({"labels": b"new"})
    with pytest.warns(LayerkitWarning, match="edited"):
        get_file("a", server.url + "a", extract=True, force_download=True)
    assert sorted(path.name for path in folder.iterdir()) == ["labels", "mine"]
    assert (folder / "labels").read_bytes() == b"new"
    assert contents_of(*cache.glob("a_edited_*")) == {"labels": b"corrected"}


@pytest.mark.parametrize(
    ("status", "headers", "body", "cause"),
    [
        (202, {}, b"", "202"),
        (206, {}, TEXT[:3], "206"),
        (200, {}, b"", "empty"),
        (200, {"Content-Encoding": "br"}, TEXT, "Content-Encoding"),
        (200, {"Content-Encoding": "gzip"}, gzip.compress(TEXT, mtime=0)[:-9], "ended"),
        (200, {"Content-Type": "text/html"}, b"<!DOCTYPE html>Sign in", "web page"),
    ],
)
def test_a_reply_that_is_not_the_file_is_not_kept(server, cache, status, headers, body, cause):
    server.status, server.extra_headers, server.files["a.csv"] = status, headers, body
    with pytest.raises(DataFileError, match=cause):
        get_file(origin=server.url + "a.csv")
    assert list(cache.iterdir()) == []


def test_compression_for_the_transfer_is_undone(server):
    server.extra_headers = {"Content-Encoding": "gzip"}
    server.files = dict.fromkeys(["a.csv", "a.csv.gz"], gzip.compress(TEXT, mtime=0))
    assert Path(get_file(origin=server.url + "a.csv", file_hash=MD5)).read_bytes() == TEXT
    assert gzip.decompress(Path(get_file(origin=server.url + "a.csv.gz")).read_bytes()) == TEXT


PLAIN_TAR = gzip.decompress(tar_of(dict.fromkeys("abc", TEXT)))


@pytest.mark.parametrize(
    "damaged",
    [
        PLAIN_TAR[:1024] + b"?" + PLAIN_TAR[1025:],
        PLAIN_TAR[:1024] + bytes(512) + PLAIN_TAR[1536:],
        PLAIN_TAR[:1024],
        PLAIN_TAR[:1100],
    ],
    ids=["a changed header", "a blank header", "cut between members", "cut in a header"],
)
def test_half_an_archive_is_refused_and_fetched_again(server, damaged):
    server.files["a"] = damaged
    with pytest.raises(DataFileError, match="could not unpack"):
        get_file("a", server.url + "a", extract=True)
    server.files["a"] = PLAIN_TAR
    assert sorted(contents_of(get_file("a", server.url + "a", extract=True))) == ["a", "b", "c"]


def test_folders_as_other_systems_write_them(server):
    server.files["a"] = zip_of({"/": b"", "pets\\cat\\": b"", "pets\\cat\\1": TEXT, "./2": TEXT})
    folder = get_file("a", server.url + "a", extract=True)
    assert contents_of(folder) == {"pets/cat/1": TEXT, "2": TEXT}


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_an_archive_past_a_limit_is_refused(server, monkeypatch, pack):
    for name, value in {"FREE_BYTES": 99, "BYTES_PER_BYTE": 0, "FREE_MEMBERS": 2}.items():
        monkeypatch.setattr(archives, name, value)
    monkeypatch.setattr(archives, "BYTES_PER_MEMBER", 10**6)
    server.files = {"bytes": pack({"a": bytes(100)}), "members": pack(dict.fromkeys("abc", b"1"))}
    for name in server.files:
        with pytest.raises(DataFileError, match=rf"more than \d+ {name}"):
            get_file(name, server.url + name, extract=True)


def test_progress_needs_only_write_and_flush(server, monkeypatch):
    monkeypatch.setattr(progress_bar, "perf_counter", itertools.count(step=60).__next__)  # slow
    server.files["a"], stream = TEXT, mock.Mock(spec=["write", "flush"])
    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
        get_file(origin=server.url + "a")
        Progbar(1).update(1)
    written = str(stream.write.call_args_list)
    assert "Downloading a" in written and "1/1" in written
