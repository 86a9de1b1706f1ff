// Plain data, and paths into it such as `a.b[0]["x y"]`. These behave as lodash's do, since cards count on that.

/** @typedef {string | number | (string | number)[]} Path */

const SEGMENT = /\[(?:(["'])((?:(?!\1)[^\\]|\\.)*)\1|([^\]]*))\]|[^.[\]]+|(?<=^|\.)(?=\.|$)/g

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isObjectLike = (value) => typeof value === 'object' && value !== null

/** @param {unknown} value @returns {value is Record<string, any>} */
export function isPlainObject(value) {
  if (!isObjectLike(value)) return false
  const prototype = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null
}

/** @param {unknown} key */
export const isIndex = (key) => /^(?:0|[1-9]\d*)$/.test(String(key))

/** A name that `within` has as it stands is not split. @param {Path} path @param {unknown} [within] @returns {string[]} */
export function toPath(path, within) {
  if (Array.isArray(path)) return path.map(String)
  if (typeof path !== 'string' || (isObjectLike(within) && path in within)) return [String(path)]
  if (!path.includes('[')) return path.split('.')
  return Array.from(path.matchAll(SEGMENT), (found) => found[2]?.replace(/\\(.)/g, '$1') ?? found[3] ?? found[0])
}

/** @param {any} value @param {Path} path @param {unknown} [fallback] @returns {any} */
export function get(value, path, fallback) {
  const keys = toPath(path, value)
  for (let at = 0; at < keys.length; at++) value = value?.[/** @type {string} */ (keys[at])]
  return value === undefined || keys.length === 0 ? fallback : value
}

/** @param {any} value @param {Path} path */
export function has(value, path) {
  const keys = toPath(path, value)
  for (const key of keys) {
    if (value == null || !Object.hasOwn(value, key)) return false
    value = value[key]
  }
  return keys.length > 0
}

/** Makes what is missing on the way: an array before an index, else an object. @param {any} root @param {Path} path @param {unknown} value */
export function set(root, path, value) {
  const keys = toPath(path, root)
  let parent = root
  for (const [at, key] of keys.entries()) {
    if (!isObjectLike(parent) || ['__proto__', 'constructor', 'prototype'].includes(key)) break
    if (at === keys.length - 1) parent[key] = value
    else if (!isObjectLike(parent[key])) parent[key] = isIndex(keys[at + 1]) ? [] : {}
    parent = parent[key]
  }
  return root
}

/** @param {any} root @param {Path} path */
export function unset(root, path) {
  const keys = toPath(path, root)
  const parent = keys.length > 1 ? get(root, keys.slice(0, -1)) : root
  return !isObjectLike(parent) || Reflect.deleteProperty(parent, keys.at(-1) ?? '')
}

/** @template T @param {T} value @returns {T} */
export function cloneDeep(value) {
  if (!isObjectLike(value)) return value
  /** @type {any} */
  let copy
  if (Array.isArray(value)) copy = value.map(cloneDeep)
  else if (value instanceof Date) copy = new Date(value)
  else if (value instanceof Map) copy = new Map(cloneDeep([...value]))
  else if (value instanceof Set) copy = new Set(cloneDeep([...value]))
  else if (value instanceof RegExp) copy = new RegExp(value)
  else {
    /** @type {Record<string, any>} */
    const members = { ...value }
    for (const key of Object.keys(members)) if (isObjectLike(members[key])) members[key] = cloneDeep(members[key])
    copy = members
  }
  return copy
}

/**
 * Merges a copy of `source` into `target`, at every depth.
 * @param {any} target @param {any} source
 * @param {(old: any, given: any, key: string) => unknown} [decide] Gives the result, or undefined to merge as usual.
 */
export function merge(target, source, decide) {
  for (const [key, given] of Object.entries(source ?? {})) {
    if (key === '__proto__') continue
    const old = Object.hasOwn(target, key) ? target[key] : undefined
    const decided = decide?.(old, given, key)
    const isAlike = Array.isArray(given) ? Array.isArray(old) : isPlainObject(given) && isObjectLike(old)
    if (decided !== undefined) target[key] = decided
    else if (isAlike) merge(old, given, decide)
    else if (given !== undefined || !(key in target)) target[key] = cloneDeep(given)
  }
  return target
}

/** The same, with an array replacing another. @param {any} target @param {any} source */
export function mergeObjects(target, source) {
  return merge(target, source, (_, given) => (Array.isArray(given) ? cloneDeep(given) : undefined))
}

/** @param {any} one @param {any} other @returns {boolean} */
export function isEqual(one, other) {
  if (one === other || Object.is(one, other)) return true
  if (!isObjectLike(one) || !isObjectLike(other) || Array.isArray(one) !== Array.isArray(other)) return false
  if (one instanceof Date || other instanceof Date) return Number(one) === Number(other)
  const keys = Object.keys(one)
  return keys.length === Object.keys(other).length && keys.every((key) => key in other && isEqual(one[key], other[key]))
}
