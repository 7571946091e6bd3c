// The library, in workers. A call that has gone stale is cancelled by ending its worker.
import { ASSETS } from "./dom.js";

/** @typedef {import("./types").Request} Request */
/** @typedef {import("./types").Outcome} Outcome */
/** @typedef {import("./types").Progress} Progress */

async function compile() {
  const packed = Uint8Array.from(atob(ASSETS.wasm), (character) => character.charCodeAt(0));
  const bytes = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(bytes).arrayBuffer());
}

/** Once, for all workers, so that a new one starts with the code that the last made fast. */
const compiling = compile();

/** A page that is opened from a file may start a worker from a blob, but not from a file. */
const WORKER_URL = URL.createObjectURL(new Blob([ASSETS.worker], { type: "text/javascript" }));

/** Runs one call at a time. A call that is cancelled never settles. */
export class Library {
  constructor() {
    /** @type {Worker | undefined} */
    this.worker = undefined;
    this.busy = false;
  }

  cancel() {
    if (this.busy && this.worker) {
      this.worker.onmessage = this.worker.onerror = null;
      this.worker.terminate();
      this.worker = undefined;
    }
    this.busy = false;
  }

  /**
   * @param {object} message
   * @param {(progress: Progress) => void} [tell]
   * @returns {Promise<any>}
   */
  async send(message, tell) {
    const compiled = await compiling;
    this.cancel();
    const worker = this.worker = this.worker || new Worker(WORKER_URL);
    this.busy = true;
    return new Promise((resolve, reject) => {
      /** @param {string} fault after which the library's memory cannot be trusted */
      const fail = (fault) => {
        this.cancel();
        reject(new Error(fault));
      };
      worker.onerror = (event) => fail(event.message);
      worker.onmessage = ({ data }) => {
        if (data.fault) {
          fail(data.fault);
        } else if (data.progress) {
          tell?.(data.progress);
        } else {
          this.busy = false;
          resolve(data.answer);
        }
      };
      worker.postMessage({ ...message, compiled });
    });
  }

  /**
   * Cancels the call before it.
   * @param {Request} request
   * @param {(progress: Progress) => void} [tell]
   * @returns {Promise<Outcome>}
   */
  analyse(request, tell) {
    return this.send({ request }, tell).catch((error) => {
      const text = `The planner failed (${error.message}). A smaller job may work, or the command.`;
      const fault = { isError: true, code: "fault", file: "", line: 0, key: "", message: text };
      return { diagnostics: [{ ...fault, text }], reports: {}, scripts: [] };
    });
  }

  /**
   * @param {string[]} keys
   * @returns {Promise<Record<string, string[]>>} the names that each takes
   */
  choices(keys) {
    return this.send({ keys });
  }
}
