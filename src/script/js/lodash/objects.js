// lodash's functions over objects.

/** @import { Call } from './collections.js' */
import { cloneDeep, get, has, isEqual, isObjectLike, merge, set, toPath, unset } from '../data.js'
import { isMatch, visitor } from './iteratee.js'

/** @param {any} object @returns {[string, any][]} */
const entries = (object) => Object.entries(object ?? {})
/** @type {(keep: boolean) => Call} */
const sift = (keep) => (object, by) => {
  const test = visitor(object, by)
  return Object.fromEntries(entries(object).filter((entry) => Boolean(test(entry)) === keep))
}

/** @type {Call} */
function forOwn(object, by) {
  const visit = visitor(object, by)
  entries(object).every((entry) => visit(entry) !== false)
  return object
}

/** @type {Call} */
function omit(object, ...given) {
  const paths = given.flat().map((path) => toPath(path, object))
  const copy = paths.some((path) => path.length > 1) ? cloneDeep({ ...object }) : { ...object }
  for (const path of paths) unset(copy, path)
  return copy
}

/** @type {Call} */
function pick(object, ...given) {
  const paths = given.flat().map((path) => toPath(path, object))
  return paths.filter((path) => has(object, path)).reduce((picked, path) => set(picked, path, get(object, path)), {})
}

/** @type {Call} */
function defaults(object, ...sources) {
  for (const [key, value] of sources.flatMap(entries)) if (object[key] === undefined) object[key] = value
  return object
}

/** @type {Call} */
function defaultsDeep(object, ...sources) {
  const decide = (/** @type {unknown} */ old, /** @type {unknown} */ given) =>
    isObjectLike(old) && isObjectLike(given) ? undefined : old
  return sources.reduce((all, source) => merge(all, source, decide), object)
}

/** @type {Record<string, Call>} */
export const objects = {
  assign: (object, ...sources) => Object.assign(object ?? {}, ...sources),
  clone: (value) => (Array.isArray(value) ? [...value] : isObjectLike(value) ? { ...value } : value),
  cloneDeep: (value) => cloneDeep(value),
  defaults,
  defaultsDeep,
  entries,
  forIn: forOwn,
  forOwn,
  get,
  has,
  invert: (object) => Object.fromEntries(entries(object).map(([key, value]) => [value, key])),
  isEqual,
  isMatch,
  keys: (object) => Object.keys(object ?? {}),
  mapKeys: (object, by) => Object.fromEntries(entries(object).map((entry) => [visitor(object, by)(entry), entry[1]])),
  mapValues: (object, by) => Object.fromEntries(entries(object).map((entry) => [entry[0], visitor(object, by)(entry)])),
  merge: (object, ...sources) => sources.reduce((all, source) => merge(all, source), object ?? {}),
  mergeWith: (object, ...rest) => rest.slice(0, -1).reduce((all, source) => merge(all, source, rest.at(-1)), object),
  omit,
  omitBy: sift(false),
  pick,
  pickBy: sift(true),
  set,
  toPairs: entries,
  toPath: (path) => (path == null || path === '' ? [] : toPath(path)),
  unset,
  update: (object, path, change) => set(object, path, change(get(object, path))),
  values: (object) => Object.values(object ?? {}),
}
