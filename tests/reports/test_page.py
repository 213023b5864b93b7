"""The pages, in headless Chromium."""

import io
import re
from urllib.parse import unquote, urlparse

import numpy as np
import pytest
from PIL import Image

import segbench
from benchmarks.made_up import add_dataset

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, odd_names):
    folder, rng, image = tmp_path_factory.mktemp("page"), np.random.default_rng(0), io.BytesIO()
    Image.fromarray(rng.integers(0, 255, (100, 500), np.uint8)).save(image, "WEBP")
    methods = {name: list(rng.random(12)) for name in odd_names} | {"fragile": [odd_names[2], *[1] * 11]}
    options = {"groups": odd_names, "note": odd_names[2], "picture": lambda method, index: image.getvalue()}
    attributes = {"family": odd_names[:2] * 6, "__proto__": odd_names}
    add_dataset(folder, methods, name="../" + odd_names[2], attributes=attributes, **options)
    add_dataset(folder, {"<b>": [0, 1, "x"] * 4}, name=odd_names[4], task="recognition", **options)
    add_dataset(
        folder,
        {"one": [0.9, 0.1, 0.5, 0.7], "two": [0.2, 0.8, 0.5, 0.6], "three": [0.3, None, None, None]},
        attributes={"size": [10, 9, 2, 30], "shade": ["dark", "light", "dark", "dark"]},
        picture=lambda method, index: image.getvalue() if index < 2 else None,
    )
    segbench.report(folder)
    return folder


@pytest.fixture(scope="module")
def browser(program):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page(offline=True)
    tab.problems = []
    tab.on("pageerror", lambda error: tab.problems.append(error))
    tab.on("requestfailed", lambda request: tab.problems.append(request.url))
    return tab


@pytest.fixture
def visit(tab, folder):
    """Opens the first page whose name fits a pattern. No script may fail, and no file be missing."""

    def visit(pattern, state="", width=1366):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto("about:blank")
        tab.goto(f"{min(folder.rglob(pattern)).as_uri()}#{state}")
        return tab

    yield visit
    tab.emulate_media(media="null", color_scheme="light")
    problems, tab.problems = tab.problems, []
    assert not problems


ODD = "table-script*.html"
VIEWS = ["index.html", f"dataset.{ODD}", f"cases.{ODD}", f"compare.{ODD}", f"method.*.{ODD}", "method.rec*"]


def column(page, number):
    """The texts of a column of the cases, once the page has followed its address."""
    page.wait_for_function("state.toString() === new URLSearchParams(location.hash.slice(1)).toString()")
    return page.locator(f"#cases td:nth-child({number})").all_text_contents()


def test_names_stay_text(visit, odd_names):
    plain = {name.replace("\r", "") for name in odd_names}
    for pattern in ("index.html", f"dataset.{ODD}"):
        page = visit(pattern)
        assert plain <= set(page.locator(".name a").all_text_contents())
        assert page.locator("script").count() == 1
    assert page.locator(".failure .reason").all_text_contents() == [odd_names[2]]
    page = visit(f"cases.{ODD}")
    assert {*odd_names, "__proto__"} <= set(page.locator("#cases th").all_text_contents())
    for index, name in enumerate(odd_names[:7]):
        page.locator("#cases td:first-child a").nth(index).dispatch_event("click")
        column(page, 1)
        assert page.locator("#case-name").text_content() == f"{name}/{index:03d}"
    assert page.title().endswith("cases · segbench")


@pytest.mark.parametrize("pattern", VIEWS)
def test_a_view_links_to_what_exists_explains_its_terms_and_fits_a_phone(visit, folder, pattern):
    page = visit(pattern, width=390)
    page.evaluate("document.querySelectorAll('main details').forEach(part => part.open = true)")
    addresses = page.evaluate(
        "[...document.querySelectorAll('a, img')].map(a => a.href?.baseVal ?? a.href ?? a.src)"
    )
    files = {str(path) for path in folder.rglob("*")}
    for address in map(urlparse, addresses):
        assert address.scheme == "data" or not address.path or unquote(address.path) in files
    meanings = set(page.evaluate("[...document.querySelectorAll('abbr')].map(term => term.title)"))
    assert meanings and meanings <= set(page.locator("footer dd").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("pattern", VIEWS[:3])
def test_tables_fit_a4_and_plots_are_loaded(visit, pattern):
    page = visit(pattern)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 703
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(s => s.scrollWidth <= s.clientWidth)"
    )
    assert page.locator("main > details:not([open]), [loading]").count() == 0
    assert b"/Type /Page" in page.pdf(format="A4")


