// Lets the reader sort a table, choose a plan and trace an axis. A report reads without it.
// It is a module: a report's file calls enlivenFile(), and the planner's page enliven().

const AXES = ["tp", "cp", "ep", "pp", "dp"];

/** Units that take no prefix, in seconds, metres or wholes. */
const UNITS = new Map(Object.entries({
  ns: 1e-9, us: 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, ms: 1e-3, min: 60, minutes: 60, h: 3600,
  hours: 3600, d: 86400, days: 86400, km: 1e3, "%": 0.01,
}));

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
function all(selector, within) {
  return Array.from(within.querySelectorAll(selector));
}

/**
 * @param {string} label
 * @param {() => void} action
 * @returns {HTMLButtonElement}
 */
function makeButton(label, action) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = label;
  button.addEventListener("click", action);
  return button;
}

/**
 * How many of its base unit a unit is: bytes for sizes, and bytes a second for bandwidths.
 * @param {string} unit
 * @returns {number}
 */
function scaleOf(unit) {
  const found = /^([kmgtp]?)(i?)(b.*|wh?|(?:fl)?op.*|)$/i.exec(unit);
  if (!found || unit === "m") {
    return UNITS.get(unit.toLowerCase()) || 1;
  }
  const [, prefix, binary, base] = found;
  const power = prefix ? "kmgtp".indexOf(prefix.toLowerCase()) + 1 : 0;
  const bits = /^(b\/s|bps|[bB]it)/.test(base);
  return (binary || unit === "K" ? 1024 : 1000) ** power / (bits ? 8 : 1);
}

/**
 * The value of a figure, such as "12.3 ms" or "4.19M", or of a swept value as the user typed it,
 * such as "400Gb/s"; otherwise NaN.
 * @param {string} text
 * @returns {number}
 */
function valueOf(text) {
  const found = /^([-+]?[\d,_]*\.?\d+(?:e[-+]?\d+)?)(\s?)([^\s\d,;)]*)/i.exec(text);
  if (!found) {
    return NaN;
  }
  const [, digits, space, unit] = found;
  const billions = unit === "B" && !space; // 70B parameters, but 70 B of memory
  return Number(digits.replace(/[,_]/g, "")) * (billions ? 1e9 : scaleOf(unit));
}

/**
 * Figures come before words either way, and ties keep the report's order.
 * @param {string[]} texts in that order
 * @param {number} direction 1 or -1
 * @returns {number[]} their indexes, sorted
 */
function sortedOrder(texts, direction) {
  const words = new Intl.Collator("en", { numeric: true });
  const keyed = texts.map((text, index) => ({ index, text, value: valueOf(text) }));
  keyed.sort((a, b) => Number(isNaN(a.value)) - Number(isNaN(b.value)) ||
    direction * (a.value - b.value || words.compare(a.text, b.text)));
  return keyed.map((key) => key.index);
}

/** @param {HTMLElement[]} tables that have a row for each of the same things, and sort as one */
function makeSortable(tables) {
  const bodies = tables.map((table) => all("tbody", table)[0]);
  const rows = bodies.map((body) => all("tr", body));
  const headers = tables.map((table) => all("th", table));
  headers.forEach((titles, own) => titles.forEach((header, column) => {
    // A table with an empty corner has a different figure in each row.
    if (rows[own].length < 2 || !titles[0].textContent || !header.textContent) {
      return;
    }
    header.replaceChildren(makeButton(header.textContent, () => {
      const descending = header.getAttribute("aria-sort") === "ascending";
      headers.forEach((others) => others.forEach((other) => other.removeAttribute("aria-sort")));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const texts = rows[own].map((row) => row.children[column].textContent || "");
      const order = sortedOrder(texts, descending ? -1 : 1);
      bodies.forEach((body, table) => body.append(...order.map((index) => rows[table][index])));
    }));
  }));
}

