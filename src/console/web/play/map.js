// Every line that the story has taken, each under the one that it leaves.

/** @import { Answer, Branch, TurnExcerpt } from '../types.js' */
/** @import { Feed } from './feed.js' */
import { native } from '../api.js'
import { t } from '../i18n.js'
import { badge, button, switchRow } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { inBatches } from '../ui/layout.js'

/** Up to this many branches, replies that nothing followed are listed from the start. */
const FEW = 12
const DEEPEST_INDENT = 5

/** @type {boolean | undefined} */
let wantsDeadEnds

/** @param {Feed} feed @param {() => void} onJump */
export async function mapView(feed, onJump) {
  /** @type {Answer<'Play_GetBranchMap'>} */
  const { branches } = await native.get(`${feed.route}/branches`)
  if (branches.length < 2) {
    return h(
      'p.empty',
      {},
      t('The story has not branched yet. Another reply, a new version or a roll-back starts a branch.'),
    )
  }
  const length = branches.reduce((most, { turnIndex, turnCount }) => Math.max(most, turnIndex + turnCount), 0)
  /** @type {Map<string, number>} */
  const levels = new Map()
  for (const { variantId, parentId } of branches) levels.set(variantId, (levels.get(parentId) ?? -1) + 1)
  const isDeadEnd = (/** @type {Branch} */ { parentId, turnCount }) => Boolean(parentId) && turnCount === 1

  /** @param {Branch} branch */
  function row({ variantId, parentId, turnIndex, turnCount, first, last }) {
    const [from, to] = [turnIndex + 1, turnIndex + turnCount]
    const span = turnCount > 1 ? t('Turns {from} to {to}', { from, to }) : t('Turn {number}', { number: from })
    const jump = () => feed.act('choose', { variantId }).then(onJump)
    const mark = parentId
      ? button(t('Play this branch'), jump, { look: 'quiet', icon: 'fork' })
      : badge(t('playing'), 'good')
    const element = h(
      parentId ? 'article.branch' : 'article.branch.current',
      { ariaLabel: span },
      h('div.row.spread', {}, h('strong', {}, span), mark),
      h('div.track', {}, h('span')),
      excerptView(first),
      last && [h('small', { ariaHidden: 'true' }, '⋮'), ...excerptView(last)],
    )
    element.style.setProperty('--level', String(Math.min(levels.get(variantId) ?? 0, DEEPEST_INDENT)))
    element.style.setProperty('--from', String(turnIndex / length))
    element.style.setProperty('--share', String(turnCount / length))
    return element
  }

  const rows = h('div.stack.tight')
  const isWanted = () => wantsDeadEnds ?? branches.length <= FEW
  const draw = () => fill(rows, inBatches(isWanted() ? branches : branches.filter((it) => !isDeadEnd(it)), row))
  const count = branches.filter(isDeadEnd).length
  const deadEnds = switchRow(t('Replies that nothing followed: {count}', { count }), isWanted(), (on) => {
    wantsDeadEnds = on
    draw()
  })
  draw()
  return [count > 0 && deadEnds, rows]
}

/** @param {TurnExcerpt} excerpt */
function excerptView({ message, reply, speaker }) {
  return [message && h('p.said', {}, message), h('p', {}, speaker && h('b', {}, `${speaker}: `), reply || t('(empty)'))]
}
