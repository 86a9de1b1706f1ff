// Personas, presets, lorebooks and the regex scripts of every chat.

/** @import { BookSummary, Persona, PresetSummary } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce, onChange } from '../changes.js'
import { newBook } from '../editors/book.js'
import { newPersona } from '../editors/persona.js'
import { newPreset } from '../editors/preset.js'
import { scriptList } from '../editors/scripts.js'
import { t } from '../i18n.js'
import { personaAvatar } from '../ui/avatar.js'
import { badge, button, toggle } from '../ui/controls.js'
import { h, refresher } from '../ui/dom.js'
import { list, listRow, page, section } from '../ui/layout.js'
import { bookSet } from './book-sets.js'
import { dropZone } from './import.js'

/** @param {AbortSignal} signal */
export async function libraryPage(signal) {
  const shelves = h('div.stack.loose')
  const refresh = refresher(shelves, () => Promise.all([personas(), presets(), books(), scriptList({})]))
  onChange('library', refresh, signal)
  await refresh()
  return page(t('Library'), [], dropZone(t('Drop cards, presets, lorebooks or chats anywhere on the page.')), shelves)
}

/** @param {string} title @param {HTMLElement[]} rows @param {string} empty @param {string} label @param {() => unknown} create */
function shelf(title, rows, empty, label, create) {
  return section(title, list(rows, empty), h('div.row', {}, button(label, create, { icon: 'plus' })))
}

async function personas() {
  /** @type {[{users: Persona[]}, {userId: string | null}]} */
  const [{ users }, { userId }] = await Promise.all([v1.get('/users'), native.get('/global/persona')])
  const choose = (/** @type {string | null} */ id) =>
    native.put('/global/persona', { userId: id }).then(() => announce('library'))
  const rows = users.map((persona) => {
    const { id, name, description } = persona
    const link = h('a', { href: path`#/persona/${id}` }, name)
    return listRow(
      h('div.row', {}, personaAvatar(persona), link, id === userId && badge(t('Default'), 'good')),
      description.slice(0, 160),
      labelled(toggle(t('For new chats'), id === userId, (on) => choose(on ? id : null))),
    )
  })
  return shelf(t('Personas'), rows, t('A persona is who you are in the story.'), t('New persona'), newPersona)
}

async function presets() {
  /** @type {{presets: PresetSummary[], selectedId: string | null}} */
  const { presets, selectedId } = await v1.get('/presets')
  const choose = (/** @type {string | null} */ id) => v1.post('/select', { id }).then(() => announce('library'))
  const rows = presets.map(({ id, name, enabledPromptCount }) =>
    listRow(
      [h('a', { href: path`#/preset/${id}` }, name), id === selectedId && badge(t('Default'), 'good')],
      t('Prompts on: {count}', { count: enabledPromptCount }),
      labelled(toggle(t('For new chats'), id === selectedId, (on) => choose(on ? id : null))),
    ),
  )
  const empty = t('Without a preset, only the card, the persona, the lore and the chat are sent.')
  return shelf(t('Presets'), rows, empty, t('New preset'), newPreset)
}

async function books() {
  const route = '/global/world-books'
  const [found, global] = await Promise.all([v1.get('/world-books'), native.get(route)])
  const switchFor = bookSet(route, global.worldBookIds)
  const rows = found.worldBooks.map((/** @type {BookSummary} */ { id, name, entryCount }) =>
    listRow(
      h('a', { href: path`#/book/${id}` }, name),
      t('Entries: {count}', { count: entryCount }),
      labelled(switchFor(id, t('In every chat'))),
    ),
  )
  const empty = t('A card’s own lorebook comes with it, and is not listed here.')
  return shelf(t('Lorebooks'), rows, empty, t('New lorebook'), newBook)
}

/** @param {HTMLElement} control */
function labelled(control) {
  return h('label.row', {}, h('small', {}, control.ariaLabel), control)
}
