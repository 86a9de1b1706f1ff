// The reply that is being written.

/** @import { Draft, Feed } from './feed.js' */
import { native } from '../api.js'
import { t } from '../i18n.js'
import { coalesced, pause } from '../tasks.js'
import { notice } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { prose } from '../ui/prose.js'
import { duration, ticker } from '../ui/waiting.js'
import { frame, reasoningFold, splitThought } from './message.js'

/** The least time between two renderings, each of which is work for the server. */
const FRAME_MS = 50
/** A reply that comes sooner shows no time. */
const PATIENCE_MS = 3000

/**
 * It keeps to one draft, so that the next speaker's words never show under this one's name.
 * @param {Feed} feed @param {Draft} draft @param {Draft['author']} author @param {AbortSignal} signal
 */
export function draftView(feed, draft, author, signal) {
  const reasoning = h('p.verbatim')
  const folded = reasoningFold(reasoning)
  const seen = Date.now()
  const time = ticker(() => timeText(draft, feed.story.unfinished?.startedAt ?? seen), signal)
  const dots = h('div.typing', { role: 'status', ariaLabel: t('Writing…') }, h('i'), h('i'), h('i'), time)
  const content = h('div', {}, dots)
  const element = frame(feed, { origin: 'assistant', ...author }, content)
  element.ariaBusy = 'true'

  const draw = coalesced(async () => {
    const { thought, text } = splitThought(await displayed(feed, draft.text))
    const body = text && (await prose(text))
    if (signal.aborted) return
    reasoning.textContent = draft.reasoning || thought
    const retry = draft.retrying && notice('warn', t('Trying again: {cause}', { cause: draft.retrying.cause.message }))
    element.classList.toggle('continues', draft.continues)
    fill(content, reasoning.textContent && folded, body, retry, dots)
    await pause(FRAME_MS)
  })
  feed.addEventListener('draft', draw, { signal })
  draw()
  return element
}

/** @param {Draft} draft @param {number} startedAt */
function timeText({ text, reasoning, retrying }, startedAt) {
  const now = Date.now()
  if (retrying && retrying.at > now) return t('Next try in {time}', { time: duration(retrying.at - now) })
  if (now - startedAt < PATIENCE_MS) return ''
  const time = duration(now - startedAt)
  return text || reasoning ? time : t('Waiting for the model: {time}', { time })
}

/** Display scripts often hide a part of the reply, which should not show while it streams either. @param {Feed} feed @param {string} text */
async function displayed(feed, text) {
  if (!text) return text
  const answer = await native.post(`${feed.route}/display`, { text }).catch(() => ({ text }))
  return answer.text
}
