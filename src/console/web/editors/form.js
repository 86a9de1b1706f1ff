// The form around a draft, and the bar that saves it.

/** @import { Child } from '../ui/dom.js' */
/** @import { Draft } from './draft.js' */
import { t } from '../i18n.js'
import { button, fold, notice, toggle } from '../ui/controls.js'
import { dialog, messageOf, toast } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { askBeforeLeaving } from '../ui/typed.js'

const AUTOSAVE = 'tavernd.autosave'
/** How long typing must rest before it is saved. */
const REST_MS = 1000

/**
 * Only the draft itself has its fields drawn again, never a change elsewhere.
 * @template {object} T
 * @param {Draft<T>} draft @param {(values: T) => Child[]} fields @param {AbortSignal} signal
 */
export function editorForm(draft, fields, signal) {
  const body = h('div.stack.loose')
  const [status, problem, warnings] = [h('small.grow', { role: 'status' }), h('div'), h('div')]
  let timer = 0

  async function save() {
    try {
      await draft.save()
      fill(problem)
    } catch (error) {
      const text = t('Not saved: {cause}', { cause: messageOf(error) })
      if (signal.aborted) toast(text, 'bad')
      else fill(problem, notice('bad', text))
    }
  }
  const saveByHand = () => form.reportValidity() && save()

  /** All that leaving a field can change. Drawing a conflict again would take its buttons from under the click. */
  function showStatus() {
    const unsaved = draft.isRestored ? t('Unsaved changes from your last visit') : t('Unsaved changes')
    const isValid = !form.querySelector(':user-invalid')
    status.textContent = draft.isDirty || !isValid ? unsaved : t('All saved')
  }

  function show() {
    showStatus()
    discard.hidden = !draft.isDirty
    const atRisk =
      !draft.isKept && notice('warn', t('This browser has no room to keep the draft. Save before you leave.'))
    const isSecond =
      draft.endsWithTab && notice('warn', t('Another tab has a draft of this. Save yours before you close this tab.'))
    fill(warnings, atRisk || isSecond, conflictNotice(draft, saveByHand))
    clearTimeout(timer)
    if (!automatic.checked || !draft.isDirty || draft.conflict) return
    timer = window.setTimeout(() => form.matches(':valid') && save(), REST_MS)
  }

  const automatic = toggle(t('Autosave'), localStorage.getItem(AUTOSAVE) === 'on', (on) => {
    localStorage.setItem(AUTOSAVE, on ? 'on' : 'off')
    show()
  })
  const discard = button(t('Discard'), () => confirmDiscard(() => draft.discard().then(() => fill(problem))), {
    look: 'quiet',
  })
  const bar = h(
    'div.save-bar',
    {},
    warnings,
    problem,
    h(
      'div.row',
      {},
      status,
      h('label.row', {}, h('small', {}, t('Autosave')), automatic),
      h('div.row', {}, discard, button(t('Save'), saveByHand, { look: 'primary' })),
    ),
  )
  /** @type {HTMLFormElement} */
  const form = h('form.draft-form', { autocomplete: 'off', onsubmit: (event) => event.preventDefault() }, body, bar)
  body.addEventListener('input', () => draft.touch())
  body.addEventListener('change', showStatus)
  // A field that stops the save must be on show.
  body.addEventListener('invalid', ({ target }) => unfold(/** @type {Element} */ (target)), { capture: true })
  addEventListener('keydown', (event) => isSaveKey(event) && saveByHand(), { signal })
  askBeforeLeaving(() => !draft.isKept || draft.endsWithTab, signal)

  const draw = () => fill(body, ...fields(draft.values))
  draft.addEventListener('replace', draw, { signal })
  draft.addEventListener('change', show, { signal })
  draw()
  show()
  return form
}

/** Gives a maker of folds that stay open when the form is drawn again. */
export function folds() {
  const open = new Set()
  /** @param {string} key @param {() => Child} content @param {Child} [summary] */
  return (key, content, summary = key) => {
    const element = fold(summary, content, open.has(key))
    element.addEventListener('toggle', () => open[element.open ? 'add' : 'delete'](key))
    return element
  }
}

/** @param {KeyboardEvent} event */
function isSaveKey(event) {
  const isIt = (event.ctrlKey || event.metaKey) && event.key === 's'
  if (isIt) event.preventDefault()
  return isIt
}

/** @param {Element | null | undefined} element */
function unfold(element) {
  const around = element?.closest('details')
  if (!around) return
  around.open = true
  unfold(around.parentElement)
}

/** @param {() => unknown} run */
function confirmDiscard(run) {
  const text = h('p', {}, t('It goes back to what was last saved.'))
  return dialog(t('Discard your changes?'), text, [{ label: t('Discard'), look: 'danger', run }])
}

/** @template {object} T @param {Draft<T>} draft @param {() => unknown} save */
function conflictNotice(draft, save) {
  if (!draft.conflict) return undefined
  const shown = (/** @type {unknown} */ value) => (typeof value === 'string' ? value : JSON.stringify(value))
  const choose = (/** @type {'mine' | 'theirs'} */ side) => () => {
    draft.settle(side)
    return save()
  }
  return notice(
    'warn',
    t('Not saved: something that you changed has been changed elsewhere too. There it now says:'),
    h(
      'div.theirs',
      { tabIndex: 0 },
      draft.compare(draft.conflict).said.map((value) => h('p.verbatim', {}, shown(value) || t('(empty)'))),
    ),
    h('div.row', {}, button(t('Keep mine'), choose('mine')), button(t('Take theirs'), choose('theirs'))),
  )
}
