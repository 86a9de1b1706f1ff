// One shape for a request, whether it is a preview or what was kept of a past one.

/** @import { AssemblyRecord, Findings, Layout, Message, Preview, RecordRow, Snapshot } from '../types.js' */
import { enhance, native, path, v3 } from '../api.js'
import { t } from '../i18n.js'

const HISTORY_LIMIT = 1000

/**
 * A stretch of a session's log, by seq.
 * @typedef {{sessionId: string, from: number, to: number, reply?: number}} Target
 */

/**
 * @typedef {object} Account
 * @property {Layout & Findings} [assembly] Missing when nothing was assembled, or the record was too large.
 * @property {string[]} [texts] Each message as it was sent.
 * @property {Map<number, string>} [chat] Without `texts`, the chat's messages as they are now, by seq.
 * @property {string} [raw]
 * @property {string} [failure]
 * @property {string} [caveat] What is no longer known.
 */

/** @param {string} sessionId @param {string} text @returns {Promise<Account>} */
export async function accountOfDraft(sessionId, text) {
  /** @type {Preview} */
  const preview = await native.post(path`/sessions/${sessionId}/preview`, text.trim() ? { text } : {})
  const caveat = preview.body ? undefined : t('No model is connected yet.')
  return { assembly: preview, texts: preview.texts, raw: preview.body, caveat }
}

/** Every attempt that is still on record, oldest first. @param {Target} target */
export async function attemptsOf({ sessionId, from, to }) {
  /** @type {{records: RecordRow[]}} */
  const { records } = await v3.get(path`/sessions/${sessionId}/assemblies`)
  return records.filter(({ sessionRef }) => sessionRef && from <= sessionRef.logCutSeq && sessionRef.logCutSeq <= to)
}

/** @param {Target} target @param {RecordRow} row @returns {Promise<Account>} */
export async function accountOfAttempt(target, row) {
  const { sessionId } = target
  const [found, snapshot] = await Promise.all([
    v3.get(path`/sessions/${sessionId}/assemblies/${row.id}`),
    snapshotOf(sessionId, row),
  ])
  /** @type {AssemblyRecord} */
  const record = found.record
  const known = { raw: snapshot?.raw, failure: record.failure?.message }
  if (!record.slots) return { ...known, caveat: t('This record holds no prompt.') }

  const assembly = { ...record, worldBooks: record.audit.worldBooks, diagnostics: record.audit.diagnostics }
  // Only then are the messages on the wire the record's slots, one for one.
  if (snapshot?.raw && record.delivery?.assemblyVerified) {
    const texts = snapshot.messages.map(({ content }) => content.find(({ type }) => type === 'text')?.text ?? '')
    return { ...known, assembly, texts }
  }
  const caveat = snapshot?.raw
    ? t(
        'The prompts are as they were sent. Chat messages are shown as they read now; the raw request has them as sent.',
      )
    : t(
        'The prompts are as they were sent. The exact bytes are kept only for the last few requests, until the server stops, so chat messages are shown as they read now.',
      )
  return { ...known, assembly, caveat, chat: await chatOf(target) }
}

/** @param {string} sessionId @param {RecordRow} row */
async function snapshotOf(sessionId, { turn, attempt }) {
  /** @param {string} [snapshotId] @returns {Promise<Snapshot | null>} */
  const read = async (snapshotId) =>
    (await enhance.post('', { action: 'request-snapshot', sessionId, snapshotId })).snapshot
  const choice = (await read())?.choices.find((it) => it.turn === turn && it.attempt === attempt)
  return choice && read(choice.id)
}

/** The messages that lead up to the reply. @param {Target} target */
async function chatOf({ sessionId, reply }) {
  const page = path`/sessions/${sessionId}/messages?pageSize=${HISTORY_LIMIT}`
  /** @type {{messages: Message[]}} */
  const { messages } = await native.get(reply === undefined ? page : `${page}&before=${reply}`)
  return new Map(messages.map(({ seq, text }) => [seq, text]))
}
