// Which lore entries fired, and why the others did not.

/** @import { BookDecisions, Decision } from '../types.js' */
import { t } from '../i18n.js'
import { badge } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { inBatches, section } from '../ui/layout.js'

/** @param {BookDecisions[]} books */
export function loreView(books) {
  if (!books.length) return h('p.empty', {}, t('No lorebook is in play.'))
  return books.map(({ resource, decisions }) => {
    const count = (resource.entryCount ?? 0) - decisions.length
    const cut = count > 0 && h('small', {}, t('Further entries, which the record does not list: {count}', { count }))
    return section(resource.name, h('div.decisions', {}, inBatches(decisions, decisionRow)), cut)
  })
}

/** @param {Decision} entry */
function decisionRow(entry) {
  const title = h('div.title', {}, entry.entryName || `#${entry.entryId}`)
  const verdict = entry.decision === 'included' ? badge(t('sent'), 'good') : badge(t('not sent'))
  return h('div.decision', {}, h('div.grow', {}, title, h('small', {}, explain(entry))), verdict)
}

/** @param {Decision} entry */
function explain({ reason, primaryKeys, primaryMatches, secondaryMatches }) {
  const keys = [...primaryMatches, ...secondaryMatches].join(', ')
  if (reason.endsWith('-match')) return t('Matched: {keys}', { keys })
  if (reason.startsWith('secondary-')) return t('Matched {keys}, but its secondary keys rule it out.', { keys })
  /** @type {Record<string, string>} */
  const reasons = {
    constant: t('It is always sent.'),
    sticky: t('It is sticky, and fired a short while ago.'),
    'decorator-activate': t('A decorator forces it.'),
    'decorator-dont-activate': t('A decorator blocks it.'),
    'primary-key-miss': primaryKeys.length
      ? t('None of its keys came up: {keys}', { keys: primaryKeys.join(', ') })
      : t('It has no keys.'),
    disabled: t('It is switched off.'),
    'decorator-if': t('Its condition does not hold.'),
    'title-tag': t('A tag in its title keeps it out of the scan.'),
    'trigger-miss': t('It is for another kind of reply.'),
    'character-filter': t('It is not for this character.'),
    delay: t('It waits until the chat is longer.'),
    cooldown: t('It is cooling down.'),
    'delayed-until-recursion': t('Only another entry can set it off.'),
    'recursion-excluded': t('Another entry may not set it off.'),
    'inclusion-group-loser': t('Another entry of its group won.'),
    'probability-failed': t('It lost its roll of the dice.'),
    'budget-exceeded': t('The lore budget was used up.'),
    'empty-content': t('It has no text.'),
    'marker-not-sent': t('It fired, but the preset does not send its place.'),
    'note-not-due': t('It fired, but goes with the author’s note, which is not due.'),
    'outlet-unused': t('It fired, but no prompt asks for its outlet.'),
    'no-example-turn': t('It fired, but as an example it needs a line that starts with a name.'),
    'context-full': t('It fired, but the context had no room for it.'),
  }
  return reasons[reason] ?? reason
}
