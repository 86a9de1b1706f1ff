// The sandbox's entry. It stops the clock, loads the dice, and passes each call on.

import { host, toJson } from './host.js'

const { parse } = JSON

Math.random = host.random
Date.now = () => host.now
globalThis.Date = new Proxy(Date, {
  construct: (real, given, derived) => Reflect.construct(real, given.length ? given : [host.now], derived),
  apply: (real) => String(new real(host.now)),
})
Date.prototype.constructor = Date

/** @param {string} module @param {string} name @param {string} input */
export async function dispatch(module, name, input) {
  const exports = await import(`./${module}`)
  return toJson(await exports[name](parse(input)))
}
