// The job's fields and its YAML editor. The YAML is the job: a field shows one key of it, and
// changes only that.
import { all, one } from "./dom.js";
import { isMapping, parse, readValue, showValue, valueAt, withValues } from "./job_text.js";
import { fillMenu } from "./menus.js";

/** @typedef {import("./types").Menus} Menus */
/** @typedef {import("./types").State} State */

/** What a job of each kind starts with. */
const FIRST_KEYS = {
  training: { training: { sequence: "8192", global_batch: "512" } },
  serving: { serving: { input_tokens: "2048", output_tokens: "512", max_tpot: "50 ms" },
    devices: "16" },
};

/**
 * @param {string} text
 * @returns {"training" | "serving"}
 */
export function kindOf(text) {
  return valueAt(parse(text), "serving") ? "serving" : "training";
}

/**
 * From training to serving, or back. A sweep starts afresh, as its keys may be of the old kind.
 * @param {State} state
 */
export function switchKind(state) {
  const job = parse(state.job);
  const own = kindOf(state.job);
  const other = own === "serving" ? "training" : "serving";
  const keys = [own, "software", "layout", "objective"];
  const without = withValues(state.job, Object.fromEntries(keys.map((key) => [key, undefined])));
  state.job = withValues(without, state.setAside?.[other] ? state.setAside : FIRST_KEYS[other]);
  state.setAside = Object.fromEntries([...keys, "devices"].map((key) => [key, valueAt(job, key)]));
  state.options.sweep = [];
}

/**
 * @param {string} text of the job
 * @param {HTMLInputElement} field
 * @returns {string} the job with the field's value. To type "any" or "searched" is to give none.
 */
export function withField(text, { value, placeholder, dataset: { key = "" } }) {
  const isOpen = /^\w+$/.test(placeholder) && value.trim().toLowerCase() === placeholder;
  return withValues(text, { [key]: readValue(isOpen ? "" : value, key.startsWith("layout.")) });
}

/**
 * @param {HTMLSelectElement} menu
 * @param {Menus[string]} choices
 * @param {unknown} value
 */
function showInMenu(menu, choices, value) {
  const base = isMapping(value) && typeof value.base === "string" && value.base;
  const label = base ? `${base}, changed in the YAML` : "Described in the YAML";
  fillMenu(menu, choices, showValue(value), isMapping(value) ? label : undefined);
  const about = menu.parentElement?.querySelector("small");
  if (about) {
    about.textContent = menu.selectedOptions[0].title;
  }
}

/**
 * @param {State} state
 * @param {Menus} menus
 * @param {EventTarget | null} typedIn is left as the user has it
 */
export function showJob({ job: text, opened }, menus, typedIn) {
  const job = parse(text);
  if (one("#yaml") !== typedIn) {
    one("#yaml").value = text;
  }
  // While the YAML has a fault, the fields keep their last values, and cannot change it.
  one("#fields").disabled = !isMapping(job);
  if (!isMapping(job)) {
    return;
  }
  one("#inherits").hidden = !job.base;
  one("#inherits").textContent = `Empty fields come from its base, ${showValue(job.base)}.`;
  const kind = kindOf(text);
  one(`[name=kind][value=${kind}]`).checked = true;
  all("[data-kind]").forEach((part) => (part.hidden = part.dataset.kind !== kind));
  for (const control of all("[data-key]")) {
    const value = valueAt(job, control.dataset.key);
    if (control instanceof HTMLSelectElement) {
      const { choices = "" } = control.dataset;
      const own = Array.from(opened).filter(([, role]) => role === choices)
        .map(([name]) => ({ name, summary: "Your file" }));
      showInMenu(control, [...own, ...menus[choices]], value);
    } else if (control !== typedIn) {
      control.value = Array.isArray(value) ? value.map(showValue).join(",") : showValue(value);
    }
  }
  const [model, devices, cluster] = ["model", "devices", "cluster"].map((key) => {
    const control = one(`[data-key=${key}]`);
    const label = control.selectedOptions?.[0].textContent;
    return label?.replace(/,.*|^Described.*/, "") ?? control.value;
  });
  one("#gist").textContent = `${model || "A model"} on ${devices} ${cluster || "devices"}`;
}
