"""What a notebook shows, and the cell `%%ifp`."""

import shutil
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import nbformat
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright
from support import LEAK, ROOT, plant

import ifpc

MARKUP = "</script></style><blink onclick=\"x\" title='y'>&amp;"


class Page(HTMLParser):
    """The tags, the attributes and the text of some HTML."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.names: list[str] = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.names += [tag, *(name for name, _ in attrs)]

    def handle_data(self, data: str) -> None:
        self.text += data


@pytest.fixture
def shell(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Any:
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    started: Any = InteractiveShell.instance()
    started.run_line_magic("load_ext", "ifpc")
    return started


def test_a_result_is_a_walk_that_links_to_nothing() -> None:
    names = Page(ifpc.load("examples/leak.ifp").verify()._repr_html_()).names
    assert {"ifpc-walk", "svg", "data-step", "script", "style"} <= set(names)
    assert not {"href", "src", "id"} & set(names)


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
def test_each_output_of_a_page_steps_alone_and_keeps_its_own_style() -> None:
    output = ifpc.load("examples/leak.ifp").verify()[0]._repr_html_()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(f"<style>td {{ text-align: right !important }}</style>{output}{output}")
        page.get_by_label("Next step").last.click()
        assert page.locator("output").all_inner_texts() == ["step 0 of 3", "step 1 of 3"]
        cell = page.locator(".rows td").last
        assert cell.evaluate("it => getComputedStyle(it).textAlign") != "right"


def test_names_stay_text() -> None:
    given = ifpc.Automaton([0], [(0, MARKUP, MARKUP)], labels={"secret": [MARKUP]})
    text = 'import std.opacity\ncurrent_state_opaque(G, G.secret, any) otherwise "<blink>{trace}"'
    result = ifpc.loads(text, name="<blink>", automata={"G": given}).verify()[0]
    for page in map(Page, (given._repr_svg_(), result._repr_html_())):
        assert not {"blink", "onclick"} & set(page.names)
        assert "<blink" in page.text


def test_a_cell_is_verified_and_kept(shell: Any) -> None:
    shell.user_ns["plant"] = plant()
    cell = f"import std.opacity\nconst N = 1\nproperty p = {LEAK}\nproperty q = holds[N == 2]"
    results = shell.run_cell_magic("ifp", "kept -A G=plant -D N=2 --only q --timeout 60", cell)
    assert [(one.name, one.verdict, one.line) for one in results] == [("q", "holds", 5)]
    assert shell.user_ns["kept"].eval("p").verdict == "violated"


def test_a_cell_need_state_no_property(shell: Any) -> None:
    assert shell.run_cell_magic("ifp", "kept", "const N = 4") is None
    assert shell.user_ns["kept"].eval("N").data == "4"


def test_an_error_in_a_cell_shows_no_traceback(
    shell: Any, capsys: pytest.CaptureFixture[str]
) -> None:
    assert isinstance(shell.run_cell("%%ifp\nx <= x").error_in_exec, ifpc.ModelError)
    shown = capsys.readouterr().out
    assert "<cell>:2:1" in shown and "Traceback" not in shown


@pytest.mark.parametrize("line", ["--fast", "-D N", "-A G=nothing", "1st", "--timeout soon"])
def test_a_wrong_first_line(shell: Any, line: str) -> None:
    with pytest.raises(UsageError):
        shell.run_cell_magic("ifp", line, "const N = 4")


def test_the_tour_runs_and_shows_a_picture_a_walk_and_a_plot() -> None:
    notebook = nbformat.read(ROOT / "python" / "tour.ipynb", 4)  # type: ignore[no-untyped-call]
    NotebookClient(notebook, timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert {"image/svg+xml", "image/png"} <= {kind for data in shown for kind in data}
    assert shown[-1]["text/plain"].count("✓ holds") == 2
    assert any("<ifpc-walk" in data.get("text/html", "") for data in shown)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
