// Takes the files that the user opens or drops into the state. They are read here and sent nowhere.
import { MOST_FILE_BYTES } from "./address.js";
import { isMapping, parse, showFile, withValues } from "./job_text.js";
import { JOB_FILE } from "./request.js";

/** @typedef {import("./types").State} State */
/** @typedef {"job" | "model" | "cluster" | "log"} Role */

/** A worker holds a log several times over, in an address space of 2 GB. */
const MOST_LOG_BYTES = 256 << 20;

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
 * @param {State} state
 * @param {File} file
 */
async function takeLog(state, file) {
  checkSize(file, MOST_LOG_BYTES);
  state.view = "tune";
  state.logs.set(file.name, new Uint8Array(await file.arrayBuffer()));
}

/**
 * @param {State} state
 * @param {File} file
 * @param {Role} [role] without one, the file's name and keys say what it is
 */
async function take(state, file, role) {
  const isData = /\.(ya?ml|json)(\.txt)?$/i.test(file.name);
  if (role === "log" || (!role && !isData)) {
    return takeLog(state, file);
  }
  checkSize(file, MOST_LOG_BYTES);
  const text = await readText(file);
  const keys = text.length <= 16 * MOST_FILE_BYTES ? parse(text) || {} : {};
  const isModel = /config.*\.json/i.test(file.name) || keys.model_type || keys.architectures;
  const isNamed = state.job.includes(file.name) && file.name !== JOB_FILE;
  if (!role && /"traceEvents"/.test(text)) {
    return takeLog(state, file);
  }
  if (role === "job" ? !isModel : !role && !isModel && !isNamed) {
    const isReport = keys.format && isMapping(keys.job);
    checkSize(file, isReport ? MOST_LOG_BYTES : MOST_FILE_BYTES);
    state.job = isReport ? showFile(keys.job) : text;
    return;
  }
  checkSize(file, MOST_FILE_BYTES);
  const name = file.name === JOB_FILE ? `${role}.yaml` : file.name;
  state.files.set(name, text);
  if (!isNamed || role === "model" || role === "cluster") {
    if (!isMapping(parse(state.job))) {
      throw new Error("cannot go into a job whose YAML has a fault; mend that first");
    }
    state.job = withValues(state.job, { [role === "cluster" ? role : "model"]: name });
  }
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
