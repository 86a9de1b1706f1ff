// One card: what it says, its chats, and the way into a new one.

/** @import { CardForm } from '../types.js' */
import { native, path, unlessMissing, v1 } from '../api.js'
import { announce, onChange } from '../changes.js'
import { t } from '../i18n.js'
import { startChat, startFields } from '../play/start.js'
import { chatLink } from '../sidebar.js'
import { avatar } from '../ui/avatar.js'
import { badge, button, download, fold, iconButton } from '../ui/controls.js'
import { h, refresher } from '../ui/dom.js'
import { icon } from '../ui/icons.js'
import { inBatches, page, section } from '../ui/layout.js'
import { choosePictures } from '../ui/pictures.js'
import { prose } from '../ui/prose.js'
import { updateButton } from './import.js'
import { confirmRemoval } from './removal.js'
import { diagnostics } from './reports.js'
import { scriptsView } from './scripts.js'

/** @param {AbortSignal} signal @param {string} id */
export async function characterPage(signal, id) {
  const route = path`/characters/${id}`
  const [{ playthroughs }, start] = await Promise.all([
    native.get(path`/playthroughs?characterId=${id}`),
    startForm(id),
  ])

  async function replacePicture() {
    const [file] = await choosePictures()
    if (!file) return
    await native.put(`${route}/picture`, file)
    announce('library')
    announce('playthroughs')
  }
  const actions = [
    h('a.button.plain', { href: path`#/card/${id}` }, icon('edit'), t('Edit')),
    download(t('Export'), v1.url(`${route}/png`)),
    iconButton('trash', t('Delete'), () => confirmRemoval(id)),
  ]
  const upkeep = h(
    'div.row',
    {},
    button(t('Replace the picture'), replacePicture, { icon: 'picture' }),
    updateButton(id),
  )
  const profile = h('div.profile')
  const chats = playthroughs.length > 0 && section(t('Chats'), h('div', {}, inBatches(playthroughs, chatLink)))
  const element = page('', actions, profile, chats)
  const refresh = refresher(profile, async () => {
    /** @type {CardForm} */
    const { summary, data, compatibility } = (await native.get(route)).card
    element.querySelector('h1')?.replaceChildren(summary.name)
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
      upkeep,
    )
    return [avatar(summary), about]
  })
  await refresh()
  // The change may be its own deletion.
  onChange('library', () => refresh().catch(unlessMissing), signal)
  return element
}

/** @param {string} characterId */
async function startForm(characterId) {
  const { fields, chosen } = await startFields()
  const start = button(t('New chat'), () => startChat({ characterId, ...chosen() }), { look: 'primary', icon: 'plus' })
  return h('div.fields.start', {}, fields, start)
}
