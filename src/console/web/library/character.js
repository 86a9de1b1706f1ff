// One card: what it says, its chats, and the way into a new one.

/** @import { Character } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { startChat, startFields } from '../play/start.js'
import { chatLink } from '../sidebar.js'
import { avatar } from '../ui/avatar.js'
import { badge, button, download, fold, iconButton } from '../ui/controls.js'
import { confirmDelete } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { inBatches, page, section } from '../ui/layout.js'
import { choosePictures } from '../ui/pictures.js'
import { prose } from '../ui/prose.js'
import { diagnostics } from './import.js'
import { scriptsView } from './scripts.js'

/** @param {AbortSignal} _signal @param {string} id */
export async function characterPage(_signal, id) {
  const [found, { playthroughs }, start] = await Promise.all([
    v1.get(path`/characters/${id}`),
    native.get(path`/playthroughs?characterId=${id}`),
    startForm(id),
  ])
  /** @type {Character} */
  const { name, data, compatibility } = found.character
  // Only a card's row in a list says whether it has a picture.
  const listed = await native.get(path`/characters?query=${name}&limit=1000`)
  const summary = listed.characters.find((/** @type {{id: string}} */ card) => card.id === id)

  async function remove() {
    await v1.delete(path`/characters/${id}`)
    announce('playthroughs')
    location.hash = '#/'
  }
  let portrait = avatar(summary ?? { id, name })
  async function replacePicture() {
    const [file] = await choosePictures()
    if (!file) return
    const { character } = await native.put(path`/characters/${id}/picture`, file)
    announce('library')
    announce('playthroughs')
    const old = portrait
    portrait = avatar(character)
    old.replaceWith(portrait)
  }
  const consequence = t('Its chats stay, and get it back if you import it again.')
  const actions = [
    download(t('Export'), v1.url(path`/characters/${id}/png`)),
    iconButton('picture', t('Replace the picture'), replacePicture),
    iconButton('trash', t('Delete'), () => confirmDelete(name, consequence, remove)),
  ]
  const tags = data.tags.map((tag) => badge(tag))
  const about = h(
    'div.stack',
    {},
    h('div.row', {}, data.creator && h('small', {}, t('By {name}', { name: data.creator })), tags),
    start,
    data.creatorNotes && (await prose(data.creatorNotes)),
    data.description && fold(t('Description'), () => h('p.verbatim', {}, data.description)),
    scriptsView(compatibility.scripts),
    diagnostics(compatibility.warnings, compatibility.unsupportedFeatures),
  )
  return page(
    name,
    actions,
    h('div.profile', {}, portrait, about),
    playthroughs.length > 0 && section(t('Chats'), h('div', {}, inBatches(playthroughs, chatLink))),
  )
}

/** @param {string} characterId */
async function startForm(characterId) {
  const { fields, chosen } = await startFields()
  const start = button(t('New chat'), () => startChat({ characterId, ...chosen() }), { look: 'primary', icon: 'plus' })
  return h('div.fields.start', {}, fields, start)
}
