import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from segbench import InputError, fetch
from segbench.datasets.downloads import SOURCES, Source

REAL_FILES = SOURCES["usps"].files


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """Stands in for the real address, on loopback."""
    folder = tmp_path / "served"
    folder.mkdir()
    (folder / "a.gz").write_bytes(b"digits")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        files = {"a.gz": hashlib.sha256(b"digits").hexdigest()}
        monkeypatch.setitem(SOURCES, "usps", Source(f"http://127.0.0.1:{server.server_port}", files))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        yield folder
        server.shutdown()


def test_files_are_fetched_once(served, tmp_path):
    assert fetch("usps") == tmp_path / "cache/usps"
    (served / "a.gz").unlink()
    assert (fetch("usps") / "a.gz").read_bytes() == b"digits"
    with pytest.raises(InputError, match="404"):
        fetch("usps", tmp_path / "elsewhere")


def test_a_wrong_checksum_leaves_no_file(served, tmp_path):
    (served / "a.gz").write_bytes(b"a login page")
    with pytest.raises(InputError, match="SHA256"):
        fetch("usps")
    assert not any((tmp_path / "cache/usps").iterdir())


@pytest.mark.parametrize(
    ("name", "cause"), [("digits", "no download"), ("davis", "path=DIR"), ("ups", "'usps'")]
)
def test_other_names(name, cause):
    with pytest.raises(InputError, match=cause):
        fetch(name)


def test_the_checksums_are_those_of_the_real_files(data):
    for name, digest in REAL_FILES.items():
        assert hashlib.sha256((data / "usps" / name).read_bytes()).hexdigest() == digest
