// The messages of a request in order, each cut into the parts that it was made from.

/** @import { Layout, Section, Source } from '../types.js' */
/** @import { Account } from './account.js' */
import { t } from '../i18n.js'
import { fold } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { inBatches } from '../ui/layout.js'
import { groupOf, inputsOf } from './sources.js'

/** How many of the chat's last messages are shown unfolded. */
const RECENT = 2
/** A longer part scrolls within its box. */
const LONG_TEXT = 600

/** @param {Layout} layout @param {Account} account @param {(source: Source) => string} nameOf */
export function messagesView({ slots, sections }, { texts }, nameOf) {
  const sectionsOf = Map.groupBy(sections, (section) => section.messageIndex)
  const ofChat = [...slots.keys()].filter((index) => !sectionsOf.has(index))
  const older = new Set(ofChat.slice(0, -RECENT))

  /** @param {Section} section */
  function sectionPart(section) {
    const inputs = inputsOf(section)
    const text = section.text ?? t('Its text is no longer kept ({cause}).', { cause: section.referenceError ?? '' })
    return part(groupOf(inputs[0]), inputs.map(nameOf).join(', '), text, section.tokens)
  }

  /** @param {number} index */
  function message(index) {
    const { role, seqs = [] } = slots[index] ?? {}
    const own = sectionsOf.get(index) ?? []
    const text = texts?.[index]
    const pieces = text === undefined ? [...own, ...seqs.map(() => t('(not at hand)'))] : cut(text, own)
    const origin = role === 'system' && own.some(isRecall) ? t('Recalled') : t('Chat')
    const parts = pieces.map((piece) => (typeof piece === 'string' ? part('chat', origin, piece) : sectionPart(piece)))
    return h('div.sent', {}, h('div.role', {}, role), parts)
  }

  /** Neighbours that are folded away share a fold, and prompts between them stay in view. @type {number[][]} */
  const runs = []
  for (const index of slots.keys()) {
    if (older.has(index) && older.has(index - 1)) runs.at(-1)?.push(index)
    else runs.push([index])
  }
  return runs.map((run) => {
    const [first = 0] = run
    const label = t('Earlier messages: {count}', { count: run.length })
    return older.has(first) ? fold(label, () => inBatches(run, message)) : message(first)
  })
}

/** The heading and the dates of recalled messages are sections, and the messages stand between them. @param {Section} section */
function isRecall({ sources }) {
  return sources.some(({ kind, field }) => kind === 'server' && field === 'recall')
}

/** What came back from beyond the context, if anything did. @param {Layout} layout @param {Account} account */
export function recalledView({ sections, slots }, { texts }) {
  const heading = sections.find(isRecall)
  const text = heading && texts?.[heading.messageIndex]
  if (!heading || !text) return undefined
  const dates = sections.filter(isRecall).slice(1)
  const days = dates.map(({ offsetUtf16, utf16Units }) => {
    const start = offsetUtf16 + utf16Units
    const next = sections.find((other) => other.messageIndex === heading.messageIndex && other.offsetUtf16 >= start)
    return part('chat', text.slice(offsetUtf16, start), text.slice(start, next?.offsetUtf16).trim())
  })
  return [
    h('small', {}, t('These messages had left the context, and were sent again.')),
    h('div.sent.recalled', {}, days),
    slots[heading.messageIndex]?.role !== 'system' &&
      h('small', {}, t('Post-processing may have joined the next messages to the last of these.')),
  ]
}

/** A message as its sections and the chat between them. @param {string} text @param {Section[]} sections */
function cut(text, sections) {
  /** @type {(Section | string)[]} */
  const pieces = []
  let end = 0
  for (const section of sections) {
    pieces.push(text.slice(end, section.offsetUtf16).trim(), section)
    end = section.offsetUtf16 + section.utf16Units
  }
  return [...pieces, text.slice(end).trim()].filter(Boolean)
}

/** @param {string} group @param {string} origin @param {string} text @param {number} [tokens] */
function part(group, origin, text, tokens) {
  const size = tokens !== undefined && h('span', {}, t('{tokens} tokens', { tokens }))
  return h(
    `div.part.from-${group}`,
    {},
    h('div.origin', {}, h('span.grow', {}, origin), size),
    h('p.verbatim', text.length > LONG_TEXT ? { tabIndex: 0 } : {}, text),
  )
}
