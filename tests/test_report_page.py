"""The page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import SUITE
from test_evaluation import CAT, made_of

import pairsmith

MARKUP = '</script><img src=x onerror="window.ran=1"><!--<script>\'`{{7*7}}`'


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. The page may request nothing but itself, and report no error."""
    requests, errors = [], []

    def open_page(report, width=1280, bypass_csp=False):
        report.save(tmp_path, force=True)
        page = browser.new_page(viewport={"width": width, "height": 900}, bypass_csp=bypass_csp, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert set(requests) == {(tmp_path / "report.html").as_uri()} and not errors


def column(page, number):
    return page.locator(f"#rows tbody tr:visible > :nth-child({number})").all_inner_texts()


def test_the_table_sorts_by_number_and_filters(show, small):
    report = pairsmith.evaluate(small)
    page = show(report)
    assert page.inner_text("h1") == report.verdict.headline
    counts = [f"{count:,}" for count in sorted(row.tokens for row in report.results[0].rows.values())]
    for expected in (counts, counts[::-1]):
        page.click("#rows th:nth-child(2) button")
        assert column(page, 2) == expected
    for _ in range(2):
        page.click("#rows th:nth-child(3) button")
        assert column(page, 3)[-4:] == ["–"] * 4
    page.fill("#row-filter", "HIND")
    assert column(page, 1) == ["Hindi"]


def test_the_search_finds_text_ids_and_bytes(show):
    page = show(pairsmith.evaluate({"bytes": made_of(), "cat": CAT.with_special_tokens(["न😂"])}, {"en": ["cat"]}))

    def found(query):
        page.fill("#search", query)
        return page.locator("#tokens .token").all_text_contents()

    assert found("CA") == ["ca", "cat", "␣cat"]
    assert found("257") == ["cat"]
    assert found(r"\xe4") == ["E4", "␣E4"]
    assert found(r"\xc3\xa9") == ["é"]
    assert found(r"\xa9") == ["A9", "é"]
    assert found(r"\xe0\xa4\xa8\xf0\x9f\x98\x82") == ["न😂"]
    page.select_option("#kind", label="Digits")
    assert found("") == list("0123456789")
    page.select_option("#tokenizer", label="bytes")
    assert found("ca") == []


def test_a_large_vocabulary_is_searched_whole_and_drawn_in_pages(show, loaded):
    tok = loaded("llama4")
    page = show(pairsmith.evaluate(tok, {"en": ["a"]}))
    assert (page.inner_text("#found"), page.locator("#tokens li").count()) == ("200,002 tokens", 240)
    page.click("#more")
    assert page.locator("#tokens li").count() == 480
    page.fill("#search", "ight")
    assert page.inner_text("#found") == f"{sum('ight' in token.lower() for token in tok.vocab)} tokens"


def test_names_and_tokens_stay_text_even_without_the_content_policy(show):
    tok = made_of(without=b"\xff").with_special_tokens([MARKUP])
    suite = {MARKUP: [MARKUP], "__proto__": ["a", "b"], "en": ["a"]}
    report = pairsmith.evaluate({MARKUP: tok}, suite, baseline=CAT)
    report.results[1].config, report.results[1].pattern = {MARKUP: MARKUP}, MARKUP
    page = show(report, bypass_csp=True)
    page.select_option("#tokenizer", label=MARKUP)
    page.fill("#search", "</script>")
    page.select_option("#language", MARKUP)
    assert page.locator("#tokens .token").all_text_contents() == [MARKUP.replace(" ", "␣")]
    assert page.locator(".sentence").all_text_contents() == [MARKUP] * 2
    assert MARKUP in column(page, 1) and MARKUP in column(page, 2) and MARKUP in page.title()
    assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None


def test_sentences_keep_their_text_direction_and_token_count(show, small):
    page = show(pairsmith.evaluate({"bytes": made_of(), "small": small}))
    for language, direction in (("ar", "rtl"), ("he", "rtl"), ("hi", "ltr")):
        page.select_option("#language", language)
        text, sentence = SUITE[language].splitlines()[0], page.locator(".sentence").first
        assert (sentence.text_content(), sentence.get_attribute("dir")) == (text, direction)
        dashes = sentence.locator(".run").evaluate_all(
            "runs => runs.map(run => run.style.getPropertyValue('--tokens'))"
        )
        assert sum(map(int, dashes)) == len(text.encode()) and sentence.locator(".partial").count()
    page.check("#apart")
    assert sentence.locator(".token").all_text_contents()[:3] == ["E0", "A4", "85"]


def test_lost_text_is_struck_where_it_is(show):
    page = show(pairsmith.evaluate(made_of(without="é".encode() + b"x"), {"en": ["🙂 axb é cd"]}))
    assert page.locator(".sentence .lost").all_text_contents() == ["x", "é"]


def test_a_saved_report_is_drawn_and_fits_a_phone(show, small, tmp_path):
    report = pairsmith.evaluate({"a-long-name-" * 5: small, "cat": CAT})
    assert show(report, 360).evaluate("document.documentElement.scrollWidth") == 360
    page = show(pairsmith.evaluate(tmp_path / "report.json"), 360)
    assert page.locator("#charts figure").count() == 4 and page.locator("#sentences").count() == 0
    page.click("#rows th:nth-child(1) button")
    assert column(page, 1)[0] == "Arabic"
