"""Usage: browser.py CHECK PAGE SCREENSHOT. `real_tools.rs` runs it on the reports that it writes."""

import os
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright


def column(page, section, title):
    titles = page.locator(f"#{section} > .scroll > table > thead th").all_inner_texts()
    cells = f"#{section} > .scroll > table > tbody > tr > td:nth-child({titles.index(title) + 1})"
    return page.locator(cells).all_inner_texts()


def costs(page):
    return [
        float(text[1:].replace(",", "") or 0)
        for text in column(page, "jobs", "A month")
    ]


def showcase(page):
    assert costs(page) == sorted(costs(page), reverse=True) and len(costs(page)) == 22
    page.click("#jobs th button:text-is('A month')")
    assert costs(page) == sorted(costs(page))
    page.click("#jobs th button:text-is('Group')")
    assert column(page, "jobs", "Group")[0] == "ads/attribution"

    page.fill("#jobs input", "PAYMENTS running")
    assert column(page, "jobs", "Group") == ["payments/fraud", "payments/ledger"]
    page.click("#jobs tbody tr")
    for words in ["KeyedProcess", "8813", "Depends on"]:
        expect(page.locator("tr.detail")).to_contain_text(words)
    page.click("#groups td:text-is('search/ranking')")
    assert set(column(page, "jobs", "Group")) == {"search/ranking"}

    expect(page.locator("#graph .edge")).to_have_count(3)
    expect(page.locator("#trend polygon")).to_have_count(5)
    expect(page.locator("#treemap .tile")).to_have_count(22)
    page.click("#treemap .tile")
    expect(page.locator("#treemap .tile")).to_have_count(2)
    page.click("#crumb button")
    expect(page.locator("#treemap .tile")).to_have_count(22)


def names(page):
    assert page.locator("body > *").first.get_attribute("id") == "incomplete"
    expect(page.locator("script")).to_have_count(2)
    expect(page.locator("img")).to_have_count(0)
    page.fill("#jobs input", "script")
    assert any(
        "</script><script>alert(1)" in name for name in column(page, "jobs", "Group")
    )
    page.click("#jobs td:text-is('running')")
    expect(page.locator("tr.detail")).to_contain_text("<img src=x onerror=alert(1)>")
    assert "\x1b" not in page.inner_text("body")


def many(page):
    assert len(costs(page)) == 25
    expect(page.locator("#jobs > .note")).to_contain_text("20,000 of 20,000")
    page.fill("#jobs input", "team-7/")
    expect(page.locator("#jobs > .note")).to_contain_text("500 of 20,000")
    page.click("#jobs .more")
    assert len(costs(page)) == 225
    assert page.locator("*").count() < 20_000


def main():
    check, file, screenshot = sys.argv[1:]
    url, problems = Path(file).resolve().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=os.environ["CHKSCAN_TEST_CHROMIUM"]
        )
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on(
            "request",
            lambda request: request.url == url or problems.append(request.url),
        )
        page.goto(url)
        page.screenshot(path=screenshot, full_page=True)
        assert not problems, problems
        {"showcase": showcase, "names": names, "many": many}[check](page)
        assert not problems, problems


main()
