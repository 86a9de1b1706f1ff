// A new persona, written without leaving the chat.

import { native, path } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { field } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'
import { PICTURE_TYPES } from '../ui/pictures.js'
import { placementFields } from '../ui/placement.js'

/** @param {(id: string) => unknown} onSaved */
export function quickPersona(onSaved) {
  const name = h('input', { required: true, maxLength: 200 })
  const description = h('textarea', { rows: 6 })
  const picture = h('input', { type: 'file', accept: PICTURE_TYPES.join() })
  const positions = [
    { id: 'prompt', name: t('Where the preset puts it') },
    { id: 'above-note', name: t('Above the author’s note') },
    { id: 'below-note', name: t('Below the author’s note') },
    { id: 'nowhere', name: t('Nowhere') },
  ]
  const place = placementFields(positions, {})
  let id = ''
  async function run() {
    const written = { name: name.value, description: description.value, placement: place.chosen() }
    // The id is kept, so that saving again after a failure makes no second persona.
    const { persona } = await (id ? native.patch(path`/personas/${id}`, written) : native.post('/personas', written))
    id = persona.id
    if (picture.files?.[0]) await native.put(path`/personas/${id}/picture`, picture.files[0])
    await onSaved(id)
    announce('library')
  }
  const fields = [
    field(t('Name'), name),
    field(t('Description'), description, t('What the model knows about you.')),
    place.element,
    field(t('Picture'), picture),
  ]
  return dialog(t('New persona'), fields, [{ label: t('Save'), run }])
}
