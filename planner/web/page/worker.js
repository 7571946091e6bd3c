// Runs in a worker, after Emscripten's loader: takes requests, and calls meshplan.h for them.
/* global startLibrary */
"use strict";

/** @typedef {import("./types").Outcome} Outcome */

/** WebAssembly's errno values are not Linux's. */
const EISDIR = 31;
const ENOENT = 44;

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
 * @param {string | Uint8Array | Uint32Array} content a text gets a NUL at its end
 * @returns {number} the address of a copy
 */
function lend(content) {
  const bytes = typeof content === "string" ? new TextEncoder().encode(`${content}\0`)
    : new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  const address = c._malloc(bytes.length + 1);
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
 * The files of the request in hand, and where each that has been asked for lies.
 * @type {Map<string, {bytes: Uint8Array, address?: number}>}
 */
let files = new Map();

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
  const file = files.get(path) || files.get(path.split("/").pop());
  if (!file) {
    return Array.from(files.keys()).some((name) => name.startsWith(`${path}/`)) ? EISDIR : ENOENT;
  }
  file.address = file.address || lend(file.bytes);
  c.HEAPU32[bytesAt / 4] = file.address;
  c.HEAPU32[lengthAt / 4] = file.bytes.length;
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
  files = new Map(request.files.map(([name, content]) =>
    [name, { bytes: typeof content === "string" ? new TextEncoder().encode(content) : content }]));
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
