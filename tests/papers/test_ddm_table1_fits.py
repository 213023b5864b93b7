import pandas as pd

from segbench.papers.ddm import silhouettes
from segbench.papers.ddm.published import METHODS, TABLE_1
from segbench.papers.study import Study
from segbench.reports.render.files import Files


def test_table_1_fits_a_page_with_all_its_groups(tmp_path, assert_fit):
    rows = [
        (group, ("articulated", "elastic")[number % 2], method, 0.888)
        for number, group in enumerate(list(TABLE_1)[:25])
        for method in [*METHODS, "truth"]
    ]
    scores = pd.DataFrame(rows, columns=["group", "family", "method", "matching_ratio"])
    study = Study(Files(tmp_path, "ddm"), None)
    exhibits = silhouettes._by_group(study, scores), silhouettes._papers_table(study)
    assert_fit(tmp_path / f"{exhibit.stem}.tex" for exhibit in exhibits)
