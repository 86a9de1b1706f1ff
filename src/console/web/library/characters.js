// The cards, as a gallery.

/** @import { CharacterSummary } from '../types.js' */
import { native, path } from '../api.js'
import { onChange } from '../changes.js'
import { newCard } from '../editors/card.js'
import { t } from '../i18n.js'
import { startGroup } from '../play/start.js'
import { avatar } from '../ui/avatar.js'
import { button, searchBox } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { page } from '../ui/layout.js'
import { dropZone, importButton } from './import.js'
import { keepInAddress, pagedList } from './paging.js'
import { origin } from './removal.js'

const PAGE = 60

/** @param {AbortSignal} signal */
export async function charactersPage(signal, query = '') {
  const search = searchBox(t('Search names and tags'), () => {
    keepInAddress(search.value ? path`#//${search.value}` : '#/')
    return refresh()
  })
  search.value = query
  const gallery = h('div.gallery')
  const refresh = pagedList(gallery, async (offset) => {
    /** @type {{characters: CharacterSummary[], total: number}} */
    const { characters, total } = await native.get(
      path`/characters?query=${search.value}&offset=${offset}&limit=${PAGE}`,
    )
    const byName = Map.groupBy(characters, ({ name }) => name)
    const empty = search.value
      ? h('p.empty', {}, t('Nothing matches.'))
      : dropZone(t('Drop a character card here: a picture, JSON, YAML, CHARX or BYAF.'))
    return { items: characters.map((card) => tile(card, byName.get(card.name)?.length !== 1)), total, empty }
  })
  onChange('library', refresh, signal)
  await refresh()
  const ways = [
    button(t('New character'), newCard, { icon: 'plus' }),
    button(t('New group'), startGroup, { icon: 'plus' }),
  ]
  return page(t('Characters'), [search, importButton()], h('div.row', {}, ways), gallery)
}

/** @param {CharacterSummary} card @param {boolean} hasNamesake */
function tile(card, hasNamesake) {
  const detail = h('small', {}, hasNamesake ? origin(card) : card.tags.slice(0, 3).join(' · '))
  return h('a.tile', { href: path`#/character/${card.id}` }, avatar(card), h('span.title', {}, card.name), detail)
}
