"""The page in headless Chromium."""

import os
import random
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.fixtures import require
from tests.web.support import Site

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
HOSTILE = "<script>window.owned = 1</script> <img src=x onerror=window.owned=1> <b>bold</b>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    require(CHROMIUM, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails on any script error or breach of the page's policy."""
    complaints = []
    with browser.new_page(viewport={"width": 1400, "height": 900}) as page:
        page.on("pageerror", complaints.append)
        page.on("console", lambda said: "Failed to load" in said.text or complaints.append(said))
        yield page
    assert not complaints


def test_it_follows_a_daemon_from_its_first_record_and_text_stays_text(page, tmp_path):
    with Site(tmp_path) as site:
        page.goto(f"http://{site.address}/")
        expect(page.get_by_text("No streams yet")).to_be_visible()

        site.feed("logs", [f"one {HOSTILE}", f"two {HOSTILE}"], "--tokens", "split")
        row = page.locator("#rows tr", has_text=HOSTILE)
        expect(row.locator(".support")).to_have_text("2")
        site.feed("logs", [f"three\u202e {HOSTILE} end"])
        expect(row.locator(".support")).to_have_text("3")

        row.click()
        expect(page.locator("#detail mark")).to_have_text([HOSTILE] * 3)
        expect(page.locator(".record p").first).to_have_text(f"three\\u202e {HOSTILE} end")
        assert page.locator("#board :is(script, img, p b)").count() == 0
        assert page.evaluate("window.owned") is None

        expect(page.get_by_role("status")).to_have_text("live")
        site.stop()
        expect(page.get_by_role("status")).to_have_text("cannot reach the daemon")
        expect(row).to_be_visible()


def test_it_works_by_keyboard(page, site):
    lines = [f"word{n:03}" for n in range(120) for _ in range(2 + n)]
    site.feed("keys", lines, "--min-support", 2)
    page.goto(f"http://{site.address}/#stream=keys")
    first, keys = page.locator("#rows a").first, page.keyboard
    expect(first).to_have_text("word119")

    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator("#range")).to_have_text("51–100 of 120 patterns")
    page.get_by_role("button", name="Pattern").press("Enter")
    expect(first).to_have_text("word000")

    keys.press("/")
    keys.type("d05")
    expect(page.locator("#range")).to_have_text("1–10 of 10 matching, of 120 patterns")
    for key in ("ArrowDown", "j", "j", "k", "Enter"):
        keys.press(key)
    expect(page.locator(".subject")).to_have_text("word051")
    keys.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()

    page.get_by_role("button", name="Support").evaluate("button => button.click()")
    site.feed("keys", ["word051"] * 100)
    expect(first).to_have_text("word051")
    expect(first).to_be_focused()  # though its row has moved


def test_the_threshold_previews_without_changing_the_stream(page, site):
    site.feed("preview", ["a b c"] * 2 + ["a b"] * 4 + ["a"] * 4, "--min-support", 5)
    page.goto(f"http://{site.address}/#stream=preview")
    rows = page.locator("#rows a")
    expect(rows).to_have_text(["a b"])
    page.get_by_role("slider").press("Home")
    expect(rows).to_have_text(["a b c"])
    page.get_by_role("spinbutton").fill("10")
    page.keyboard.press("Enter")
    expect(rows).to_have_text(["a"])
    assert site.json("status", "preview")[0]["threshold"] == 5
    page.get_by_role("button", name="End preview").click()
    expect(rows).to_have_text(["a b"])


def test_subtrees_are_drawn_and_fit_a_phone(page, site):
    site.feed("trees", ["(root(left)(right))"] * 2, "--tokens", "brackets", "--bias", "subtrees")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"http://{site.address}/#stream=trees")
    page.get_by_role("link", name="subtrees").click()
    expect(page.locator("#range")).to_contain_text("6 grammars")
    tree = page.get_by_role("img", name="(root(left)(right))")
    root, left, right = (label.bounding_box() for label in tree.locator("text").all())
    assert root["y"] < left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_follows_the_theme(page, site):
    page.goto(f"http://{site.address}/")
    for scheme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        ground = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (int(ground) < 128) == is_dark


def test_an_alert_leads_to_its_records_and_history(page, site):
    usual = ["user logged in", "cache was warmed", "mail has been sent", "backup is complete"]
    steady = random.Random(1).choices(usual, k=3000)
    site.feed("alerting", steady, "--tokens", "log", "--min-support", 10)
    page.goto(f"http://{site.address}/#stream=alerting")
    expect(page.locator("#no-alerts")).to_be_visible()
    site.feed("alerting", [line for n in range(40) for line in (*usual, f"disk {n} on fire")])
    alert = page.locator("a.alert.new", has_text="disk <num> on fire")
    alert.click()
    expect(page.locator("#detail mark").first).to_have_text("disk 39 on fire")
    expect(page.locator("#detail .chart")).to_be_visible()
    expect(page.locator("#rows .spark .line")).to_have_count(5)


def test_a_browser_gives_the_token_as_a_password(browser, tmp_path):
    (tmp_path / "token").write_text(token := "0123456789abcdef")
    login = {"username": "", "password": token}
    with (
        Site(tmp_path, config='web_token_file = "token"') as site,
        browser.new_page(http_credentials=login) as page,
    ):
        page.goto(f"http://{site.address}/")
        expect(page.get_by_role("status")).to_have_text("live")
