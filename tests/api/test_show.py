import random
import shutil

import numpy as np
import pytest
from PIL import Image

import segbench
from segbench import InputError, show
from segbench.cli import main
from segbench.formats.images import write_image
from segbench.imaging.drawing import PREDICTION, TRUTH

WIDTHS = {"a": 10, "b": 14, "c": 22, "d": 30}


def box(width):
    return np.pad(np.ones((12, width), bool), ((10, 10), (4, 36 - width)))


@segbench.method("segmentation")
def exact(template, mask, image):
    return image[..., 0] > 0.5


@segbench.method("segmentation")
def fussy(template, mask, image):
    if image[..., 0].sum() == 12 * 14:
        raise ValueError("not this one")
    return np.zeros(image.shape[:2], bool)


@pytest.fixture
def results(tmp_path, run_here):
    for name, width in {"template": 10, **WIDTHS}.items():
        for file in (name, "template_mask") if name == "template" else (f"images/{name}", f"masks/{name}"):
            write_image(tmp_path / f"data/boxes/g/{file}.png", box(width))
    return run_here(tmp_path / "data/boxes", [exact, fussy, "copy-mask"])


def texts(shown):
    return [text.get_text() for text in shown.figure.axes[0].texts]


def test_cases_by_name_as_the_worst_and_by_loss(results):
    assert show(results, "boxes", cases=["g/c", "a"]).cases == ["g/c", "g/a"]
    assert show(results, "boxes", methods=["copy-mask", "exact"], worst=2).cases == ["g/d", "g/c"]
    losing = show(results, "boxes", methods="fussy", loses_to="copy-mask", worst=2)
    assert (losing.cases, losing.methods) == (["g/a", "g/b"], ["fussy", "copy-mask"])
    assert show(results, "boxes", methods="copy-mask", loses_to="exact", worst=9).cases == [
        "g/d",
        "g/c",
        "g/b",
    ]
    with pytest.raises(InputError, match="exact loses to fussy on no case"):
        show(results, "boxes", methods="exact", loses_to="fussy")


def test_captions_and_both_outlines_where_they_coincide(results):
    shown = show(results, "boxes", cases=["b", "c"], names={"exact": "$Ours$"})
    words = " ".join(texts(shown))
    assert all(text in words for text in (r"\$Ours\$", "0.714", "failed (error)", "no match"))
    pixels = show(results, "boxes", cases="c", methods="exact").figure.axes[0].images[-1].get_array()
    assert all((pixels == colour).all(axis=2).sum() > 100 for colour in (TRUTH, PREDICTION))
    assert "data:image/png" in shown._repr_html_()


def test_methods_that_do_not_fit_go_on_below(results):
    shown = show(results, "boxes", cases="a", width=130)
    lefts = [image.get_extent()[0] for image in shown.figure.axes[0].images]
    assert len(lefts) == 5 and lefts[3:] == lefts[:2] and {"exact", "fussy", "copy-mask"} < set(texts(shown))


def test_the_files_are_for_print_and_repeatable(results, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["show", str(results.folder), str(tmp_path / "data/boxes"), "-o", str(tmp_path / "f/x.PNG")])
    with Image.open(tmp_path / "f/x.PNG") as picture:
        assert picture.width == pytest.approx(330 / 72.27 * 400, abs=2)
    files = [show(results, "boxes", tmp_path / name).file.read_bytes() for name in ("a.pdf", "b.pdf")]
    assert files[0] == files[1] and files[0].startswith(b"%PDF")


def test_data_that_has_moved_or_changed(results, tmp_path):
    shutil.move(tmp_path / "data/boxes", moved := tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"no longer at .*--data"):
        show(results, "boxes")
    assert show(results, "boxes", data=moved, cases="a").cases == ["g/a"]
    for file, part in (("masks/a", "the truth of g/a"), ("template", "the inputs and truth of g/a")):
        write_image(moved / f"g/{file}.png", box(11))
        with pytest.raises(InputError, match=part):
            show(results, "boxes", data=moved, cases="a")
    for file in moved.glob("g/*/d.png"):
        file.unlink()
    with pytest.raises(InputError, match="no longer has the case g/d"):
        show(results, "boxes", data=moved, cases="d")


def test_pruned_and_published_folders_say_so(results, tmp_path):
    segbench.report(results.folder, tmp_path / "public", publish=True)
    segbench.prune(results.folder, predictions=True)
    for folder in (results.folder, tmp_path / "public"):
        with pytest.raises(InputError, match="pruned, or the folder is a published one"):
            show(folder, "boxes")


def test_a_datasets_code_runs_only_if_it_is_named(run_here, write):
    source = """
        import numpy as np
        import segbench

        @segbench.dataset("matching")
        def made(*, size=8):
            yield {"reference": np.eye(size), "target": np.eye(size), "truth": np.zeros((size, size, 2))}
        """
    file = write("made.py", source)
    results = run_here(f"{file}:size=12", "identity")
    with pytest.raises(InputError, match=r"--data .*made\.py"):
        show(results, "made:size=12")
    assert show(results, "made:size=12", data=str(file)).cases == show(results, f"{file}:size=12").cases


def test_views_of_a_flow_and_the_score_of_the_seed_that_is_drawn(run_here):
    def noise(reference, target):
        return np.full((*reference.shape, 2), random.uniform(1, 9))

    results = run_here("deform:size=40", noise, limit=1, seeds=2)
    shown = show(results, "deform:split=test,size=40", views=["error", "lattice"])
    assert {"error", "lattice", f"{results.by_seed['epe'].iloc[0]:.2f}"} < set(texts(shown))
    assert show(results, "deform:size=40").figure.get_figheight() * 72.27 <= 500
    with pytest.raises(InputError, match="Choose from: warped, lattice, error"):
        show(results, "deform:size=40", views="masks")


def test_mistaken_digits(run_here):
    results = run_here("digits", "euclidean")
    wrong = results.scores.query("error == 1").iloc[0]
    shown = show(results, "digits", worst=1)
    assert shown.cases == [f"{wrong['group']}/{wrong['case']}"]
    assert results.details.at[wrong.name, "label"] in texts(shown)
