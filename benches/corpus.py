"""Reads a folder of other tools' models and compares the results. Usage: corpus.py FOLDER

FOLDER/sources.tsv has the columns `file`, `states` and `transitions`, with the counts of the native
tool, summed over the automata of a file. FOLDER/aut/noninterference.tsv has the columns `file`,
`high_regex` and `verdict`: whether the traces with the high events hidden are `included` in those
with the high events blocked.
"""

import csv
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from harness import IFPC, duration, ifpc, run, table


def records(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def parts(path: Path) -> list[str]:
    """An expression for each automaton in the file."""
    if path.suffix not in (".xml", ".wmod"):
        return ["G"]
    elements = ElementTree.parse(path).iter()
    automata = [it for it in elements if it.tag.split("}")[-1] in ("Automaton", "SimpleComponent")]
    return [f"G.{quoted(it.get('name') or it.get('Name', ''))}" for it in automata] or ["G"]


def counts(path: Path) -> tuple[int, int] | str:
    """The states and transitions in the file, or why it is refused."""
    states = transitions = 0
    for part in parts(path):
        answer = json.loads(run([IFPC, "eval", path, part, "--format", "json"]).output)
        for diagnostic in answer["diagnostics"]:
            if diagnostic["severity"] == "error":
                return f"line {diagnostic['line']}: {diagnostic['message']}"
        states += answer["value"]["states"]
        transitions += answer["value"]["transitions"]
    return states, transitions


def compare_counts(folder: Path) -> int:
    """Prints the files that are not read with the recorded counts, and returns the misread."""
    sources = records(folder / "sources.tsv")
    refused, misread = [], []
    for source in sources:
        found = counts(folder / source["file"])
        if isinstance(found, str):
            refused.append([source["file"], f"refused at {found}"])
        elif [source["states"], source["transitions"]] != [str(count) for count in found]:
            misread.append([source["file"], f"MISREAD as {found}"])
    table(["File", "Result"], refused + misread)
    agreeing = len(sources) - len(refused) - len(misread)
    print(f"\n{agreeing} agree, {len(refused)} are refused, {len(misread)} are misread.\n")
    return len(misread)


def noninterference(path: Path, pattern: str) -> str:
    """The check as a model. The order of the events is that of the file."""
    answer = json.loads(run([IFPC, "eval", path, "any", "--format", "json"]).output)
    high = [quoted(event) for event in answer["value"]["events"] if re.search(pattern, event)]
    return (
        f"import std.observers\nautomaton G from {quoted(str(path.resolve()))}\n"
        f"alphabet High = {{ {', '.join(high)} }}\n"
        "G under hide(High) <= G & (any - High)*\n"
    )


def checks(folder: Path, scratch: Path, wrong: list[str]) -> Iterator[list[object]]:
    for check in records(folder / "noninterference.tsv"):
        model = scratch / "check.ifp"
        model.write_text(noninterference(folder / check["file"], check["high_regex"]))
        done = ifpc("verify", model, "--format", "json")
        [result] = done.results()
        verdict = result["verdict"]
        if verdict != ("holds" if check["verdict"] == "included" else "violated"):
            wrong.append(check["file"])
            verdict = f"WRONG: {verdict}"
        high = "`" + check["high_regex"].replace("|", "\\|") + "`"
        yield [check["file"], high, verdict, duration(result["seconds"]), duration(done.seconds)]


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    folder = Path(sys.argv[1])
    misread = compare_counts(folder)
    wrong: list[str] = []
    with TemporaryDirectory() as scratch:
        header = ["System", "High events", "Verdict", "Deciding", "Whole command"]
        table(header, checks(folder / "aut", Path(scratch), wrong))
    sys.exit(1 if misread or wrong else 0)


if __name__ == "__main__":
    main()
