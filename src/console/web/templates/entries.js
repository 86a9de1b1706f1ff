// The entries of a preset that have to do with templates.

/** @import { Bench, Entry, Offer } from './bench.js' */
import { promptName } from '../editors/prompts.js'
import { t } from '../i18n.js'
import { parseExact } from '../json.js'
import { badge, button, field, fold, iconButton, select } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { list } from '../ui/layout.js'
import { isSameTemplate, naming } from './bench.js'

/** @param {Bench} bench */
export function entriesView(bench) {
  const rows = bench.tied.map((entry) => row(bench, entry))
  return list(rows, t('This preset uses no template.'))
}

/** @param {Bench} bench @param {Entry} entry */
function row(bench, entry) {
  const { prompt, state, binding, offer } = entry
  const [name, isLocked] = [promptName(prompt), prompt.locked]
  const [mark, explanation] = describe(entry)
  const lock = iconButton('lock', t('Lock'), () => bench.lock(prompt.identifier, !isLocked))
  lock.ariaPressed = String(isLocked)
  const text = state === 'automatic' ? offer?.content : binding && (binding.contentSnapshot ?? prompt.content)
  return h(
    'li.stack.tight',
    { ariaLabel: name },
    h('div.row.spread', {}, h('div.title.grow', {}, name, mark, !prompt.enabled && badge(t('switched off'))), lock),
    h('small', {}, explanation),
    text && fold(t('Text'), () => h('p.verbatim', {}, text)),
    h('fieldset.row', { disabled: isLocked }, actions(bench, entry)),
  )
}

/** @param {Entry} entry @returns {[HTMLElement | undefined, string]} */
function describe({ state, binding, offer }) {
  const pin = offer?.pin ?? binding
  const name = pin ? `${pin.providerId}/${pin.templateId} ${pin.templateVersion}` : ''
  switch (state) {
    case 'pinned':
      return [badge(t('pinned'), 'good'), name]
    case 'automatic':
      return [badge(t('automatic'), 'good'), t('{name} is the only template for this marker.', { name })]
    case 'changed':
      return [
        badge(t('changed'), 'warn'),
        t('{name} says something new. It is skipped until you accept that.', { name }),
      ]
    case 'missing':
      return [badge(t('missing'), 'warn'), t('{name} is not in the catalog, and is skipped.', { name })]
    case 'conflict':
      return [badge(t('conflict'), 'warn'), t('Several templates want this marker. None is used until you choose.')]
    default:
      return [undefined, t('It keeps its own text.')]
  }
}

/** @param {Bench} bench @param {Entry} entry */
function actions(bench, entry) {
  const { prompt, state, binding, offer, candidates } = entry
  /** @param {string} operation @param {Offer} [chosen] */
  const edit = (operation, chosen) => () =>
    bench.edit({ operation, identifier: prompt.identifier, ...(chosen && naming(chosen)) })
  const pin = state === 'automatic' ? undefined : binding
  const versions = bench.offers.filter(
    (it) => pin && isSameTemplate(it.pin, pin) && it.pin.fingerprint !== pin.fingerprint,
  )
  const isDynamic = pin ? pin.mode === 'linked-dynamic' : offer?.dynamic
  return [
    ...(state === 'conflict' ? candidates : []).map((it) =>
      button(t('Use {name}', { name: `${it.title} ${it.version}` }), edit('bind-marker', it)),
    ),
    ...versions.map((it) => {
      const label = t('Accept {version}', { version: it.version })
      const text = h('p.verbatim', {}, it.content || t('(empty)'))
      return button(label, () => dialog(`${it.title} ${it.version}`, text, [{ label, run: edit('update', it) }]))
    }),
    isDynamic && button(t('Configure'), () => configure(bench, entry)),
    (pin || offer) && button(prompt.marker ? t('Restore the marker') : t('Make a local copy'), edit('detach')),
    prompt.marker && (pin || state === 'opted-out') && button(t('Restore automatic'), edit('restore-auto')),
    !prompt.marker && button(t('Remove from the preset'), () => bench.preset.remove(prompt.identifier)),
  ]
}

/** @param {Bench} bench @param {Entry} entry */
function configure(bench, { prompt, binding }) {
  const config = h('textarea.code', {
    rows: 8,
    spellcheck: false,
    value: JSON.stringify(binding?.config ?? {}, null, 2),
  })
  const policies = [
    { id: 'abort', name: t('Fail the reply') },
    { id: 'skip', name: t('Send without this entry') },
  ]
  const policy = select(policies, binding?.failurePolicy)
  const run = () =>
    bench.edit({
      operation: 'configure',
      identifier: prompt.identifier,
      config: parseExact(config.value),
      failurePolicy: policy.value,
    })
  const hint = t(
    'While the provider is not connected, the reply is always asked for without this entry, with a warning.',
  )
  const fields = [
    field(t('Settings for the provider, as JSON'), config),
    field(t('If the provider answers with an error, or too late'), policy, hint),
  ]
  return dialog(promptName(prompt), fields, [{ label: t('Apply'), run }])
}
