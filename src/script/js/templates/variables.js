// `getvar`, `setvar` and their kin, over the scopes of one pass.

/** @import { Path } from '../data.js' */
import { cloneDeep, get, has, isObjectLike, isPlainObject, mergeObjects, set, unset } from '../data.js'

/** @typedef {Record<string, any>} Members */
/** @typedef {'global' | 'initial' | 'local' | 'message'} Stored */
/** @typedef {Stored | 'cache'} Scope */
/** @typedef {{scope?: Scope, defaults?: unknown, flags?: string, merge?: boolean, noCache?: boolean, withMsg?: unknown}} Options */
/** @typedef {Options | string | null} Given */

/** Later ones win. @type {Stored[]} */
const ORDER = ['global', 'initial', 'local', 'message']

/** A string names a scope or a flag. @param {Given} [given] @returns {Options} */
function optionsOf(given) {
  if (typeof given !== 'string') return given ?? {}
  return [...ORDER, 'cache'].includes(given) ? { scope: /** @type {Scope} */ (given) } : { flags: given }
}

export class Variables {
  /** @type {Members} */
  cache = {}
  /** A scope stays JSON until it is needed, which a large state seldom is. @type {Record<Stored, Members | string>} */
  #scopes
  /** @type {Set<Scope>} */
  #changed = new Set()

  /** @param {{global: Members, initial: Members[], local: Members, message: string}} scopes */
  constructor({ global, initial, local, message }) {
    this.#scopes = { global, initial: initial.reduce(mergeObjects, {}), local, message }
    this.#rebuild()
  }

  #rebuild() {
    for (const key of Object.keys(this.cache)) delete this.cache[key]
    for (const name of ORDER) {
      const scope = this.#scopes[name]
      Object.assign(this.cache, typeof scope === 'string' ? JSON.parse(scope) : cloneDeep(scope))
    }
  }

  /** @param {Scope} name @returns {Members} */
  #scope(name) {
    if (name === 'cache') return this.cache
    const scope = this.#scopes[name]
    if (scope === undefined) throw new RangeError(`there is no scope called ${name}`)
    const members = typeof scope === 'string' ? JSON.parse(scope) : scope
    this.#scopes[name] = members
    return members
  }

  /** @param {Path | null} [key] @param {Given} [given] */
  get(key, given) {
    const { scope = 'cache', defaults, noCache, withMsg } = optionsOf(given)
    if (noCache) this.#rebuild()
    const name = scope === 'message' && !withMsg ? 'cache' : scope
    const value = key == null ? this.#scope(name) : get(this.#scope(name), key)
    // The template may change it in place.
    if (isObjectLike(value)) this.#changed.add(name)
    return value === undefined ? defaults : value
  }

  /** @param {Path | null} key @param {any} value @param {Given} [given] */
  set(key, value, given) {
    const { scope = 'message', flags, merge, noCache } = optionsOf(given)
    if (noCache) this.#rebuild()
    const isPresent = key == null || has(this.cache, key)
    if ((flags === 'nx' && isPresent) || (flags === 'xx' && !isPresent)) return undefined
    const old = key == null ? this.cache : get(this.cache, key)
    if (merge && Array.isArray(old) && Array.isArray(value)) value = [...old, ...value]
    else if (merge && isPlainObject(old) && isPlainObject(value)) value = mergeObjects(cloneDeep(old), value)
    for (const members of new Set([this.cache, this.#scope(scope)])) {
      const own = members === this.cache ? value : cloneDeep(value)
      if (key == null) Object.assign(members, own)
      else if (value === undefined) unset(members, key)
      else set(members, key, own)
    }
    this.#changed.add(scope)
    return value
  }

  /** Those of these scopes that may have changed since it was last asked. @param {Stored[]} names */
  takeWritten(names) {
    return Object.fromEntries(names.filter((it) => this.#changed.delete(it)).map((it) => [it, this.#scope(it)]))
  }

  /** Takes in what macros have done. @param {{local: Members, global: Members}} scopes */
  update(scopes) {
    Object.assign(this.#scopes, scopes)
    this.#rebuild()
  }

  /** The functions that a template sees. */
  functions() {
    /** @type {Record<string, Function>} */
    const functions = {}
    /** @type {[string, Scope?][]} */
    const families = [['var'], ['MessageVar', 'message'], ['LocalVar', 'local'], ['GlobalVar', 'global']]
    for (const [suffix, scope] of families) {
      const fixed = (/** @type {Given | undefined} */ given) => (scope ? { ...optionsOf(given), scope } : given)
      /** @type {(key?: Path, given?: Given) => any} */
      const read = (key, given) => this.get(key, fixed(given))
      /** @type {(key: Path, value: unknown, given?: Given) => unknown} */
      const write = (key, value, given) => this.set(key, value, fixed(given))
      /** @type {(sign: number) => (key: Path, by?: number, given?: Given) => unknown} */
      const step = (sign) => (key, by, given) => write(key, Number(read(key, given) ?? 0) + sign * (by ?? 1), given)
      functions[`get${suffix}`] = read
      functions[`set${suffix}`] = write
      functions[`inc${suffix}`] = step(1)
      functions[`dec${suffix}`] = step(-1)
    }
    return functions
  }
}
