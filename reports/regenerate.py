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
#: The methods that are too slow on a CPU for every dataset, and the datasets that each runs on.
ONLY_ON = {"sam2": [*LEAVES, "davis"], "persam": ["davis"]}
#: Never run with its published weights.
LEFT_OUT = {"raft"}
#: What runs on MNIST, where a method takes minutes.
ON_MNIST = ["euclidean", "idm:k=3", "hmdm:k=3", "ddm:k=3", "hmdm-ridge", "cnn", "cnn:steps=12000"]


def main() -> None:
    out = WORK / "leaderboard"
    names = {info.name for info in segbench.available().methods} - LEFT_OUT
    segbench.run(DATASETS, names - ONLY_ON.keys(), out=out, report=False)
    for name, datasets in ONLY_ON.items():
        segbench.run(datasets, name, out=out, report=False)
    segbench.run("mnist", ON_MNIST, out=out, report=False, timeout=3600)
    segbench.report(out, HERE, publish=True)
    print(segbench.paper(out=WORK / "reproduction", publish=HERE / "paper"))


if __name__ == "__main__":
    try:
        main()
    except segbench.InputError as error:
        raise SystemExit(error) from None
