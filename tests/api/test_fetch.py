"""``fetch``, against a server on loopback. The ``served`` fixture redirects every set to it."""

import fcntl
import io
import os
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from segbench import InputError, fetch, open_dataset
from segbench.cli import main
from segbench.datasets import downloads
from segbench.datasets.oxford import SCENES
from segbench.datasets.sources import RemoteFile, checksum, sources
from segbench.formats.flow import write_flow

REAL = dict(sources())


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        content = source.read()
        output.write(content[: len(content) // 2] if "?cut" in self.path else content)

    def translate_path(self, path):
        return super().translate_path(path.replace("/?cut", ""))

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The folder that stands in for every real address."""
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name, source in REAL.items():
            url = f"http://127.0.0.1:{server.server_port}" if source.url else ""
            monkeypatch.setitem(sources(), name, replace(source, url=url))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SEGBENCH_DATA", raising=False)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        yield folder
        server.shutdown()


def content(name, scratch):
    """A small file of the kind that its name says."""
    file = scratch / name.rpartition("/")[2]
    if file.suffix == ".flo" or "/flow_" in name:
        write_flow(file, np.ones((20, 30, 2), np.float32))
    elif file.suffix == ".mat":
        outline = {"box_coord": [1, 9, 1, 9], "obj_contour": [[0, 9, 9], [0, 0, 9]]}
        savemat(file, {"pts_coord": np.arange(1.0, 21).reshape(2, 10), **outline})
    elif file.name.startswith("H"):
        np.savetxt(file, np.eye(3))
    elif file.suffix == ".txt":
        file.write_text("0" if "flip" in name else "goat")
    else:
        Image.fromarray(np.pad(np.full((6, 10), 255, np.uint8), ((7, 7), (10, 10)))).save(file)
    return file.read_bytes()


def packed(name, members, scratch):
    """An archive of the named files. A dict among them holds further archives."""
    files = {}
    for member in members:
        inner = member.items() if isinstance(member, dict) else ()
        files |= {key: packed(key, value, scratch) for key, value in inner} or {
            member: content(member, scratch)
        }
    stream = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(stream, "w") as archive:
            for key, value in files.items():
                archive.writestr(key, value)
    else:
        with tarfile.open(fileobj=stream, mode="w:gz" if name.endswith(".gz") else "w") as archive:
            for key, value in files.items():
                item = tarfile.TarInfo(key)
                item.size = len(value)
                archive.addfile(item, io.BytesIO(value))
    return stream.getvalue()


def each(patterns, *values):
    return [pattern.format(value) for pattern in patterns.split() for value in values]


def davis(lists):
    frames = "DAVIS/JPEGImages/480p/goat/0000{}.jpg DAVIS/Annotations/480p/goat/0000{}.png"
    return [[*each(frames, 0, 1, 2), f"DAVIS/ImageSets/{lists}/val.txt"]]


def kitti(frames):
    pictures = each(f"training/{frames}/000000_1{{}}.png testing/{frames}/000000_1{{}}.png", 0, 1)
    return [pictures + each("training/flow_{}/000000_10.png", "occ", "noc")]


#: For each set, the members of each of its archives, laid out as in the real ones.
IMITATIONS = {
    "caltech101": [
        [
            {
                "caltech-101/101_ObjectCategories.tar.gz": each(
                    "101_ObjectCategories/cup/image_000{}.jpg", 1, 2
                ),
                "caltech-101/Annotations.tar": each("Annotations/cup/annotation_000{}.mat", 1, 2),
            },
            "__MACOSX/caltech-101/._Annotations.txt",
        ]
    ],
    "davis": davis("2016"),
    "davis2016": davis("480p"),
    "fss1000": [each("fewshot_data/bus/{}.jpg fewshot_data/bus/{}.png", 1, 2)],
    "hpatches": [
        each(
            "hpatches-sequences-release/v_a/{}", *each("{}.ppm", *range(1, 7)), *each("H_1_{}", *range(2, 7))
        )
    ],
    "kitti": kitti("image_2"),
    "kitti2012": kitti("colored_0"),
    "middlebury": [each("other-data/Venus/frame1{}.png", 0, 1), ["other-gt-flow/Venus/flow10.flo"]],
    "mpeg7": [each("original/bird-{}.gif", 1, 2)],
    "oxford": [["img1.ppm", "img2.ppm", "H1to2p"]] * len(SCENES),
    "perseg": [each("data/Images/cat/0{}.jpg data/Annotations/cat/0{}.png", 0, 1)],
    "pf-willow": [each("PF-dataset/car(G)/{}.png PF-dataset/car(G)/{}.mat", "a", "b")],
    "sintel": [
        [
            *each("training/clean/cave/frame_000{}.png test/clean/wall/frame_000{}.png", 1, 2),
            *each("training/{}/cave/frame_0001.png", "occlusions", "invalid", "flow_viz"),
            "training/flow/cave/frame_0001.flo",
        ]
    ],
    "tss": [
        each("TSS_CVPR2016/JODS/car/{}", *each("image{}.png mask{}.png flow{}.flo", 1, 2), "flip_gt.txt")
    ],
}


@pytest.fixture
def imitate(served, tmp_path):
    """Serves a set's imitation, with its checksums in place of the real ones."""

    def imitate(name):
        files = {}
        for (file, remote), members in zip(REAL[name].files.items(), IMITATIONS[name], strict=True):
            size = (served / file).write_bytes(packed(file, members, tmp_path))
            files[file] = RemoteFile(size, remote.checksum and checksum(served / file, "md5"), remote.into)
        sources()[name] = replace(sources()[name], files=files)
        return served / next(iter(files))

    return imitate


@pytest.mark.parametrize("name", [name for name, source in REAL.items() if source.holds])
def test_each_loader_finds_by_name_what_is_unpacked(imitate, name):
    archive = imitate(name)
    with pytest.raises(InputError, match="segbench fetch"):
        open_dataset(spec := {"davis2016": "davis", "kitti2012": "kitti:year=2012"}.get(name, name))
    asked = {"davis2016": "davis:year=2016", "davis": "davis:year=2017"}.get(name, spec)
    assert fetch(asked, archive=archive if REAL[name].page else None).name == name
    dataset = open_dataset(spec)
    assert dataset.benchmark.subset and dataset.cases[0].load().query.size


@pytest.mark.parametrize("name", ["usps", "mnist", "mpeg7"])
def test_the_real_files_make_the_whole_benchmark(data, served, name):
    for file in REAL[name].files:
        (served / file).symlink_to(data / name / file)
    place = fetch(name)
    shutil.rmtree(served)
    assert fetch(name) == place and not open_dataset(name).benchmark.subset


def test_fetching_again_restores_only_what_has_gone(imitate, served):
    archive = imitate("mpeg7")
    place = fetch("mpeg7")
    archive.rename(served / "moved")
    assert fetch("mpeg7") == place
    (place / "original/bird-1.gif").unlink()
    (place / "original/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="404"):
        fetch("mpeg7")
    fetch("mpeg7", archive=served / "moved")
    assert sorted(file.name for file in (place / "original").iterdir()) == [
        "bird-1.gif",
        "bird-2.gif",
        "notes.txt",
    ]


@pytest.mark.parametrize(
    ("name", "wrong", "cause"),
    [
        ("oxford", b"a login page", "not the published file"),
        ("oxford", bytes(10**5), "larger than"),
        ("middlebury", b"a login page", "http.* not a whole zip"),
        ("middlebury", None, "holds no other-gt-flow"),
    ],
    ids=["checksum", "size", "page", "another set"],
)
def test_a_wrong_last_file_leaves_nothing(imitate, served, tmp_path, name, wrong, cause):
    first = imitate(name)
    (served / list(REAL[name].files)[-1]).write_bytes(wrong or first.read_bytes())
    with pytest.raises(InputError, match=cause):
        fetch(name)
    assert not any((tmp_path / "cache").iterdir())


def test_an_interrupted_fetch_leaves_nothing(imitate, tmp_path, monkeypatch):
    imitate("pf-willow")
    with pytest.raises(InputError, match="cannot fetch"):
        fetch("pf-willow", url=f"{sources()['pf-willow'].url}/?cut")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(downloads, "_finish_unpacking", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch("pf-willow")
    assert not any((tmp_path / "cache").iterdir())


def test_what_a_killed_fetch_left_is_cleared_but_a_running_one_is_not(imitate, tmp_path, write):
    imitate("pf-willow")
    left = write("cache/.pf-willow.fetching/work/ready/stale.txt", "")
    handle = os.open(tmp_path / "cache/.pf-willow.fetching", os.O_RDONLY)
    fcntl.flock(handle, fcntl.LOCK_EX)
    with pytest.raises(InputError, match="another fetch"):
        fetch("pf-willow")
    assert left.exists()
    os.close(handle)
    fetch("pf-willow")
    assert not any(tmp_path.rglob("stale.txt"))


def test_a_folder_of_other_files_is_left_alone(imitate, tmp_path, write):
    imitate("pf-willow")
    with pytest.raises(InputError, match="new or empty"):
        fetch("pf-willow", write("mine/notes.txt", "").parent)
    (tmp_path / "empty").mkdir()
    assert sorted(entry.name for entry in fetch("pf-willow", tmp_path / "empty").iterdir()) == [
        ".fetched.json",
        "PF-dataset",
    ]


def test_the_command_shows_the_terms_before_anything_else(imitate, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fetch", "tss"])
    told = capsys.readouterr().err
    assert told.index("Research use only") < told.index("github.com/t-taniai") < told.index("--archive FILE")
    with pytest.raises(SystemExit, match="0"):
        main(["fetch", "tss", "--archive", str(imitate("tss"))])
    assert "tss is in" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("digits", {}, "no download"),
        ("weizmann", {}, "path=DIR"),
        ("usps:path=here", {}, "-o DIR"),
        ("ups", {}, "'usps'"),
        ("tss", {"archive": "absent.zip"}, "no such file"),
        ("oxford", {"archive": __file__}, "several files"),
    ],
)
def test_wrong_calls(name, options, cause):
    with pytest.raises(InputError, match=cause):
        fetch(name, **options)
