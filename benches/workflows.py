"""Conferences with a growing number of review stages, and chains of relations.

Each stage's reviews are written from secret opinions and from what was read in the stage before.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import duration, ifpc, table

STAGES = (1, 3, 10, 30, 100)
LENGTHS = (50, 500, 2000)
QUESTIONS = {"safe": "holds", "noninterferent": "holds", "unsafe": "violated"}
SHAPES = ("no loop", "in order", "in reverse", "as branches")

SEPARATION = " and (forall y, q: Conflict(y, q) and not Conflict(x, q) => Conflict(y, p))"

# Each family's column, its agents, and the verdict that it must get.
FAMILIES = {
    "stubborn": ("stubborn", "holds"),
    "causal, leaks at once": ("causal", "violated"),
    "causal, leaks at the end": ("causal", "violated"),
    "causal, separated": ("causal", "holds"),
    "causal, separated, one loop": ("causal", "holds"),
}


def conference(family: str, stages: int) -> str:
    """The text of one model."""
    lines = [
        "sort Paper, Text",
        "relation Conflict(Agent, Paper), Assign(Agent, Paper)",
        "choice Declares(Agent, Paper), Bids(Agent, Paper), Revises(Agent, Paper, Text)",
        "secret Opinion(x: Agent, p: Paper, t: Text) declassified if not Conflict(observer, p)",
        "Conflict(x, p) += Declares(x, p)",
        "Assign(x, p) += Bids(x, p) and not Conflict(x, p)"
        + (SEPARATION if "separated" in family else ""),
    ]
    body = []
    for stage in range(1, stages + 1):
        review, read = f"Review{stage}", f"Read{stage}"
        lines.append(f"relation {review}(Agent, Paper, Text), {read}(Agent, Agent, Paper, Text)")
        sources = ["Opinion(x, p, t)"] if stage == 1 or "at the end" not in family else []
        if stage > 1:
            sources.append(f"exists y: Read{stage - 1}(x, y, p, t)")
        steps = [f"{read}(x, y, p, t) += Assign(x, p) and {review}(y, p, t)"]
        if stage == stages or "at the end" not in family:
            steps.append(f"{review}(x, p, t) += Assign(x, p) and Revises(x, p, t)")
        body.append(f"{review}(x, p, t) += Assign(x, p) and ({' or '.join(sources)})")
        body += steps if "one loop" in family else ["loop {", *steps, "}"]
    lines += ["loop {", *body, "}"] if "one loop" in family else body
    claim = f"noninterferent(Conference, {FAMILIES[family][0]})"
    return "\n".join(["workflow Conference {", *lines, "}", claim, ""])


def chain(shape: str, length: int, question: str) -> str:
    """A workflow in which each relation is filled from the one before."""
    steps = ["R0(x) += Asks(x)" + ("" if question == "unsafe" else " and Allowed(x)")]
    steps += [f"R{at + 1}(x) += R{at}(x)" for at in range(length)]
    body = {
        "no loop": steps,
        "in order": ["loop {", *steps, "}"],
        "in reverse": ["loop {", *reversed(steps), "}"],
        "as branches": ["loop { choose {", " } or { ".join(steps), "} }"],
    }[shape]
    names = ", ".join(f"R{at}(Agent)" for at in range(length + 1))
    asks, claim = "choice Asks(Agent)", "safe(Chain)"
    if question == "noninterferent":
        asks = "secret Asks(x: Agent) declassified if x == observer"
        claim = "noninterferent(Chain, causal)"
    lines = [f"relation {names}", "given Allowed(Agent)", asks, *body]
    lines.append(f"assert forall x: R{length}(x) => Allowed(x)")
    return "\n".join(["workflow Chain {", *lines, "}", claim, ""])


def measure(text: str, expected: str) -> str:
    """The time of one check, with its verdict if that is not the right one."""
    with TemporaryDirectory() as folder:
        model = Path(folder) / "model.ifp"
        model.write_text(text)
        done = ifpc("verify", "--format", "json", model)
    verdict = done.results()[0]["verdict"]
    return duration(done.seconds) + ("" if verdict == expected else f" ({verdict})")


def main() -> None:
    """Prints the tables."""
    rows = ([n, *(measure(conference(f, n), FAMILIES[f][1]) for f in FAMILIES)] for n in STAGES)
    table(["Stages", *FAMILIES], rows)
    rows = (
        [question, n, *(measure(chain(shape, n, question), verdict) for shape in SHAPES)]
        for question, verdict in QUESTIONS.items()
        for n in LENGTHS
    )
    table(["Question", "Relations", *SHAPES], rows)


if __name__ == "__main__":
    main()
