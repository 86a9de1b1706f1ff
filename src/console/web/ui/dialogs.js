// Dialogs and toasts.

/** @import { Child } from './dom.js' */
import { t } from '../i18n.js'
import { button, notice, whileBusy } from './controls.js'
import { fill, h } from './dom.js'

const TOAST_MS = 6000

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {() => unknown} run
 * @property {'primary' | 'danger'} [look]
 */

/**
 * Resolves when it has closed. It stays open if its action fails, so nothing that was typed is lost.
 * @param {string} title @param {Child} content
 * @param {(Action | false | undefined)[]} [actions] The last one is what Enter does.
 * @returns {Promise<void>}
 */
export function dialog(title, content, actions = []) {
  const problem = h('div')
  /** @param {Action} action */
  const attempt = async ({ run }) => {
    try {
      await run()
      element.close()
    } catch (error) {
      fill(problem, notice('bad', messageOf(error)))
    }
  }
  const offered = actions.filter((action) => !!action)
  const main = offered.pop()
  const footer = h(
    'footer.row',
    {},
    button(main ? t('Cancel') : t('Close'), () => element.close(), { look: 'quiet' }),
    offered.map((action) => button(action.label, () => attempt(action))),
    main && h(`button.button.${main.look ?? 'primary'}`, {}, main.label),
  )
  const form = h(main ? 'form.stack' : 'div.stack', {}, h('h2', {}, title), content, problem, footer)
  /** @type {HTMLDialogElement} */
  const element = h('dialog', { ariaLabel: title }, form)
  element.onsubmit = (event) => {
    event.preventDefault()
    return main && whileBusy(form, () => attempt(main))
  }
  document.body.append(element)
  element.showModal()
  return new Promise((resolve) => element.addEventListener('close', () => resolve(element.remove())))
}

/** @param {string} name @param {string} consequence @param {() => unknown} run */
export function confirmDelete(name, consequence, run) {
  return dialog(t('Delete “{name}”?', { name }), h('p', {}, consequence), [{ label: t('Delete'), look: 'danger', run }])
}

/** @param {string} text @param {'good' | 'bad'} [tone] */
export function toast(text, tone = 'good') {
  document.querySelector('.toast')?.remove()
  const element = notice(tone, text)
  element.classList.add('toast')
  element.popover = 'auto'
  document.body.append(element)
  element.showPopover()
  setTimeout(() => element.remove(), TOAST_MS)
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error)
}
