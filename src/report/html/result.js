// The element <ifpc-walk>, which steps through the witness that it holds. It uses nothing outside
// itself, so it works wherever its markup and its styles are put.

/**
 * What a step marks in one picture.
 * @typedef {{node: number | null, edge: number | null, possible: number[]}} Marks
 */

/** How much one press of a button enlarges a picture. */
const ZOOM = 1.5;

/** The share of their size to which pictures shrink so that they can stand side by side. */
const SQUEEZE = 0.7;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function create(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
const all = (root, selector) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * Scrolls `box`, and never the page, so that `element` is in its middle unless it is well in view.
 * @param {Element | null} box
 * @param {Element | null} element
 */
function reveal(box, element) {
  if (!box || !element) return;
  const outer = box.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  const margin = 32;
  const isCut = inner.left < outer.left + 3 * margin || inner.right > outer.right - margin;
  if (isCut && inner.width < outer.width - margin) {
    box.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  }
  if (inner.top < outer.top + margin || inner.bottom > outer.bottom) {
    box.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
  }
}

/**
 * Gives a picture, which starts whole, its zoom buttons and lets the mouse drag it.
 * @param {HTMLElement} figure
 */
export function addZoom(figure) {
  const [canvas] = all(figure, ".canvas");
  const svg = /** @type {SVGSVGElement} */ (canvas.firstElementChild);
  const natural = svg.viewBox.baseVal.width;
  const closer = create("button", { ariaLabel: "Zoom in" }, "+");
  const farther = create("button", { ariaLabel: "Zoom out", ariaDisabled: "true" }, "−");
  /** @type {number[]} The scale after each zoom that is not undone. */
  const scales = [];
  const apply = () => {
    figure.classList.toggle("zoomed", scales.length > 0);
    figure.style.setProperty("--width", `${natural * (scales.at(-1) ?? 1)}px`);
    farther.ariaDisabled = `${scales.length === 0}`;
    reveal(canvas, figure.querySelector(".node.current"));
  };
  closer.onclick = () => {
    // The first press makes the text readable, however small it was.
    const scale = Math.max(1, (svg.getScreenCTM()?.a ?? 1) * ZOOM);
    if (scale < 4) scales.push(scale);
    apply();
  };
  farther.onclick = () => {
    scales.pop();
    apply();
  };
  canvas.onpointermove = (event) => {
    if (event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
  };
  figure.style.flexBasis = `${Math.max(260, natural * SQUEEZE)}px`;
  figure.querySelector("figcaption")?.append(farther, closer);
}

/**
 * Puts a copy behind a state's outline, which shows while the observer holds that state possible.
 * @param {Element} outline
 */
function addRing(outline) {
  const ring = /** @type {Element} */ (outline.cloneNode());
  ring.setAttribute("class", "ring");
  ring.removeAttribute("stroke");
  ring.removeAttribute("stroke-dasharray");
  outline.before(ring);
}

/**
 * @param {HTMLElement} figure
 * @param {Marks} marks
 */
function mark(figure, marks) {
  all(figure, ".node").forEach((node, at) => {
    node.classList.toggle("current", at === marks.node);
    node.classList.toggle("possible", marks.possible.includes(at));
  });
  all(figure, ".edge").forEach((edge, at) => {
    edge.classList.toggle("current", at === marks.edge);
  });
  figure.classList.toggle("moved", marks.edge !== null);
  reveal(figure.querySelector(".canvas"), figure.querySelector(".node.current"));
}

class Walk extends HTMLElement {
  #at = 0;
  #steps = all(this, "[data-step]");
  #back = create("button", { ariaLabel: "Previous step" }, "←");
  #forward = create("button", { ariaLabel: "Next step" }, "→");
  #slider = create("input", { type: "range", ariaLabel: "Step" });
  #counter = create("output", {});
  #bar = create(
    "div",
    { className: "bar" },
    this.#back,
    this.#forward,
    this.#slider,
    this.#counter,
  );

  connectedCallback() {
    if (this.contains(this.#bar)) return;
    const news = create("p", { className: "news", tabIndex: -1 });
    news.dataset.slot = "news";
    this.#bar.append(news);
    this.prepend(this.#bar);
    this.tabIndex = -1;
    all(this, "figure").forEach(addZoom);
    all(this, ".outline").forEach(addRing);
    this.#slider.max = `${this.#steps.length - 1}`;
    this.#slider.oninput = () => this.#go(this.#slider.valueAsNumber);
    this.addEventListener("click", (event) => this.#click(/** @type {Element} */ (event.target)));
    this.addEventListener("keydown", (event) => this.#press(event));
    this.#go(0);
  }

  /** @param {Element} target */
  #click(target) {
    const source = target.closest("[data-figure], [data-at], [data-step]");
    if (target === this.#back || target === this.#forward) {
      // Until the bar sticks to the window, scrolling would take its button from under the pointer.
      const isStuck = this.#bar.getBoundingClientRect().top < 1;
      this.#go(this.#at + (target === this.#back ? -1 : 1));
      if (isStuck) this.#showMovers();
    } else if (source instanceof HTMLElement) {
      const { figure, at, step } = source.dataset;
      if (figure) all(this, "figure")[Number(figure)].scrollIntoView({ block: "center" });
      else this.#go(this.#steps.findIndex((it) => it.dataset.step === (at ?? step)));
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {Record<string, number | undefined>} */
    const targets = { ArrowLeft: this.#at - 1, ArrowRight: this.#at + 1, Home: 0, End: Infinity };
    const target = targets[event.key];
    const scrollsItself = /** @type {Element} */ (event.target).matches(".canvas, .estimate > div");
    if (target === undefined || scrollsItself) return;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#go(target);
    this.#showMovers();
  }

  /** Scrolls the page if it shows none of the states that the step has entered. */
  #showMovers() {
    const states = all(this, ".moved .node.current");
    const isShown = (/** @type {Element} */ state) => {
      const { top, bottom } = state.getBoundingClientRect();
      return top > this.#bar.getBoundingClientRect().bottom && bottom < innerHeight;
    };
    if (!states.some(isShown)) states[0]?.closest("figure")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} wanted */
  #go(wanted) {
    const [steps, last] = [this.#steps, this.#steps.length - 1];
    steps[this.#at].ariaCurrent = null;
    this.#at = Math.max(0, Math.min(last, wanted));
    const step = steps[this.#at];
    step.ariaCurrent = "step";
    reveal(this.querySelector(".rows"), step);

    const hadFocus = this.matches(":focus-within");
    const templates = steps.slice(0, this.#at + 1).map((it) => it.querySelector("template"));
    for (const slot of all(this, "[data-slot]")) {
      const contents = (/** @type {HTMLTemplateElement | null | undefined} */ template) =>
        template?.content.querySelector(`[data-for="${slot.dataset.slot}"]`);
      const latest = contents(templates.findLast(contents));
      slot.replaceChildren(...(latest?.cloneNode(true).childNodes ?? []));
    }
    if (hadFocus && !this.matches(":focus-within")) this.focus({ preventScroll: true });

    /** @type {Marks[]} */
    const marks = JSON.parse(step.dataset.marks ?? "");
    all(this, "figure").forEach((figure, index) => {
      mark(figure, marks[index]);
    });
    for (const cell of all(this, "[data-at]")) {
      const ahead = Number(cell.dataset.at) - Number(step.dataset.step);
      cell.classList.toggle("past", ahead < 0);
      cell.classList.toggle("now", ahead === 0);
    }
    const now = this.querySelector(".now") ?? this.querySelector("[data-at]");
    reveal(this.querySelector(".tape"), now);

    this.#back.ariaDisabled = `${this.#at === 0}`;
    this.#forward.ariaDisabled = `${this.#at === last}`;
    this.#counter.value = `step ${step.dataset.step} of ${steps[last].dataset.step}`;
    const said = all(this, ".news, .estimate summary").map((it) => it.textContent);
    this.#slider.value = `${this.#at}`;
    this.#slider.ariaValueText = `${this.#counter.value}: ${said.join("; ")}`;
  }
}

if (!customElements.get("ifpc-walk")) customElements.define("ifpc-walk", Walk);
