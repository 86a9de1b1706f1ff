// The memory settings, for one chat or as the defaults of new ones.

/** @import { Connection, Settings } from '../types.js' */
import { native } from '../api.js'
import { t } from '../i18n.js'
import { field, select, toggle } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { connectionName } from './connection.js'

/** @typedef {Settings['memory']} Memory */

/** @param {() => Promise<Memory>} read @param {(memory: Memory) => Promise<unknown>} write */
export async function memoryFields(read, write) {
  const [memory, { connections }] = await Promise.all([read(), native.get('/connections')])
  const models = connections.map((/** @type {Connection} */ it) => ({ id: it.id, name: connectionName(it) }))
  /** @type {Promise<unknown>} */
  let last = Promise.resolve()

  /** The settings are replaced whole, so each change waits for the one before. @param {Partial<Memory>} change */
  function save(change) {
    const saved = last.then(async () => write({ ...(await read()), ...change }))
    last = saved.catch(() => {})
    return saved
  }
  /** @param {'recall' | 'steady'} key @param {string} label */
  function row(key, label) {
    const control = toggle(label, Boolean(memory[key]), (on) => save({ [key]: on }))
    return h('label.row.spread', {}, h('span.grow', {}, label), control)
  }
  const embedder = select([{ id: '', name: t('None') }, ...models], memory.embeddingConnectionId, (id) =>
    save({ embeddingConnectionId: id }),
  )
  const writer = select([{ id: '', name: t('Nobody') }, ...models], memory.summaryConnectionId, (id) =>
    save({ summaryConnectionId: id }),
  )
  const words = h('input', { type: 'number', min: '20', max: '4000', value: String(memory.summaryWords ?? 300) })
  words.onchange = () => words.reportValidity() && words.value && save({ summaryWords: words.valueAsNumber })
  return [
    row('recall', t('Recall older messages')),
    field(
      t('Recall by meaning too'),
      embedder,
      t('A connection to an embedding model. The chat’s messages are sent to it.'),
    ),
    row('steady', t('Keep the provider’s cache warm')),
    field(
      t('Summary written by'),
      writer,
      t('It reads every message that leaves the context, which a paid service charges for.'),
    ),
    field(t('Words in the summary'), words),
  ]
}
