// The workbench. Every edit is saved at once, and the catalog follows the providers as they come and go.

/** @import { Workbench } from '../types.js' */
import { enhance, path, v1, watch } from '../api.js'
import { onChange } from '../changes.js'
import { t } from '../i18n.js'
import { button, field, select } from '../ui/controls.js'
import { h, refresher } from '../ui/dom.js'
import { page, section } from '../ui/layout.js'
import { Bench, offersOf } from './bench.js'
import { catalogView } from './catalog.js'
import { entriesView } from './entries.js'

/** What a blank preset holds, so that templates have places to fill. */
const MARKERS = [
  'worldInfoBefore',
  'personaDescription',
  'charDescription',
  'charPersonality',
  'scenario',
  'worldInfoAfter',
  'dialogueExamples',
  'chatHistory',
]

/** @param {AbortSignal} signal @param {string} presetId */
export async function templatesPage(signal, presetId) {
  const columns = h('div.columns')
  /** @type {() => Promise<void>} */
  const refresh = refresher(columns, async () => {
    /** @type {Workbench} */
    const workbench = await enhance.get('')
    const offers = offersOf(await enhance.get('/templates'))
    const { presets, selectedPresetId } = workbench
    const preset = presets.find(({ id }) => id === (presetId || selectedPresetId)) ?? presets[0]
    const bench = preset && (await Bench.open(workbench, preset.id, offers, refresh))
    const picker = select(presets, preset?.id, (id) => location.assign(path`#/templates/${id}`))
    return [
      section(t('In the preset'), bench ? [field(t('Preset'), picker), entriesView(bench)] : noPreset(refresh)),
      section(t('Catalog'), catalogView(offers, bench)),
    ]
  })
  await refresh()
  watch(enhance.url('/template-events'), signal, refresh)
  onChange('library', refresh, signal)
  const lead = h(
    'p.lead',
    {},
    t('Other programs can offer prompts, fixed or written afresh for each reply. Tie them to a preset here.'),
  )
  return page(t('Templates'), [], lead, columns)
}

/** @param {() => Promise<void>} refresh */
function noPreset(refresh) {
  const prompts = MARKERS.map((identifier) => ({ identifier, marker: true }))
  const create = () => v1.post('/import', { name: t('My preset'), content: JSON.stringify({ prompts }) }).then(refresh)
  return [
    h('p.empty', {}, t('Templates go into a preset. Import one, or begin with a blank one.')),
    h('div.row', {}, button(t('New preset'), create, { icon: 'plus' })),
  ]
}
