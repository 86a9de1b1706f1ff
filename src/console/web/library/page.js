// Personas, presets and lorebooks.

/** @import { BookSummary, Persona, PresetSummary } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce, onChange } from '../changes.js'
import { t } from '../i18n.js'
import { badge, button, iconButton, toggle } from '../ui/controls.js'
import { confirmDelete } from '../ui/dialogs.js'
import { h, refresher } from '../ui/dom.js'
import { list, listRow, page, section } from '../ui/layout.js'
import { dropZone } from './import.js'
import { editPersona } from './persona.js'

/** @param {AbortSignal} signal */
export async function libraryPage(signal) {
  const shelves = h('div.stack.loose')
  const refresh = refresher(shelves, () => Promise.all([personas(), presets(), books()]))
  onChange('library', refresh, signal)
  await refresh()
  return page(t('Library'), [], dropZone(t('Drop cards, presets, lorebooks or chats anywhere on the page.')), shelves)
}

/** @param {string} name @param {string} route */
function deleteButton(name, route) {
  const remove = () => v1.delete(route).then(() => announce('library'))
  return iconButton('trash', t('Delete'), () => confirmDelete(name, t('Chats that use it go on without it.'), remove))
}

async function personas() {
  /** @type {{users: Persona[]}} */
  const { users } = await v1.get('/users')
  const rows = users.map((persona) =>
    listRow(
      persona.name,
      persona.description.slice(0, 160),
      iconButton('edit', t('Edit'), () => editPersona(persona)),
      deleteButton(persona.name, path`/users/${persona.id}`),
    ),
  )
  const add = button(t('New persona'), () => editPersona(), { icon: 'plus' })
  return section(t('Personas'), list(rows, t('A persona is who you are in the story.')), h('div.row', {}, add))
}

async function presets() {
  /** @type {{presets: PresetSummary[], selectedId: string | null}} */
  const { presets, selectedId } = await v1.get('/presets')
  const choose = (/** @type {string | null} */ id) => v1.post('/select', { id }).then(() => announce('library'))
  const rows = presets.map(({ id, name, enabledPromptCount }) =>
    listRow(
      [h('a', { href: path`#/preset/${id}` }, name), id === selectedId && badge(t('Default'), 'good')],
      t('Prompts on: {count}', { count: enabledPromptCount }),
      switchRow(t('For new chats'), id === selectedId, (on) => choose(on ? id : null)),
      deleteButton(name, path`/presets/${id}`),
    ),
  )
  return section(
    t('Presets'),
    list(rows, t('Without a preset, only the card, the persona, the lore and the chat are sent.')),
  )
}

async function books() {
  const [found, global] = await Promise.all([v1.get('/world-books'), native.get('/global/world-books')])
  const shared = new Set(global.worldBookIds)
  /** @param {string} id @param {boolean} on */
  const share = (id, on) => {
    shared[on ? 'add' : 'delete'](id)
    return native.put('/global/world-books', { worldBookIds: [...shared] })
  }
  const rows = found.worldBooks.map((/** @type {BookSummary} */ { id, name, entryCount }) =>
    listRow(
      name,
      t('Entries: {count}', { count: entryCount }),
      switchRow(t('In every chat'), shared.has(id), (on) => share(id, on)),
      deleteButton(name, path`/world-books/${id}`),
    ),
  )
  return section(t('Lorebooks'), list(rows, t('A card’s own lorebook comes with it, and is not listed here.')))
}

/** @param {string} label @param {boolean} on @param {(on: boolean) => unknown} onSwitch */
function switchRow(label, on, onSwitch) {
  return h('label.row', {}, h('small', {}, label), toggle(label, on, onSwitch))
}
