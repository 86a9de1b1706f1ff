// The editor of a preset: settings, prompts and templates in one draft, beside the request that it would send.

import { native, path, v1 } from '../api.js'
import { t } from '../i18n.js'
import { linkedBooks } from '../library/book-sets.js'
import { diagnostics } from '../library/reports.js'
import { templatesSection } from '../templates/section.js'
import { button, download } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { line } from './fields.js'
import { editorForm, folds } from './form.js'
import { askName, deleteButton, duplicateButton, editorPage, library, titled } from './frame.js'
import { openPreset } from './preset-draft.js'
import { draftRequest } from './preset-request.js'
import { formats, layout, mainSettings, samplers } from './preset-settings.js'
import { promptList } from './prompts.js'
import { scriptList } from './scripts.js'

export function newPreset() {
  return askName(t('New preset'), create)
}

/** @param {string} name @param {string} [copyOf] */
async function create(name, copyOf) {
  return path`#/preset/${(await native.post('/presets', { name, copyOf })).preset.id}`
}

/** @param {AbortSignal} signal @param {string} id */
export async function presetPage(signal, id) {
  const preset = await openPreset(id)
  const { route, draft } = preset
  const [templates, books, scripts] = await Promise.all([
    templatesSection(preset, signal),
    linkedBooks(route, { presetId: id }),
    scriptList({ presetId: id }),
  ])
  const request = draftRequest(preset, templates.callsProviders, signal)
  const fold = folds()
  const form = editorForm(
    draft,
    (values) => [
      h(
        'div.stack',
        {},
        line(t('Name'), values, 'name', { required: true, maxLength: 200 }),
        mainSettings(values.settings),
      ),
      h(
        'div.groups',
        {},
        fold(t('More samplers'), () => samplers(values.settings)),
        fold(t('Format strings'), () => formats(values.settings)),
        fold(t('Shape of the request'), () => layout(values.settings)),
      ),
      promptList(preset, fold),
      templates.element,
    ],
    signal,
  )
  const name = () => draft.saved.values.name
  const remove = () => v1.delete(route).then(() => draft.forget())
  const actions = [
    button(t('Inspect'), request.open, { icon: 'inspect' }),
    duplicateButton(name, (name) => create(name, id)),
    download(t('Export'), v1.url(`${route}/export`)),
    deleteButton(name, t('Chats that use it go on without it.'), library(), remove),
  ]
  const editing = h('div.stack.loose', {}, form, books && section(t('Lorebooks'), books), scripts)
  const workbench = h('div.workbench', {}, editing, request.element)
  return titled(editorPage(name(), library(), actions, diagnostics(preset.diagnostics), workbench), draft, name)
}
