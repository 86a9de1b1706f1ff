// A card's schema scripts. This is also the module that they import `registerMvuSchema` from.

import { isPlainObject } from '../data.js'
import { host } from '../host.js'
import { provideFor } from '../page.js'
import { Refusal } from './apply.js'

/** @typedef {{safeParse: (value: unknown) => any, loose?: () => Parser}} Parser */

/** @type {(Parser | (() => Parser))[]} */
const registered = []
/** What the scripts wait for the page to do. @type {unknown[]} */
const started = []
/** @type {Promise<string[]> | undefined} */
let loading

/** @param {Parser | (() => Parser)} schema */
export function registerMvuSchema(schema) {
  registered.push(schema)
}

/** Runs each script, once in a sandbox. Gives what went wrong. @param {[name: string, code: string][]} scripts */
export function loadSchemas(scripts) {
  loading ??= load(scripts)
  return loading
}

/** @param {[name: string, code: string][]} scripts */
async function load(scripts) {
  const listen = () => ({ stop() {} })
  Object.assign(globalThis, {
    $: (/** @type {unknown} */ ready) => (typeof ready === 'function' ? void started.push(ready()) : { on: listen }),
    errorCatched: (/** @type {Function} */ action) => action,
    waitGlobalInitialized: async () => {},
    eventOn: listen,
    Mvu: { events: {} },
  })
  const problems = []
  for (const [index, [name, code]] of scripts.entries()) {
    const before = registered.length
    try {
      await provideFor(code)
      await host.evaluateModule(`schema-${index}`, code)
      await Promise.all(started.splice(0))
      if (registered.length === before) problems.push(`the script "${name}" registered no schema`)
    } catch (error) {
      // What it goes on to do after that is meant for a browser.
      if (registered.length > before) continue
      const line = error instanceof Error && error.stack?.match(/schema-\d+:(\d+)/)?.[1]
      problems.push(`the script "${name}" failed${line ? ` at line ${line}` : ''}: it threw ${error}`)
    }
  }
  return problems
}

/** The state as the schemas make it. Members that they do not know are kept, in their places. @param {object} state */
export function parsed(state) {
  for (const given of registered) {
    const schema = typeof given === 'function' ? given() : given
    const { success, data, error } = (schema.loose?.() ?? schema).safeParse(state)
    if (!success) throw new Refusal(`the schema refuses ${error.issues[0].path.join('.')}: ${error.issues[0].message}`)
    if (!isPlainObject(data)) throw new Refusal('the schema gives no object')
    state = { ...state, ...data }
  }
  return state
}
