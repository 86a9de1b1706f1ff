// What opens the story. It can be changed at any time.

/** @import { Feed } from './feed.js' */
import { native } from '../api.js'
import { t } from '../i18n.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { stepper } from './actions.js'
import { messageView } from './message.js'
import { toolbar } from './toolbar.js'

/** @param {Feed} feed */
export function greetingView(feed) {
  const { greeting = '', greetingText = greeting, greetings, greetingIndex, greetingSpeaker: speaker } = feed.story
  const labels = /** @type {[string, string]} */ ([t('Previous greeting'), t('Next greeting')])
  return messageView(
    feed,
    { origin: 'assistant', text: greetingText, displayText: greeting, ...(speaker && { speaker }) },
    [
      stepper(greetingIndex, greetings.length, (index) => choose(feed, index), labels),
      ...toolbar([{ icon: 'edit', label: t('Edit the greeting'), run: () => edit(feed) }]),
    ],
  )
}

/** @param {Feed} feed @param {number} greetingIndex @param {string} [text] In place of the card's. */
async function set(feed, greetingIndex, text) {
  await native.put(`${feed.route}/greeting`, { greetingIndex, text })
  await feed.refresh()
}

/** Whether it was edited, imported or left by another card, so that the chat has the only copy. @param {Feed} feed */
function isOwn({ story }) {
  return !story.greetings.includes(story.greeting ?? '')
}

/** @param {Feed} feed @param {number} index */
function choose(feed, index) {
  const run = () => set(feed, index)
  if (!feed.story.greeting || !isOwn(feed)) return run()
  const consequence = h('p', {}, t('The present one is not among the card’s, and will be lost.'))
  return dialog(t('Replace the greeting?'), consequence, [{ label: t('Replace'), look: 'danger', run }])
}

/** @param {Feed} feed */
function edit(feed) {
  const { greetingText = '', greetings, greetingIndex } = feed.story
  const box = h('textarea.editor', { rows: 10, value: greetingText, ariaLabel: t('Greeting') })
  const canRestore = isOwn(feed) && greetings.length > 0
  return dialog(t('Edit the greeting'), box, [
    canRestore && { label: t('Use the card’s greeting'), run: () => set(feed, greetingIndex) },
    { label: t('Save'), run: () => set(feed, greetingIndex, box.value) },
  ])
}
