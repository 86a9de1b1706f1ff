// What a chat does once it has outgrown its context: recall, the steady layout and the summary.

/** @import { Feed } from './feed.js' */
import { native } from '../api.js'
import { t } from '../i18n.js'
import { memoryFields } from '../settings/memory.js'
import { field, notice, toggle } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { placementFields } from '../ui/placement.js'

/** @param {Feed} feed */
export async function memoryView(feed) {
  const progress = h('div.stack.tight')
  async function showProgress() {
    const { pending, problem } = await native.get(`${feed.route}/memory`)
    const isEmbedding = pending > 0 && (await feed.settings()).memory.embeddingConnectionId
    fill(
      progress,
      isEmbedding && h('small', {}, t('Messages still to be prepared: {count}', { count: pending })),
      problem && notice('warn', problem),
    )
    if (isEmbedding && !problem) setTimeout(() => progress.isConnected && showProgress(), 2000)
  }
  const read = async () => (await feed.settings()).memory
  const [fields] = await Promise.all([
    memoryFields(read, (memory) => feed.configure({ memory }).then(showProgress)),
    showProgress(),
  ])
  return [...fields, progress]
}

/** @param {Feed} feed */
export async function editSummary(feed) {
  const route = `${feed.route}/summary`
  const [{ summary }, shown] = await Promise.all([feed.settings(), native.get(route)])
  const { template, ...placement } = summary
  const box = h('textarea', { rows: 8, value: shown.text })
  const pin = toggle(t('Pinned'), shown.pinned, () => {})
  const wording = h('textarea', { rows: 1, value: template ?? '', placeholder: '[The story so far: {{summary}}]' })
  const positions = [
    { id: 'after-main', name: t('After the main prompt') },
    { id: 'before-main', name: t('Before the main prompt') },
  ]
  const place = placementFields(positions, placement)
  let known = shown.text

  async function saveText() {
    const { text } = await native.get(route)
    const isEdited = box.value !== shown.text
    if (isEdited && text !== known) {
      known = text
      throw new Error(t('The model has added to the summary meanwhile. Save again to replace that with your text.'))
    }
    await native.put(route, { text: isEdited ? box.value : text, pinned: pin.checked })
  }
  async function run() {
    // Only the text and the pin are refused during a reply.
    if (box.value !== shown.text || pin.checked !== shown.pinned) await saveText()
    await feed.configure({ summary: { ...place.chosen(), template: wording.value || undefined } })
  }
  const origin = shown.writtenByModel
    ? t('Written by the model. If you change it, it goes on from your text.')
    : t('It belongs to this branch of the story.')
  const content = [
    shown.problem && notice('warn', shown.problem),
    shown.writing && notice('neutral', t('The model is bringing it up to date.')),
    field(t('The story so far'), box, origin),
    h('label.row.spread', {}, h('span.grow', {}, t('The model leaves a pinned summary alone.')), pin),
    field(t('Sent as'), wording),
    place.element,
  ]
  return dialog(t('Summary'), content, [{ label: t('Save'), run }])
}
