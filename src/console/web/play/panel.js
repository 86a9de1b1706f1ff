// The panel beside a chat, or over it on a narrow screen.

/** @import { Child } from '../ui/dom.js' */
import { onChange } from '../changes.js'
import { t } from '../i18n.js'
import { closeOnBack } from '../ui/back.js'
import { iconButton, notice } from '../ui/controls.js'
import { messageOf } from '../ui/dialogs.js'
import { fill, h, refresher } from '../ui/dom.js'

/** @param {AbortSignal} signal */
export function sidePanel(signal) {
  /** @type {{content: () => Promise<Child>, subject?: () => unknown}} */
  let shown
  let drawn = ''
  /** @type {Element | null} */
  let opener = null
  let release = () => {}
  const subject = () => JSON.stringify([shown.subject?.()])
  const title = h('h2.grow')
  const body = h('div.panel-body', { tabIndex: 0 })
  const refresh = refresher(body, () => {
    drawn = subject()
    return shown.content().catch((error) => notice('bad', messageOf(error)))
  })
  const buttons = [iconButton('refresh', t('Refresh'), refresh), iconButton('close', t('Close'), close)]
  const element = h('aside.panel', { hidden: true, tabIndex: -1 }, h('header', {}, title, buttons), body)
  element.onkeydown = (event) => void (event.key === 'Escape' && close())
  onChange('library', () => element.hidden || refresh(), signal)
  signal.addEventListener('abort', () => release())

  function close() {
    element.hidden = true
    release()
    if (opener instanceof HTMLElement) opener.focus({ preventScroll: true })
  }

  /**
   * @param {string} label @param {() => Promise<Child>} content
   * @param {() => unknown} [subject] What the content depends on, for `catchUp`.
   */
  function open(label, content, subject) {
    opener = document.activeElement
    shown = { content, subject }
    if (element.hidden) release = closeOnBack(close)
    title.textContent = label
    fill(body, h('p.empty', {}, t('Reading…')))
    Object.assign(element, { hidden: false, ariaLabel: label }).focus()
    return refresh()
  }

  /** Drawing the same again would only close what the reader has unfolded. */
  function catchUp() {
    if (!signal.aborted && !element.hidden && subject() !== drawn) refresh()
  }

  /** So that what was just chosen in it can be seen. */
  function uncover() {
    if (getComputedStyle(element).position === 'absolute') close()
  }
  return { element, open, refresh, catchUp, uncover }
}
