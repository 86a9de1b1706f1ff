// What the texts of commands and start values stand for.

import { parse as parseYaml } from '../yaml.js'
import { calculate } from './arithmetic.js'
import { parseLeniently, unescaped } from './json.js'

const QUOTED = /^(["'`])([\s\S]*)\1$/

/** The time that a text gives, in milliseconds, or NaN. @param {unknown} value */
export function timeOf(value) {
  if (typeof value !== 'string' || !/\d{4}[-/]\d\d?[-/]\d|[a-z]{3,}\.? \d\d?,? \d{4}/i.test(value)) return Number.NaN
  return Date.parse(value)
}

/** @param {string} written */
export function withoutQuotes(written) {
  return written.replace(QUOTED, '$2')
}

/** An argument of a call. @param {string} written @param {boolean} calculates @returns {unknown} */
export function readValue(written, calculates) {
  if (written === 'undefined') return null
  const readers = [
    () => JSON.parse(written),
    () => (/^(?:\{[\s\S]*\}|\[[\s\S]*\])$/.test(written) ? parseLeniently(written) : undefined),
    () => (QUOTED.test(written) ? unescaped(withoutQuotes(written)) : undefined),
    () => (calculates ? calculate(written) : undefined),
    () => new Date(timeOf(written)).toISOString(),
    () => parseYaml(written) ?? undefined,
  ]
  for (const read of readers) {
    try {
      const value = read()
      if (value !== undefined && !Number.isNaN(value)) return value
    } catch {
      // It is not of this kind.
    }
  }
  return written
}

/** @param {string} text */
export function withoutFence(text) {
  return text.replace(/^\s*```.*\r?\n([\s\S]*?)(?:```\s*)?$/, '$1').replace(/^\s*```(?:json5?)?(.*)```\s*$/, '$1')
}

/** Start values or a patch, perhaps in a code fence. @param {string} text @returns {any} */
export function readDocument(text) {
  const bare = withoutFence(text)
  return /^(?:\s|\/\/.*)*[{[]/.test(bare) ? parseLeniently(bare) : parseYaml(bare)
}
