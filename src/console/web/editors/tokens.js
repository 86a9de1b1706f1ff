// The token count beside a text. All that are due at once are asked for together.

import { native } from '../api.js'
import { t } from '../i18n.js'
import { coalesced, pause } from '../tasks.js'
import { h } from '../ui/dom.js'

const GATHER_MS = 200

/** @type {Map<HTMLElement, string>} */
const due = new Map()

const countDue = coalesced(async () => {
  await pause(GATHER_MS)
  const batch = [...due]
  due.clear()
  if (!batch.length) return
  // While the server is away there is no count, which is no reason to interrupt the writer.
  const answer = await native.post('/token-counts', { texts: batch.map(([, text]) => text) }).catch(() => undefined)
  for (const [index, [element]] of batch.entries()) element.textContent = tokensText(answer?.counts[index])
})

/** Nothing for none. @param {number | undefined} count */
export function tokensText(count) {
  return count ? t('{tokens} tokens', { tokens: count }) : ''
}

/** @param {string} text */
export function tokenCount(text) {
  const element = h('small.token-count')
  const count = (/** @type {string} */ now) => {
    due.set(element, now)
    countDue()
  }
  if (text) count(text)
  return { element, count }
}
