// lodash's tests of kind, and its functions over numbers and text.

/** @import { Call } from './collections.js' */
import { isObjectLike, isPlainObject } from '../data.js'
import { entriesOf } from './iteratee.js'

/** @param {unknown} value */
const text = (value) => String(value ?? '')

/** @type {(start: boolean, end: boolean) => Call} */
const trimmer = (start, end) => (value, characters, guard) => {
  const letters = [...text(value)]
  // As an iteratee it is given an index, which names no characters.
  const isGiven = characters !== undefined && guard === undefined
  const stays = (/** @type {string} */ letter) => (isGiven ? !text(characters).includes(letter) : /\S/.test(letter))
  if (!letters.some(stays)) return ''
  return letters
    .slice(start ? letters.findIndex(stays) : 0, end ? letters.findLastIndex(stays) + 1 : undefined)
    .join('')
}

/** Shifts the point in the text of the number, where that is exact. @type {(round: (value: number) => number) => Call} */
const rounder = (round) => (value, digits) => {
  const shifted = (/** @type {number} */ number, /** @type {number} */ by) => {
    const [mantissa, exponent = 0] = String(number).split('e')
    return Number(`${mantissa}e${Number(exponent) + by}`)
  }
  const number = Number(value)
  return digits && Number.isFinite(number) ? shifted(round(shifted(number, digits)), -digits) : round(number)
}

/** @type {Call} */
function clamp(value, ...bounds) {
  const [low, high] = bounds[1] === undefined ? [undefined, bounds[0]] : bounds
  const capped = high === undefined ? Number(value) : Math.min(Number(value), Number(high) || 0)
  return low === undefined ? capped : Math.max(capped, Number(low) || 0)
}

/** @type {Call} */
function random(...given) {
  const [one = 1, other = 0] = given.filter((it) => typeof it !== 'boolean').map(Number)
  const [low, high] = [Math.min(one, other), Math.max(one, other)]
  const isWhole = !given.includes(true) && Number.isInteger(low) && Number.isInteger(high)
  return isWhole ? low + Math.floor(Math.random() * (high - low + 1)) : low + Math.random() * (high - low)
}

/** @type {Call} */
const upperFirst = (value) => text(value).replace(/^./su, (first) => first.toUpperCase())

/** @type {Record<string, Call>} */
export const scalars = {
  capitalize: (value) => upperFirst(text(value).toLowerCase()),
  castArray: (...given) => (Array.isArray(given[0]) ? given[0] : given.slice(0, 1)),
  ceil: rounder(Math.ceil),
  clamp,
  constant: (value) => () => value,
  defaultTo: (value, fallback) => (value == null || Number.isNaN(value) ? fallback : value),
  endsWith: (value, end) => text(value).endsWith(end),
  escapeRegExp: (value) => text(value).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'),
  floor: rounder(Math.floor),
  identity: (value) => value,
  inRange: (value, one, other = 0) => value >= Math.min(one, other) && value < Math.max(one, other),
  isArray: Array.isArray,
  isBoolean: (value) => typeof value === 'boolean',
  isDate: (value) => value instanceof Date,
  isEmpty: (value) => (value instanceof Map || value instanceof Set ? value.size : entriesOf(value).length) === 0,
  isFinite: Number.isFinite,
  isFunction: (value) => typeof value === 'function',
  isInteger: Number.isInteger,
  isNaN: Number.isNaN,
  isNil: (value) => value == null,
  isNull: (value) => value === null,
  isNumber: (value) => typeof value === 'number',
  isObject: (value) => isObjectLike(value) || typeof value === 'function',
  isObjectLike,
  isPlainObject,
  isString: (value) => typeof value === 'string',
  isUndefined: (value) => value === undefined,
  noop: () => {},
  now: () => Date.now(),
  padEnd: (value, length, filler) => text(value).padEnd(length, filler),
  padStart: (value, length, filler) => text(value).padStart(length, filler),
  random,
  repeat: (value, count = 1) => text(value).repeat(Math.max(count, 0)),
  replace: (value, pattern, replacement) => text(value).replace(pattern, replacement),
  round: rounder(Math.round),
  split: (value, separator, limit) => text(value).split(separator, limit),
  startsWith: (value, start) => text(value).startsWith(start),
  toInteger: (value) => Math.trunc(Number(value)) || 0,
  toLower: (value) => text(value).toLowerCase(),
  toNumber: (value) => Number(value),
  toString: text,
  toUpper: (value) => text(value).toUpperCase(),
  trim: trimmer(true, true),
  trimEnd: trimmer(false, true),
  trimStart: trimmer(true, false),
  upperFirst,
}
