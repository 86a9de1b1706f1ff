// The globals that a card's code finds in SillyTavern's page.

import { cloneDeep } from './data.js'

const nothing = () => {}
/** Has every method, and none does anything. */
const silent = new Proxy({}, { get: () => nothing })

Object.assign(globalThis, { window: globalThis, self: globalThis, console: silent, toastr: silent })
Reflect.set(globalThis, 'structuredClone', cloneDeep)

/** QuickJS has no locales. This is how English and Chinese write a number. @this {number} @param {unknown} [_] @param {Intl.NumberFormatOptions} [options] */
Number.prototype.toLocaleString = function (_, options) {
  const { minimumFractionDigits: least = 0, maximumFractionDigits: most = Math.max(least, 3) } = options ?? {}
  const [whole = '', digits = ''] = this.toFixed(most).split('.')
  const fraction = digits.replace(/0+$/, '').padEnd(least, '0')
  return whole.replace(/\B(?=(?:\d{3})+$)/g, ',') + (fraction && `.${fraction}`)
}

/** @type {[string, () => Promise<{default: unknown}>][]} */
const LIBRARIES = [
  ['_', () => import('./lodash/index.js')],
  ['z', () => import('./zod/index.js')],
  ['YAML', () => import('./yaml.js')],
]

/** Far quicker here than a regex over the whole code. @param {string} code @param {string} name */
function mentions(code, name) {
  for (let at = code.indexOf(name); at >= 0; at = code.indexOf(name, at + 1)) {
    const before = code.charAt(at - 1)
    if (before >= 'a' && before <= 'z') continue
    if (!/\w/.test(before + code.charAt(at + name.length))) return true
  }
  return false
}

/** Loads the libraries that some code may use. Reading one takes longer than most templates do. @param {string} code */
export async function provideFor(code) {
  for (const [name, load] of LIBRARIES) {
    if (!(name in globalThis) && mentions(code, name)) Reflect.set(globalThis, name, (await load()).default)
  }
}
