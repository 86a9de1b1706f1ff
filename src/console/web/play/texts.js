// The texts that belong to one chat. Each is edited in a dialog, which keeps what was typed if saving is refused.

/** @import { Feed } from './feed.js' */
import { t } from '../i18n.js'
import { field } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'

/** @param {Feed} feed */
export async function editOverrides(feed) {
  const { overrides } = await feed.settings()
  const box = (/** @type {string} */ value) => h('textarea', { rows: 4, value })
  const [scenario, examples, prompt] = [box(overrides.scenario), box(overrides.examples), box(overrides.systemPrompt)]
  const typed = () => ({ scenario: scenario.value, examples: examples.value, systemPrompt: prompt.value })
  const shown = new Map(Object.entries(typed()))
  /** They are saved whole, so those that were not changed here are read again. */
  async function run() {
    const changes = Object.entries(typed()).filter(([key, text]) => text !== shown.get(key))
    await feed.configure({ overrides: { ...(await feed.settings()).overrides, ...Object.fromEntries(changes) } })
  }
  const content = [
    h('small', {}, t('A text that is not blank replaces the card’s, in this chat and for every speaker.')),
    field(t('Scenario'), scenario),
    field(t('Example dialogue'), examples),
    field(t('System prompt'), prompt),
  ]
  return dialog(t('Overrides'), content, [{ label: t('Save'), run }])
}
