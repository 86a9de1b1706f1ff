// One shape for a request, whether it is a preview or what was kept of a past one.

/** @import { AssemblyRecord, Findings, Layout, Preview, RecordRow, SentRequest } from '../types.js' */
import { native, path, v3 } from '../api.js'
import { t } from '../i18n.js'

/**
 * Where a turn says that its records are: a stretch of a session's log, by seq.
 * @typedef {{sessionId: string, from: number, to: number, caption: string}} Target
 */

/**
 * @typedef {object} Account
 * @property {Layout & Findings} [assembly] Missing when nothing was assembled, or the record was too large.
 * @property {string[]} [texts] Each message as it was sent.
 * @property {string} [raw]
 * @property {string} [speaker] In a group: whose request it would be.
 * @property {string} [failure]
 * @property {string} [caveat] What is no longer known.
 */

/** @param {string} chatId @param {string} text @returns {Promise<Account>} */
export async function accountOfDraft(chatId, text) {
  /** @type {Preview} */
  const preview = await native.post(path`/playthroughs/${chatId}/preview`, text.trim() ? { text } : {})
  const caveat = preview.body ? undefined : t('No model is connected yet.')
  return { assembly: preview, texts: preview.texts, raw: preview.body, speaker: preview.speaker, caveat }
}

/** Every attempt that is still on record, oldest first. @param {Target} target */
export async function attemptsOf({ sessionId, from, to }) {
  /** @type {{records: RecordRow[]}} */
  const { records } = await v3.get(path`/sessions/${sessionId}/assemblies`)
  return records.filter(({ sessionRef, failureRef }) => {
    // A turn whose prompt could not be assembled has only its failure.
    const seq = sessionRef?.logCutSeq ?? failureRef?.eventSeq
    return from <= seq && seq <= to
  })
}

/** @param {Target} target @param {RecordRow} row @returns {Promise<Account>} */
export async function accountOfAttempt({ sessionId }, row) {
  /** @type {[{record: AssemblyRecord}, SentRequest]} */
  const [{ record }, sent] = await Promise.all([
    v3.get(path`/sessions/${sessionId}/assemblies/${row.id}`),
    native.get(path`/sessions/${sessionId}/requests/${row.id}`),
  ])
  const known = { raw: sent.body, failure: record.failure?.message }
  if (record.status === 'assembly-or-preparation-failed') {
    return { ...known, caveat: t('The prompt could not be assembled, so nothing was sent.') }
  }
  if (!record.slots) return { ...known, caveat: t('This record holds no prompt.') }

  const assembly = {
    ...record,
    worldBooks: record.audit.worldBooks,
    diagnostics: record.audit.diagnostics,
    renderings: sent.renderings,
  }
  if (sent.messages.length === 0) {
    return { ...known, assembly, caveat: t('This record is from an earlier version, which kept only the prompts.') }
  }
  const changed = sent.messages.some(({ deleted }) => deleted)
  const caveat = changed ? t('A message of this request has been deleted since.') : undefined
  return { ...known, assembly, caveat, texts: sent.messages.map(({ text }) => text) }
}
