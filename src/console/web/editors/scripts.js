// The regex scripts of a card, of a preset or of every chat, in the order in which they run.

/** @import { ScriptForm } from '../types.js' */
import { native, path } from '../api.js'
import { t } from '../i18n.js'
import { button, toggle } from '../ui/controls.js'
import { h, refresher } from '../ui/dom.js'
import { list, listRow, section } from '../ui/layout.js'
import { askName } from './frame.js'
import { dragHandle } from './sortable.js'

/** With neither, they are those of every chat. @typedef {{characterId?: string, presetId?: string}} Owner */

/** It changes only how replies are shown, which can always be undone. */
const NEW_SCRIPT = { placement: [2], markdownOnly: true, runOnEdit: true }

/** @param {Owner} owner */
export function ownerQuery({ characterId = '', presetId = '' }) {
  return path`?characterId=${characterId}&presetId=${presetId}`
}

/** @param {Owner} owner @param {string} id */
export function scriptAddress({ characterId = '', presetId = '' }, id) {
  return path`#/script/${id}/${characterId}/${presetId}`
}

/** @param {Owner} owner @returns {Promise<ScriptForm[]>} */
export async function readScripts(owner) {
  return (await native.get(`/regex-scripts${ownerQuery(owner)}`)).scripts
}

/** A switch or a move is stored at once. @param {Owner} owner */
export async function scriptList(owner) {
  const rows = h('div')
  let queue = Promise.resolve()

  /** @param {ScriptForm} form */
  function row(form) {
    const name = form.script.scriptName || t('(unnamed)')
    /** One at a time, since each needs the revision that the last one left. @param {() => object} change */
    function send(change) {
      const sent = queue.then(async () => {
        const body = { ...owner, revision: form.revision, ...change() }
        Object.assign(form, (await native.patch(path`/regex-scripts/${form.id}`, body)).script)
      })
      queue = sent.catch(refresh)
      return sent
    }
    // The id of a script that has none of its own goes by its place, so a move may change those of others.
    const move = (/** @type {number} */ index) => send(() => ({ index })).then(refresh)
    const element = listRow(
      h('a', { href: scriptAddress(owner, form.id) }, name),
      h('code', {}, form.script.findRegex.slice(0, 120)),
      toggle(name, !form.script.disabled, (on) => send(() => ({ script: { ...form.script, disabled: !on } }))),
    )
    element.prepend(...dragHandle(name, move))
    return element
  }
  const refresh = refresher(rows, async () =>
    list((await readScripts(owner)).map(row), t('A regex script rewrites messages as they are shown, sent or stored.')),
  )
  await refresh()
  const create = async (/** @type {string} */ scriptName) => {
    const { script } = await native.post('/regex-scripts', { ...owner, script: { ...NEW_SCRIPT, scriptName } })
    return scriptAddress(owner, script.id)
  }
  const add = button(t('New regex script'), () => askName(t('New regex script'), create), { icon: 'plus' })
  rows.classList.add('sortable')
  return section(t('Regex scripts'), rows, h('div.row', {}, add))
}
