"""The page, in headless Chromium."""

import io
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
    add_dataset(
        folder, methods, name="../" + odd_names[2], attributes={"family": odd_names[:2] * 6}, **options
    )
    add_dataset(folder, {"<b>": [0, 1, "x"] * 4}, name=odd_names[4], task="recognition", **options)
    segbench.report(folder)
    return folder


@pytest.fixture(scope="module")
def browser(program):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser, folder):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.goto((folder / "index.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    yield page
    page.close()
    assert not problems


def test_names_stay_text(page, odd_names):
    assert page.title() == "segbench leaderboard"
    assert page.locator("script").count() == 1
    shown = page.locator(".leaderboard .name a").all_text_contents()
    assert {name.replace("\r", "") for name in odd_names} <= set(shown)
    assert page.locator(".gallery .failed").all_text_contents() == [f"error: {odd_names[2]}"]


def test_every_link_and_picture_is_in_the_folder(page, folder):
    addresses = page.evaluate("[...document.querySelectorAll('a, img')].map(item => item.href ?? item.src)")
    anchors = page.evaluate("[...document.querySelectorAll('[id]')].map(item => item.id)")
    files = {str(path) for path in folder.rglob("*")}
    for address in map(urlparse, addresses):
        assert address.scheme == "data" or (address.scheme == "file" and unquote(address.path) in files)
        assert not address.fragment or address.fragment in anchors


def test_a_heading_sorts_best_first_and_then_reverses(page):
    table = page.locator(".leaderboard").last

    def scores():
        return [float(text) for text in table.locator("tbody td:nth-child(3)").all_text_contents()]

    ranked = scores()
    for descending in (True, False):
        table.get_by_role("button", name="Jaccard").click()
        assert scores() == sorted(ranked, reverse=descending) != ranked
    table.get_by_role("button", name="Rank").click()
    assert scores() == ranked


@pytest.mark.parametrize("width", [360, 1366])
def test_nothing_spills_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
