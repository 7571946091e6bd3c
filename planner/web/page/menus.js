// The choices of the form's menus, all of which come from the library.
import { all, make } from "./dom.js";

/** @typedef {import("./types").Menus} Menus */

/** Small jobs, for asking which kind a software profile takes. */
const TRIALS = {
  training: "training: {sequence: 1024, global_batch: 8}",
  serving: "serving: {input_tokens: 8, output_tokens: 8}",
};

/**
 * @param {import("./library.js").Library} library
 * @returns {Promise<Menus>}
 */
export async function readMenus(library) {
  const choices = await library.choices(["to", ...all("[data-choices]").map((menu) =>
    menu.dataset.choices)]);
  const listing = await library.analyse({ analysis: "list", options: [], files: [],
    formats: ["json"] });
  /** @type {Menus} */
  const presets = JSON.parse(listing.reports.json);
  const order = new Intl.Collator("en", { numeric: true });
  Object.values(presets).filter(Array.isArray)
    .forEach((list) => list.sort((a, b) => order.compare(a.name, b.name)));
  /** @type {Menus} */
  const menus = {
    ...Object.fromEntries(Object.entries(choices).map(([key, names]) =>
      [key, names.map((name) => ({ name }))])),
    boolean: [{ name: "true" }, { name: "false" }],
    model: presets.models,
    cluster: presets.clusters,
  };
  for (const [kind, section] of Object.entries(TRIALS)) {
    menus[`${kind}.software`] = [];
    for (const software of presets.software) {
      const job = `{model: ${presets.models[0].name}, cluster: ${presets.clusters[0].name}, ` +
        `devices: 1, software: ${software.name}, ${section}}`;
      const { diagnostics } = await library.analyse(
        { analysis: "check", job: "trial", options: [], files: [["trial", job]], formats: [] });
      if (!diagnostics.some(({ isError, key }) => isError && key === "software")) {
        menus[`${kind}.software`].push(software);
      }
    }
  }
  const engines = menus["serving.software"].map(({ name }) => name);
  const trainers = menus["training.software"].map(({ name }) => name);
  const serves = (/** @type {string} */ name) => engines.includes(name) && !trainers.includes(name);
  menus["serving.to"] = menus.to.filter(({ name }) => serves(name));
  menus["training.to"] = menus.to.filter(({ name }) => !serves(name));
  return menus;
}

/**
 * Gives a menu its choices, and chooses one, which is added if it is not among them.
 * @param {HTMLSelectElement} menu whose `data-empty`, if any, words the choice of nothing
 * @param {Menus[string]} choices
 * @param {string} value
 * @param {string} [label] for a value that is added
 */
export function fillMenu(menu, choices, value, label = value) {
  const { empty } = menu.dataset;
  const options = [...(empty ? [{ name: "" }] : []), ...choices].map(({ name, summary }) =>
    make("option", { value: name, title: summary || "" }, name || empty || ""));
  if (!options.some((option) => option.value === value)) {
    options.unshift(make("option", { value }, label));
  }
  // An open menu would close if its options were replaced.
  if (options.map((option) => option.outerHTML).join("") !== menu.innerHTML) {
    menu.replaceChildren(...options);
  }
  menu.value = value;
}
