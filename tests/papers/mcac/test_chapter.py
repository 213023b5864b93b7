import numpy as np
import pytest

import segbench
from segbench.methods.segmentation.global_search import gs_chan_vese
from segbench.metrics.segmentation import jaccard
from segbench.papers.mcac.shape_methods import normalised_hausdorff
from segbench.papers.mcac.stand_ins import batch_cases, search_cases
from segbench.papers.study import Exhibit, Verdict


def test_normalised_hausdorff_by_hand():
    assert normalised_hausdorff(np.array([[0, 0], [4, 0]]), np.array([[0, 0], [4, 3]])) == pytest.approx(
        3 / 5
    )


def test_the_search_cases_hold_the_whole_leaf_in_a_pose_that_is_searched():
    for case in search_cases(3).cases:
        sample = case.load()
        assert sample.truth.sum() == pytest.approx(sample.support[1].sum(), rel=0.01)
        if case.group == "plain":
            assert jaccard(sample.truth, gs_chan_vese(*sample.support, sample.query)[0]) > 0.96


def test_the_far_camera_only_foreshortens():
    sample = next(iter(batch_cases(1, [60]).cases)).load()
    assert sample.truth.sum() == pytest.approx(sample.support[1].sum() / 2, rel=0.02)


def test_the_quick_chapter_has_every_figure_and_judges_by_the_scores(tmp_path, assert_fit):
    made = segbench.paper(
        "mcac", out=tmp_path, publish=tmp_path / "public", quick=True, isolate=False, progress=False
    )
    chapter = made.chapters["mcac"]
    assert made.failures.empty
    exhibits = [exhibit for exhibit in chapter.exhibits if isinstance(exhibit, Exhibit)]
    figures = {exhibit.stem.removeprefix("plots/mcac-fig") for exhibit in exhibits}
    assert {"09", "10", "11", "12", "13", "14-17", "18-20", "21", "22", "23", "25", "26", "27"} <= figures
    for exhibit in (exhibit for exhibit in exhibits if exhibit.stem):
        assert (tmp_path / f"{exhibit.stem}.{'csv' if exhibit.table else 'pdf'}").is_file()
    assert all(claim.exhibit and claim.paper for claim in chapter.claims)
    verdicts = {claim.where: claim.verdict for claim in chapter.claims}
    assert verdicts["Fig. 12-13"] == Verdict.REPRODUCED
    # Other pictures than the paper's; and too few of them for a significant difference.
    assert (verdicts["Table 2"], verdicts["Fig. 25"]) == (Verdict.NOT_COMPARABLE, Verdict.INCONCLUSIVE)
    published = segbench.load_results(tmp_path / "public").scores
    kept = [
        "initial_jaccard",
        "matching_seconds",
        "last_error",
        "shape_fit",
        "nhd",
        "late_jaccard",
        "movement",
    ]
    assert published[kept].notna().any().all()
    assert_fit(tmp_path.glob("tables/*.tex"))
