// `YAML`, as cards know it. The server does the work.

import { host, toJson } from './host.js'

/** @param {string} text @returns {any} */
export function parse(text) {
  return JSON.parse(host.parseYaml(String(text).toWellFormed()))
}

/** @param {unknown} value */
export function stringify(value) {
  return value === undefined ? undefined : host.writeYaml(toJson(value))
}

export default { parse, stringify }
