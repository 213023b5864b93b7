"""Measure every built-in method, and publish the leaderboard and the papers' reproduction into this folder.

The full results stay in ``results/leaderboard`` and ``results/paper``, so a second call measures only what
has changed. Times are wall times: keep the machine quiet.
"""

from importlib.util import find_spec
from pathlib import Path

import segbench

HERE = Path(__file__).parent
WORK = HERE.parent / "results"
LEAVES = [f"leaves:tier={tier}" for tier in ("paper", "easy", "medium", "hard", "extreme")]
DATASETS = [
    *LEAVES,
    *("leaves-noise:cases=3", "leaves-occlusion:templates=10", "davis", "oxford"),
    *("deform", "deform-colour", "mpeg7", "middlebury", "sintel", "kitti"),
    *("digits", "usps"),
]


def main() -> None:
    datasets = [segbench.open_dataset(name) for name in DATASETS]  # a missing one stops this at once
    out = WORK / "leaderboard"
    segbench.run(datasets, {info.name for info in segbench.available().methods}, out=out, report=False)
    if find_spec("torch") and find_spec("transformers"):
        segbench.run([*LEAVES, "davis"], HERE.parent / "methods" / "dinov2.py", out=out, report=False)
    else:
        print("dinov2 is not measured: it needs the extra `deep`.")
    segbench.report(out, HERE, publish=True)
    print(segbench.paper(out=WORK / "paper", publish=HERE / "paper"))


if __name__ == "__main__":
    main()
