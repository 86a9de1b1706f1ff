// The templates on offer.

/** @import { Bench, Offer } from './bench.js' */
import { enhance, watch } from '../api.js'
import { promptName } from '../editors/prompts.js'
import { t } from '../i18n.js'
import { coalesced } from '../tasks.js'
import { badge, button, field, fold, select } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { list } from '../ui/layout.js'
import { naming, offersOf } from './bench.js'

/** Calls `show` now, and after every change. @param {(offers: Offer[]) => void} show @param {AbortSignal} signal */
export async function followCatalog(show, signal) {
  const read = coalesced(async () => show(offersOf(await enhance.get('/templates'))))
  await read()
  watch(enhance.url('/template-events'), signal, read)
}

/** @param {Offer[]} offers @param {Bench | undefined} bench */
export function catalogView(offers, bench) {
  const rows = offers.map((offer) => offerRow(offer, bench))
  return list(rows, t('No provider is connected. Templates appear here the moment one is.'))
}

/** @param {Offer} offer @param {Bench | undefined} bench */
function offerRow(offer, bench) {
  const { title, version, provider, description, content, dynamic, targetMarker } = offer
  const add = () => bench?.edit({ operation: 'add', ...naming(offer) })
  return h(
    'li.stack.tight',
    { ariaLabel: `${title} ${version}` },
    h('div.title', {}, title, badge(t('version {version}', { version })), dynamic && badge(t('dynamic'))),
    h('small', {}, provider, targetMarker && ` · ${t('for {marker}', { marker: targetMarker })}`),
    description && h('p', {}, description),
    content && fold(t('Text'), () => h('p.verbatim', {}, content)),
    bench &&
      h(
        'div.row',
        {},
        !targetMarker && button(t('Add to the preset'), add, { icon: 'plus' }),
        button(t('Bind to a marker'), () => bindToMarker(offer, bench)),
      ),
  )
}

/** @param {Offer} offer @param {Bench} bench */
function bindToMarker(offer, bench) {
  const { title, targetMarker } = offer
  const markers = bench.entries
    .map(({ prompt }) => prompt)
    .filter(
      ({ marker, identifier }) => marker && (targetMarker ? identifier === targetMarker : identifier !== 'chatHistory'),
    )
    .map((prompt) => ({ id: prompt.identifier, name: promptName(prompt) }))
  if (!markers.length) return dialog(title, h('p', {}, t('This preset has no marker that the template can fill.')))
  const marker = select(markers, undefined)
  const run = () => bench.edit({ operation: 'bind-marker', identifier: marker.value, ...naming(offer) })
  const hint = t('The template gives the text. The marker keeps its role, its place and its switch.')
  return dialog(title, field(t('Marker'), marker, hint), [{ label: t('Bind'), run }])
}
