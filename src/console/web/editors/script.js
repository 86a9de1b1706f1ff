// The editor of one regex script, which tries the draft on a sample as it is written.

/** @import { RegexScript } from '../types.js' */
import { ApiError, native, path } from '../api.js'
import { t } from '../i18n.js'
import { download, field, notice } from '../ui/controls.js'
import { messageOf } from '../ui/dialogs.js'
import { h, refresher } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { Draft } from './draft.js'
import { COUNT, choice, flag, grid, line, lines, number, passage, several } from './fields.js'
import { editorForm, folds } from './form.js'
import { deleteButton, duplicateButton, editorPage, library, titled } from './frame.js'
import { ownerQuery, readScripts, scriptAddress } from './scripts.js'

/** It stays from one script to the next. */
let sample = ''

/** @param {AbortSignal} signal @param {string} id */
export async function scriptPage(signal, id, characterId = '', presetId = '') {
  const owner = { characterId, presetId }
  const [route, query] = [path`/regex-scripts/${id}`, ownerQuery(owner)]
  async function read() {
    const found = (await readScripts(owner)).find((form) => form.id === id)
    if (!found) throw new ApiError(t('This script has been deleted.'), 404)
    return { revision: found.revision, values: found.script }
  }
  const draft = Draft.open(
    {
      key: route + query,
      read,
      write: async (revision, _, script) => (await native.patch(route, { ...owner, revision, script })).script.revision,
    },
    await read(),
  )
  const name = () => draft.saved.values.scriptName || t('(unnamed)')
  const parent =
    (characterId && { href: path`#/card/${characterId}`, name: t('Character') }) ||
    (presetId && { href: path`#/preset/${presetId}`, name: t('Preset') }) ||
    library()
  async function duplicate(/** @type {string} */ scriptName) {
    const copy = { ...owner, copyOf: id, script: { ...draft.saved.values, scriptName } }
    return scriptAddress(owner, (await native.post('/regex-scripts', copy)).script.id)
  }
  const remove = () => native.delete(route + query + path`&revision=${draft.saved.revision}`).then(() => draft.forget())
  const actions = [
    duplicateButton(name, duplicate),
    download(t('Export'), native.url(`${route}/export${query}`)),
    deleteButton(name, t('This cannot be undone.'), parent, remove),
  ]
  const [tried, fold] = [trial(draft), folds()]
  const form = editorForm(draft, (script) => [rule(script), tried, ...reach(script, fold)], signal)
  return titled(editorPage(name(), parent, actions, form), draft, name)
}

/** @param {RegexScript} script */
function rule(script) {
  return h(
    'div.stack',
    {},
    line(t('Name'), script, 'scriptName'),
    passage(t('Find'), script, 'findRegex', { code: true, rows: 1, hint: t('A JavaScript pattern, as in /cat/gi.') }),
    passage(t('Replace with'), script, 'replaceString', {
      code: true,
      hint: t('It may hold $1, {match} and macros.', { match: '{{match}}' }),
    }),
  )
}

/** @param {RegexScript} script @param {ReturnType<typeof folds>} fold */
function reach(script, fold) {
  const chosen = {
    get isOn() {
      return !script.disabled
    },
    set isOn(on) {
      script.disabled = !on
    },
    get stage() {
      return `${script.markdownOnly} ${script.promptOnly}`
    },
    set stage(both) {
      ;[script.markdownOnly = false, script.promptOnly = false] = both.split(' ').map((word) => word === 'true')
    },
  }
  const stage = choice(t('It changes'), chosen, 'stage', [
    ['true false', t('Only what you see')],
    ['false true', t('Only what the model is sent')],
    ['true true', t('Both, but not what is stored')],
    ['false false', t('New messages, as they are stored')],
  ])
  const places = several(t('It runs on'), script, 'placement', [
    [1, t('Your messages')],
    [2, t('Replies')],
    [5, t('Lore')],
    [6, t('Reasoning')],
  ])
  const more = () => [
    grid(
      number(t('From depth'), script, 'minDepth', { ...COUNT, hint: t('The newest message is 0.') }),
      number(t('To depth'), script, 'maxDepth', COUNT),
      choice(t('Macros in the pattern'), script, 'substituteRegex', [
        [0, t('Left alone')],
        [1, t('Resolved')],
        [2, t('Resolved and escaped')],
      ]),
    ),
    lines(t('Cut out of each match'), script, 'trimStrings'),
    flag(t('Runs again when a message is edited'), script, 'runOnEdit'),
  ]
  return [
    section(t('Where it applies'), stage, places, flag(t('Switched on'), chosen, 'isOn')),
    h('div.groups', {}, fold(t('Advanced'), more)),
  ]
}

/** @param {Draft<RegexScript>} draft */
function trial(draft) {
  const box = h('textarea', { rows: 3, value: sample })
  const result = h('div.stack.tight', { ariaLive: 'polite' })
  const refresh = refresher(result, async () => {
    sample = box.value
    try {
      // With no sample yet, a pattern that is not valid is still worth knowing of.
      const { text, problem } = await native.post('/regex-trial', { script: draft.values, text: sample || ' ' })
      if (problem) return notice('bad', problem)
      if (!sample) return undefined
      return text === sample
        ? h('small', {}, t('It changes nothing here.'))
        : h('p.verbatim.tried', {}, text || t('(empty)'))
    } catch (error) {
      return notice('bad', messageOf(error))
    }
  })
  draft.addEventListener('change', refresh)
  refresh()
  return h('div.stack.tight', {}, field(t('Try it on a sample'), box), result)
}
