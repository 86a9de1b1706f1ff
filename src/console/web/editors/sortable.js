// Reordering a list by mouse, touch and keyboard.
//
// The row that is moved never leaves the page: its neighbours step over it. So it keeps the pointer and the focus.

import { t } from '../i18n.js'
import { h } from '../ui/dom.js'
import { icon } from '../ui/icons.js'

/** Held this near the top or the bottom of the window, in pixels, a row scrolls the page. */
const EDGE = 110
const SCROLL_STEP = 10

/**
 * The handle of the `li` that it is put in.
 * @param {string} name @param {(index: number) => unknown} onMoved
 * @returns {[HTMLElement, HTMLElement]} It, and what says to a screen reader where the row went.
 */
export function dragHandle(name, onMoved) {
  const title = t('Drag it, or use the arrow keys')
  const handle = h(
    'button.icon-button.handle',
    { type: 'button', title, ariaLabel: t('Move {name}', { name }) },
    icon('grip'),
  )
  const spoken = h('span.spoken', { role: 'status' })
  const row = () => /** @type {HTMLElement} */ (handle.closest('li'))
  const rows = () => [...(row().parentElement?.children ?? [])]

  /** @param {number} from */
  function finish(from) {
    const index = rows().indexOf(row())
    if (index === from) return
    spoken.textContent = t('Place {place} of {count}', { place: index + 1, count: rows().length })
    onMoved(index)
  }

  handle.onkeydown = (event) => {
    if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return
    event.preventDefault()
    const from = rows().indexOf(row())
    step(row(), event.key === 'ArrowUp')
    handle.scrollIntoView({ block: 'nearest' })
    finish(from)
  }
  handle.onpointerdown = (event) => {
    if (event.button !== 0) return
    const from = rows().indexOf(row())
    drag(handle, row(), event).then(() => finish(from))
  }
  return [handle, spoken]
}

/** @param {Element} row @param {boolean} up */
function step(row, up) {
  if (up && row.previousElementSibling) row.after(row.previousElementSibling)
  if (!up && row.nextElementSibling) row.before(row.nextElementSibling)
}

/** Resolves when the row is let go. @param {HTMLElement} handle @param {HTMLElement} row @param {PointerEvent} start */
function drag(handle, row, start) {
  let y = start.clientY
  let frame = 0
  const middle = (/** @type {Element} */ other) => other.getBoundingClientRect().top + other.clientHeight / 2
  function follow() {
    while (row.previousElementSibling && y < middle(row.previousElementSibling)) step(row, true)
    while (row.nextElementSibling && y > middle(row.nextElementSibling)) step(row, false)
  }
  function scroll() {
    const direction = Math.sign(y - start.clientY)
    if (direction < 0 ? y < EDGE : y > innerHeight - EDGE) row.closest('main')?.scrollBy(0, direction * SCROLL_STEP)
    follow()
    frame = requestAnimationFrame(scroll)
  }
  handle.setPointerCapture(start.pointerId)
  handle.onpointermove = ({ clientY }) => {
    y = clientY
    follow()
  }
  row.classList.add('dragged')
  scroll()
  return new Promise((resolve) => {
    handle.onlostpointercapture = () => {
      handle.onpointermove = null
      cancelAnimationFrame(frame)
      resolve(row.classList.remove('dragged'))
    }
  })
}
