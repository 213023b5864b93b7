"""Measure every built-in method, and publish the leaderboard and the papers' reproduction into this folder.

The full results stay in ``results/leaderboard`` and ``results/reproduction``, so a second call measures only
what has changed. Times are wall times: keep the machine quiet.
"""

from pathlib import Path

import segbench

HERE = Path(__file__).parent
WORK = HERE.parent / "results"
LEAVES = [f"leaves:tier={tier}" for tier in ("paper", "easy", "medium", "hard", "extreme")]
DATASETS = [
    *LEAVES,
    *("leaves-noise:cases=3", "leaves-occlusion:templates=12", "davis", "oxford"),
    *("deform", "deform-colour", "mpeg7", "middlebury", "sintel", "kitti"),
    *("digits", "usps"),
]
#: The files in ``methods/`` that stand on the leaderboard, and the datasets that each runs on.
DROP_INS = {"dinov2.py": [*LEAVES, "davis"]}


def main() -> None:
    out = WORK / "leaderboard"
    for file, datasets in DROP_INS.items():
        segbench.run(datasets, HERE.parent / "methods" / file, out=out, report=False)
    segbench.run(DATASETS, {info.name for info in segbench.available().methods}, out=out, report=False)
    segbench.report(out, HERE, publish=True)
    print(segbench.paper(out=WORK / "reproduction", publish=HERE / "paper"))


if __name__ == "__main__":
    try:
        main()
    except segbench.InputError as error:
        raise SystemExit(error) from None
