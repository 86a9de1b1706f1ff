// Building the page. A string always becomes a text node, never markup.

import { coalesced } from '../tasks.js'

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */

const CONTROLS = 'button, input, select, textarea, a, summary'

/**
 * `h('a.button', { href }, 'Open')`
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector A tag and its classes.
 * @param {Partial<HTMLElementTagNameMap[NoInfer<Tag>]>} [properties]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split('.')
  const element = document.createElement(/** @type {Tag} */ (tag))
  element.classList.add(...classes)
  element.append(...present(children))
  return Object.assign(element, properties)
}

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.flat().filter(Boolean))
}

/**
 * Sets an element's children. Those that it has already are left in place, with their state. If the focused control
 * goes, the focus and the cursor pass to its like among the new ones.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement
  const alike = () => [...parent.querySelectorAll(CONTROLS)].filter((it) => focused && label(it) === label(focused))
  const place = focused && parent.contains(focused) ? alike().indexOf(focused) : -1

  const nodes = present(children).map((child) => (typeof child === 'string' ? new Text(child) : child))
  const kept = new Set(nodes)
  for (const old of [...parent.childNodes]) if (!kept.has(old)) old.remove()
  let next = parent.firstChild
  for (const node of nodes) {
    if (node === next) next = next.nextSibling
    else parent.insertBefore(node, next)
  }

  if (place >= 0 && !focused?.isConnected) {
    const heir = alike()[place]
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true })
    if (hasCursor(focused) && hasCursor(heir)) heir.setSelectionRange(focused.selectionStart, focused.selectionEnd)
  }
}

/** @param {Element | null | undefined} control @returns {control is HTMLInputElement | HTMLTextAreaElement} */
function hasCursor(control) {
  return (
    (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) && control.selectionStart !== null
  )
}

/** @param {Element} control */
function label(control) {
  return control.ariaLabel ?? control.textContent
}

/** Gives the function that fills `parent` anew. @param {Element} parent @param {() => Promise<Child>} render */
export function refresher(parent, render) {
  return coalesced(async () => fill(parent, await render()))
}
