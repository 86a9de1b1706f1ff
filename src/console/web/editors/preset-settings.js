// The fields of a preset that are not prompts.

/** @import { PresetSettings } from '../types.js' */
import { t } from '../i18n.js'
import { iconButton } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { COUNT, changed, choice, flag, grid, lines, number, passage } from './fields.js'

/** @param {Pick<PresetSettings, 'maxTokens' | 'maxContext' | 'temperature'>} settings */
export function mainSettings(settings) {
  const size = { ...COUNT, min: '1', placeholder: t('Default'), hint: t('In tokens.') }
  return h(
    'div.fields.three',
    {},
    number(t('Reply length'), settings, 'maxTokens', {
      ...size,
      hint: t('In tokens. By default the model’s setting, or 300.'),
    }),
    number(t('Context'), settings, 'maxContext', size),
    number(t('Temperature'), settings, 'temperature', {
      placeholder: t('Default'),
      hint: t('Higher is less predictable.'),
    }),
  )
}

/** @param {PresetSettings} settings */
export function samplers(settings) {
  const unset = { placeholder: t('Default') }
  return [
    h('small', {}, t('A model is sent only those that its service takes.')),
    grid(
      number('Top P', settings, 'topP', unset),
      number('Top K', settings, 'topK', unset),
      number('Top A', settings, 'topA', unset),
      number('Min P', settings, 'minP', unset),
      number(t('Frequency penalty'), settings, 'frequencyPenalty', unset),
      number(t('Presence penalty'), settings, 'presencePenalty', unset),
      number(t('Repetition penalty'), settings, 'repetitionPenalty', unset),
      number(t('Seed'), settings, 'seed', { ...unset, step: '1' }),
      choice(t('Reasoning effort'), settings, 'reasoningEffort', [
        [null, t('Default')],
        ['low', t('Low')],
        ['medium', t('Medium')],
        ['high', t('High')],
        ['xhigh', t('Very high')],
      ]),
    ),
    lines(t('Stop strings'), settings, 'stop'),
  ]
}

/** @param {PresetSettings} settings */
export function formats(settings) {
  const wraps = (/** @type {string} */ slot) => t('{slot} stands for the text.', { slot })
  return [
    format(t('Around the lore'), settings, 'loreFormat', wraps('{0}')),
    format(t('Around the scenario'), settings, 'scenarioFormat', wraps('{{scenario}}')),
    format(t('Around the personality'), settings, 'personalityFormat', wraps('{{personality}}')),
    format(t('Before a chat'), settings, 'newChatPrompt'),
    format(t('Before a group’s chat'), settings, 'newGroupChatPrompt'),
    format(t('Before each example'), settings, 'newExampleChatPrompt'),
    format(t('To the member whose turn it is'), settings, 'groupNudgePrompt'),
    format(t('To continue a reply'), settings, 'continueNudgePrompt'),
    format(t('To write for you'), settings, 'impersonationPrompt'),
    format(t('In place of an empty message'), settings, 'sendIfEmpty'),
  ]
}

/** @param {PresetSettings} settings */
export function layout(settings) {
  return [
    grid(
      choice(t('Speakers’ names'), settings, 'namesBehavior', [
        [-1, t('Never sent')],
        [0, t('In a group’s replies')],
        [1, t('In a field of their own')],
        [2, t('In every message')],
      ]),
      choice(t('Post-processing'), settings, 'postProcessing', [
        ['', t('None')],
        ['merge', t('Merge messages of one role')],
        ['semi', t('Alternate the roles')],
        ['strict', t('Alternate, the user first')],
        ['single', t('One user message')],
      ]),
      choice(t('A reply is continued'), settings, 'continuePrefill', [
        [null, t('As the model allows')],
        [true, t('As a prefill')],
        [false, t('By asking for more')],
      ]),
      choice(t('Before a continuation'), settings, 'continuePostfix', [
        [null, t('Default')],
        ['', t('Nothing')],
        [' ', t('A space')],
        ['\n', t('A line break')],
        ['\n\n', t('An empty line')],
      ]),
    ),
    passage(t('The start of every reply'), settings, 'assistantPrefill', {
      rows: 1,
      hint: t('Sent only to a model that takes a prefill.'),
    }),
    flag(t('Join neighbouring system messages'), settings, 'squashSystemMessages'),
    flag(t('The preset’s and the card’s regex scripts change only what you see'), settings, 'skipScripts'),
  ]
}

/**
 * Null stands for the default text, and an empty one for none.
 * @template {string} K @param {string} label @param {Record<NoInfer<K>, string | null>} settings @param {K} key @param {string} [hint]
 */
function format(label, settings, key, hint) {
  const text = passage(label, settings, key, { rows: 1, hint })
  const box = /** @type {HTMLTextAreaElement} */ (text.control)
  const reset = iconButton('undo', t('Use the default: {name}', { name: label }), () => {
    box.value = ''
    changed(box)
    settings[key] = null
    changed(element)
  })
  const element = h('div.with-action', {}, text, reset)
  function show() {
    box.placeholder = settings[key] === null ? t('Default') : t('Nothing')
    reset.disabled = settings[key] === null
  }
  element.oninput = show
  show()
  return element
}
