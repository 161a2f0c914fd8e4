import csv
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from serve_app.release import Release

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Even Chromium's own look-ups stay on this machine.
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser, listen):
    """Opens the page. It must throw nothing, and ask nothing of any other server."""
    page, faults = browser.new_page(), []

    def open_page(**options):
        url = listen(**options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    page.close()
    assert not faults


def predict(page, text):
    page.get_by_role("textbox", name="Sequences").fill(text)
    page.get_by_role("button", name="Predict").click()


def column(page, number):
    return page.locator(f"#rows tr > :nth-child({number})").all_inner_texts()


def test_the_example_and_sorting_by_keyboard_alone(visit, liu):
    page = visit()
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("5 sequences")
    chances = [f"{p:.3f}" for p in liu.predict(page.input_value("#fasta"))["p_enhancer"]]
    assert column(page, 3) == chances
    for key in ["Tab"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    assert column(page, 3) == sorted(chances, reverse=True)
    page.keyboard.press("Enter")
    assert column(page, 3) == sorted(chances)


def test_a_click_or_a_key_shows_the_picture_of_a_sorted_row(visit, texts):
    page = visit(max_explain_bases=200)
    predict(page, f">same\n{texts[1]}\n>same\n{texts[29]}\n>long\n{texts[-2]}\n")
    page.get_by_role("button", name="Bases").click(click_count=2)
    page.get_by_role("button", name="long").press("Enter")
    expect(page.locator(".explanation")).to_contain_text("more than 200 bases to explain")
    page.keyboard.press("Enter")
    expect(page.locator(".explanation")).to_have_count(0)

    page.get_by_role("cell", name="200").last.click()
    expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 870)
    page.get_by_label("Score to explain").select_option("strength")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download SVG").click()
    expected = httpx.post(
        f"{page.url}v1/explain?stage=strength",
        content=f">same\n{texts[29]}",
        headers={"Accept": "image/svg+xml"},
    )
    assert download.value.path().read_bytes() == expected.content


def test_the_card_shows_held_out_accuracy(visit, liu):
    accuracy = liu.card.metrics["test"]["stages"]["enhancer"]["acc"]["value"]
    row = visit().get_by_role("row", name="Accuracy").last
    expect(row).to_contain_text(f"{accuracy:.3f}")


def test_an_activity_model_has_its_own_columns_and_card(visit, reporter, texts):
    page = visit(release=Release.of(reporter))
    r = reporter.card.metrics["test"]["stages"]["activity"]["pearson"]["value"]
    expect(page.get_by_role("row", name="Pearson").last).to_contain_text(f"{r:.3f}")
    predict(page, "\n".join(["ACGT", *texts[:3]]))
    expect(page.get_by_role("status")).to_contain_text("1 not scored, 3 scored")
    page.get_by_role("button", name="Activity").click()
    *shown, last = column(page, 3)
    expected = sorted(reporter.predict(texts[:3])["activity"], reverse=True)
    assert ([*map(float, shown)], last) == (pytest.approx(expected, rel=0.01), "NA")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text().startswith("id,length,activity,status\n")
    page.locator("#rows tr").first.click()
    expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 870)


def test_a_dropped_file_stays_text_on_the_page_and_in_the_csv(visit, texts):
    page = visit()
    names = ["<img/src=x>", '=SUM(1,"2")', "bad"]
    fasta = "".join(f">{n}\n{t}\n" for n, t in zip(names, [*texts[1:3], "AC?"], strict=True))
    make = "text => { const d = new DataTransfer(); d.items.add(new File([text], 'a')); return d }"
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(make, fasta)})
    expect(page.get_by_role("status")).to_contain_text("1 not scored")
    assert column(page, 1) == [*names[:2], "bad\nnot scored: '?' at position 3 is not a DNA base"]
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [row["id"] for row in rows] == [names[0], f"'{names[1]}", "bad"]
    assert rows[2]["p_enhancer"] == "NA"


def test_errors_appear_in_words(visit):
    page = visit(key="secret", max_sequences=1, max_body_bytes=100)
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("secret")
    for text, words in [
        ("", "Paste a sequence"),
        ("ACGT\nACGT", "more than 1 sequences"),
        ("A" * 101, "this server takes 100"),
    ]:
        predict(page, text)
        expect(alert).to_contain_text(words)
    page.context.set_offline(True)
    predict(page, "ACGT")
    expect(alert).to_contain_text("cannot be reached")


def test_a_phone_need_not_scroll_sideways(visit, texts):
    page = visit()
    page.set_viewport_size({"width": 320, "height": 640})
    predict(page, f">{'long_name' * 20}\n{texts[1]}\n")
    expect(page.get_by_role("status")).to_contain_text("1 sequence:")
    page.get_by_role("button", name="long_name").click()
    expect(page.get_by_role("img")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
