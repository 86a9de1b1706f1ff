// A turn that ended without a reply.

/** @import { Story, UnfinishedTurn } from '../types.js' */
/** @import { Chat } from './actions.js' */
import { t } from '../i18n.js'
import { button, notice } from '../ui/controls.js'
import { toast } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { messageActions } from './actions.js'
import { messageView } from './message.js'
import { outcomeView } from './outcome.js'

/** @param {Chat} chat @param {UnfinishedTurn} unfinished */
export async function failureView({ feed, inspect }, { sessionId, swipedNodeId, messages, end }) {
  const last = feed.story.turns.at(-1)
  const from = messages.at(-1)?.seq ?? last?.lastSeq ?? 0
  const failure = end?.failure
  const rewrite = rewriteOf(feed.story)
  const target = { sessionId, from, to: Infinity, caption: t('The request that failed') }
  // Either way the story stays as it is. A message that waits for its reply is deleted instead.
  const dismiss = () =>
    swipedNodeId ? feed.act('choose', { variantId: last?.variantId }) : feed.act('roll-back', { nodeId: last?.nodeId })
  const element = notice(
    failure ? 'bad' : 'neutral',
    h('strong', {}, failure ? t('The reply failed') : t('Stopped before there was a reply')),
    failure && h('p', {}, failure.message, ' ', h('code', {}, failure.code)),
    outcomeView(end),
    rewrite && (await messageView(feed, rewrite, messageActions(feed, undefined, rewrite, { onlyEdit: true }))),
    h(
      'div.row',
      {},
      button(t('Try again'), () => feed.act('retry'), { icon: 'refresh' }),
      failure && button(t('Inspect the request'), () => inspect(() => target), { look: 'quiet' }),
      last && (swipedNodeId || !messages.length) && button(t('Dismiss'), dismiss, { look: 'quiet' }),
    ),
  )
  element.classList.add('failure')
  return element
}

/** The message of a failed swipe, if it is not the one that the story has. @param {Story} story */
function rewriteOf({ turns, unfinished }) {
  const swiped = turns.find(({ nodeId }) => nodeId === unfinished?.swipedNodeId)
  const message =
    swiped && !unfinished.running ? unfinished.messages.findLast(({ origin }) => origin === 'user') : undefined
  if (!message) return undefined
  // Macros and edits can set a plain copy apart from its original.
  const typed = message.edited ? message.text : (message.originalText ?? message.text)
  return swiped?.messages.some(({ text, originalText }) => typed === text || typed === originalText)
    ? undefined
    : message
}

/** Going on with the story sets a failed swipe aside. Its new message then returns to the box. @param {Chat} chat @param {AbortSignal} signal */
export function rescueRewrites({ feed, compose }, signal) {
  let held = rewriteOf(feed.story)
  function check() {
    const { turns, unfinished } = feed.story
    const all = [...turns, unfinished].flatMap((turn) => turn?.messages ?? [])
    if (held && !all.some(({ id, text }) => id === held?.id || text === held?.text)) {
      compose(held.text, [])
      toast(t('Your new version got no reply, and is back in the box.'))
    }
    held = rewriteOf(feed.story)
  }
  feed.addEventListener('story', check, { signal })
}
