// The globals that a card's code finds in SillyTavern's page.

const nothing = () => {}
/** Has every method, and none does anything. */
const silent = new Proxy({}, { get: () => nothing })

Object.assign(globalThis, { window: globalThis, self: globalThis, console: silent, toastr: silent })

/** @type {[string, RegExp, () => Promise<{default: unknown}>][]} */
const LIBRARIES = [
  ['_', /\b_\b/, () => import('./lodash/index.js')],
  ['z', /\bz\b/, () => import('./zod/index.js')],
  ['YAML', /\bYAML\b/, () => import('./yaml.js')],
]

/** Loads the libraries that some code may use. Reading one takes longer than most templates do. @param {string} code */
export async function provideFor(code) {
  for (const [name, mention, load] of LIBRARIES) {
    if (!(name in globalThis) && mention.test(code)) Reflect.set(globalThis, name, (await load()).default)
  }
}
