// Dialogs and toasts.

/** @import { Child } from './dom.js' */
import { t } from '../i18n.js'
import { closeOnBack } from './back.js'
import { button, notice, whileBusy } from './controls.js'
import { fill, h } from './dom.js'
import { askBeforeLeaving } from './typed.js'

const TOAST_MS = 6000

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {() => unknown} run
 * @property {'primary' | 'danger'} [look]
 */

/**
 * Resolves when it has closed. Nothing that was typed is lost: it stays open if its action fails, and Escape and Back
 * ask first. Content that saves by itself says so with a `saved` event.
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
    main ? button(t('Cancel'), () => element.close(), { look: 'quiet' }) : button(t('Close'), leave, { look: 'quiet' }),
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
  const isUnsaved = watchTyping(element)
  function leave() {
    if (!isUnsaved()) return element.close()
    const discard = button(t('Discard it'), () => element.close())
    fill(problem, notice('warn', h('div.row', {}, h('span.grow', {}, t('What you typed is not saved.')), discard)))
    problem.scrollIntoView({ block: 'center' })
  }
  const onDismiss = (/** @type {Event} */ event) => {
    event.preventDefault()
    leave()
  }
  // A browser lets `cancel` be refused only once in a row, so Escape is taken before it becomes one.
  element.onkeydown = (event) => {
    if (event.key === 'Escape' && !event.isComposing) onDismiss(event)
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey) && form instanceof HTMLFormElement)
      form.requestSubmit()
  }
  element.oncancel = (event) => void (event.target === element && onDismiss(event))
  const life = new AbortController()
  askBeforeLeaving(isUnsaved, life.signal)
  life.signal.onabort = closeOnBack(leave)
  document.body.append(element)
  element.showModal()
  return new Promise((resolve) =>
    element.addEventListener('close', () => {
      life.abort()
      resolve(element.remove())
    }),
  )
}

/** Gives the function that tells whether a text in it has been changed. @param {HTMLElement} element */
function watchTyping(element) {
  /** @type {Map<HTMLInputElement | HTMLTextAreaElement, string>} */
  const before = new Map()
  element.addEventListener('beforeinput', ({ target }) => {
    const isText =
      target instanceof HTMLTextAreaElement ||
      (target instanceof HTMLInputElement && !['search', 'number'].includes(target.type))
    if (isText && !before.has(target)) before.set(target, target.value)
  })
  element.addEventListener('saved', () => before.clear())
  return () => [...before].some(([box, text]) => box.isConnected && box.value !== text)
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
