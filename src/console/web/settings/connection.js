// The form that describes a connection, saves it and tests it.

/** @import { Connection, ModelService } from '../types.js' */
import { native, path } from '../api.js'
import { t } from '../i18n.js'
import { button, field, fold, notice, select, whileBusy } from '../ui/controls.js'
import { messageOf } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'

const POST_PROCESSING = ['none', 'merge', 'semi', 'strict', 'single'].map((id) => ({ id, name: id }))

/** @param {Connection} connection */
export function connectionName({ id, settings, effective }) {
  return settings.name ?? effective.model ?? effective.name ?? id
}

/** @param {Connection} connection */
export async function testConnection({ id }) {
  const { works, problem, elapsedMs } = await native.post(path`/connections/${id}/test`, {})
  return works
    ? notice('good', t('It works. The model answered in {ms} ms.', { ms: elapsedMs }))
    : notice('bad', problem.message)
}

/** @param {Connection} [saved] Without one, the first save creates it. */
export async function connectionForm(saved) {
  /** @type {{services: ModelService[]}} */
  const { services } = await native.get('/model-services')
  const { settings, effective } = saved ?? {}
  const service = select(services, effective?.service ?? 'custom', () => showDefaults(true))
  const url = h('input', { type: 'url', required: true, value: effective?.url ?? '' })
  const key = h('input', { type: 'password', autocomplete: 'off' })
  const model = h('input', { value: settings?.model ?? '', autocomplete: 'off', spellcheck: false })
  const contextSize = h('input', { type: 'number', min: '1', value: String(settings?.contextSize ?? '') })
  const shaping = select([{ id: '', name: t('Default') }, ...POST_PROCESSING], settings?.postProcessing)
  const offered = h('datalist', { id: 'offered-models' })
  const outcome = h('div')
  model.setAttribute('list', offered.id)

  /** @param {boolean} isNewService */
  function showDefaults(isNewService) {
    const { defaults, needsKey } = services.find(({ id }) => id === service.value) ?? {}
    if (isNewService) [url.value, model.value, key.value] = [defaults?.url ?? '', defaults?.model ?? '', '']
    url.placeholder = 'http://127.0.0.1:8080/v1'
    // The server drops a key whose address changes.
    if (saved?.hasKey && url.value === saved.effective.url) key.placeholder = t('Saved. Leave empty to keep it')
    else key.placeholder = needsKey ? '' : t('If the service needs one')
  }

  async function save() {
    const body = {
      // An update replaces all settings, including those that only the API can set.
      ...(saved?.effective.service === service.value && saved.settings),
      service: service.value,
      url: url.value.trim(),
      model: model.value.trim() || undefined,
      contextSize: contextSize.valueAsNumber || undefined,
      postProcessing: shaping.value || undefined,
      apiKey: key.value.trim() || undefined,
    }
    /** @type {{connection: Connection}} */
    const { connection } = await (saved
      ? native.put(path`/connections/${saved.id}`, body)
      : native.post('/connections', body))
    saved = connection
    return connection
  }

  /** Offers the service's models, and takes the only one. */
  async function listModels() {
    /** @type {{models: {id: string}[]}} */
    const { models } = await native.get(path`/connections/${(await save()).id}/models`)
    offered.replaceChildren(...models.map(({ id }) => new Option(id)))
    if (models.length === 1) model.value ||= models[0]?.id ?? ''
    model.focus()
    return notice('neutral', t('Models on offer: {count}. Pick one in the Model field.', { count: models.length }))
  }

  async function saveAndTest() {
    const advice = model.value.trim() ? undefined : await listModels()
    return advice && !model.value ? advice : testConnection(await save())
  }

  /** @param {() => Promise<HTMLElement>} step */
  async function report(step) {
    if (!form.reportValidity()) return
    fill(outcome, notice('neutral', t('Asking the service…')))
    fill(outcome, await step().catch((error) => notice('bad', messageOf(error))))
  }

  const submit = h('button.button.primary', {}, t('Save and test'))
  const advanced = [
    field(t('Context size'), contextSize, t('In tokens, where the preset gives none.')),
    field(t('Post-processing'), shaping, t('Choose strict if the model complains about roles.')),
  ]
  const form = h(
    'form.stack',
    {},
    h('div.fields', {}, field(t('Service'), service), field(t('Address'), url)),
    h('div.fields', {}, field(t('API key'), key), field(t('Model'), model), offered),
    fold(t('Advanced'), () => h('div.fields', {}, advanced)),
    h(
      'div.row',
      {},
      submit,
      button(t('List models'), () => report(listModels)),
    ),
    outcome,
  )
  form.onsubmit = (event) => {
    event.preventDefault()
    return whileBusy(submit, () => report(saveAndTest))
  }
  url.oninput = () => showDefaults(false)
  showDefaults(false)
  return form
}
