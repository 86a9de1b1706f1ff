// Putting together two edits of the same values.

import { isContainer } from '../json.js'

/** @param {unknown} a @param {unknown} b @returns {boolean} */
export function isSame(a, b) {
  if (!isRecord(a) || !isRecord(b)) return JSON.stringify(a) === JSON.stringify(b)
  return Object.keys({ ...a, ...b }).every((key) => isSame(a[key], b[key]))
}

/**
 * Takes each member from the side that changed it. Where both did, `settle` chooses. A list counts as one value.
 * @template T @param {T} base @param {T} mine @param {T} theirs
 * @param {(mine: unknown, theirs: unknown) => unknown} settle
 * @returns {T}
 */
export function merge(base, mine, theirs, settle) {
  if (isSame(base, theirs) || isSame(mine, theirs)) return mine
  if (isSame(base, mine)) return theirs
  if (!isRecord(base) || !isRecord(mine) || !isRecord(theirs)) return /** @type {T} */ (settle(mine, theirs))
  const members = Object.keys({ ...mine, ...theirs }).map((key) => [
    key,
    merge(base[key], mine[key], theirs[key], settle),
  ])
  return Object.fromEntries(members.filter(([, value]) => value !== undefined))
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
function isRecord(value) {
  return isContainer(value) && !Array.isArray(value)
}
