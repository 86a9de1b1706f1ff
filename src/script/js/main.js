// The sandbox's entry. It stops the clock, loads the dice, and passes each call on.

import { host, toJson } from './host.js'
// Most cards need these two, and here they are read while nobody waits.
import './mvu/index.js'
import './templates/index.js'

const { parse } = JSON
/** The time of the turn, in milliseconds since the epoch. */
let now = 0

Math.random = host.random
Date.now = () => now
globalThis.Date = new Proxy(Date, {
  construct: (real, given, derived) => Reflect.construct(real, given.length ? given : [now], derived),
  apply: (real) => String(new real(now)),
})
Date.prototype.constructor = Date

/** @param {string} module @param {string} name @param {string} input @param {number} time */
export async function dispatch(module, name, input, time) {
  now = time
  const exports = await import(`./${module}`)
  return toJson(await exports[name](parse(input)))
}
