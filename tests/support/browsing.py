"""Someone who uses the pages in Chromium, at phone width and by keyboard alone.

Each page that they reach is inspected for what every page must get right.
"""

from urllib.parse import urlsplit

from playwright.sync_api import expect

PATIENCE_MS = 90_000

_FAULTS = """() => {
  const faults = [], all = (selector) => [...document.querySelectorAll(selector)];
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push(`it is ${page.scrollWidth} px wide`);
  if (all("h1").length !== 1) faults.push("it needs one h1");
  const ids = all("[id]").map((element) => element.id);
  if (new Set(ids).size < ids.length) faults.push("an id is used twice");
  for (const control of all("input:not([type=hidden]), select, textarea, progress")) {
    if (!control.labels.length && !control.ariaLabel) faults.push(`${control.name} has no label`);
  }
  if (all("table").some((table) => !table.querySelector("thead th"))) faults.push("no headings");
  for (const one of all("script:not([src]), style, [style]")) faults.push(`inline ${one.tagName}`);

  // Contrast as WCAG 2 defines it, at level AA.
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => ((c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? behind(element.parentElement) : colour;
  };
  for (const element of all("body *:not(option)")) {
    if (![...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim())) continue;
    const ratio = light(channels(getComputedStyle(element).color)) / light(behind(element));
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`faint text: ${element.textContent}`);
  }
  return faults;
}"""

_STOPS_AHEAD = """(target) => {
  const stops = [...document.querySelectorAll(
    "a[href], button, input:not([type=hidden]), select, textarea, summary, [tabindex='0']")];
  const follows = (a, b) => a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING;
  const here = document.activeElement, reachable = (stop) =>
    stop.checkVisibility() && !stop.matches(":disabled, [type=radio]:not(:checked)");
  if (here === target) return 0;
  const [first, last] = follows(here, target) ? [here, target] : [target, here];
  const between = stops.filter((s) => reachable(s) && follows(first, s) && follows(s, last));
  return (between.length + 1) * (first === here ? 1 : -1);
}"""


class Person:
    """`paths` are those of the pages inspected so far."""

    def __init__(self, browser, url, **options):
        expect.set_options(timeout=PATIENCE_MS)
        viewport = {"width": 375, "height": 700}
        self.context = browser.new_context(base_url=url, viewport=viewport, **options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page, self.paths, self._faults = self.context.new_page(), set(), []
        self.page.on("pageerror", lambda error: self._faults.append(str(error)))
        self.page.on("dialog", lambda box: self._faults.append(box.message) or box.accept())
        self.page.on("console", self._on_console)
        self.page.on("request", lambda r: r.url.startswith(url) or self._faults.append(r.url))

    def _on_console(self, message):
        # Chromium also reports a refusal's status there.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._faults.append(message.text)

    @property
    def main(self):
        return self.page.get_by_role("main")

    def inspect(self, *, layout=True):
        self.paths.add(urlsplit(self.page.url).path)
        faults = self._faults + (self.page.evaluate(_FAULTS) if layout else [])
        assert not faults, f"{self.page.url}: {faults}"

    def visit(self, path):
        self.page.goto(path)
        self.inspect()

    def sign_in(self, token):
        self.type("Token", token)
        self.press("Sign in")

    def reach(self, target):
        """Tab to it. The focus must then be visible."""
        for _ in range(5):
            if not (ahead := target.evaluate(_STOPS_AHEAD)):
                break
            for _ in range(abs(ahead)):
                self.page.keyboard.press("Tab" if ahead > 0 else "Shift+Tab")
        shown = "e => e === document.activeElement && getComputedStyle(e).outlineStyle !== 'none'"
        assert target.evaluate(shown), f"Tab does not visibly reach {target}"

    def activate(self, target, **inspection):
        self.reach(target)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        self.inspect(**inspection)

    def go(self, name):
        menu = self.page.get_by_role("navigation", name="Pages")
        self.activate(menu.get_by_role("link", name=name, exact=True))

    def follow(self, name, **inspection):
        self.activate(self.main.get_by_role("link", name=name, exact=True).first, **inspection)

    def press(self, name):
        self.activate(self.page.get_by_role("button", name=name, exact=True).first)

    def press_and_stay(self, target):
        self.reach(target)
        self.page.keyboard.press("Enter")

    def type(self, label, text):
        self.reach(self.page.get_by_label(label, exact=True))
        self.page.keyboard.press("Control+A")
        self.page.keyboard.insert_text(text)

    def tick(self, name):
        self.reach(self.page.get_by_role("checkbox", name=name))
        self.page.keyboard.press("Space")

    def attach(self, path):
        control = self.page.get_by_label("File", exact=True)
        self.reach(control)
        control.set_input_files(path)

    def download(self, name):
        with self.page.expect_download() as started:
            self.press_and_stay(self.main.get_by_role("link", name=name))
        return started.value.path()

    def sees(self, text):
        expect(self.main).to_contain_text(text, use_inner_text=True)
