// The state as a call of the library, and as the command that makes the same call.
import { namedFiles } from "./address.js";
import { all } from "./dom.js";
import { isMapping, parse, showValue, valueAt } from "./job_text.js";

/** @typedef {import("./types").State} State */
/** @typedef {import("./types").Option} Option */
/** @typedef {import("./types").Request} Request */

export const JOB_FILE = "job.yaml";

/**
 * @param {State} state
 * @returns {Option[]} in which a side without a cluster has the job's own
 */
function optionsOf(state) {
  const own = showValue(valueAt(parse(state.job), "cluster"));
  return state.options[state.view].map(([name, value]) =>
    [name, name === "cluster" && !value ? own : value]);
}

/**
 * @param {State} state
 * @returns {Request}
 */
export function requestOf(state) {
  const logs = state.view === "tune" ? Array.from(state.logs) : [];
  /** @type {Option[]} */
  const parts = [["include", "pictures"], ["include", "best"]];
  return {
    analysis: state.view,
    job: JOB_FILE,
    options: [...optionsOf(state), ...parts,
      ...logs.map(([name]) => /** @type {Option} */ (["file", name]))],
    files: [...logs, ...namedFiles(state), [JOB_FILE, state.job]],
    formats: ["html", "json", "markdown", "text", "csv", "svg"],
  };
}

/**
 * @param {string} word
 * @returns {string} what a shell reads as that word. Control characters, which could steer a
 *   terminal that it is pasted into, are spelled out.
 */
function quote(word) {
  if (/\p{Cc}/u.test(word)) {
    return `$'${word.replace(/[\\'\p{Cc}]/gu, (character) =>
      `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)}'`;
  }
  return /^\w[\w.,/=+:-]*$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/**
 * The form's keys have flags, which are named after them.
 * @param {string} key
 * @param {unknown} value
 * @returns {string[] | undefined} undefined if it holds a key that has no flag
 */
function flagsFor(key, value) {
  const field = all("[data-key]").find((control) => control.dataset.key === key);
  if (field) {
    const flag = field.dataset.flag || `--${key.replace(/.*\./, "").replace(/_/g, "-")}`;
    return [`${flag} ${quote(showValue(value))}`];
  }
  const inner = isMapping(value) &&
    Object.entries(value).map(([name, part]) => flagsFor(`${key}.${name}`, part));
  return inner && inner.every(Boolean) ? /** @type {string[]} */ (inner.flat()) : undefined;
}

/**
 * @param {State} state
 * @returns {string} for bash or zsh
 */
export function commandOf(state) {
  const job = parse(state.job);
  const keys = isMapping(job) && !("base" in job) ? Object.keys(job) : [];
  const settings = keys
    .filter((key) => valueAt(job, key) && !(key === "cluster" && state.view === "compare"))
    .flatMap((key) => flagsFor(key, job[key]) || `--set ${quote(`${key}=${showValue(job[key])}`)}`);
  const logs = state.view === "tune" ? Array.from(state.logs.keys()) : [];
  const words = [
    ...(keys.length > 0 ? settings : [JOB_FILE]),
    ...optionsOf(state).map(([name, value]) => `--${name} ${quote(value)}`),
    ...(state.view === "eval" ? ["--versus-best"] : []),
    ...logs.map((name) => quote(name.replace(/^-/, "./-"))),
  ];
  const lines = [`meshplan ${state.view}`];
  for (const word of words) {
    if (lines[lines.length - 1].length + word.length > 75) {
      lines.push(" ");
    }
    lines[lines.length - 1] += ` ${word}`;
  }
  return `${lines.join(" \\\n")}\n`;
}
