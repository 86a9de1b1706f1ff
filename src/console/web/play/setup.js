// What a chat is played with, and what can be done with it as a whole.

/** @import { Connection, Named } from '../types.js' */
/** @import { Feed } from './feed.js' */
import { native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { editPersona } from '../library/persona.js'
import { connectionName } from '../settings/connection.js'
import { button, download, field, select, toggle } from '../ui/controls.js'
import { confirmDelete, toast } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { section } from '../ui/layout.js'

/** @param {Feed} feed */
export async function setupView(feed) {
  const [bound, books, note] = await Promise.all([bindings(feed), bookSwitches(feed), authorsNote(feed)])
  return [section(t('Played with'), bound, note), books, section(t('This chat'), housekeeping(feed))]
}

/** The session changes with every swipe, so it is looked up for each request. @param {Feed} feed @param {string} route @param {object} choice */
async function bind(feed, route, choice) {
  await v1.post(route, { sessionId: feed.story.sessionId, ...choice })
  await feed.refresh()
}

/** @param {Feed} feed */
async function bindings(feed) {
  const { sessionId } = feed.story
  const [{ users }, { user }, { presets, selectedId }, { connections }, { connectionId }] = await Promise.all([
    v1.get('/users'),
    v1.get(path`/user-selection?sessionId=${sessionId}`),
    v1.get(path`/presets?sessionId=${sessionId}`),
    native.get('/connections'),
    native.get(path`/sessions/${sessionId}/connection`),
  ])
  const none = { id: '', name: t('None') }
  const playAs = (/** @type {string} */ id) => bind(feed, '/user-selection', { userId: id || null })
  const preset = select([none, ...presets], selectedId, (id) => bind(feed, '/select', { id: id || null }))
  const showPrompts = () => {
    location.hash = preset.value ? path`#/preset/${preset.value}` : '#/library'
  }
  const models = connections.map((/** @type {Connection} */ it) => ({ id: it.id, name: connectionName(it) }))
  const model = select([{ id: '', name: t('Default') }, ...models], connectionId, (id) =>
    native.put(path`/sessions/${feed.story.sessionId}/connection`, { connectionId: id || null }),
  )
  const write = button(t('New persona'), () => editPersona(undefined, ({ id }) => playAs(id)))
  return [
    h('div.paired', {}, field(t('Play as'), select([none, ...users], user?.id, playAs)), write),
    h('div.paired', {}, field(t('Preset'), preset), button(t('Prompts'), showPrompts)),
    field(t('Model'), model),
  ]
}

/** @param {Feed} feed */
async function bookSwitches(feed) {
  const [{ worldBooks }, { selection }] = await Promise.all([
    v1.get('/world-books'),
    v1.get(path`/world-book-selection?sessionId=${feed.story.sessionId}`),
  ])
  /** @type {string[]} */
  let chosen = selection.worldBookIds
  const rows = worldBooks.map((/** @type {Named} */ { id, name }) => {
    const control = toggle(name, chosen.includes(id), async (on) => {
      const worldBookIds = on ? [...chosen, id] : chosen.filter((other) => other !== id)
      await bind(feed, '/world-book-selection', { worldBookIds })
      chosen = worldBookIds
    })
    return h('label.row.spread', {}, h('span.grow', {}, name), control)
  })
  return rows.length > 0 && section(t('Lorebooks'), rows)
}

/** @param {Feed} feed */
async function authorsNote(feed) {
  const route = () => path`/sessions/${feed.story.sessionId}/authors-note`
  const { note } = await native.get(route())
  const box = h('textarea', { rows: 3, value: note?.text ?? '' })
  box.onchange = () => native.put(route(), { note: { ...note, text: box.value } }).then(() => toast(t('Saved.')))
  return field(t('Author’s note'), box, t('Steers the story from near the end of the prompt.'))
}

/** @param {Feed} feed */
function housekeeping(feed) {
  const { title, archivedAt } = feed.story.playthrough
  const update = (/** @type {object} */ change) => native.patch(feed.route, change).then(feed.refresh)
  const name = h('input', { value: title, maxLength: 200, onchange: () => update({ title: name.value }) })
  const archived = toggle(t('Archived'), Boolean(archivedAt), (on) => update({ archived: on }))
  async function remove() {
    await native.delete(feed.route)
    announce('playthroughs')
    location.hash = '#/'
  }
  const confirm = () =>
    confirmDelete(name.value, t('Every message and every other reply goes with it, for good.'), remove)
  return [
    field(t('Title'), name),
    h('label.row.spread', {}, t('Archived'), archived),
    h(
      'div.row',
      {},
      download(t('Export'), native.url(`${feed.route}/export`)),
      button(t('Delete'), confirm, { icon: 'trash' }),
    ),
  ]
}
