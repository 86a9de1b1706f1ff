// Which lore entries fired, and why the others did not.

/** @import { BookDecisions, Decision } from '../types.js' */
import { t } from '../i18n.js'
import { badge, searchBox } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { inBatches, section } from '../ui/layout.js'

/** It stays from one request to the next, so that an entry can be watched while typing. */
let query = ''

/** @param {BookDecisions[]} books */
export function loreView(books) {
  if (!books.length) return h('p.empty', {}, t('No lorebook is in play.'))
  const lists = h('div.stack')
  const box = searchBox(t('Search entries and keys'), () => {
    query = box.value
    fill(lists, books.map(bookView))
  })
  box.value = query
  fill(lists, books.map(bookView))
  return [box, lists]
}

/** @param {BookDecisions} book */
function bookView({ resource, decisions, scanDepth, restUnmatched }) {
  const words = query.toLowerCase().split(/\s+/)
  const found = decisions.filter(({ entryName, entryId, primaryKeys, secondaryKeys }) => {
    const text = [entryName, `#${entryId}`, ...primaryKeys, ...secondaryKeys].join(' ').toLowerCase()
    return words.every((word) => text.includes(word))
  })
  const count = (resource.entryCount ?? 0) - decisions.length
  const rest = restUnmatched
    ? t('Further entries: {count}. Each was switched off, or none of its keys came up.', { count })
    : t('Further entries, which the record does not list: {count}. “Inspect” has a reason for every entry.', { count })
  const rows = inBatches(found, (entry) => decisionRow(entry, entry.scanDepth ?? scanDepth))
  const none = !found.length && decisions.length > 0 && h('p.empty', {}, t('Nothing matches.'))
  return section(resource.name, none, h('div.decisions', {}, rows), count > 0 && h('small', {}, rest))
}

/** @param {Decision} entry @param {number | undefined} depth */
function decisionRow(entry, depth) {
  const title = h('div.title', {}, entry.entryName || `#${entry.entryId}`)
  const verdict = entry.decision === 'included' ? badge(t('sent'), 'good') : badge(t('not sent'))
  const cause = entry.setOffBy && t('Set off by the entry “{name}”.', { name: entry.setOffBy })
  const why = [explain(entry, depth), cause].map((line) => line && h('small', {}, line))
  return h('div.decision', {}, h('div.grow', {}, title, why), verdict)
}

/** @param {Decision} entry */
function explainSecondary({ secondaryLogic, primaryMatches, secondaryKeys, secondaryMatches }) {
  const [keys, present] = [primaryMatches.join(', '), secondaryMatches.join(', ')]
  const missing = secondaryKeys.filter((key) => !secondaryMatches.includes(key)).join(', ')
  if (secondaryLogic === 'and_any') return t('Matched {keys}, but it also needs one of: {missing}', { keys, missing })
  if (secondaryLogic === 'and_all') return t('Matched {keys}, but it also needs: {missing}', { keys, missing })
  return t('Matched {keys}, but these rule it out: {present}', { keys, present })
}

/** @param {string[]} primaryKeys @param {number | undefined} depth */
function explainMiss(primaryKeys, depth) {
  const keys = primaryKeys.join(', ')
  if (!keys) return t('It has no keys.')
  if (depth === undefined) return t('None of its keys came up: {keys}', { keys })
  return t('None of its keys came up in the last {depth} messages: {keys}', { depth, keys })
}

/** @param {Decision} entry @param {number | undefined} depth */
export function explain(entry, depth) {
  const { reason, primaryKeys, primaryMatches, secondaryMatches } = entry
  if (reason.endsWith('-match'))
    return t('Matched: {keys}', { keys: [...primaryMatches, ...secondaryMatches].join(', ') })
  if (reason.startsWith('secondary-')) return explainSecondary(entry)
  if (reason === 'primary-key-miss') return explainMiss(primaryKeys, depth)
  /** @type {Record<string, string>} */
  const reasons = {
    constant: t('It is always sent.'),
    sticky: t('It is sticky, and fired a short while ago.'),
    'decorator-activate': t('A decorator forces it.'),
    'decorator-dont-activate': t('A decorator blocks it.'),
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
