// Takes the files that the user opens or drops into the state. They are read here and sent nowhere.
import { MOST_FILE_BYTES } from "./address.js";
import { ASSETS } from "./dom.js";
import { isMapping, parse, showFile, withValues } from "./job_text.js";
import { JOB_FILE } from "./request.js";

/** @typedef {import("./types").State} State */
/** @typedef {"job" | "model" | "cluster" | "software" | "log"} Role */

/** A worker holds a log several times over, in an address space of 2 GB. */
const MOST_LOG_BYTES = 256 << 20;

const UNKNOWN_FILE = "is left out; expected a job, a model's config.json, a cluster or a log";

/**
 * @param {File} file
 * @returns {Promise<string>} from UTF-8, or from UTF-16 with its mark
 */
function readText(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}

/**
 * @param {File} file
 * @param {number} mostBytes
 */
function checkSize(file, mostBytes) {
  if (file.size > mostBytes) {
    const most = mostBytes < 1 << 20 ? `${mostBytes >> 10} KiB` : `${mostBytes >> 20} MiB`;
    throw new Error(`too large for the page; expected at most ${most}, or use the command`);
  }
}

/**
 * A log that has grown replaces its earlier self, but another of the same name is another run.
 * @param {State} state
 * @param {File} file
 */
async function takeLog(state, file) {
  checkSize(file, MOST_LOG_BYTES);
  const bytes = new Uint8Array(await file.arrayBuffer());
  let name = file.name;
  for (let n = 2; state.logs.get(name)?.some((byte, at) => byte !== bytes[at]); n++) {
    name = file.name.replace(/\.|$/, `-${n}$&`);
  }
  Object.assign(state, { view: "tune", logs: new Map([...state.logs, [name, bytes]]) });
}

/**
 * @param {string} name
 * @param {any} keys of a file; undefined if it does not parse
 * @returns {Role} the part of the schema that has the most of its keys
 */
function roleOf(name, keys) {
  if (name === "config.json" || keys?.model_type || keys?.architectures) {
    return "model";
  }
  if (!keys || isMapping(keys.job)) { // the library names its fault; or it is a report
    return "job";
  }
  const { schema } = /** @type {any} */ (ASSETS);
  /** @type {(role: Role) => number} */
  const count = (role) => Object.keys(keys).filter((key) => key !== "name" &&
    key in (role === "job" ? schema : schema.definitions[role]).properties).length;
  const [best] = /** @type {Role[]} */ (["job", "model", "cluster", "software"])
    .sort((a, b) => count(b) - count(a));
  if (count(best) === 0) {
    throw new Error(UNKNOWN_FILE);
  }
  return best;
}

/**
 * @param {State} state
 * @param {File} file
 * @param {Role} [asked] by a button or a field; otherwise the file's name and keys say what it is
 */
async function take(state, file, asked) {
  if (/\.(toml|sh|sbatch|py|html|md|csv|pdf|png|safetensors)$/i.test(file.name)) {
    throw new Error(
      `${UNKNOWN_FILE}. The command \`meshplan import\` turns a launch script into a job`);
  }
  if (asked === "log" || (!asked && !/\.(ya?ml|json)(\.txt)?$/i.test(file.name))) {
    return takeLog(state, file);
  }
  checkSize(file, MOST_LOG_BYTES);
  const text = await readText(file);
  if (!asked && text.slice(0, 4096).match(/"(traceEvents|schemaVersion)"/)) {
    return takeLog(state, file);
  }
  const keys = text.length <= 16 * MOST_FILE_BYTES ? parse(text) : undefined;
  const isReport = isMapping(keys?.job);
  checkSize(file, isReport ? MOST_LOG_BYTES : MOST_FILE_BYTES);
  const isPart = asked === "model" || asked === "cluster";
  if (!asked && file.name !== JOB_FILE && state.job.includes(file.name)) {
    state.files.set(file.name, text);
    return;
  }
  const role = isPart ? asked : roleOf(file.name, keys);
  if (role === "job") {
    Object.assign(state, { job: isReport ? showFile(keys.job) : text, setAside: undefined });
    return;
  }
  if (!isMapping(parse(state.job))) {
    throw new Error("cannot go into a job whose YAML has a fault; mend that first");
  }
  const name = file.name === JOB_FILE ? `${role}.yaml` : file.name;
  state.files.set(name, text);
  state.opened.set(name, role);
  Object.assign(state, { job: withValues(state.job, { [role]: name }) });
}

/**
 * A job that comes with its files is taken first, so that they are seen to be named by it.
 * @param {State} state
 * @param {File[]} files
 * @param {Role} [role]
 * @returns {Promise<string[]>} why any was not taken
 */
export async function takeFiles(state, files, role) {
  const faults = [];
  const texts = await Promise.all(files.map((file) =>
    file.slice(0, MOST_FILE_BYTES).text().catch(() => "")));
  const isPart = (/** @type {File} */ file) =>
    Number(texts.some((text, at) => files[at] !== file && text.includes(file.name)));
  for (const file of [...files].sort((a, b) => isPart(a) - isPart(b))) {
    try {
      await take(state, file, role);
    } catch (error) {
      const why = error instanceof DOMException ? "cannot be read; expected a file, not a folder"
        : /** @type {Error} */ (error).message;
      faults.push(`${file.name}: ${why}`);
    }
  }
  return faults;
}
