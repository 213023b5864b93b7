"""Random histories of ordinary work lose no outcome, and serve no score that a fresh run would not give."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import segbench
from segbench.store.database import reading
from tests.runner.toys import boxes, method_file

ANSWER = """(np.random.rand(*mask.shape) < 0.1) ^ np.roll(
        image[..., 1] > 0.5, {} + helper.BY + int(np.load(HERE / "w.npy")) + int(os.environ["BY"]), 0
    )"""


class Project:
    """A method with a helper, weights and a variable, and a dataset, each in one of a few states."""

    def __init__(self, root, monkeypatch):
        self.root, self.data, self.file, self.patch = root / "project", "data", "mine.py", monkeypatch
        self.state = dict.fromkeys(["code", "helper", "weights", "variable", "inputs", "truth", "away"], 0)

    def lay_out(self):
        def edit(index, image, truth):
            image[-1, -1, 2], truth[-1, -1] = (self.state[key] * (index == 1) for key in ("inputs", "truth"))

        method_file(self.root / self.file, ANSWER.format(self.state["code"]), "import helper")
        (self.root / "helper.py").write_text(f"BY = {self.state['helper']}")
        np.save(self.root / "w.npy", self.state["weights"])
        self.patch.setenv("BY", str(self.state["variable"]))
        shutil.rmtree(self.root / self.data, ignore_errors=True)
        segbench.export(boxes(4 if self.state["away"] else 6, edit=edit), self.root / self.data)

    def move(self, what):
        if what == "root":
            self.root = self.root.rename(f"{self.root}x")
        else:
            old = getattr(self, what)
            setattr(self, what, f"x{old}")
            (self.root / old).rename(self.root / f"x{old}")

    def run(self, out="results", **options):
        quiet = {"isolate": False, "report": False, "progress": False}
        return segbench.run(
            self.root / self.data, self.root / self.file, out=self.root / out, **quiet, **options
        )


def stored(folder):
    with reading(Path(folder)) as store:
        return set(store.query("SELECT * FROM outcomes LEFT JOIN predictions ON outcome = id"))


def by_case(results):
    return results.scores.set_index(["group", "case"])["jaccard"].to_dict()


@pytest.mark.parametrize("seed", range(4))
def test_a_random_history(seed, tmp_path, monkeypatch):
    choose, project = random.Random(seed), Project(tmp_path, monkeypatch)
    project.lay_out()
    project.run()
    outcomes, done, fresh, before = set(), set(), {}, [dict(project.state)]
    for step in range(14):
        match choose.choice(["edit", "edit", "undo", "move", "nothing"]):
            case "edit":
                project.state[choose.choice(list(project.state))] ^= 1
                project.lay_out()
            case "undo":
                project.state = dict(choose.choice(before))
                project.lay_out()
            case "move":
                project.move(choose.choice(["root", "data", "file"]))
        before.append(dict(project.state))
        options = {"seed": choose.choice([0, 0, 1]), "limit": choose.choice([None, None, 1, 3])}
        served = project.run(**options)

        state = (*project.state.values(), options["seed"])
        if state not in fresh:
            fresh[state] = by_case(project.run(f"fresh{step}", seed=options["seed"]))
        assert by_case(served).items() <= fresh[state].items()
        assert len(served.scores) == (options["limit"] or len(fresh[state]))
        assert outcomes <= (outcomes := stored(served.folder))

        method = tuple(project.state[key] for key in ("code", "helper", "weights", "variable"))
        asked = {(method, options["seed"], key) for key in served.details["inputs"]}
        done |= {((0, 0, 0, 0), 0, key) for key in first_inputs(served.folder)}
        assert served.computed == len(asked - done)
        done |= asked

        whole = segbench.load_results(served.folder)
        assert (
            list(whole.methods) == [(project.data, "mine")]
            and not whole.methods[project.data, "mine"].outdated
        )
        if options["limit"] is None and whole.methods[project.data, "mine"].seeds == (options["seed"],):
            assert by_case(whole) == fresh[state]


def first_inputs(folder):
    with reading(folder) as store:
        return [inputs for (inputs,) in store.query("SELECT inputs FROM outcomes WHERE run = 1")]
