"""The site in _docs/, in a real browser. `make test-docs` runs this file, and `make test` does not."""

import json
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from collections import defaultdict
from functools import cache
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
NBS = ROOT / "nbs"
SITE = ROOT / "_docs"
NOTEBOOKS = [path.relative_to(NBS) for path in sorted(NBS.rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts]
PAGES = [path.with_suffix(".html").as_posix() for path in NOTEBOOKS]
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PREFIX = "/project/"  # GitHub Pages serves a site below the root, where a link that starts with "/" breaks
PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1280, "height": 800}
SAMPLE = "theory/linear_value.html"

CONTENT = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const ids = all("[id]").map(node => node.id);
    const loaded = performance.getEntriesByType("resource").filter(file => !file.name.endsWith("favicon.ico"));
    return {
        ids,
        links: all("a[href]:not([download])").map(link => link.href),
        downloads: all("main a[download]").map(link => link.href),
        faults: {
            "outside request": loaded.map(file => file.name).filter(url => new URL(url).origin != location.origin),
            "missing file": loaded.filter(file => file.responseStatus == 404).map(file => file.name),
            "repeated id": ids.filter((id, i) => ids.indexOf(id) < i),
            "no alt text": all("img").filter(img => !img.alt.trim()).map(img => img.closest("[id]").id),
            "broken image": all("img").filter(img => img.complete && !img.naturalWidth).map(img => img.src),
            "unread TeX": all("span.math, merror").filter(node => !node.querySelector("math")).map(n => n.textContent),
        },
    };
}"""
OVERFLOW = """() => {
    const page = document.documentElement;
    document.querySelectorAll("main details").forEach(folded => folded.open = true);
    const scrolls = node => getComputedStyle(node).overflowX != "visible" && node.scrollWidth > node.clientWidth + 1;
    const holds = node => node.querySelector("table, pre") && !node.matches("main");
    const may = node => node.closest("table, pre, math, .wide") || holds(node);
    const boxes = [...document.querySelectorAll("main, main :is(div, p, section, ul, ol, figure, details)")];
    const found = boxes.filter(node => scrolls(node) && !may(node)).map(node => node.outerHTML.slice(0, 80));
    return page.scrollWidth > page.clientWidth ? [`${page.scrollWidth} px in ${page.clientWidth}`] : found;
}"""
HIDDEN = """async () => {
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    const all = selector => [...document.querySelectorAll(`main ${selector}`)];
    const cut = node => node.scrollWidth > node.clientWidth + 1;
    const hinted = node => node.previousElementSibling?.matches(".scroll-hint:not([hidden])");
    return [
        ...all(":is(table, math, .wide)").filter(node => cut(node) && !hinted(node)),
        ...all("img").filter(img => img.clientWidth && img.clientWidth < 0.26 * img.naturalWidth),
    ].map(node => node.querySelector("annotation")?.textContent || node.outerHTML.slice(0, 80));
}"""
HEADING_SHOWS = """() => {
    const top = document.querySelector(":target > h2").getBoundingClientRect().top;
    return top >= document.querySelector("#quarto-header").offsetHeight && top < innerHeight / 2;
}"""


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return str(local(path) or SITE / "missing")

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=600")
        super().end_headers()

    def log_message(self, *args):
        pass


@cache
def local(url):
    """The file that an address on the site leads to, if any."""
    path = unquote(urlsplit(url).path)
    file = SITE / (path + "index.html" if path.endswith("/") else path).removeprefix(PREFIX)
    return file if path.startswith(PREFIX) and file.is_file() else None


@pytest.fixture(scope="module")
def origin():
    assert SITE.is_dir(), "Run `make docs` first."
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def context(origin):
    """A browser that can reach nothing but the site. With none on the PATH, Playwright looks for its own."""
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=offline) as browser:
        yield browser.new_context(base_url=origin + PREFIX[1:], viewport=DESKTOP, reduced_motion="reduce")


@pytest.fixture
def page(context):
    with context.new_page() as page:
        yield page


def crawl(page, origin, names):
    """Open each page at both widths. Return what is wrong, by kind of fault."""
    faults = defaultdict(list)
    seen = {}
    name = None

    def note(kind, found):
        faults[kind] += [f"{name}: {each}" for each in found]

    page.on("pageerror", lambda error: note("script error", [error.message]))
    for name in names:
        page.goto(name)
        seen[SITE / name] = content = page.evaluate(CONTENT)
        for kind, found in content["faults"].items():
            note(kind, found)
        note("no download", [] if any(map(local, content["downloads"])) else ["none that exists"])
        note("overflow", page.evaluate(OVERFLOW))
        note("cut off or too small", page.evaluate(HIDDEN))
        page.set_viewport_size(PHONE if page.viewport_size == DESKTOP else DESKTOP)
        note("overflow", page.evaluate(OVERFLOW))
        note("cut off or too small", page.evaluate(HIDDEN))

    for name in names:
        for link in sorted(link for link in set(seen[SITE / name]["links"]) if link.startswith(origin)):
            target = local(link)
            anchor = unquote(urlsplit(link).fragment)
            if not target or target.suffix == ".ipynb":  # Quarto leaves ".ipynb" where it cannot find the page
                note("broken link", [link.removeprefix(origin)])
            elif anchor and target in seen and anchor not in seen[target]["ids"]:
                note("broken anchor", [link.removeprefix(origin)])
    return faults


# Each kind of fault, with an edit that plants it in a sound page
PLANTED = {
    "broken link": ("</main>", '<a href="nowhere.html">a</a></main>'),
    "broken anchor": ("</main>", '<a href="#nowhere">a</a></main>'),
    "overflow": ("</main>", '<p style="width: 500px">a</p></main>'),
    "cut off or too small": ("</main>", f"<p><math><mtext>{'a' * 99}</mtext></math></p></main>"),
    "no alt text": (' alt="', ' title="'),
    "broken image": ('.png"', '.gif"'),
    "missing file": ("</main>", '<script src="nowhere.js"></script></main>'),
    "repeated id": ("</main>", '<p id="quarto-header">a</p></main>'),
    "unread TeX": ("</main>", r'<span class="math inline">$\nowhere$</span></main>'),
    "outside request": ("</main>", '<script src="http://localhost:{port}/a.js"></script></main>'),
    "script error": ("</main>", "<script>nowhere()</script></main>"),
    "no download": (" download>", ">"),
}


@pytest.fixture(scope="module")
def faults(context, origin):
    with context.new_page() as page:
        return crawl(page, origin, PAGES)


@pytest.mark.parametrize("kind", PLANTED)
def test_no_page_has_this_fault(kind, faults):
    assert not faults[kind], "\n".join(["", *faults[kind]])


def test_planted_faults_are_found(page, origin):
    html = (SITE / SAMPLE).read_text("utf-8")
    for old, new in PLANTED.values():
        html = html.replace(old, new.format(port=urlsplit(origin).port))
    page.route(f"**/{SAMPLE}", lambda route: route.fulfill(body=html, content_type="text/html"))
    found = crawl(page, origin, [SAMPLE])
    assert [kind for kind in PLANTED if not found[kind]] == []


def test_only_tables_code_and_equations_may_scroll(page):
    page.goto(SAMPLE)
    assert not page.evaluate(OVERFLOW)
    page.locator("main section > p").first.evaluate("p => p.style = 'overflow: auto; white-space: nowrap'")
    assert page.evaluate(OVERFLOW)


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_link_to_a_heading_shows_it(page, size):
    def shows():
        page.wait_for_timeout(500)  # Quarto moves the page once more, 250 ms after it loads
        return page.evaluate(HEADING_SHOWS)

    page.set_viewport_size(size)
    page.goto(SAMPLE)
    first, second = page.locator("section.level2").evaluate_all("sections => sections.map(each => each.id)")[:2]
    page.goto("about:blank")
    page.goto(f"{SAMPLE}#{second}")
    assert shows(), "from another page"
    page.goto(f"{SAMPLE}#{first}")
    assert shows(), "from the same page"
    page.evaluate("document.querySelector(':target > h2').scrollIntoView(); scrollBy(0, 100)")
    assert not shows(), "a heading under the bar went unnoticed"


def test_search_leads_to_a_page(page):
    page.goto("index.html")
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill("ELBO is a bound")
    page.locator(".aa-Item a[href*='theory/elbo.html']").first.click()
    expect(page.locator("h1.title")).to_contain_text("ELBO")
    indexed = {entry["href"].split("#")[0] for entry in json.loads((SITE / "search.json").read_text("utf-8"))}
    assert indexed == set(PAGES)


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("noise_std", r"settings.html.*#\w+-noise_std"),
        ("PPO clip", "settings.html.*#ppo-clip"),
        ("--scheduler", "command_line.html.*#study"),
    ],
)
def test_search_finds_a_setting_first(page, words, target):
    page.goto("index.html")
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill(words)
    expect(page.locator(".aa-Item a[href]").first).to_have_attribute("href", re.compile(target))


def numbers(text):
    return set(re.findall(r"[−+]?\d+(?:[,.]\d+)*", re.sub(r"\w+2d", "", text)))


@pytest.mark.parametrize("name", ["index.html", "results/summary.html"])
def test_a_claim_links_to_a_section_that_holds_its_numbers(page, name):
    page.goto(name)
    claims = page.locator("main .cell table a").evaluate_all("links => links.map(link => [link.href, link.innerText])")
    assert len(claims) > 10
    sections = {}
    for link, words in claims:
        if link not in sections:
            page.goto(link)
            sections[link] = numbers(page.locator(f"section#{urlsplit(link).fragment}").inner_text())
        assert numbers(words) <= sections[link], f"{words}: {link}"


def test_the_sidebar_starts_with_only_the_source_collapsed(page):
    page.goto("index.html")
    shown = page.locator("#quarto-sidebar a[href]:visible").evaluate_all("links => links.map(link => link.href)")
    assert set(map(local, shown)) == {SITE / name for name in PAGES if not name.startswith("source/")}


def test_a_download_runs_on_the_data_that_comes_with_it(page, tmp_path):
    page.goto("results/summary.html")
    with page.expect_download() as download:
        page.locator("main a[download]").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
    (notebook,) = tmp_path.rglob("*.ipynb")
    subprocess.run([Path(sys.executable).with_name("jupyter-execute"), notebook], check=True)
