import io
import random
import stat
import tarfile
import zipfile

import pytest

from segbench import InputError
from segbench.formats import archives
from segbench.formats.archives import unpack


def zipped(path, name, content=b"text", link=False):
    with zipfile.ZipFile(path, "w") as archive:
        item = zipfile.ZipInfo(name)
        item.external_attr = (stat.S_IFLNK if link else stat.S_IFREG) << 16
        archive.writestr(item, content)
    return path


def tarred(path, name, content=b"text", link=False):
    with tarfile.open(path, "w:gz") as archive:
        item = tarfile.TarInfo(name)
        item.size, item.type = (0, tarfile.SYMTYPE) if link else (len(content), tarfile.REGTYPE)
        archive.addfile(item, io.BytesIO(content))
    return path


@pytest.fixture(params=[zipped, tarred])
def pack(request, tmp_path):
    return lambda *arguments, **options: request.param(tmp_path / "archive", *arguments, **options)


@pytest.mark.parametrize("name", ["car(G)/a b.txt", "./car(G)/a b.txt", "car(G)\\a b.txt"])
def test_files_keep_their_folders(pack, tmp_path, name):
    unpack(pack(name), tmp_path / "out")
    assert (tmp_path / "out/car(G)/a b.txt").read_bytes() == b"text"


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{}/escaped"])
def test_nothing_is_written_outside(pack, tmp_path, name):
    with pytest.raises(InputError, match="outside"):
        unpack(pack(name.format(tmp_path)), tmp_path / "out")
    assert [file.name for file in tmp_path.iterdir()] == ["archive"]


def test_links_are_refused(pack, tmp_path):
    with pytest.raises(InputError, match="a link"):
        unpack(pack("a", b"..", link=True), tmp_path / "out")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ENTRIES"])
def test_limits_apply_before_writing(pack, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 0)
    with pytest.raises(InputError, match="holds more than"):
        unpack(pack("a"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:-40], lambda whole: whole[:500] + b"????" + whole[504:]]
)
def test_damage_is_noticed(pack, tmp_path, damage):
    archive = pack("a", random.Random(0).randbytes(50_000))
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(InputError, match="archive"):
        unpack(archive, tmp_path / "out")
