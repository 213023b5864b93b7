from functools import partial
from typing import Literal

import pytest
from sklearn.neighbors import KNeighborsClassifier

import segbench
from segbench.plan.recipes import Variant, resolve
from tests.runner.toys import boxes, shades

SOURCE = """
    import segbench
    from helper import VALUE

    @segbench.method("segmentation")
    def {name}(template, mask, image):
        return mask, {{"value": VALUE}}
"""


def test_files_in_two_folders_keep_their_own_helpers(run, write, tmp_path):
    for value, name in enumerate(["one_a", "two"]):
        write(f"{name}/helper.py", f"VALUE = {value}")
        write(f"{name}/script.py", "raise SystemExit('never run')")
        write(f"{name}/main.py", SOURCE.format(name=name))
    results = run(boxes(1), [tmp_path / "one_a", tmp_path / "two" / "main.py"])
    assert dict(zip(results.scores["method"], results.extras()["value"], strict=True)) == {
        "one-a": 0,
        "two": 1,
    }


def test_an_installed_package_offers_a_method_through_an_entry_point(run, write, tmp_path, monkeypatch):
    write("site/helper.py", "VALUE = 7")
    write("site/their_package.py", SOURCE.format(name="theirs"))
    write("site/their_package-1.dist-info/METADATA", "Name: their-package\nVersion: 1")
    write(
        "site/their_package-1.dist-info/entry_points.txt",
        "[segbench.methods]\nplugged = their_package:theirs",
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    results = run(boxes(1), "plugged")
    assert (results.scores["method"].item(), results.extras()["value"].item()) == ("plugged", 7)


def test_an_estimator_is_a_method(run):
    results = run(shades(), KNeighborsClassifier(1))
    assert set(results.scores["method"]) == {"KNeighborsClassifier:n_neighbors=1"}
    assert results.scores["error"].sum() == 0
    assert run(shades(), KNeighborsClassifier(1)).computed == 0


def test_a_partial_is_named_by_its_settings():
    def my_flow(reference, target, *, smoothness=1.0):
        pass

    recipes = resolve([partial(my_flow, smoothness=2.5), my_flow, my_flow], ["matching"])
    assert [recipe.name for recipe in recipes] == ["my-flow", "my-flow:smoothness=2.5"]


def choosy(template, mask, image, *, how: "Literal['a', 'b']" = "a", step=abs):
    pass


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (partial(choosy, how="c"), "Choose from: a, b"),
        (partial(choosy, step="c"), "cannot be given as text"),
        (Variant(lambda template, mask, image, gain=1: mask, {"gain": 2}), "keyword-only"),
        ("sift-ransack", "Did you mean 'sift-ransac'"),
        ("sift-ransac:ration=1", "Did you mean 'ratio'"),
        ("sift-ransac:ratio=high", "must be a number"),
        ("tvl1", "is for matching"),
        ("absent.py", "no such"),
        (lambda image: image, r"takes \(template, mask, image\)"),
        ([lambda a, b, c: a, lambda a, b, c: b], "two different methods"),
        (5, "not a method"),
    ],
)
def test_wrong_methods_are_named(method, message):
    with pytest.raises(segbench.InputError, match=message):
        resolve(method, ["segmentation"])
