// JSON that keeps each number as it was written, such as a 64-bit seed, in browsers that can.

const exact = /** @type {{rawJSON?(text: string): object, isRawJSON?(value: unknown): boolean}} */ (JSON)

/** A number that JavaScript would change becomes an opaque value, which `JSON.stringify` writes back. @param {string} text */
export function parseExact(text) {
  return JSON.parse(text, (_key, value, /** @type {{source?: string}} */ { source } = {}) =>
    typeof value === 'number' && source && source !== String(value) ? (exact.rawJSON?.(source) ?? value) : value,
  )
}

/** @param {unknown} value @returns {value is object} */
export function isContainer(value) {
  return typeof value === 'object' && value !== null && !exact.isRawJSON?.(value)
}
