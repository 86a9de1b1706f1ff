// Each of a card's templates, beside what it came to.

/** @import { RenderedTemplate, Source } from '../types.js' */
/** @import { Child } from '../ui/dom.js' */
import { t } from '../i18n.js'
import { h } from '../ui/dom.js'
import { inBatches } from '../ui/layout.js'
import { groupOf } from './sources.js'

/**
 * The inspector's tab for them, if the request had any.
 * @param {RenderedTemplate[] | undefined} renderings @param {(source: Source) => string} nameOf
 * @returns {[string, () => Child][]}
 */
export function renderingTabs(renderings, nameOf) {
  /** @param {string} label @param {Child} text */
  const side = (label, text) => h('div', { role: 'group', ariaLabel: label }, h('small', {}, label), text)
  /** @param {RenderedTemplate} rendering */
  const pair = ({ source, template, result }) =>
    h(
      `div.part.from-${groupOf(source)}`,
      {},
      h('div.origin', {}, nameOf(source)),
      h(
        'div.rendering',
        {},
        side(t('As written'), h('p.verbatim.written', { tabIndex: 0 }, template)),
        side(t('As sent'), h('p.verbatim', { tabIndex: 0 }, result || t('(empty)'))),
      ),
    )
  return renderings?.length ? [[t('Card templates'), () => inBatches(renderings, pair)]] : []
}
