// Searching the messages of all chats.

/** @import { Excerpt, SearchHit } from './types.js' */
import { native, path } from './api.js'
import { t, when } from './i18n.js'
import { badge, button, searchBox } from './ui/controls.js'
import { h, refresher } from './ui/dom.js'
import { listRow, page } from './ui/layout.js'

/** How soon a search is made again while messages wait to be indexed. */
const AGAIN_MS = 1500

/** @param {AbortSignal} signal @param {string} query */
export async function searchPage(signal, query) {
  let pages = 1
  let timer = 0
  const results = h('div.stack')
  const box = searchBox(t('Search all messages'), () => {
    pages = 1
    // So that the way back from a hit leads to the same search.
    history.replaceState(null, '', path`#/search/${box.value}`)
    return refresh()
  })
  Object.assign(box, { value: query, maxLength: 200, autofocus: true })
  const showMore = () => {
    pages += 1
    return refresh()
  }
  const refresh = refresher(results, async () => {
    clearTimeout(timer)
    if (signal.aborted || !box.value.trim()) return undefined
    const { hits, hasMore, indexing } = await read(box.value, pages)
    if (indexing) timer = window.setTimeout(refresh, AGAIN_MS)
    return [
      hits.length > 0 && h('ul.list.hits', {}, hits.map(hitRow)),
      indexing && h('p.empty', {}, t('Some messages are still being indexed…')),
      hasMore ? button(t('Show more'), showMore) : !hits.length && !indexing && h('p.empty', {}, t('Nothing matches.')),
    ]
  })
  await refresh()
  return page(t('Search'), undefined, box, results)
}

/** @param {string} query @param {number} pages */
async function read(query, pages) {
  /** @type {SearchHit[]} */
  const hits = []
  for (let token = '', count = 1; ; count++) {
    const page = await native.get(path`/search?query=${query}&includeHidden=true&pageToken=${token}`)
    hits.push(...page.hits)
    token = page.nextPageToken
    if (!token || count === pages) return { hits, hasMore: Boolean(token), indexing: Boolean(page.indexing) }
  }
}

/** @param {SearchHit} hit */
function hitRow({ playthrough, messageId, turnIndex, variantId, speaker, createdAt, hidden, excerpt }) {
  const href = path`#/play/${playthrough.id}/${messageId}/${turnIndex ?? ''}`
  const detail = [...new Set([playthrough.characterName, playthrough.title, speaker, when(createdAt)])]
    .filter(Boolean)
    .join(' · ')
  const mark = hidden && badge(t('hidden from the model'))
  if (!variantId) return listRow(h('a', { href }, marked(excerpt)), detail, mark)
  // This changes the story, so it is no link.
  const choose = async () => {
    await native.post(path`/playthroughs/${playthrough.id}/choose`, { variantId })
    location.hash = href
  }
  return listRow(marked(excerpt), detail, mark, button(t('Switch to this branch'), choose, { icon: 'fork' }))
}

/** @param {Excerpt} excerpt */
function marked({ text, matches, cutBefore, cutAfter }) {
  const parts = matches.flatMap(({ start, end }, index) => [
    text.slice(matches[index - 1]?.end ?? 0, start),
    h('mark', {}, text.slice(start, end)),
  ])
  return [cutBefore && '…', ...parts, text.slice(matches.at(-1)?.end ?? 0), cutAfter && '…']
}
