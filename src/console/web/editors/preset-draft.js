// A preset's draft. Its prompts are held by identifier, apart from their order, so that two edits merge prompt by prompt.

/** @import { PresetForm, PresetSettings, PromptForm, TemplateBinding } from '../types.js' */
import { ApiError, exact, path } from '../api.js'
import { t } from '../i18n.js'
import { Draft } from './draft.js'
import { isSame } from './merge.js'

/** @typedef {Omit<PromptForm, 'binding'> & {binding?: TemplateBinding}} Prompt */
/** @typedef {{name: string, settings: PresetSettings, order: string[], prompts: Record<string, Prompt>}} Values */

/** @param {Prompt[]} listed */
function apart(listed) {
  return {
    order: listed.map(({ identifier }) => identifier),
    prompts: Object.fromEntries(listed.map((prompt) => [prompt.identifier, prompt])),
  }
}

/** After a merge the order may lack a prompt, or name one that is gone. @param {Values} values */
export function promptsOf({ order, prompts }) {
  return [...new Set([...order, ...Object.keys(prompts)])].flatMap((identifier) => prompts[identifier] ?? [])
}

/** The whole draft, as the API takes it. @param {Values} values */
export function asRequest(values) {
  return { settings: values.settings, prompts: promptsOf(values) }
}

/** @param {string} id */
export async function openPreset(id) {
  const route = path`/presets/${id}`
  /** @returns {Promise<Omit<PresetForm, 'prompts'> & {prompts: Prompt[]}>} */
  const read = async () => (await exact.get(route)).preset
  /** @param {Awaited<ReturnType<typeof read>>} form */
  const stored = ({ revision, name, settings, prompts }) => ({
    revision,
    values: { name, settings, ...apart(prompts) },
  })
  const form = await read()
  const draft = Draft.open(
    {
      key: route,
      read: () => read().then(stored),
      async write(revision, { name, settings, order, prompts }, values) {
        const edit = { revision, name, settings, prompts: (order || prompts) && promptsOf(values) }
        return (await exact.patch(route, edit)).preset.revision
      },
    },
    stored(form),
  )

  /** Applies a template operation to the draft, which is saved like any other change. @param {object} selection */
  async function revise(selection) {
    const sent = JSON.stringify(promptsOf(draft.values))
    const { prompts } = await exact.post(`${route}/templates`, { prompts: promptsOf(draft.values), selection })
    if (sent !== JSON.stringify(promptsOf(draft.values)))
      throw new ApiError(t('The prompts changed meanwhile. Try again.'))
    if (!isSame(prompts, promptsOf(draft.values))) draft.replace({ ...draft.values, ...apart(prompts) })
  }

  /** @param {string} identifier */
  function remove(identifier) {
    draft.replace({ ...draft.values, ...apart(promptsOf(draft.values).filter((it) => it.identifier !== identifier)) })
  }
  return { route, draft, diagnostics: form.diagnostics, revise, remove }
}

/** @typedef {Awaited<ReturnType<typeof openPreset>>} OpenPreset */
