"""Results as HTML for a notebook."""

from collections.abc import Iterable

from _ifpc import native

# A notebook may be dark or light whatever the system is, so a result brings its own ground. The
# classes keep MathJax from reading `$x$` in a name as a formula.
OPENING = (
    '<div class="ifpc tex2jax_ignore mathjax_ignore" style="background: var(--paper); '
    'padding: 0.75rem; border-radius: 8px; margin-bottom: 0.25rem">'
)

# A shadow tree keeps out the notebook's own styles for tables and code.
SHIELD = """
class Results extends HTMLElement {
  connectedCallback() {
    if (!this.shadowRoot) this.attachShadow({ mode: "open" }).append(...this.childNodes);
  }
}
if (!customElements.get("ifpc-results")) customElements.define("ifpc-results", Results);
"""


def output(fragments: Iterable[str]) -> str:
    """The output of a cell, from the report's markup of each result. It reads without scripts."""
    body = "".join(f"{OPENING}{fragment}</div>" for fragment in fragments)
    modules = (SHIELD, native.SCRIPT) if "<ifpc-walk" in body else (SHIELD,)
    scripts = "".join(f'<script type="module">{module}</script>' for module in modules)
    return f"<ifpc-results><style>{native.STYLE}</style>{body}</ifpc-results>{scripts}"
