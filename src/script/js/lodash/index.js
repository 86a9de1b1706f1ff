// `_`: the part of lodash that cards use, written anew. `tests/browser/libraries.test.js` holds it to the real one.

/** @import { Call } from './collections.js' */
import { collections } from './collections.js'
import { objects } from './objects.js'
import { scalars } from './scalars.js'

/** @type {Record<string, Call>} */
const functions = {
  ...collections,
  ...objects,
  ...scalars,
  tap: (value, visit) => {
    visit(value)
    return value
  },
  thru: (value, change) => change(value),
}

/** Besides the scalars, these end a chain that `_(value)` began. */
const ENDS =
  /^(?:clone.*|each|every|find.*|first|for.*|get|has|head|includes|indexOf|is.*|join|last|max.*|mean.*|min.*|nth|reduce|sample|size|some|sum.*|times)$/

class Chain {
  #value
  #isExplicit

  /** @param {unknown} value @param {boolean} isExplicit */
  constructor(value, isExplicit) {
    this.#value = value
    this.#isExplicit = isExplicit
  }

  value() {
    return this.#value
  }

  toJSON() {
    return this.#value
  }

  static {
    for (const [name, call] of Object.entries(functions)) {
      /** @this {Chain} @param {unknown[]} rest */
      const step = function (...rest) {
        const result = call(this.#value, ...rest)
        const ends = !this.#isExplicit && name !== 'split' && (Object.hasOwn(scalars, name) || ENDS.test(name))
        return ends ? result : new Chain(result, this.#isExplicit)
      }
      Reflect.set(Chain.prototype, name, step)
    }
    Reflect.set(
      Chain.prototype,
      'sort',
      /** @this {Chain} @param {any} order */ function (order) {
        return new Chain(/** @type {any[]} */ (this.#value).toSorted(order), this.#isExplicit)
      },
    )
  }
}

export default Object.assign((/** @type {unknown} */ value) => new Chain(value, false), functions, {
  chain: (/** @type {unknown} */ value) => new Chain(value, true),
})
