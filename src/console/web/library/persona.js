// A new persona, written without leaving the chat.

import { native } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { field } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'

/** @param {(id: string) => unknown} onSaved */
export function quickPersona(onSaved) {
  const name = h('input', { required: true, maxLength: 200 })
  const description = h('textarea', { rows: 6 })
  let id = ''
  async function run() {
    // Kept, so that saving again after a failure makes no second persona.
    id ||= (await native.post('/personas', { name: name.value, description: description.value })).persona.id
    await onSaved(id)
    announce('library')
  }
  const fields = [field(t('Name'), name), field(t('Description'), description, t('What the model knows about you.'))]
  return dialog(t('New persona'), fields, [{ label: t('Save'), run }])
}
