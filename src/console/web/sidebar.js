// The way to every page, and the list of chats.

/** @import { Playthrough } from './types.js' */
/** @import { IconName } from './ui/icons.js' */
import { native, path } from './api.js'
import { onChange } from './changes.js'
import { t, when } from './i18n.js'
import { avatarOf } from './ui/avatar.js'
import { closeOnBack } from './ui/back.js'
import { button, iconButton, searchBox } from './ui/controls.js'
import { h, refresher } from './ui/dom.js'
import { icon } from './ui/icons.js'

const PAGE = 40

/** @param {AbortSignal} signal */
export function sidebar(signal) {
  const places = h(
    'nav.places',
    {},
    place('#/', 'person', t('Characters')),
    place('#/search', 'inspect', t('Search')),
    place('#/library', 'book', t('Library')),
    place('#/templates', 'layers', t('Templates')),
    place('#/settings', 'sliders', t('Settings')),
  )
  const brand = h('div.brand', {}, h('img', { src: '/tavernd/console/icon.svg', alt: '' }), 'tavernd')
  // A popover, so that on a phone it is a drawer that a tap outside or Escape closes. Wide screens always show it.
  const element = h('aside.sidebar', { id: 'sidebar', popover: 'auto' }, brand, places, chats(signal))
  element.onclick = ({ target }) => {
    if (target instanceof Element && target.closest('a')) element.hidePopover()
  }
  let release = () => {}
  element.onbeforetoggle = ({ newState }) => {
    if (newState === 'open') release = closeOnBack(() => element.hidePopover())
    else release()
  }
  addEventListener('hashchange', () => element.querySelectorAll('a').forEach(markIfCurrent), { signal })
  return element
}

/** @param {string} href @param {IconName} name @param {string} label */
function place(href, name, label) {
  return markIfCurrent(h('a', { href }, icon(name), label))
}

/** @param {HTMLAnchorElement} link */
function markIfCurrent(link) {
  link.ariaCurrent = `${location.hash || '#/'}/`.startsWith(`${link.hash}/`) ? 'page' : null
  return link
}

/** @param {AbortSignal} signal */
function chats(signal) {
  let archived = false
  let limit = PAGE
  const heading = h('h2', {}, t('Chats'))
  const rows = h('div.chat-list')
  const search = searchBox(t('Search chats'), () => refresh())
  const archive = iconButton('archive', t('Show the archive'), () => {
    archived = !archived
    archive.ariaPressed = String(archived)
    heading.textContent = archived ? t('Archived chats') : t('Chats')
    return refresh()
  })
  const showMore = () => {
    limit += PAGE
    return refresh()
  }
  const refresh = refresher(rows, async () => {
    /** @type {{playthroughs: Playthrough[], total: number}} */
    const { playthroughs, total } = await native.get(
      path`/playthroughs?archived=${archived}&query=${search.value}&limit=${limit}`,
    )
    if (!total) return h('p.empty', {}, search.value ? t('Nothing matches.') : t('No chats here yet.'))
    const more = button(t('Show more ({count} left)', { count: total - limit }), showMore, { look: 'quiet' })
    return [...playthroughs.map((playthrough) => markIfCurrent(chatLink(playthrough))), total > limit && more]
  })
  onChange('playthroughs', refresh, signal)
  addEventListener('focus', refresh, { signal })
  refresh()
  return h('nav.chats', { ariaLabel: t('Chats') }, h('div.row.spread', {}, heading, archive), search, rows)
}

/** @param {Playthrough} playthrough */
export function chatLink(playthrough) {
  const { id, title, characterName, lastOpenedAt } = playthrough
  return h(
    'a.chat-link',
    { href: path`#/play/${id}` },
    avatarOf(playthrough),
    h('span.grow', {}, h('span.title', {}, characterName), h('small', {}, title)),
    lastOpenedAt && h('small', {}, when(lastOpenedAt)),
  )
}
