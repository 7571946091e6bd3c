// Looks the job's keys up in its JSON Schema, which is generated from the library's own tables.
import { ASSETS, make, one } from "./dom.js";

const MOST_LISTED = 8;

/** @type {any} */
const SCHEMA = ASSETS.schema;

/**
 * @param {any} node of the schema
 * @returns {any[]} it, and all that it refers to or may be instead
 */
function formsOf(node) {
  const named = node.$ref?.replace("#/definitions/", "");
  return [{ ...node, named },
    ...[...(named ? [SCHEMA.definitions[named]] : []), ...(node.anyOf || [])].flatMap(formsOf)];
}

/**
 * @param {any} node
 * @param {string} path
 * @param {Map<string, string>} keys gets what each key under the node takes
 */
function addKeys(node, path, keys) {
  const forms = formsOf(node);
  const names = forms.find((form) => form.enum)?.enum.filter((/** @type {any} */ name) =>
    name !== null);
  const about = forms.find((form) => form.description)?.description;
  if (path && !keys.has(path)) {
    keys.set(path, [about, names?.join(", ")].filter(Boolean).join(" ") || forms[0].named || "");
  }
  for (const form of forms) {
    for (const [name, child] of Object.entries(form.properties || {})) {
      if (name !== "base") { // which may hold the same keys again
        addKeys(child, path ? `${path}.${name}` : name, keys);
      }
    }
    if (form.items && path.endsWith(".levels")) {
      addKeys(form.items, `${path}.NAME`, keys);
    }
  }
}

export function startKeyFinder() {
  /** @type {Map<string, string>} */
  const keys = new Map();
  addKeys(SCHEMA, "", keys);
  one("#keys").append(...Array.from(keys.keys(), (value) => make("option", { value })));
  const search = one("#find-key");
  search.addEventListener("input", () => {
    /** @type {string[]} */
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const has = (/** @type {string} */ text) =>
      words.length > 0 && words.every((word) => text.toLowerCase().includes(word));
    const found = Array.from(keys).filter((entry) => has(entry.join(" ")))
      .sort(([a], [b]) => Number(has(b)) - Number(has(a)) || a.length - b.length);
    const more = found.length - MOST_LISTED;
    one("#found-keys").replaceChildren(
      ...found.slice(0, MOST_LISTED).map(([key, about]) =>
        make("li", {}, make("code", {}, key), ` ${about}`)),
      ...(more > 0 ? [make("li", {}, `and ${more} more`)] : []),
      ...(words.length > 0 && found.length === 0 ? [make("li", {}, "No key matches.")] : []));
  });
}
