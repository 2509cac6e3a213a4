"""A page in Chromium, used through the mouse and the keyboard."""

import importlib.util
import re

from support import ROOT, absent, require_program

ROW_HEIGHT = 19


def benchmark_module():
    """bench/viewer.py, which knows how to start the browser."""
    require_program("chromium")
    require_program("chromedriver")
    if not importlib.util.find_spec("selenium"):
        absent("selenium")
    spec = importlib.util.spec_from_file_location("viewer", ROOT / "bench" / "viewer.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Browser:
    def __init__(self, viewer, driver):
        self.viewer, self.driver = viewer, driver
        self.run = driver.execute_script

    def open(self, path, fragment=""):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + fragment)
        self.wait_for("document.querySelector('#stage, #frames')")
        self.settle()

    def settle(self):
        """Scrolling and resizing reach the page only with its next frame."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def wait_for(self, condition):
        self.driver.execute_async_script(
            f"const look = () => ({condition} ? arguments[0]() : setTimeout(look, 10)); look()")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        found = self.run("return [...document.querySelectorAll(arguments[0])]"
                         ".map((found) => found.innerText ?? found.textContent)", selector)
        return [re.sub(r"[ \n]+", " ", text).strip() for text in found]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def area(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect()",
                        selector)

    def actions(self):
        return self.viewer.webdriver.ActionChains(self.driver, duration=0)

    def click(self, selector):
        area = self.area(selector)
        self.viewer.use_mouse(self.driver, (area["x"] + area["width"] / 2,
                                            area["y"] + area["height"] / 2))

    def press(self, *keys):
        """Takes text, and the names of selenium's keys in capitals."""
        names = self.viewer.webdriver.Keys
        self.actions().send_keys(*(getattr(names, key, key) for key in keys)).perform()

    def drag_timeline(self, *parts):
        area = self.area(".range")
        self.viewer.use_mouse(self.driver, *((area["x"] + part * area["width"], area["y"] + 30)
                                             for part in parts))

    def box_point(self, row, part):
        area = self.area("#flame canvas")
        return round(area["x"] + part * area["width"]), round(area["y"] + (row + .5) * ROW_HEIGHT)

    def click_box(self, row, part):
        self.viewer.use_mouse(self.driver, self.box_point(row, part))

    def scroll_graph(self, rows):
        self.run("document.querySelector('#flame').scrollTop = arguments[0]", rows * ROW_HEIGHT)
        self.settle()

    def box(self, row, part):
        """The tooltip at that part of a row's width."""
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(*self.box_point(row, part))
        actions.perform()
        return "".join(self.texts("#tooltip:not([hidden])"))

    def box_colour(self, row, part):
        """Red, green and blue, from above the label."""
        return self.run("const canvas = document.querySelector('#flame canvas');"
                        "return [...canvas.getContext('2d').getImageData("
                        "arguments[0] * canvas.width, arguments[1], 1, 1).data].slice(0, 3)",
                        part, row * ROW_HEIGHT + 2)

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")
                if "willReadFrequently" not in entry["message"]]
