"""Times the language server and the formatter on large models: python3 benches/editor.py"""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness import IFPC, duration, ifpc, table

Json = dict[str, Any]

EDITS = 21
HEAD = ["import std.opacity", "alphabet Seen { a, b, step[0..9] }", "alphabet Hidden { h }"]


def one_automaton(lines: int) -> list[str]:
    """One automaton that is written out transition by transition."""
    events = ["a", "b", "h", "step[3]"]
    body = (f"  s{i // 2} -[{events[i % 4]}]-> s{(i * 7 + 1) % (lines // 2)}" for i in range(lines))
    return [*HEAD, "automaton G {", "  initial s0", *body, "}", "G <= any*"]


def many_declarations(lines: int) -> list[str]:
    """Small automata, languages, properties, programs and workflows, in groups of 25 lines."""
    group = """\
/// Number {n}.
automaton Door{n}[width] {{
  initial at[0]
  label secret: at[width]
  for i in 0..width - 1 {{ at[i] -[step[i % 10] | h]-> at[i + 1] }}
}}
language φ{n} = (a | b)* h step[1]+ // with a comment
property hidden{n} = current_state_opaque(Door{n}[3], Door{n}[3].secret, Seen)

program Check{n} {{
  secret pin: u8
  public guess: u8, ok: bool
  if guess > 3 {{
    ok := guess == pin
  }}
}}
workflow Board{n} {{
  sort Paper
  relation Reads(Agent, Paper)
  choice Asks(Agent, Paper)
  loop {{
    Reads(x, p) += Asks(x, p)
  }}
}}
"""
    return HEAD + "\n".join(group.format(n=n) for n in range(lines // 25)).splitlines()


class Editor:
    """Has one file open in a server of its own."""

    def __init__(self, path: Path) -> None:
        pipe = subprocess.PIPE
        self.server = subprocess.Popen([IFPC, "lsp"], stdin=pipe, stdout=pipe)
        self.document = {"uri": path.as_uri(), "version": 0}
        options = {"capabilities": {}, "initializationOptions": {"verifyOnSave": False}}
        self.exchange({"id": 0, "method": "initialize", "params": options})
        self.send({"method": "initialized", "params": {}})
        opened = {**self.document, "languageId": "ifp", "text": path.read_text(encoding="utf-8")}
        self.exchange({"method": "textDocument/didOpen", "params": {"textDocument": opened}})

    def send(self, message: Json) -> None:
        """Sends one message."""
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def exchange(self, message: Json) -> tuple[float, Json]:
        """Sends one message, and returns the time until the next has arrived, and that one."""
        assert self.server.stdout
        start = time.perf_counter()
        self.send(message)
        length = int(self.server.stdout.readline().split(b":")[1])
        self.server.stdout.readline()
        body = self.server.stdout.read(length)
        return time.perf_counter() - start, json.loads(body)

    def edit(self, line: int, removed: int, typed: str) -> tuple[float, Json]:
        """Replaces the start of a line, and waits for the diagnostics."""
        span = {
            "start": {"line": line, "character": 0},
            "end": {"line": line, "character": removed},
        }
        changed = {
            "textDocument": self.document,
            "contentChanges": [{"range": span, "text": typed}],
        }
        return self.exchange({"method": "textDocument/didChange", "params": changed})

    def diagnostics(self, line: int) -> float:
        """The time from typing an unknown name to its error."""
        typed = "oops -[oops]-> oops; "
        seconds, published = self.edit(line, 0, typed)
        assert published["params"]["diagnostics"], published
        self.edit(line, len(typed), "")
        return seconds

    def request(self, method: str, line: int, column: int) -> float:
        """The time of a request that is the first after an edit."""
        self.edit(line, 0, "")
        asked = {"textDocument": self.document, "position": {"line": line, "character": column}}
        message = {"id": 1, "method": f"textDocument/{method}", "params": asked}
        seconds, response = self.exchange(message)
        assert response["result"], response
        return seconds

    def close(self) -> float:
        """Ends the server, and returns its peak resident memory in megabytes."""
        self.exchange({"id": 2, "method": "shutdown"})
        self.send({"method": "exit"})
        _, status, usage = os.wait4(self.server.pid, 0)
        self.server.returncode = os.waitstatus_to_exitcode(status)
        return usage.ru_maxrss / 1024


def median(measure: Callable[[], float], times: int) -> str:
    """The median of several measurements."""
    return duration(statistics.median(measure() for _ in range(times)))


def row(name: str, lines: list[str], path: Path) -> list[str]:
    """Measures one model, at a transition in its middle."""
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    line = next(at for at in range(len(lines) // 2, len(lines)) if "-[" in lines[at])
    column = lines[line].index("-[") + 2
    editor = Editor(path)
    return [
        name,
        f"{len(lines):,}",
        median(lambda: editor.diagnostics(line), EDITS),
        median(lambda: editor.request("completion", line, column), 5),
        median(lambda: editor.request("definition", line, column), 5),
        median(lambda: editor.request("semanticTokens/full", line, column), 5),
        f"{editor.close():.0f} MB",
        duration(ifpc("fmt", "--check", path).seconds),
    ]


def rows(folder: Path) -> Iterator[list[str]]:
    """Each shape of model at each size."""
    for name, shape in (("one automaton", one_automaton), ("declarations", many_declarations)):
        for size in (10_000, 100_000):
            yield row(name, shape(size), folder / "model.ifp")


def main() -> None:
    """Prints the table."""
    header = ["Model", "Lines", "Diagnostics", "Completion", "Definition", "Colours", "Memory"]
    with TemporaryDirectory() as folder:
        table([*header, "`fmt`"], rows(Path(folder)))


if __name__ == "__main__":
    main()
