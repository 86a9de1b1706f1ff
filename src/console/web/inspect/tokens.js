// Where the tokens went.

/** @import { Layout } from '../types.js' */
import { locale, t } from '../i18n.js'
import { notice } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { groupNames, groupOf, inputsOf } from './sources.js'

/** @param {Layout} layout */
export function tokenBar(layout) {
  const { tokens, tokenRoom, trimmed } = layout
  const counts = countByGroup(layout)
  const shares = Object.entries(groupNames())
    .map(([group, name]) => ({ group, name, count: Math.round(counts.get(group) ?? 0) }))
    .filter(({ count }) => count > 0)
  const segments = shares.map(({ group, name, count }) => {
    const segment = h(`span.from-${group}`, { title: name })
    segment.style.flexGrow = String(count)
    return segment
  })
  const legend = shares.map(({ group, name, count }) =>
    h(`li.from-${group}`, {}, name, h('b', {}, count.toLocaleString(locale()))),
  )
  const wasTrimmed = trimmed && Object.values(trimmed).some(Boolean)
  return h(
    'section.tokens',
    { ariaLabel: t('Tokens') },
    h(
      'p',
      {},
      h('strong', {}, t('About {tokens} tokens', { tokens })),
      ' ',
      h('small', {}, t('of {room} that fit', { room: tokenRoom })),
    ),
    h('div.token-bar', { ariaHidden: 'true' }, segments),
    h('ul.legend', {}, legend),
    wasTrimmed &&
      notice(
        'warn',
        t('Left out for lack of room: {messages} messages, {injections} injections, {examples} examples.', trimmed),
      ),
  )
}

/** A section's tokens are shared among its sources by their length. What no section holds is the chat. @param {Layout} layout */
function countByGroup({ sections, tokens }) {
  const counts = new Map([['chat', tokens]])
  /** @param {string} group @param {number} count */
  const add = (group, count) => counts.set(group, (counts.get(group) ?? 0) + count)
  for (const section of sections) {
    const inputs = inputsOf(section)
    const length = inputs.reduce((sum, source) => sum + source.utf16Units, 0)
    add('chat', -section.tokens)
    if (!length) add(groupOf(inputs[0]), section.tokens)
    else for (const source of inputs) add(groupOf(source), (section.tokens * source.utf16Units) / length)
  }
  return counts
}
