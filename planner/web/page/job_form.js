// The job's fields and its YAML editor. The YAML is the job: a field shows one key of it, and
// changes only that.
import { all, one } from "./dom.js";
import { isMapping, parse, readValue, showValue, valueAt, withValues } from "./job_text.js";
import { fillMenu } from "./menus.js";

/** @typedef {import("./types").Menus} Menus */

/** What belongs to one kind of job, to be put back on a return to it. */
const setAside = {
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
 * @param {string} text
 * @param {"training" | "serving"} kind the other than the job's
 * @returns {string}
 */
function withKind(text, kind) {
  const job = parse(text);
  const own = kindOf(text);
  const keys = [own, "software", "layout", "objective"];
  Object.assign(setAside[own], Object.fromEntries([...keys, "devices"].map((key) =>
    [key, valueAt(job, key)])));
  const without = withValues(text, Object.fromEntries(keys.map((key) => [key, undefined])));
  return withValues(without, setAside[kind]);
}

/**
 * @param {HTMLElement} control
 * @param {string} text of the job
 * @returns {string | undefined} the job as the control now has it; undefined if it is not the job's
 */
export function jobAfterEdit(control, text) {
  const { value, name, dataset: { key } } = /** @type {HTMLInputElement} */ (control);
  if (control.id === "yaml") {
    return value;
  }
  if (name === "kind") {
    return withKind(text, value === "serving" ? "serving" : "training");
  }
  return key && withValues(text, { [key]: readValue(value, key.startsWith("layout.")) });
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
 * @param {string} text of the job
 * @param {Menus} menus
 * @param {EventTarget | null} typedIn is left as the user has it
 */
export function showJob(text, menus, typedIn) {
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
      showInMenu(control, menus[control.dataset.choices || ""], value);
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
