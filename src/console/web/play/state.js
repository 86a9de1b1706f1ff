// The state that a card's scripts keep, and what each message did to it.

/** @import { Answer, StateChange, StateStep } from '../types.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { Feed } from './feed.js' */
import { ApiError, native, path } from '../api.js'
import { t } from '../i18n.js'
import { coalesced } from '../tasks.js'
import { badge, button, field, fold, select } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { inBatches } from '../ui/layout.js'

/** @typedef {Answer<'Play_GetPlaythroughState'>} Kept */

/** A state with more members than this opens folded. */
const FEW = 12

/**
 * The button that opens the state beside the chat. It shows itself once the chat has one.
 * @param {Feed} feed @param {{open: (label: string, content: () => Promise<Child>) => unknown}} panel
 * @param {AbortSignal} signal
 */
export function stateButton(feed, panel, signal) {
  const [picker, view] = [h('div'), h('div.stack')]
  /** The reply after which it is shown; empty for now. */
  let messageId = ''
  let drawn = ''
  /** What the reader has folded or unfolded. @type {Map<string, boolean>} */
  const folds = new Map()

  const refresh = coalesced(async () => {
    const replies = feed.story.turns.flatMap(({ index, messages }) =>
      messages
        .filter(({ origin }) => origin === 'assistant')
        .map(({ id }) => ({ id, name: t('After turn {number}', { number: index + 1 }) })),
    )
    if (!replies.some(({ id }) => id === messageId)) messageId = ''
    /** @type {Kept | undefined} */
    const kept = await native
      .get(`${feed.route}/state${messageId && path`?messageId=${messageId}`}`)
      .catch(unlessRefused)
    element.hidden = !messageId && !kept?.state
    const drawing = JSON.stringify([kept, messageId, replies])
    if (!kept || drawing === drawn) return
    drawn = drawing
    fill(picker, field(t('As it stood'), select([{ id: '', name: t('Now') }, ...replies.reverse()], messageId, choose)))
    fill(
      view,
      h('section.state', { ariaLabel: t('Values') }, membersView(kept.state ?? {}, '', folds)),
      !messageId &&
        h(
          'div.row',
          {},
          button(t('Correct'), () => correct(feed, kept.state).then(refresh), { icon: 'edit' }),
        ),
      kept.steps.toReversed().map(stepView),
    )
  })
  /** @param {string} id */
  function choose(id) {
    messageId = id
    return refresh()
  }
  const content = () => refresh().then(() => [picker, view])
  const element = button(t('State'), () => panel.open(t('State'), content), { look: 'quiet', icon: 'layers' })
  element.hidden = true
  feed.addEventListener('story', refresh, { signal })
  refresh()
  return element
}

/** The story says so itself when the server is away or the chat is gone. @param {unknown} error */
function unlessRefused(error) {
  if (!(error instanceof ApiError)) throw error
  return undefined
}

/** @param {unknown} value */
const shown = (value) => (typeof value === 'string' ? value : JSON.stringify(value))

/** @param {object} members @param {string} within @param {Map<string, boolean>} folds @returns {Child} */
function membersView(members, within, folds) {
  const entries = Object.entries(members)
  return inBatches(entries, ([name, value]) => {
    const isBranch = value && typeof value === 'object' && Object.keys(value).length > 0
    if (!isBranch) return h('div.member', {}, h('span', {}, name), h('span.verbatim', {}, shown(value)))
    const place = `${within}/${name}`
    const isOpen = folds.get(place) ?? (!within && entries.length <= FEW)
    const branch = fold(name, () => membersView(value, place, folds), isOpen)
    branch.addEventListener('toggle', () => folds.set(place, branch.open))
    return branch
  })
}

/** @param {StateStep} step */
function stepView({ cause, messageIndex: number, changes }) {
  /** @type {Record<string, string>} */
  const causes = {
    greeting: t('The greeting'),
    user: t('Your message {number}', { number }),
    reply: t('Reply {number}', { number }),
    template: t('A template, at message {number}', { number }),
    correction: t('Your correction, after message {number}', { number }),
  }
  const title = causes[cause] ?? cause
  return h('section.state-step', { ariaLabel: title }, h('h3', {}, title), inBatches(changes, changeView))
}

/** @param {StateChange} change */
function changeView({ path, before, after, reason, skipped }) {
  const values = [
    before !== undefined && h('del', {}, shown(before)),
    after !== undefined && h('ins', {}, shown(after)),
  ]
  return h(
    'div.change',
    {},
    h('div.row', {}, h('code', {}, path.join('.')), skipped ? badge(t('skipped'), 'warn') : values),
    [reason, skipped].map((why) => why && h('small', {}, why)),
  )
}

/** @param {Feed} feed @param {unknown} state */
function correct(feed, state) {
  const box = h('textarea.state-json', { rows: 16, spellcheck: false, value: JSON.stringify(state, null, 2) })
  const reason = h('input', { maxLength: 500 })
  const run = () => native.put(`${feed.route}/state`, { state: JSON.parse(box.value), reason: reason.value })
  const content = [
    field(t('The state, as JSON'), box, t('It belongs to this branch of the story.')),
    field(t('Reason'), reason),
  ]
  return dialog(t('Correct the state'), content, [{ label: t('Save'), run }])
}
