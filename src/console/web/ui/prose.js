// Text from cards and models, as HTML. This is the only place where markup enters the page, and all of it has been
// through the server's sanitiser.

import { own } from '../api.js'
import { h } from './dom.js'
import { withStatusBars } from './status-bars.js'

/** In UTF-16 units. At six bytes each, a batch still fits the server's 4 MiB. */
const BATCH_LIMIT = 600_000

/** @type {{texts: string[], length: number, html: Promise<string[]>} | undefined} */
let batch

/** Texts that are asked for together share a request. Where that fails, they are shown plain. @param {string} text */
export async function prose(text) {
  if (!batch || batch.length + text.length > BATCH_LIMIT) {
    /** @type {string[]} */
    const texts = []
    const html = Promise.resolve().then(() => {
      batch = undefined
      return own.post('/render', texts)
    })
    batch = { texts, length: 0, html }
  }
  batch.length += text.length
  const index = batch.texts.push(text) - 1
  return batch.html.then(
    (html) => withStatusBars(h('div.prose', { innerHTML: html[index] })),
    () => h('div.prose.verbatim', {}, text),
  )
}
