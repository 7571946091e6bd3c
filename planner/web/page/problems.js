// Puts each of the library's errors beside the field that it is about.
import { all, make, one } from "./dom.js";
import { JOB_FILE } from "./request.js";

/** @typedef {import("./types").Diagnostic} Diagnostic */

/**
 * @param {Diagnostic} error
 * @returns {string}
 */
export function withKey({ key, message }) {
  return key ? `${key}: ${message}` : message;
}

/**
 * @param {HTMLInputElement} control of an option
 * @param {Diagnostic} error
 * @returns {number} the words of its row that the error quotes, less those that it does not
 */
function likeness(control, error) {
  const key = control.closest("li")?.querySelector("input[name=key]");
  const words = `${key instanceof HTMLInputElement ? key.value : ""} ${control.value}`;
  return words.split(/[\s,=]+/).filter(Boolean)
    .reduce((sum, word) => sum + (error.text.includes(word) ? 1 : -1), 0);
}

/**
 * @param {Diagnostic} error
 * @returns {HTMLInputElement | undefined} the field that gave its value, if there is one
 */
function fieldOf(error) {
  const { key, file } = error;
  const shown = (/** @type {string} */ selector) =>
    all(selector).filter((control) => !control.closest("[hidden]"));
  const named = shown("[data-option]").filter(({ dataset }) => file === `--${dataset.option}`);
  // A comparison's `precision=fp8` goes by --precision.
  const isSetting = named.length === 0 && file.startsWith("--");
  const unpriced = file === "--equal" && shown("[name=price]").find(({ value }) => !value);
  if (unpriced) {
    return unpriced;
  }
  const [option] = (isSetting ? shown("[data-option=with]") : named)
    .sort((a, b) => Number(!a.value) - Number(!b.value) || likeness(b, error) - likeness(a, error));
  // A fault inside a model's or a cluster's own file belongs to the field that names the file.
  return option || shown("[data-key]").find(({ value, dataset }) => key === dataset.key ||
    (file !== JOB_FILE && ((file && file === value) || key.startsWith(`${dataset.key}.`))));
}

/**
 * @param {HTMLTextAreaElement} editor
 * @param {number} line from 1
 */
function selectLine(editor, line) {
  const lines = editor.value.split("\n");
  const end = lines.slice(0, line).join("\n").length;
  editor.focus();
  editor.setSelectionRange(end - (lines[line - 1] || "").length, end);
}

/**
 * @param {Diagnostic} error
 * @param {string[]} logs
 * @returns {[HTMLElement, (Node | string)[]]} the control, and what to say beside it
 */
function place(error, logs) {
  const field = fieldOf(error);
  if (field?.name === "price" && !field.value) {
    return [field, ["Give the price of one device for an hour, in any currency."]];
  }
  if (field) {
    const isOwn = error.file === JOB_FILE || error.file.startsWith("--") || !error.file;
    return [field, [!isOwn ? error.text : field.dataset.key ? error.message : withKey(error)]];
  }
  if (logs.includes(error.file)) {
    return [one("#add-logs"), [error.text]];
  }
  const editor = one("#yaml");
  if (error.file !== JOB_FILE || !error.line) {
    return [editor, [error.text]];
  }
  const link = make("button", { type: "button", className: "link",
    onclick: () => selectLine(editor, error.line) }, `Line ${error.line}`);
  return [editor, [link, `: ${withKey(error)}`]];
}

/**
 * Takes the place of the errors that were shown before.
 * @param {Diagnostic[]} errors
 * @param {string[]} logs the names of those that were read
 */
export function showProblems(errors, logs) {
  all("#job .problem").forEach((problem) => problem.remove());
  for (const control of all("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
  errors.filter(({ code }) => code !== "fault").forEach((error, index) => {
    const [control, words] = place(error, logs);
    const id = `problem-${index}`;
    const field = control.closest("label, .field") || control;
    field.after(make("p", { id, className: "problem" }, ...words));
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", id);
    all("details").filter((part) => part.contains(control)).forEach((part) => (part.open = true));
  });
}