/**
 * Says so above a table or a picture that is wider than the page, and lets the keys scroll it.
 * @param {HTMLElement} box
 */
function watchOverflow(box) {
  const hint = document.createElement("p");
  hint.className = "hint";
  hint.textContent = "Scroll sideways for more \u2192";
  hint.hidden = true;
  box.before(hint);
  const observer = new ResizeObserver(() => requestAnimationFrame(() => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    box.classList.toggle("overflows", !hint.hidden);
    box.tabIndex = hint.hidden ? -1 : 0;
  }));
  [box, box.children[0]].forEach((part) => observer.observe(part));
}

/**
 * A browser would break a line inside a flag, after a hyphen.
 * @param {HTMLElement} command
 */
function keepWordsWhole(command) {
  command.replaceChildren(...(command.textContent || "").split(/( )/).map((word) =>
    word === " " ? word : Object.assign(document.createElement("span"), { textContent: word })));
}

/**
 * Where the choice of a plan is kept, so that links, Back and reloading all agree on it.
 * @typedef {object} Address
 * @property {() => string} rank of the plan that it names, or anything else for none
 * @property {(rank: string, isStep: boolean) => void} choose Back undoes a step
 */

/**
 * @param {HTMLElement} report
 * @param {string} rank the plan that heads the report is shown if there is no such one
 */
export function showPlan(report, rank) {
  const sections = all("[data-plan]", report);
  const chosen = sections.find((section) => section.dataset.plan === rank);
  const shown = (chosen || all("[data-heads]", report)[0])?.dataset.plan || "";
  for (const section of sections) {
    section.hidden = section.dataset.plan !== shown;
    section.toggleAttribute("open", !section.hidden);
  }
  for (const choice of all("[data-choose]", report)) {
    choice.setAttribute("aria-current", String(choice.dataset.choose === shown));
  }
  for (const menu of Array.from(report.getElementsByTagName("select"))) {
    menu.value = shown;
  }
  offerAxes(report);
  // A plan scrolls to just under the bar, which wraps or not by the font, the width and the axes.
  const height = all(".controls", report)[0]?.offsetHeight || 0;
  report.style.setProperty("--controls-height", `${height}px`);
}

/**
 * Brings the plan into view, with the focus. Back returns to where the reader was.
 * @param {HTMLElement} report
 * @param {Address} address
 * @param {string} rank
 */
function goToPlan(report, address, rank) {
  address.choose(rank, true);
  showPlan(report, rank);
  all(`#plan-${rank} > summary`, report)[0].focus({ preventScroll: true });
  all(`#plan-${rank}`, report)[0].scrollIntoView();
}

/**
 * @param {HTMLElement} report
 * @param {string} axis empty for all of them
 */
function traceAxis(report, axis) {
  for (const part of all("[data-axis]", report)) {
    part.classList.toggle("faded", axis !== "" && part.dataset.axis !== axis);
    part.classList.toggle("traced", part.dataset.axis === axis);
  }
  for (const button of all("[data-trace]", report)) {
    button.setAttribute("aria-pressed", String(button.dataset.trace === axis));
  }
}

/**
 * Offers only the axes of the plan that is shown.
 * @param {HTMLElement} report
 */
function offerAxes(report) {
  for (const button of all("[data-trace]", report)) {
    const parts = all(`[data-axis="${button.dataset.trace}"]`, report);
    button.hidden = parts.every((part) => part.closest("[hidden]"));
    if (button.hidden && button.getAttribute("aria-pressed") === "true") {
      traceAxis(report, "");
    }
  }
  for (const group of all(".controls [role=group]", report)) {
    group.hidden = all("button", group).every((button) => button.hidden);
  }
}

/**
 * @param {HTMLElement} report
 * @param {string} axis
 * @returns {HTMLButtonElement}
 */
