"""The frame round the papers' chapters, with a toy chapter in their place."""

import sys
from types import SimpleNamespace

import pytest

import segbench
from benchmarks.made_up import add_dataset
from segbench.papers.page import claims_table
from segbench.papers.study import Blame, Cause, Chapter, Claim, Verdict
from segbench.reports.render.files import Files
from segbench.reports.render.plots import boxplot, new_figure


def toy_chapter(name):
    def reproduce(study):
        scores = study.run("deform:size=40", "identity", limit=2 if study.quick else 3).scores
        figure, axes = new_figure(size=(3, 2))
        boxplot(axes, {"identity": scores["epe"]}, "Error")
        frame = scores.set_index("group")[["epe"]].assign(Printed=1.5)
        exhibits = [
            "Some <words>.",
            study.figure(f"{name}-box", figure, title="A figure"),
            study.figure(f"{name}-photo", figure, title="A photograph", real_pictures=True),
            study.departures("segmentation", "mcac"),
            study.table(f"{name}-scores", frame, title="A table", paper=["Printed"]),
        ]
        cause = Cause(Blame.DATA, "Other pairs are exact.", f"{name}-box")
        study.explain({"tier": "How hard a scene is."})
        claims = [
            Claim(
                "It is exact.",
                "Table 1",
                Verdict.of(scores["epe"].max() == 0),
                "Measured.",
                paper="Exact.",
                exhibit=f"{name}-scores",
                cause=cause,
            )
        ]
        return Chapter(name, "An introduction.", exhibits, claims)

    return SimpleNamespace(reproduce=reproduce)


@pytest.fixture
def paper(tmp_path, monkeypatch):
    for name in ("mcac", "ddm"):
        monkeypatch.setitem(sys.modules, f"segbench.papers.{name}", toy_chapter(name))
    return lambda *which, **options: segbench.paper(
        *which, out=tmp_path, isolate=False, progress=False, **options
    )


def test_the_page_shows_exhibits_and_verdicts(paper, tmp_path):
    result = paper(quick=True)
    page = result.page.read_text()
    for text in ("Only USPS", "quick form", "Printed (paper)", "Some &lt;words&gt;."):
        assert text in page
    assert "2 not reproduced" in result.text and "How hard a scene is." in page
    assert page.index('href="#ddm-claim-1"') < page.index('id="ddm-scores"') < page.index('id="ddm-claim-1"')
    assert "other data" in page and "Other pairs are exact." in page and "departs from its paper" in page
    assert (tmp_path / "tables/ddm-scores.csv").read_text().startswith("group,epe,Printed (paper)\n")
    assert "MCAC,Table 1,It is exact.,not reproduced" in (tmp_path / "tables/claims.csv").read_text()
    assert "not reproduced  It is exact." in result.text

    paper("ddm")
    assert (tmp_path / "plots/mcac-box.pdf").is_file()


def test_the_published_copy_has_the_page_and_the_scores(paper, tmp_path):
    result = paper("ddm", publish=tmp_path / "public")
    page = (tmp_path / "public/index.html").read_text()
    assert "plots/ddm-photo" in result.page.read_text() and "plots/ddm-photo" not in page
    assert "A photograph" in page and not list(tmp_path.glob("public/plots/ddm-photo*"))
    assert (tmp_path / "public/plots/ddm-box.png").is_file()
    published = segbench.load_results(tmp_path / "public")
    assert len(published.scores) == 3
    assert not published.pictures(published.scores.index)


def test_many_long_claims_fit_pages(tmp_path, assert_fit):
    words = "The active contour clearly improves a start of J 0.53 to 0.75, on leaves in clutter. "
    claim = Claim(
        words, "Section 5.8", Verdict.NOT_REPRODUCED, 4 * words, cause=Cause(Blame.SETTING, 4 * words)
    )
    Files(tmp_path).table("claims", claims_table({"mcac": Chapter("MCAC", "", [], [claim] * 60)}))
    assert_fit(tmp_path.glob("claims*.tex"))


def test_an_unknown_paper_is_refused(paper):
    with pytest.raises(segbench.InputError, match="Did you mean 'mcac'"):
        paper("mac")


def test_one_part_of_a_paper_runs_alone(tmp_path):
    with pytest.raises(segbench.InputError, match="Did you mean 'invariance'"):
        segbench.paper("mcac.invariants", out=tmp_path)
    made = segbench.paper("mcac.invariance", out=tmp_path, quick=True, isolate=False, progress=False)
    assert [claim.where for claim in made.chapters["mcac.invariance"].claims] == ["Fig. 12-13"]


def test_a_leaderboard_and_the_papers_link_to_each_other(paper, tmp_path):
    segbench.report(add_dataset(tmp_path / "site", {"a": [0, 1]}))
    paper("ddm", publish=tmp_path / "site/paper")
    assert 'href="../index.html"' in (tmp_path / "site/paper/index.html").read_text()
    assert 'href="../paper/index.html"' in (tmp_path / "site/pages/dataset.toy.html").read_text()
