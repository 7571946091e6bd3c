// The page's state, and the events that change it. Each change redraws the form from the state,
// writes the state into the address, and asks for a new answer.
import { readAddress, record } from "./address.js";
import { Answer } from "./answer.js";
import { all, ASSETS, make, one } from "./dom.js";
import { takeFiles } from "./files.js";
import { showJob, switchKind, withField } from "./job_form.js";
import { withValues } from "./job_text.js";
import { startKeyFinder } from "./key_finder.js";
import { Library } from "./library.js";
import { readMenus } from "./menus.js";
import { readOptions, showOptions, startStudy, usualSweep } from "./option_form.js";
import { openTakeaway } from "./takeaway.js";

/** Keys that come faster than this are planned for once, after the last. */
const TYPING_PAUSE_MS = 100;

let state = readAddress();
/** @type {import("./types").Menus} */
let menus = {};
/** @type {EventTarget | null} Back undoes all that was typed in one field at once. */
let lastTypedIn = null;
let pause = 0;

const library = new Library();
const answer = new Answer(library, {
  rank: () => state.rank,
  choose(rank, isStep) {
    state.rank = rank;
    record(state, isStep);
  },
});

/** @param {EventTarget | null} typedIn is left as it is */
function showState(typedIn) {
  startStudy(state);
  for (const tab of all("nav button")) {
    tab.ariaCurrent = tab.value === state.view ? "page" : null;
  }
  one("[data-offer=launch]").hidden = state.view === "compare" || state.view === "sweep";
  one("#file-faults").replaceChildren();
  showJob(state, menus, typedIn);
  showOptions(state, menus, typedIn);
}

/** @param {EventTarget | null} [typedIn] the field, if the change was typed */
function changed(typedIn = null) {
  state.rank = "";
  showState(typedIn);
  answer.abandon();
  clearTimeout(pause);
  const settle = () => {
    record(state, !typedIn || typedIn !== lastTypedIn);
    lastTypedIn = typedIn;
    answer.update(state);
  };
  if (typedIn) {
    pause = setTimeout(settle, TYPING_PAUSE_MS);
  } else {
    settle();
  }
}

function followAddress() {
  clearTimeout(pause);
  lastTypedIn = null;
  state = readAddress(state);
  showState(null);
  answer.update(state);
}

/** @param {Event} event */
function onEdit({ target }) {
  const control = /** @type {HTMLInputElement} */ (target);
  const panel = /** @type {HTMLElement | null} */ (control.closest("[data-view]"));
  if (control.name === "kind") {
    switchKind(state);
  } else if (control.id === "yaml") {
    state.job = control.value;
  } else if (control.dataset.key) {
    state.job = withField(state.job, control);
  } else if (panel) {
    state.options[state.view] = readOptions(panel);
  } else {
    return;
  }
  changed(["text", "textarea"].includes(control.type) ? control : null);
}

/**
 * @param {FileList} files
 * @param {import("./files.js").Role} [role]
 */
async function open(files, role) {
  const faults = await takeFiles(state, Array.from(files), role);
  changed();
  one("#file-faults").replaceChildren(...faults.map((fault) =>
    make("p", { className: "problem" }, fault)));
}

/** @param {string} name */
function openExample(name) {
  const example = ASSETS.examples.find((each) => each.name === name);
  if (example) {
    const logs = Object.entries(example.logs);
    state.job = example.job;
    state.view = logs.length > 0 ? "tune" : state.view === "tune" ? "plan" : state.view;
    state.logs = new Map(logs.map(([log, text]) => [log, new TextEncoder().encode(text)]));
    state.setAside = undefined;
    Object.entries(ASSETS.parts).forEach(([path, text]) => state.files.set(path, text));
    changed();
  }
}

/** @type {Record<string, (button: any) => void>} What the buttons that match each selector do. */
const CLICKS = {
  "nav button": (tab) => {
    state.view = tab.value;
    changed();
  },
  "[data-sweep]": (button) => {
    state.options.sweep = [usualSweep(button.dataset.sweep, state.job)];
    changed();
  },
  "[data-add]": (button) => {
    const options = state.options[state.view];
    options.push(state.view === "sweep" ? ["over", "precision=bf16,fp8"] : ["cluster", "tpu-v5p"]);
    changed();
    one("li:last-of-type :is(select, input)", button.closest("[data-view]")).focus();
  },
  "[data-remove]": (button) => {
    const panel = button.closest("[data-view]");
    button.closest("li").remove();
    state.options[state.view] = readOptions(panel);
    changed();
    one("[data-add]", panel).focus();
  },
  "#logs button": (button) => {
    state.logs = new Map(Array.from(state.logs).filter(([name]) => name !== button.value));
    changed();
    one("#add-logs").focus();
  },
  "[data-open]": (button) => {
    const picker = one("#picker");
    picker.multiple = button.dataset.open === "log";
    picker.value = "";
    picker.onchange = () => open(picker.files, button.dataset.open);
    picker.click();
  },
  "[data-example]": (button) => openExample(button.dataset.example),
  "[data-offer]": (button) =>
    openTakeaway(button.dataset.offer, state, menus, answer.shown?.reports || {}),
  "#plan-for": (button) => {
    one("#offer").close();
    state.job = withValues(state.job, { software: button.value });
    changed();
  },
  "#stop": () => {
    clearTimeout(pause);
    answer.markOld("Stopped. Any change plans again.");
  },
  "#show-about": () => one("#about").showModal(),
  "#skip": () => one("#report").focus(),
};

function listen() {
  one("#job").addEventListener("input", onEdit);
  one("#job").addEventListener("submit", (/** @type {Event} */ event) => event.preventDefault());
  one("#examples").addEventListener("change", () => openExample(one("#examples").value));
  one("#examples").addEventListener("blur", () => (one("#examples").value = ""));
  window.addEventListener("popstate", followAddress);
  document.addEventListener("click", ({ target }) => {
    const button = /** @type {Element} */ (target).closest("button");
    const selector = button && Object.keys(CLICKS).find((each) => button.matches(each));
    CLICKS[selector || ""]?.(button);
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      const { dataTransfer, target } = /** @type {DragEvent} */ (event);
      if (dataTransfer?.types.includes("Files")) {
        event.preventDefault();
        document.body.classList.toggle("dropping", name === "dragover");
        const field = /** @type {Element} */ (target).closest?.(".field");
        if (name === "drop") {
          open(dataTransfer.files, field ? one("[data-open]", field)?.dataset.open : undefined);
        }
      }
    });
  }
}

async function start() {
  one("#panel").open = matchMedia("(min-width: 1000px)").matches;
  one("#examples").append(...ASSETS.examples.map(({ name, job }) =>
    make("option", { value: name, title: job.split("\n")[0].replace("# ", "") }, name)));
  startKeyFinder();
  try {
    menus = await readMenus(library);
  } catch (error) {
    answer.markOld(`This browser cannot run the planner, which needs WebAssembly (${error}).`);
    return;
  }
  listen();
  followAddress();
}

start();
