"""A report whose names hold markup, opened in Chromium."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import boostcore

NAMES = [
    "<script>document.title = 'changed'</script>",
    '"><img src=x onerror="document.title = 1">',
    "</style></svg><h1>{{ 7 * 7 }} & $x^2$",
    "価格\x01" + "long" * 60,
]
LEVELS = ["<b>bold</b>", "</text>&amp;", "it's"]
PROGRAMS = shutil.which("chromium"), shutil.which("chromedriver")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not os.environ.get("BOOSTCORE_REQUIRE_BROWSER"):
        pytest.importorskip("selenium")
        if None in PROGRAMS:
            pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("report") / "report.html"
    X = pd.DataFrame(random.normal(size=(900, 4)), columns=NAMES)
    X[NAMES[1]] = random.choice(LEVELS, 900)
    noise = random.normal(size=900) * np.where(X[NAMES[1]] == LEVELS[0], 4, 0.2)
    y = np.where(X.iloc[:, [0, 2, 3]].sum(axis=1) + noise > 0, "<i>yes", "<u>no")
    model = boostcore.BoostClassifier(n_shapes=1).fit(X[:500], y[:500]).model_
    batch = X[500:].assign(**{NAMES[2]: X[NAMES[2]] + 1})
    model.with_metadata({NAMES[0]: NAMES[1]}).report(path, batch, y[500:], title=NAMES[0])

    options = webdriver.ChromeOptions()
    options.binary_location = PROGRAMS[0]
    # No name resolves, so neither the page nor the browser itself can reach another machine.
    for flag in (
        "headless=new",
        "no-sandbox",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(PROGRAMS[1])) as driver:
        driver.get(path.as_uri())
        driver.execute_script("document.querySelectorAll('details').forEach(it => it.open = true)")
        yield driver


def test_markup_is_shown_as_text(browser):
    text = browser.execute_script("return document.body.innerText")
    assert browser.title == NAMES[0]
    assert all(it in text for it in (*NAMES[:3], "価格\\x01long", *LEVELS, "<i>yes"))
    tags = browser.execute_script("return [...document.all].map(it => it.localName)")
    assert tags.count("h1") == 1 and not {"script", "i", "u"} & set(tags)


def test_every_picture_is_drawn_and_nothing_is_loaded(browser):
    images = browser.execute_script(
        "return [...document.images].map(it => [it.src, it.naturalWidth])"
    )
    assert len(images) >= 9 and all(
        source.startswith("data:") and width for source, width in images
    )
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("width", [360, 768, 1400])
def test_the_page_fits_the_screen(browser, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert min(browser.execute_script("return [...document.images].map(it => it.width)")) >= 320
