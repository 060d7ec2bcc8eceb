"""The system's Firefox, through Selenium: Playwright drives only a patched build of its own."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.browser.harness import PATIENCE


class Firefox:
    """A window whose methods wait for what they need. ``errors`` holds what the page threw."""

    def __init__(self, driver):
        self.driver, self.errors = driver, []
        driver.script.add_javascript_error_handler(self.errors.append)

    def until(self, condition):
        stale = [StaleElementReferenceException]
        return WebDriverWait(self.driver, PATIENCE, 0.1, stale).until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector, text=""):
        """Return the first visible match that holds ``text``."""

        def matches():
            return [own for own in self.all(selector) if own.is_displayed() and text in own.text]

        return self.until(matches)[0]

    def click(self, selector, text=""):
        self.point_at(self.find(selector, text)).click().perform()

    def point_at(self, element, x=0, y=0):
        """Start a gesture at these pixels from an element's centre."""
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return ActionChains(self.driver, 30).move_to_element_with_offset(element, x, y)

    def overflowing(self, selector):
        """Return the matches whose content is wider than they are."""
        script = "return arguments[0].filter(own => own.scrollWidth > own.clientWidth + 1)"
        return self.driver.execute_script(script, self.all(selector))


@contextmanager
def firefox(width=1366, height=1400):
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox") or ""
    options.enable_bidi = True
    # Without a geckodriver on PATH, Selenium fetches one.
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(width, height)
        yield Firefox(driver)
