import http.client
import re
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from io import BytesIO
from urllib.parse import urlsplit

import psutil
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import emulator
from emulator.report.live.server import watching
from emulator.report.page.runs import run_page
from emulator.scenario.yaml_files import to_yaml
from tests.report.studies import DIGITS, FORMULA, MARKUP, figures_of, text_of
from tests.support.browser import PROGRAM, chromium
from tests.support.processes import COMMAND, survivors
from tests.support.scenarios import SIM, generated, two_communities

pytestmark = pytest.mark.slow
PATIENCE = 120_000
"""Milliseconds. The live view's drawing gets only the processor time that nothing else wants."""


@pytest.fixture(scope="module")
def browser():
    if not PROGRAM:
        pytest.skip("chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@contextmanager
def opened(browser, address, **device):
    """The page must end without an error, and without having asked for anything but itself."""
    problems, requests = [], []
    with browser.new_page(**device) as page:
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("request", lambda request: requests.append(request.url.partition("?")[0]))
        page.goto(address, timeout=PATIENCE)
        yield page
    assert not problems
    assert {each for each in requests if not each.startswith("data:")} == {address}


def picture(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def move_slider(page, key):
    before = picture(page), page.inner_text("output")
    page.get_by_role("slider").press(key)
    assert picture(page) != before[0]
    assert page.inner_text("output") != before[1]


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate(
        """document.documentElement.scrollWidth <= 360
        && [...document.querySelectorAll(".wide")].every((e) => e.scrollWidth <= e.clientWidth)
        && [...document.querySelectorAll("svg text")].every((text) => {
            const { a, b } = text.getScreenCTM();
            return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b) >= 11;
        })"""
    )


@pytest.mark.parametrize("kind", ["consensus", "gadget", "floating", "contacts", "failed"])
def test_the_slider_moves_the_picture(browser, stored, kind):
    with opened(browser, (stored(kind) / "report.html").as_uri()) as page:
        move_slider(page, "End")
        page.get_by_role("button", name="Play").click()
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        assert fits_a_phone(page)


def test_names_show_as_they_were_written(browser, stored):
    with opened(browser, (stored("names") / "report.html").as_uri()) as page:
        page.get_by_role("button", name="Community").click()
        assert set(page.locator(".key span").all_inner_texts()) == {MARKUP, FORMULA}


def test_a_nodes_name_is_reached_by_a_tap_and_by_keys(browser, stored):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    with opened(browser, (stored("faults") / "report.html").as_uri(), **phone) as page:
        canvas = page.locator("canvas")
        page.get_by_role("slider").press("End")
        canvas.press("ArrowRight")
        assert page.inner_text(".pointed") == "Node 0, community 0, crashed"
        assert page.inner_text(".outages") == "1 crashed"
        canvas.tap(position={"x": 300, "y": canvas.bounding_box()["height"] / 2})
        assert re.fullmatch(r"Node [1-9]\d*, community \d", page.inner_text(".pointed"))


def test_the_page_follows_a_dark_theme(browser, stored):
    with opened(browser, (stored("consensus") / "report.html").as_uri()) as page:
        light, chart = picture(page), page.locator("figure svg").first
        assert imread(BytesIO(chart.screenshot())).mean() > 0.8
        page.emulate_media(color_scheme="dark")
        assert imread(BytesIO(chart.screenshot()))[..., :3].mean() < 0.2
        assert picture(page) != light


def test_a_redrawn_page_keeps_the_focus_and_the_readers_place(browser, stored):
    results = (emulator.open(stored(kind)) for kind in ("consensus", "gadget"))
    earlier, later = (run_page(result, "", live=True) for result in results)
    with browser.new_page() as page:
        page.route("**/?*", lambda route: None)
        page.route("**/", lambda route: route.fulfill(body=earlier, content_type="text/html"))
        page.goto("http://127.0.0.1/")
        page.evaluate("document.querySelector('.scene').scrollIntoView({ block: 'center' })")
        (control := page.locator(".modes button").nth(1)).focus()
        top = page.locator(".scene").bounding_box()["y"]
        page.evaluate("update", later)
        assert page.inner_text("h1").startswith("12 nodes reached")
        expect(control).to_be_focused()
        assert page.locator(".scene").bounding_box()["y"] == pytest.approx(top, abs=2)


def test_a_sweep_and_a_comparison_open(browser, stored, tmp_path):
    emulator.sweep(two_communities().changed(SIM), {"network.p_out": [0.1, 0.3]}, out=tmp_path)
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        assert page.locator("img").first.evaluate("image => image.naturalWidth") > 0
        assert fits_a_phone(page)
    both = emulator.write_report(stored("gadget"), stored("faults"), out=tmp_path / "both.html")
    with opened(browser, both.as_uri()) as page:
        assert fits_a_phone(page)


def test_the_live_view_follows_a_run_and_keeps_the_readers_place(browser, tmp_path):
    sections = {
        "network": {"kind": "sbm", "sizes": [5, 7], "p_in": 0.9, "p_out": 0.2},
        "links": {"latency": "50ms"},
        "protocol": {"kind": "gadget", "steps": 5000},
        "data": DIGITS,
        "runtime": {"actors": 2},
    }
    (tmp_path / "long.yaml").write_text(to_yaml(sections))
    command = [*COMMAND, "run", tmp_path / "long.yaml", "--watch", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            with opened(browser, run.stderr.readline().split()[-1]) as page:
                page.get_by_role("slider").wait_for(timeout=PATIENCE)
                expect(page.locator("[data-name=accuracy]")).to_be_visible(timeout=PATIENCE)
                move_slider(page, "Home")
                top, answer = page.locator("canvas").bounding_box()["y"], page.inner_text("h1")
                page.wait_for_function(
                    "old => document.querySelector('h1').innerText !== old",
                    arg=answer,
                    timeout=PATIENCE,
                )
                assert page.inner_text("output") == "round 0"
                assert page.locator("canvas").bounding_box()["y"] == pytest.approx(top, abs=2)
                started = psutil.Process(run.pid).children()
                run.send_signal(signal.SIGINT)
                expect(page.locator(".status")).not_to_have_text("running", timeout=PATIENCE)
                assert page.inner_text(".status") == "interrupted"
            assert run.wait() == 130
            assert not survivors(started)
        finally:
            run.kill()


SLOWED = "const set = setTimeout; window.setTimeout = (f, _, ...more) => set(f, 60000, ...more);"


@pytest.mark.parametrize("scripts", [["", ""], [SLOWED]], ids=["two tabs", "slowed timers"])
def test_every_tab_ends_on_the_final_report(browser, tmp_path, scripts):
    sections = {"network": generated("cycle", 9), "protocol": {"rounds": 10**9}}
    (tmp_path / "long.yaml").write_text(to_yaml(sections | {"runtime": {"backend": "sim"}}))
    command = [*COMMAND, "run", tmp_path / "long.yaml", "--watch", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run, ExitStack() as stack:
        stack.callback(run.kill)
        address, pages = run.stderr.readline().split()[-1], []
        while (
            not (tmp_path / "out" / "samples.npz").exists()
            or not emulator.open(tmp_path / "out").measured["rounds"]
        ):
            time.sleep(0.1)
        for script in scripts:
            pages.append(stack.enter_context(browser.new_page()))
            pages[-1].add_init_script(script)
            with pages[-1].expect_request(f"{address}?final", timeout=PATIENCE):
                pages[-1].goto(address, timeout=PATIENCE)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
        final = text_of((tmp_path / "out" / "report.html").read_text(), "h1")
        for page in pages:
            expect(page.locator("h1")).to_have_text(final, timeout=20_000)


def test_the_live_view_answers_only_at_its_own_address(stored):
    def get(path, host):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("GET", path, headers={"Host": host})
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    before = set(psutil.Process().children())
    with watching(stored("consensus")) as url:
        address, [drawer] = urlsplit(url), set(psutil.Process().children()) - before
        assert address.hostname == "127.0.0.1"
        assert drawer.nice() == 19
        assert get(address.path, f"other.example:{address.port}")[0] == 403
        for path in ("/", "/guess/", f"{address.path}summary.json"):
            assert get(path, address.netloc)[0] == 404
        assert "error-rounds" in figures_of(get(address.path, address.netloc)[1])
    assert not survivors([drawer])
