// Switches for a set of lorebooks. Each sends only its own book, so none undoes another, in this tab or any other.

/** @import { Named } from '../types.js' */
import { native, v1 } from '../api.js'
import { t } from '../i18n.js'
import { fold, toggle } from '../ui/controls.js'
import { h } from '../ui/dom.js'

/**
 * Gives the maker of the set's switches. They are sent in turn, and then all show the set as the server has it.
 * @param {string} route Takes `add` and `remove`. @param {string[]} chosen @param {object} [owner]
 */
export function bookSet(route, chosen, owner) {
  /** @type {Map<string, HTMLInputElement>} */
  const switches = new Map()
  /** @type {Promise<unknown>} */
  let last = Promise.resolve()

  /** @param {string} id @param {boolean} on */
  async function change(id, on) {
    const send = () => native.patch(route, { ...owner, [on ? 'add' : 'remove']: [id] })
    const sent = last.then(send, send)
    last = sent
    const { worldBookIds } = await sent
    if (last === sent) for (const [book, control] of switches) control.checked = worldBookIds.includes(book)
  }

  /** @param {string} id @param {string} label */
  return (id, label) => {
    const control = toggle(label, chosen.includes(id), (on) => change(id, on))
    switches.set(id, control)
    return control
  }
}

/** A row for each book of the library. @param {ReturnType<typeof bookSet>} switchFor @returns {Promise<HTMLElement[]>} */
export async function bookRows(switchFor) {
  const { worldBooks } = await v1.get('/world-books')
  return worldBooks.map((/** @type {Named} */ { id, name }) =>
    h('label.row.spread', {}, h('span.grow', {}, name), switchFor(id, name)),
  )
}

/**
 * Nothing while the library has no book.
 * @param {string} route The owner's. @param {{characterId: string} | {presetId: string} | {userId: string}} owner
 */
export async function linkedBooks(route, owner) {
  const { worldBookIds } = (await v1.get(`${route}/world-books`)).binding
  const rows = await bookRows(bookSet('/linked-books', worldBookIds, owner))
  const hint = h('small', {}, t('They go with it into every chat. A switch is stored at once.'))
  return rows.length > 0 && fold(t('Linked lorebooks'), () => [hint, ...rows], worldBookIds.length > 0)
}
