// The catalog, and the way to the presets that can use it.

/** @import { PresetSummary } from '../types.js' */
import { path, v1 } from '../api.js'
import { newPreset } from '../editors/preset.js'
import { t } from '../i18n.js'
import { button } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { list, page, section } from '../ui/layout.js'
import { catalogView, followCatalog } from './catalog.js'

/** @param {AbortSignal} signal */
export async function templatesPage(signal) {
  /** @type {{presets: PresetSummary[]}} */
  const { presets } = await v1.get('/presets')
  const catalog = h('div')
  await followCatalog((offers) => fill(catalog, catalogView(offers, undefined)), signal)
  const links = presets.map(({ id, name }) => h('li', {}, h('a.title', { href: path`#/preset/${id}` }, name)))
  const lead = t('Other programs can offer prompts, fixed or written afresh for each reply. Open a preset to use them.')
  const columns = h(
    'div.columns',
    {},
    section(t('Catalog'), catalog),
    section(
      t('Presets'),
      list(links, t('Templates go into a preset. Import one, or begin with a blank one.')),
      h('div.row', {}, button(t('New preset'), newPreset, { icon: 'plus' })),
    ),
  )
  return page(t('Templates'), [], h('p.lead', {}, lead), columns)
}
