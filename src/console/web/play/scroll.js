// Where the story is scrolled to. It follows new text at the end, and otherwise stays with what is being read.

import { t } from '../i18n.js'
import { button } from '../ui/controls.js'
import { h } from '../ui/dom.js'

/** Within this many pixels of the end, the view follows new text. */
const NEAR_END = 60

/** @param {HTMLElement} content Its turns carry `data-index`. */
export function scroller(content) {
  const newest = h('div.to-newest', { hidden: true }, button(t('To the newest'), toEnd, { icon: 'down' }))
  const view = h('div.scroller', { tabIndex: 0 }, content, newest)
  let follows = true
  let lastTop = 0
  /** Where the view goes once it is on the page. @type {Element | undefined} */
  let start
  const below = () => view.scrollHeight - view.scrollTop - view.clientHeight

  function toEnd() {
    follows = true
    view.scrollTop = view.scrollHeight
  }

  /** @param {Element} element */
  function startAt(element) {
    start = element
    follows = false
  }

  /**
   * Changes the content, and keeps the first turn in view where it is.
   * @param {() => void} change @param {boolean} stay Even if the view was following the end.
   */
  function steady(change, stay) {
    const top = (/** @type {Element} */ element) => element.getBoundingClientRect().top
    const turns = [...content.querySelectorAll('[data-index]')]
    const anchor = turns.findLast((turn) => top(turn) <= top(view)) ?? turns[0]
    const before = anchor ? top(anchor) : 0
    change()
    if (stay) follows = false
    const heir = anchor && content.querySelector(`[data-index="${anchor.getAttribute('data-index')}"]`)
    if (heir && !follows) view.scrollTop += top(heir) - before
  }

  view.onscroll = () => {
    if (below() < NEAR_END) follows = true
    else if (view.scrollTop < lastTop) follows = false
    lastTop = view.scrollTop
    newest.hidden = below() < view.clientHeight
  }
  const sizes = new ResizeObserver(() => {
    if (!view.isConnected) return
    start?.scrollIntoView({ block: 'center' })
    start = undefined
    if (follows) toEnd()
    newest.hidden = below() < view.clientHeight
  })
  sizes.observe(view)
  sizes.observe(content)
  return { element: view, toEnd, startAt, steady }
}