def test_on_a_phone_names_stay_in_view_and_the_menu_opens(visit):
    page = visit("dataset.toy.html", width=390)
    page.evaluate("document.querySelector('.scroll').scrollLeft = 500")
    assert 0 < page.locator(".leaderboard .name").first.bounding_box()["x"] < 100
    assert page.locator("body > nav").bounding_box()["height"] < 60
    page.get_by_text("Methods", exact=True).click()
    page.locator(".menu").get_by_role("link", name="fragile").click()
    page.wait_for_url(re.compile("method.segmentation.fragile.html$"))


def test_dark_mode_is_dark_but_not_on_paper(visit):
    page, colour = visit("index.html"), "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert max(map(int, re.findall(r"\d+", page.evaluate(colour)))) < 50
    page.emulate_media(media="print")
    assert page.evaluate(colour) == "rgb(255, 255, 255)"


def test_a_heading_sorts_best_first_and_then_reverses(visit):
    table = visit(f"dataset.{ODD}").locator(".leaderboard")

    def scores():
        return [float(text) for text in table.locator("tbody td:nth-child(3)").all_text_contents()]

    ranked, button = scores(), table.get_by_role("button", name="Jaccard")
    for descending, sign in ((True, "▼"), (False, "▲")):
        button.click()
        assert scores() == sorted(ranked, reverse=descending) != ranked
        assert sign in button.evaluate("button => getComputedStyle(button, '::after').content")
    table.get_by_role("button", name="Rank").click()
    assert scores() == ranked


def test_cases_are_sorted_and_filtered_and_the_address_keeps_that(visit):
    page = visit("cases.toy.html")
    assert "only 2 of the 4 cases have pictures" in page.locator("main").inner_text()
    page.get_by_role("button", name="size").click()
    assert column(page, 1) == ["g1/002", "g0/001", "g0/000", "g1/003"]
    page.get_by_text("Filter by attribute").click()
    page.get_by_label("shade").select_option("dark")
    column(page, 1)
    page.get_by_label("size from").fill("10")
    assert column(page, 1) == ["g0/000", "g1/003"]
    page.reload()
    assert column(page, 1) == ["g0/000", "g1/003"]
    assert page.get_by_label("size from").input_value() == "10"


def test_a_case_opens_with_the_methods_side_by_side(visit):
    page = visit("cases.toy.html", "group=g0&case=001")
    assert page.locator("dialog figcaption").all_inner_texts() == ["one 0.100", "two 0.800"]
    assert page.locator("dialog img").count() == 2
    page.keyboard.press("ArrowRight")
    column(page, 1)
    assert "no picture of this case for 2 of the 2 methods" in page.locator("dialog").inner_text()
    page.keyboard.press("Escape")
    page.wait_for_url(re.compile("html#?$"))


def test_two_methods_are_set_against_each_other(visit):
    page = visit("compare.toy.html", "a=two&b=one")
    assert "two is better on 1 and one on 2 of all 4 cases" in page.locator("#verdict").inner_text()
    assert "too few groups to test" in page.locator("#verdict").inner_text()
    assert column(page, 5) == ["-0.700", "-0.100", "0.000", "+0.700"]
    assert page.locator("#scatter circle").count() == 4
    page.locator("[name=b]").select_option("three")
    assert column(page, 5) == ["-0.100", *"\N{EN DASH}" * 3]
    assert "no results of gone" in visit("compare.toy.html", "a=gone").locator("#absent").inner_text()
