// What the pages of all editors share: the way back, and making, copying and deleting.

/** @import { Child } from '../ui/dom.js' */
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { button, field } from '../ui/controls.js'
import { confirmDelete, dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { icon } from '../ui/icons.js'
import { page } from '../ui/layout.js'

/** @typedef {{href: string, name: string}} Parent */

/** @returns {Parent} */
export function library() {
  return { href: '#/library', name: t('Library') }
}

/** @param {string} title @param {Parent} parent @param {Child} actions @param {Child[]} children */
export function editorPage(title, parent, actions, ...children) {
  const trail = h('div.row.spread.trail', {}, h('a', { href: parent.href }, icon('left'), parent.name))
  trail.append(h('div.row', {}, actions))
  const element = page(title, [], trail, ...children)
  element.classList.add('editor-page')
  return element
}

/** Keeps the page's title in step with what is saved. @param {HTMLElement} element @param {EventTarget} draft @param {() => string} title */
export function titled(element, draft, title) {
  draft.addEventListener('change', () => element.querySelector('h1')?.replaceChildren(title()))
  return element
}

/** Asks for a name, and opens what `create` makes of it. @param {string} title @param {(name: string) => Promise<string>} create Gives its address. */
export function askName(title, create, value = '') {
  const name = h('input', { required: true, maxLength: 200, value })
  const run = async () => goTo(await create(name.value))
  return dialog(title, field(t('Name'), name), [{ label: t('Create'), run }])
}

/** @param {() => string} name The original's. @param {(name: string) => Promise<string>} create */
export function duplicateButton(name, create) {
  const ask = () => askName(t('Duplicate what is saved'), create, t('{name} (copy)', { name: name() }))
  return button(t('Duplicate'), ask, { icon: 'copy' })
}

/** @param {() => string} name @param {string} consequence @param {Parent} parent @param {() => Promise<unknown>} remove */
export function deleteButton(name, consequence, parent, remove) {
  const run = () => remove().then(() => goTo(parent.href))
  return button(t('Delete'), () => confirmDelete(name(), consequence, run), { icon: 'trash' })
}

/** After a change to the library. @param {string} href */
export function goTo(href) {
  announce('library')
  location.hash = href
}
