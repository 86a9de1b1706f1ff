// How much of a preview a provider's cache can serve, and what ends that.

/** @import { Layout, Preview, Source } from '../types.js' */
import { t } from '../i18n.js'
import { h } from '../ui/dom.js'

/** @param {Layout & Partial<Pick<Preview, 'sharedStart'>>} preview @param {(source: Source) => string} nameOf */
export function sharedStartView({ sharedStart }, nameOf) {
  if (!sharedStart) return
  const { tokens, endedBy, source, messageIndex } = sharedStart
  if (endedBy === 'model') return h('small', {}, t('The last request went to another model.'))
  const what = source ? nameOf(source) : t('message {number} of the request', { number: messageIndex + 1 })
  const cause = {
    nothing: t('The last request is repeated whole.'),
    trimmed: t('The rest differs because the oldest messages were left out.'),
    changed: t('The rest differs because this changed: {what}.', { what }),
    added: t('The rest differs because this was added: {what}.', { what }),
    removed: t('The rest differs because this is gone: {what}.', { what }),
    moved: t('The rest differs because new messages pushed this down: {what}.', { what }),
  }
  const shared = t(
    'About {tokens} tokens at the start repeat the last request, and can come from the provider’s cache.',
    {
      tokens,
    },
  )
  return h('small', {}, shared, ' ', cause[endedBy])
}
