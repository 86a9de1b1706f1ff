// All that the sandbox can ask of the server. `engine.rs` provides it, and none of it does I/O.

/**
 * @typedef {object} Host
 * @property {() => number} random From the turn's seed.
 * @property {(question: string) => string} ask JSON both ways. `card_scripts/host.rs` lists the questions.
 * @property {(name: string, code: string) => any} evaluate In sloppy mode. Backtraces show the name.
 * @property {(name: string, code: string) => Promise<void>} evaluateModule
 * @property {(yaml: string) => string} parseYaml Gives JSON.
 * @property {(json: string) => string} writeYaml
 */

/** @type {Host} */
export const host = Reflect.get(globalThis, 'host')
// Cards have variables of this name.
Reflect.deleteProperty(globalThis, 'host')

const { parse, stringify } = JSON

/** JSON that the server can read, which has no room for half a character. @param {unknown} value */
export function toJson(value) {
  const json = stringify(value) ?? 'null'
  if (!json.includes('\\ud')) return json
  return json.replace(/\\\\|\\ud[89a-f]\w\w/g, (found) => (found.length > 2 ? '\ufffd' : found))
}

/** @param {string} about @param {object} [details] @returns {any} */
export function ask(about, details) {
  return parse(host.ask(toJson({ about, ...details })))
}
