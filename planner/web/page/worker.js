// Runs in a worker, after Emscripten's loader: takes requests, and calls meshplan.h for them.
/* global startLibrary */
"use strict";

/** @typedef {import("./types").Outcome} Outcome */

/** WebAssembly's errno values are not Linux's. */
const EISDIR = 31;
const ENOENT = 44;
const MESHPLAN_USE_FILE_SYSTEM = -1;

/**
 * Emscripten's module, whose members are the C functions.
 * @type {any}
 */
let c;

/**
 * What the library has been lent, and is freed when the request ends.
 * @type {number[]}
 */
const lent = [];

/**
 * @param {string | Uint32Array} content a text gets a NUL at its end
 * @returns {number} the address of a copy
 */
function lend(content) {
  const bytes = typeof content === "string" ? new TextEncoder().encode(`${content}\0`)
    : new Uint8Array(content.buffer);
  const address = c._malloc(bytes.length);
  if (!address) {
    throw new RangeError("out of memory");
  }
  c.HEAPU8.set(bytes, address);
  lent.push(address);
  return address;
}

/**
 * @param {(index: number) => number} at a pointer, and NULL after the last
 * @returns {number[]}
 */
function pointers(at) {
  const found = [];
  for (let next = at(0); next; next = at(found.length)) {
    found.push(next);
  }
  return found;
}

/**
 * @param {number} address of a text that the library has rendered
 * @returns {string}
 */
function takeText(address) {
  if (!address) {
    throw new RangeError("out of memory");
  }
  const text = c.UTF8ToString(address);
  c._meshplan_text_free(address);
  return text;
}

/**
 * The members of a meshplan_diagnostic take 32 bits each.
 * @param {number} address
 * @returns {import("./types").Diagnostic}
 */
function readDiagnostic(address) {
  const [severity, code, file, line, , key, message, text] =
    c.HEAPU32.subarray(address / 4, address / 4 + 8);
  const read = c.UTF8ToString;
  return {
    isError: severity === 0, code: read(code), file: read(file), line, key: read(key),
    message: read(message), text: read(text),
  };
}

/**
 * The files of the request in hand: a text, or the bytes of a log.
 * @type {Map<string, string | Uint8Array>}
 */
let files = new Map();

/** The address of the text that the library was last given. */
let loaded = 0;

/**
 * A meshplan_loader. A browser drops a file without its folder, so its name alone will do.
 * @param {number} user
 * @param {number} pathAt
 * @param {number} bytesAt
 * @param {number} lengthAt
 * @returns {number}
 */
function load(user, pathAt, bytesAt, lengthAt) {
  const path = c.UTF8ToString(pathAt);
  if (files.get(path) instanceof Uint8Array) {
    return MESHPLAN_USE_FILE_SYSTEM;
  }
  const text = files.get(path) ?? files.get(path.replace(/.*\//, ""));
  if (typeof text !== "string") {
    return Array.from(files.keys()).some((name) => name.startsWith(`${path}/`)) ? EISDIR : ENOENT;
  }
  c._free(loaded);
  const bytes = new TextEncoder().encode(text);
  loaded = c._malloc(bytes.length);
  c.HEAPU8.set(bytes, loaded);
  c.HEAPU32[bytesAt / 4] = loaded;
  c.HEAPU32[lengthAt / 4] = bytes.length;
  return 0;
}

let toldDone = -1;

/**
 * A meshplan_progress. It never cancels: the page ends this worker instead.
 * @param {number} user
 * @param {number} done
 * @param {number} total
 * @returns {number}
 */
function tell(user, done, total) {
  if (total > 0 && done !== toldDone) {
    toldDone = done;
    postMessage({ progress: { done, total } });
  }
  return 0;
}

let context = 0;

/**
 * @param {number} result
 * @param {string[]} wanted formats; any that the result lacks is left out
 * @returns {Outcome}
 */
function readResult(result, wanted) {
  const formats = pointers((index) => c._meshplan_result_format(result, index))
    .filter((format) => wanted.includes(c.UTF8ToString(format)));
  const whole = lend(Uint32Array.of(lend("details"), lend("true"), 0));
  return {
    diagnostics: pointers((at) => c._meshplan_result_diagnostic(result, at)).map(readDiagnostic),
    reports: Object.fromEntries(formats.map((format) =>
      [c.UTF8ToString(format), takeText(c._meshplan_render(result, format, whole))])),
    scripts: pointers((index) => c._meshplan_result_script(result, index)).map((name, index) =>
      ({ name: c.UTF8ToString(name), text: takeText(c._meshplan_render_script(result, index)) })),
  };
}

/**
 * @param {import("./types").Request} request
 * @returns {Outcome}
 */
function analyse(request) {
  const analysis = {
    plan: c._meshplan_plan, eval: c._meshplan_eval, sweep: c._meshplan_sweep,
    compare: c._meshplan_compare, tune: c._meshplan_tune, export: c._meshplan_export,
    list: c._meshplan_list, check: c._meshplan_check,
  }[request.analysis];
  files = new Map(request.files);
  // The library streams a log from a file. It would copy a loader's bytes to one with tmpfile(),
  // which Emscripten never deletes.
  const logs = Array.from(files).filter(([, content]) => content instanceof Uint8Array);
  logs.forEach(([name, bytes]) => c.FS.writeFile(name, bytes, { canOwn: true }));
  toldDone = -1;
  const options = lend(Uint32Array.from([...request.options.flat().map(lend), 0]));
  const job = c._meshplan_job_load(context, request.job ? lend(request.job) : 0);
  const result = analysis(context, job, options);
  if (!result) {
    throw new RangeError("out of memory");
  }
  const outcome = readResult(result, request.formats);
  c._meshplan_result_free(result);
  c._meshplan_job_free(job);
  logs.forEach(([name]) => c.FS.unlink(name));
  return outcome;
}

/**
 * @param {string[]} keys
 * @returns {Record<string, string[]>} the names that each takes
 */
function listChoices(keys) {
  return Object.fromEntries(keys.map((key) =>
    [key, pointers((index) => c._meshplan_choice(lend(key), index))
      .map((name) => c.UTF8ToString(name))]));
}

/** @param {WebAssembly.Module} compiled */
async function start(compiled) {
  c = await new Promise((resolve, reject) => startLibrary({
    instantiateWasm: (imports, done) =>
      WebAssembly.instantiate(compiled, imports).then(done, reject),
  }).then(resolve, reject));
  c.FS.chdir("/tmp"); // which is empty
  context = c._meshplan_context_new();
  c._meshplan_context_set_loader(context, c.addFunction(load, "iiiii"), 0);
  c._meshplan_context_set_progress(context, c.addFunction(tell, "iiii"), 0);
}

onmessage = async ({ data }) => {
  try {
    if (!c) {
      await start(data.compiled);
    }
    postMessage({ answer: data.keys ? listChoices(data.keys) : analyse(data.request) });
    lent.splice(0).forEach((address) => c._free(address));
  } catch (error) {
    postMessage({ fault: String(error) });
  }
};