function makeAxisButton(report, axis) {
  const button = makeButton(axis, () =>
    traceAxis(report, button.getAttribute("aria-pressed") === "true" ? "" : axis));
  const swatch = document.createElement("i");
  swatch.className = axis;
  button.prepend(swatch);
  button.dataset.trace = axis;
  button.setAttribute("aria-pressed", "false");
  for (const part of all(`[data-axis="${axis}"]`, report)) {
    part.addEventListener("click", () => button.click());
  }
  return button;
}

/**
 * Makes each row of the ranking choose its plan, by a click or by the button in its first cell.
 * @param {HTMLElement} report
 * @param {Address} address
 * @returns {HTMLElement} a menu of the plans, and a way back to the ranking
 */
function makePlanChoices(report, address) {
  for (const row of all(".ranking tbody tr", report)) {
    const rank = row.children[0].textContent || "";
    const button = makeButton(rank, () => undefined); // its click reaches the row
    button.setAttribute("aria-label", `Show plan ${rank}`);
    row.children[0].replaceChildren(button);
    row.dataset.choose = rank;
  }
  for (const choice of all("[data-choose]", report)) {
    choice.addEventListener("click", () => goToPlan(report, address, choice.dataset.choose || "1"));
  }
  const menu = document.createElement("select");
  menu.setAttribute("aria-label", "Plan");
  menu.autocomplete = "off"; // or Back would restore the menu apart from the page
  for (const section of all("[data-plan]", report)) {
    menu.add(new Option(all("summary", section)[0].textContent || "", section.dataset.plan));
  }
  // The page stays where it is, so that the reader can flip between two plans' pictures.
  menu.addEventListener("change", () => {
    address.choose(menu.value, false);
    showPlan(report, menu.value);
  });
  const choices = document.createElement("span");
  choices.append(makeButton("\u2191 Ranking", () => {
    all(".ranking", report)[0].scrollIntoView();
    all(".ranking [aria-current=true] button", report)[0].focus();
  }), menu);
  return choices;
}

/**
 * The bar of choices stands above what it changes, and stays in view below that.
 * @param {HTMLElement} report
 * @param {Address} address
 */
function addControls(report, address) {
  const sections = all("[data-plan]", report);
  const diagram = all("[data-axis]", report)[0];
  const anchor = sections[0] || Array.from(report.children).find((part) => part.contains(diagram));
  if (!anchor) {
    return;
  }
  const bar = document.createElement("div");
  bar.className = "controls";
  if (sections.length > 1) {
    bar.append(makePlanChoices(report, address));
  }
  if (diagram) {
    const group = document.createElement("span");
    group.setAttribute("role", "group");
    group.setAttribute("aria-label", "Trace an axis");
    group.append("Trace", ...AXES.map((axis) => makeAxisButton(report, axis)));
    bar.append(group);
  }
  if (bar.children.length > 0) {
    anchor.before(bar);
    showPlan(report, address.rank());
  }
}

/**
 * @param {HTMLElement} report holds the blocks of a report
 * @param {Address} address
 */
export function enliven(report, address) {
  makeSortable(all(".ranking table", report));
  all("table", report).filter((table) => !table.closest(".ranking"))
    .forEach((own) => makeSortable([own]));
  all(".scroll", report).forEach(watchOverflow);
  all("pre", report).forEach(keepWordsWhole);
  addControls(report, address);
}

/** For a report that is a file of its own, with addresses such as plan.html#plan-6. */
export function enlivenFile() {
  const [report] = all("main", document);
  /** @type {Address} */
  const address = {
    rank: () => location.hash.replace("#plan-", ""),
    choose: (rank, isStep) => history[isStep ? "pushState" : "replaceState"](
      null, "", `${location.href.split("#")[0]}#plan-${rank}`),
  };
  enliven(report, address);
  for (const event of ["pageshow", "hashchange"]) {
    window.addEventListener(event, () => showPlan(report, address.rank()));
  }
  window.addEventListener("beforeprint", () => {
    all(".more", report).forEach((more) => more.toggleAttribute("open", true));
  });
}
