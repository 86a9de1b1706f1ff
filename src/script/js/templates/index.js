// Running the functions that `template.rs` makes of templates. A pass is opened, and then renders any number of them.

import { ask, host } from '../host.js'
import { provideFor } from '../page.js'
import { getChatMessages, lastMessage, matchChatMessages } from './chat.js'
import { Variables } from './variables.js'

/** @type {Variables} */
let variables
/** What every template of the pass has in scope. @type {object} */
let common

/** @param {ConstructorParameters<typeof Variables>[0] & {userName: string, charName: string, lastMessageId: number}} pass */
export function open({ userName, charName, lastMessageId, ...scopes }) {
  variables = new Variables(scopes)
  common = {
    ...variables.functions(),
    variables: variables.cache,
    getChatMessages,
    matchChatMessages,
    userName,
    charName,
    lastMessageId,
    define: (/** @type {string} */ name, /** @type {unknown} */ value) => Reflect.set(common, name, value),
  }
  defineLazily(common, 'lastUserMessage', () => lastMessage('user'))
  defineLazily(common, 'lastCharMessage', () => lastMessage('assistant'))
  Reflect.set(globalThis, 'TavernHelper', { getLastMessageId: () => lastMessageId })
}

/** A template may still declare a variable of this name. @param {object} names @param {string} name @param {() => unknown} get */
function defineLazily(names, name, get) {
  Object.defineProperty(names, name, {
    get,
    set(value) {
      Object.defineProperty(this, name, { value, writable: true })
    },
  })
}

/** @param {string} code */
export function render(code) {
  return run(0, code, {})
}

export function written() {
  return variables.takeWritten(['message', 'local', 'global'])
}

/**
 * Gives the numbers of the template's own pieces, and between them what it has printed.
 * @param {number} number Which template of this message it is. @param {string} code @param {object} data
 */
async function run(number, code, data) {
  /** @type {(number | string)[]} */
  const output = []
  const print = (/** @type {unknown[]} */ ...values) => {
    for (const value of values) if (value != null) output.push(`${value}`)
  }
  /** `(book, title, data)` or `(title, data)`. @param {any[]} given */
  const getwi = (...given) => {
    const namesBook = given.length > 1 && (typeof given[1] !== 'object' || given[1] instanceof RegExp)
    const [book, title, more] = namesBook && given[1] !== undefined ? given : [null, ...given]
    const piece = output.findLast((item) => typeof item === 'number')
    return fetchEntry(
      { book, title: Number.isInteger(title) ? title : `${title}`, caller: number, piece },
      { ...data, ...more },
    )
  }
  const template = host.evaluate(`template-${number}`, code)
  await provideFor(code)
  if (code.includes('display_data') || code.includes('delta_data')) Object.assign(variables.cache, ask('derived'))
  const names = Object.assign(Object.create(common), { print, getwi, getWorldInfo: getwi }, data)
  await template.call(names, names, Object.assign(output, { print }))
  return output
}

/** @param {object} wanted @param {object} data @returns {Promise<string>} */
async function fetchEntry(wanted, data) {
  // The entry's macros read and write these two.
  const entry = ask('entry', { ...wanted, written: variables.takeWritten(['local', 'global']) })
  if (!entry) return ''
  if (entry.changed) variables.update(entry.changed)
  const output = await run(entry.number, entry.code, data)
  return output.map((item) => (typeof item === 'number' ? entry.texts[item] : item)).join('')
}
