// What a chat is played with, and what can be done with it as a whole.

/** @import { Cast, Connection, Named, Settings } from '../types.js' */
/** @import { Feed } from './feed.js' */
import { native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { editPersona } from '../library/persona.js'
import { connectionName } from '../settings/connection.js'
import { button, download, field, select, toggle } from '../ui/controls.js'
import { confirmDelete, toast } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { castEditor, memberPicker } from './cast.js'
import { editSummary, memoryView } from './memory.js'
import { editOverrides } from './texts.js'

/** @param {Feed} feed */
export async function setupView(feed) {
  const settings = await feed.settings()
  const [cast, bound, books] = await Promise.all([
    castView(feed),
    bindings(feed, settings),
    bookSwitches(feed, settings),
  ])
  const note = authorsNote(feed, settings)
  const texts = h(
    'div.row',
    {},
    button(t('Summary'), () => editSummary(feed)),
    button(t('Overrides'), () => editOverrides(feed)),
  )
  return [
    section(t('Cast'), cast),
    section(t('Played with'), bound, note, texts),
    section(t('Memory'), await memoryView(feed)),
    books,
    section(t('This chat'), housekeeping(feed)),
  ]
}

/** A chat becomes a group with its second member, and a chat of one card again without it. @param {Feed} feed */
async function castView(feed) {
  const { characters } = await v1.get('/characters')
  const element = h('div.stack')

  /** @returns {Cast} */
  function read() {
    const { characterId, characterName: name } = feed.story.playthrough
    return feed.story.cast ?? { members: [{ characterId, name, muted: false }] }
  }

  /** @param {Cast} cast */
  async function write(cast) {
    const [first, second] = cast.members
    const wasGroup = Boolean(feed.story.cast)
    await feed.configure(second || !first?.name ? { cast } : { cast: null, characterId: first.characterId })
    if (wasGroup !== Boolean(feed.story.cast)) draw()
  }

  function draw() {
    const { cast, playthrough } = feed.story
    if (cast) return fill(element, castEditor(characters, read, write))
    const card = cardPicker(characters, playthrough.characterId, (characterId) =>
      feed.configure({ characterId }).then(draw),
    )
    fill(
      element,
      field(t('Character'), card, t('What has been said stays as it is.')),
      !playthrough.characterMissing &&
        memberPicker(characters, read(), async (edit) => write({ ...read(), ...edit(read()) })),
    )
  }
  draw()
  return element
}

/** @param {Feed} feed @param {Settings} settings */
async function bindings(feed, { userId, presetId, connectionId }) {
  const [{ users }, { presets }, { connections }] = await Promise.all([
    v1.get('/users'),
    v1.get('/presets'),
    native.get('/connections'),
  ])
  const none = { id: '', name: t('None') }
  const playAs = (/** @type {string} */ id) => feed.configure({ userId: id || null })
  const preset = select([none, ...presets], presetId, (id) => feed.configure({ presetId: id || null }))
  const showPrompts = () => {
    location.hash = preset.value ? path`#/preset/${preset.value}` : '#/library'
  }
  const models = connections.map((/** @type {Connection} */ it) => ({ id: it.id, name: connectionName(it) }))
  const model = select([{ id: '', name: t('Default') }, ...models], connectionId, (id) =>
    feed.configure({ connectionId: id || null }),
  )
  const write = button(t('New persona'), () => editPersona(undefined, playAs))
  return [
    h('div.paired', {}, field(t('Play as'), select([none, ...users], userId, playAs)), write),
    h('div.paired', {}, field(t('Preset'), preset), button(t('Prompts'), showPrompts)),
    field(t('Model'), model),
  ]
}

/** @param {Named[]} cards @param {string} current @param {(id: string) => unknown} choose */
function cardPicker(cards, current, choose) {
  const isMissing = !cards.some(({ id }) => id === current)
  const choices = isMissing ? [{ id: current, name: t('Choose a character') }, ...cards] : cards
  const picker = select(choices, current, choose)
  if (isMissing) picker.options[0]?.toggleAttribute('disabled')
  return picker
}

/** @param {Feed} feed @param {Settings} settings */
async function bookSwitches(feed, settings) {
  const { worldBooks } = await v1.get('/world-books')
  let chosen = settings.worldBookIds
  const rows = worldBooks.map((/** @type {Named} */ { id, name }) => {
    const control = toggle(name, chosen.includes(id), async (on) => {
      const worldBookIds = on ? [...chosen, id] : chosen.filter((other) => other !== id)
      await feed.configure({ worldBookIds })
      chosen = worldBookIds
    })
    return h('label.row.spread', {}, h('span.grow', {}, name), control)
  })
  return rows.length > 0 && section(t('Lorebooks'), rows)
}

/** @param {Feed} feed @param {Settings} settings */
function authorsNote(feed, { authorsNote: note }) {
  const box = h('textarea', { rows: 3, value: note.text })
  box.onchange = () => feed.configure({ authorsNote: { ...note, text: box.value } }).then(() => toast(t('Saved.')))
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
      download(t('Export the whole chat'), native.url(`${feed.route}/export?format=tavernd`)),
      download(t('Export for SillyTavern'), native.url(`${feed.route}/export`)),
      button(t('Delete'), confirm, { icon: 'trash' }),
    ),
  ]
}
