"""The page, in Firefox."""

import os
import shutil
import sys

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from support import DEMO, RED, paint

DROP = """const transfer = new DataTransfer();
transfer.items.add(new File([new Uint8Array(arguments[0])], arguments[1]));
const event = new DragEvent("drop", {dataTransfer: transfer, bubbles: true});
document.getElementById("drop").dispatchEvent(event);"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def __getitem__(self, name):
        return self.browser.find_element(By.ID, name)

    def wait(self, condition):
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def choose(self, model):
        self.wait(lambda: model in self["model"].text)
        Select(self["model"]).select_by_visible_text(model)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = os.path.realpath(shutil.which("firefox"))
    # Firefox has no run path, so it would take GTK from the system, which may have none.
    own = {"HOME": str(tmp_path_factory.mktemp("home")), "LD_LIBRARY_PATH": f"{sys.prefix}/lib"}
    service = webdriver.FirefoxService(shutil.which("geckodriver"), env=os.environ | own)
    with webdriver.Firefox(options, service) as browser:
        yield Page(browser)


def test_a_chosen_picture_shows_its_overlay(page, server):
    page.browser.get(server.url)
    page.choose("shapes")
    page["file"].send_keys(str(DEMO / "pictures/shapes1.jpg"))
    page.wait(lambda: page["overlay"].get_property("naturalWidth") > 100)
    assert page["overlay"].is_displayed()
    assert page["status"].text.startswith("shapes1.jpg: ")


def test_a_dropped_picture_and_its_labels_stay_text(page, server, tmp_path):
    page.browser.get(server.url)
    page.choose("classifier")
    page.browser.execute_script(DROP, list(paint(tmp_path / "a.png", RED).read_bytes()), "<i>.png")
    page.wait(lambda: page["found"].text)
    assert page["found"].text.splitlines()[0] == "<b>red</b> 0.965"
    assert page["status"].text.startswith("<i>.png")

    page.browser.execute_script(DROP, list(b"no picture"), "a.png")
    page.wait(lambda: page["status"].get_attribute("class") == "failed")
    assert "picture" in page["status"].text
    assert not page["overlay"].is_displayed()


def test_the_page_asks_for_the_token(page, serve, engines, tmp_path):
    with serve(engines / "detector.assay", env=os.environ | {"ASSAY_TOKEN": "secret"}) as server:
        page.browser.get(server.url)
        page.wait(page["token"].is_displayed)
        page["token"].send_keys("secret\t")
        page["file"].send_keys(str(paint(tmp_path / "a.png", RED)))
        page.wait(lambda: page["found"].text == "red 0.900 16, 16, 48, 48")
