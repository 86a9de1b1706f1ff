// One preset, with a switch for each of its prompts.

/** @import { Preset, PresetPrompt } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { t } from '../i18n.js'
import { badge, download, fold, toggle } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { list, page } from '../ui/layout.js'
import { diagnostics } from './import.js'

/** @param {AbortSignal} _signal @param {string} id */
export async function presetPage(_signal, id) {
  /** @type {{preset: Preset}} */
  const { preset } = await v1.get(path`/presets/${id}`)
  const actions = [
    h('a.button.plain', { href: path`#/templates/${id}` }, t('Templates')),
    download(t('Export'), v1.url(path`/presets/${id}/export`)),
  ]
  const rows = preset.prompts.map((prompt) => promptRow(id, prompt))
  return page(
    preset.name,
    actions,
    h(
      'p.lead',
      {},
      t('Prompts are sent in this order. A switch counts from the next reply, in every chat with this preset.'),
    ),
    diagnostics(preset.diagnostics ?? []),
    list(rows, t('This preset has no prompts.')),
  )
}

/** @param {string} presetId @param {PresetPrompt} prompt */
function promptRow(presetId, { identifier, name, role, content, enabled, marker }) {
  const label = name || identifier
  const text = marker ? t('A marker: filled from the card, the lore or the chat.') : content || t('(empty)')
  const save = (/** @type {boolean} */ on) =>
    native.patch(path`/presets/${presetId}/prompts`, { enabled: { [identifier]: on } })
  const about = fold([label, badge(marker ? t('marker') : role)], () => h('p.verbatim', {}, text))
  return h('li.top', {}, h('div.grow', {}, about), toggle(label, enabled, save))
}
