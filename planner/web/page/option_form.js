// The fields of each screen's own options: a comparison's sides, a sweep's keys, the logs to learn
// from, and single values.
import { all, make, one } from "./dom.js";
import { kindOf } from "./job_form.js";
import { parse, valueAt } from "./job_text.js";
import { fillMenu } from "./menus.js";

/** @typedef {import("./types").State} State */
/** @typedef {import("./types").Option} Option */

/** Each is a job key, and the values to try if the job gives it no plain number. */
const USUAL_SWEEPS = {
  batch: ["training.global_batch", "128..4096"],
  scale: ["devices", "8..512"],
  sequence: ["training.sequence", "2048..65536"],
  prompt: ["serving.input_tokens", "512..16384"],
  load: ["serving.concurrency", "4..512"],
};

/**
 * @param {keyof USUAL_SWEEPS} name
 * @param {string} job
 * @returns {Option} from a quarter of the job's own value to eight times it, in doublings
 */
export function usualSweep(name, job) {
  const [key, values] = USUAL_SWEEPS[name];
  const own = Number(valueAt(parse(job), key));
  const least = [own / 4, own / 2, own].find(Number.isInteger);
  return ["over", `${key}=${least ? `${least}..${8 * own}` : values}`];
}

/**
 * A study that has nothing to vary starts with something.
 * @param {State} state
 */
export function startStudy(state) {
  const { view, options, job } = state;
  if (view === "sweep" && !options.sweep.some(([name]) => name === "over")) {
    options.sweep.unshift(usualSweep(kindOf(job) === "serving" ? "prompt" : "batch", job));
  }
  if (view === "compare" && !options.compare.some(([name]) => name === "cluster")) {
    const other = valueAt(parse(job), "cluster") === "dgx-b200" ? "dgx-h100" : "dgx-b200";
    options.compare.unshift(["cluster", ""], ["cluster", other]);
  }
}

/**
 * @param {Option[]} options
 * @returns {boolean}
 */
function sweepsDevices(options) {
  return options.some(([name, value]) => name === "over" && value.startsWith("devices="));
}

/**
 * @param {HTMLElement} panel
 * @returns {Option[]} as its fields have them
 */
export function readOptions(panel) {
  /** @type {Option[]} */
  const options = [];
  for (const control of all("[data-option]", panel)) {
    const { option } = control.dataset;
    const value = control.value.trim();
    if (option === "over") {
      options.push([option, `${one("[name=key]", control.closest("li")).value.trim()}=${value}`]);
    } else if (control.name === "price" && value) {
      options.push([option, `price=${value}`]);
    } else if (option === "with") { // settings are apart where a new key starts
      for (const setting of value.split(/[\s,;]+(?=[\w.]+=)/).filter(Boolean)) {
        options.push([option, setting]);
      }
    } else if (option === "cluster" || (value && control.selectedIndex !== 0)) {
      options.push([option, value]); // a menu's first choice is the default
    }
  }
  return options.filter(([name]) => name !== "scaling" || sweepsDevices(options));
}

/**
 * @param {HTMLElement} list
 * @param {Option[]} options
 * @param {import("./types").Menus} menus
 */
function showRows(list, options, menus) {
  const rows = all("li", list);
  let count = 0;
  for (const [name, value] of options) {
    if (name === "cluster" || name === "over") {
      rows[count] = rows[count] || list.appendChild(one("template", list).content.children[0]
        .cloneNode(true));
      count++;
    }
    const row = rows[count - 1];
    if (name === "cluster") {
      fillMenu(one("select", row), menus.cluster, value);
      all("input", row).forEach((input) => (input.value = ""));
    } else if (name === "with" && row && value.startsWith("price=")) {
      one("[name=price]", row).value = value.replace("price=", "");
    } else if (name === "with" && row) {
      one("input", row).value = `${one("input", row).value} ${value}`.trim();
    } else if (name === "over") {
      one("[name=key]", row).value = value.split("=")[0];
      one("[data-option]", row).value = value.replace(/^[^=]*=?/, "");
    }
  }
  rows.slice(count).forEach((row) => row.remove());
  all("[data-remove]", list).forEach((button) =>
    (button.disabled = count <= Number(list.dataset.fewest)));
}

/**
 * @param {State} state
 * @param {import("./types").Menus} menus
 * @param {EventTarget | null} typedIn whose panel is left as the user has it
 */
export function showOptions(state, menus, typedIn) {
  all("[data-view]").forEach((part) => (part.hidden = part.dataset.view !== state.view));
  one("#scaling").hidden = !sweepsDevices(state.options.sweep);
  const panel = one(`[data-view=${state.view}]`);
  if (typedIn instanceof Node && panel.contains(typedIn)) {
    return;
  }
  const options = state.options[state.view];
  all(".rows", panel).forEach((list) => showRows(list, options, menus));
  for (const control of all("[data-option]", panel).filter((each) => !each.closest("li"))) {
    const value = new Map(options).get(control.dataset.option) || "";
    if (control instanceof HTMLSelectElement) {
      const choices = menus[control.dataset.option || ""];
      fillMenu(control, choices, value || choices[0].name);
    } else {
      control.value = value;
    }
  }
  all("[name=price]", panel).forEach((price) =>
    (price.hidden = !price.value && new Map(options).get("equal") !== "price"));
  one("#logs").replaceChildren(...Array.from(state.logs.keys(), (name) => {
    const button = make("button", { type: "button", value: name, className: "remove",
      ariaLabel: `Remove ${name}` }, "\u00d7");
    return make("li", {}, make("span", {}, name), button);
  }));
}
