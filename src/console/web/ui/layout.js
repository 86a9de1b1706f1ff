// The larger shapes that pages share.

/** @import { Child } from './dom.js' */
import { t } from '../i18n.js'
import { button, iconButton } from './controls.js'
import { h } from './dom.js'

const BATCH = 50

/** @param {string} title @param {Child} actions @param {Child[]} children */
export function page(title, actions, ...children) {
  const header = h('header.page-head', {}, menuButton(), h('h1', {}, title), h('div.row', {}, actions))
  return h('div.page', {}, h('div.page-body', {}, header, ...children))
}

/** Opens the sidebar on a screen too narrow to keep it. */
export function menuButton() {
  const element = iconButton('menu', t('Menu'), () => document.getElementById('sidebar')?.showPopover())
  element.classList.add('menu-button')
  return element
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h('section.stack', { ariaLabel: title }, h('h2', {}, title), ...children)
}

/** @param {Child[]} rows @param {string} empty What to say when there are none. */
export function list(rows, empty) {
  return rows.length ? h('ul.list', {}, rows.flat()) : h('p.empty', {}, empty)
}

/** @param {Child} title @param {Child} detail @param {Child[]} actions */
export function listRow(title, detail, ...actions) {
  const text = h('div.grow', {}, h('div.title', {}, title), h('small', {}, detail))
  return h('li', {}, text, h('div.row', {}, ...actions))
}

/**
 * Shows a long list a batch at a time.
 * @template T @param {T[]} items @param {(item: T) => HTMLElement} render @returns {HTMLElement[]}
 */
export function inBatches(items, render) {
  const [shown, rest] = [items.slice(0, BATCH).map(render), items.slice(BATCH)]
  if (!rest.length) return shown
  const label = t('Show more ({count} left)', { count: rest.length })
  const more = button(label, () => more.replaceWith(...inBatches(rest, render)), { look: 'quiet' })
  return [...shown, more]
}
