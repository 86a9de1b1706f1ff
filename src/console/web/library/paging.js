// Long lists that the server searches and pages.

/** @import { Child } from '../ui/dom.js' */
import { t } from '../i18n.js'
import { button } from '../ui/controls.js'
import { h, refresher } from '../ui/dom.js'

/**
 * Gives the function that fills `parent` with the first page. A button at the end adds the next.
 * @param {HTMLElement} parent
 * @param {(offset: number) => Promise<{items: HTMLElement[], total: number, empty: Child}>} read
 */
export function pagedList(parent, read) {
  /** @param {number} offset @param {HTMLElement[]} items @param {number} total @returns {HTMLElement[]} */
  function withMore(offset, items, total) {
    const next = offset + items.length
    if (next >= total) return items
    async function showMore() {
      const page = await read(next)
      more.replaceWith(...withMore(next, page.items, page.total))
    }
    const label = t('Show more ({count} left)', { count: total - next })
    const more = h(parent.tagName === 'UL' ? 'li.more' : 'div.more', {}, button(label, showMore, { look: 'quiet' }))
    return [...items, more]
  }
  return refresher(parent, async () => {
    const { items, total, empty } = await read(0)
    return items.length ? withMore(0, items, total) : empty
  })
}

/** Puts a search in the address without leaving the page, so that Back and a reload return to it. @param {string} hash */
export function keepInAddress(hash) {
  history.replaceState(history.state, '', hash)
}
