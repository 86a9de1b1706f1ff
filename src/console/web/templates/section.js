// The templates of a preset's draft, beside the catalog, which follows the providers as they come and go.

/** @import { OpenPreset } from '../editors/preset-draft.js' */
import { t } from '../i18n.js'
import { fill, h } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { Bench } from './bench.js'
import { catalogView, followCatalog } from './catalog.js'
import { entriesView } from './entries.js'

/** A change of the catalog never changes the draft. @param {OpenPreset} preset @param {AbortSignal} signal */
export async function templatesSection(preset, signal) {
  const element = h('div.columns')
  let bench = new Bench(preset, [])
  let drawn = ''
  function draw(offers = bench.offers) {
    bench = new Bench(preset, offers)
    // Typing in some other prompt must not close what has been unfolded here.
    const state = JSON.stringify([offers, bench.tied])
    if (state === drawn) return
    drawn = state
    fill(
      element,
      section(t('Templates in the preset'), entriesView(bench)),
      section(t('Catalog'), catalogView(offers, bench)),
    )
  }
  await followCatalog(draw, signal)
  preset.draft.addEventListener('change', () => draw(), { signal })
  const callsProviders = () => bench.tied.some(({ prompt, offer }) => prompt.enabled && offer?.dynamic)
  return { element, callsProviders }
}
