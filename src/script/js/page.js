// The globals that a card's code finds in SillyTavern's page.

const nothing = () => {}
/** Has every method, and none does anything. */
const silent = new Proxy({}, { get: () => nothing })

Object.assign(globalThis, { window: globalThis, self: globalThis, console: silent, toastr: silent })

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
