// What lodash takes in place of a function, and how it walks a collection.

import { get, isEqual, isObjectLike } from '../data.js'

/** @typedef {(value: any, key?: any, collection?: any) => any} Visit */

/** Whether `value` has all that `pattern` has. @param {any} value @param {any} pattern @returns {boolean} */
export function isMatch(value, pattern) {
  if (!isObjectLike(pattern) || !isObjectLike(value)) return isEqual(value, pattern)
  if (Array.isArray(pattern)) {
    return Array.isArray(value) && pattern.every((wanted) => value.some((item) => isMatch(item, wanted)))
  }
  return Object.keys(pattern).every((key) => key in value && isMatch(value[key], pattern[key]))
}

/** A function, a path, a `[path, value]` pair or an object to match. @param {any} [given] @returns {Visit} */
export function iteratee(given) {
  if (typeof given === 'function') return given
  if (given == null) return (value) => value
  if (Array.isArray(given)) return (value) => isMatch(get(value, given[0]), given[1])
  return isObjectLike(given) ? (value) => isMatch(value, given) : (value) => get(value, given)
}

/** @param {any} value */
export const isList = (value) => Array.isArray(value) || typeof value === 'string'

/** Each key with its value. Those of a list are numbers. @param {any} collection @returns {[any, any][]} */
export function entriesOf(collection) {
  return isList(collection)
    ? Array.from({ length: collection.length }, (_, at) => [at, collection[at]])
    : Object.entries(collection ?? {})
}

/** @param {any} collection */
export const valuesOf = (collection) => entriesOf(collection).map(([, value]) => value)

/** Makes a function of an entry out of an iteratee. @param {any} collection @param {any} given @returns {(entry: [any, any]) => any} */
export function visitor(collection, given) {
  const visit = iteratee(given)
  return ([key, value]) => visit(value, key, collection)
}
