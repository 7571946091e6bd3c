// Reads and changes single keys of a job's YAML, and leaves its comments and other keys alone.
// Only the library says what a key or a value means.
import { Document, isMap, isScalar, parseDocument } from "yaml";

/** Every scalar is text, as it is to the library. */
const AS_TEXT = { schema: "failsafe", merge: true };

/**
 * @param {string} text YAML or JSON
 * @returns {any} its value, or undefined if it has a fault, which the library will name
 */
export function parse(text) {
  const document = parseDocument(text, AS_TEXT);
  try {
    return document.errors.length > 0 ? undefined : document.toJS({ maxAliasCount: 100 }) || {};
  } catch (tooManyAliases) {
    return undefined;
  }
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export function isMapping(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {any} job
 * @param {string} key dotted
 * @returns {any} undefined if the job leaves it out
 */
export function valueAt(job, key) {
  const value = key.split(".").reduce((map, name) => (isMapping(map) ? map[name] : undefined), job);
  return [null, "", "null", "~"].includes(value) ? undefined : value;
}

/**
 * @param {unknown} value
 * @returns {string} on one line, as a field shows it and a flag takes it
 */
export function showValue(value) {
  if (value === undefined || typeof value === "string") {
    return value || "";
  }
  const document = new Document(undefined, AS_TEXT);
  document.contents = document.createNode(value, { flow: true });
  return document.toString({ lineWidth: 0, blockQuote: false }).trim().replace(/\n */g, " ");
}

/**
 * @param {unknown} value
 * @returns {string} as a file
 */
export function showFile(value) {
  const document = new Document(value, { ...AS_TEXT, aliasDuplicateObjects: false });
  return document.toString({ lineWidth: 0 });
}

/**
 * @param {string} text as it was typed in a field
 * @param {boolean} takesList without brackets, as in 2,4
 * @returns {unknown} undefined for an empty field
 */
export function readValue(text, takesList) {
  const typed = text.trim();
  const yaml = takesList && /^[^[{].*,/.test(typed) ? `[${typed}]` : typed;
  return (/^[[{]/.test(yaml) && parse(yaml)) || typed || undefined;
}

/**
 * A value with a comment or an anchor stays as a null, so that it has them when it is typed again.
 * @param {Document} document
 * @param {string[]} path
 */
function takeOut(document, path) {
  const node = document.getIn(path, true);
  if (isScalar(node) && (node.comment || node.anchor)) {
    node.value = "null";
    node.type = "PLAIN";
    return;
  }
  const map = document.getIn(path.slice(0, -1), true);
  if (isMap(map) && map.delete(path[path.length - 1]) && map.items.length === 0 && path[1]) {
    takeOut(document, path.slice(0, -1));
  }
}

/**
 * @param {Document} document
 * @param {string[]} path
 * @param {unknown} value
 */
function put(document, path, value) {
  for (const parent of path.map((name, depth) => path.slice(0, depth))) {
    if (!isMap(document.getIn(parent, true))) { // it is missing, empty, or an alias
      const held = valueAt(document.toJS(), parent.join("."));
      document.setIn(parent, document.createNode(isMapping(held) ? held : {}));
    }
  }
  // A plain value goes into the node that is there, which keeps its comment.
  const flow = path.length > 1;
  document.setIn(path, typeof value === "string" ? value : document.createNode(value, { flow }));
}

/**
 * @param {string} text of a job that parses
 * @param {Record<string, unknown>} values by dotted key; undefined takes a key out
 * @returns {string}
 */
export function withValues(text, values) {
  /** @param {string} source */
  function edit(source) {
    const document = parseDocument(source, AS_TEXT);
    for (const [key, value] of Object.entries(values)) {
      (value === undefined ? takeOut : put)(document, key.split("."), value);
    }
    return document.toString({ lineWidth: 0 });
  }
  try {
    return edit(/^\s*\{/.test(text) ? showFile(parse(text)) : text); // JSON becomes plain YAML
  } catch (lostAnchor) {
    return edit(showFile(parse(text)));
  }
}
