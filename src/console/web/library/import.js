// Taking in files, wherever on the page they are dropped, and saying what became of each.

/** @import { FileDiagnostic, ImportedFile, Named } from '../types.js' */
/** @import { Child } from '../ui/dom.js' */
import { ApiError, native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { badge, button, field, fold, notice, select } from '../ui/controls.js'
import { dialog, messageOf } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { inBatches } from '../ui/layout.js'
import { scriptsView } from './scripts.js'

export function acceptDrops() {
  const { classList } = document.documentElement
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes('Files')
  addEventListener('dragover', (event) => {
    if (!hasFiles(event)) return
    event.preventDefault()
    classList.add('dropping')
  })
  addEventListener('dragleave', (event) => event.relatedTarget || classList.remove('dropping'))
  addEventListener('drop', (event) => {
    if (!hasFiles(event)) return
    event.preventDefault()
    classList.remove('dropping')
    importFiles([...(event.dataTransfer?.files ?? [])])
  })
}

/** @param {string} [label] */
export function importButton(label = t('Import')) {
  const picker = h('input', { type: 'file', multiple: true })
  picker.onchange = () => {
    importFiles([...(picker.files ?? [])])
    picker.value = ''
  }
  return button(label, () => picker.click(), { icon: 'upload' })
}

/** @param {string} text @param {Child} [alternative] */
export function dropZone(text, alternative) {
  return h('div.drop-zone', {}, h('p', {}, text), h('div.row', {}, importButton(t('Choose a file')), alternative))
}

/** @param {FileDiagnostic[]} warnings @param {FileDiagnostic[]} [unused] */
export function diagnostics(warnings, unused = [], open = false) {
  // SillyTavern writes both chunks into every card, so choosing the newer is no repair.
  const repairs = warnings.filter(({ code }) => code !== 'png-v3-precedence')
  /** @param {string} title @param {FileDiagnostic[]} found */
  const group = (title, found) => found.length > 0 && fold(title, () => inBatches(found, line), open)
  const line = (/** @type {FileDiagnostic} */ { path, message }) => h('p.diagnostic', {}, message, h('code', {}, path))
  return [
    group(t('Repaired or assumed: {count}', { count: repairs.length }), repairs),
    group(t('Kept, but without effect: {count}', { count: unused.length }), unused),
  ]
}

/** @param {File[]} files */
async function importFiles(files) {
  const rows = h('ul.list.reports', { ariaLive: 'polite' })
  dialog(t('Import'), rows)
  const open = []
  for (const file of files) {
    const row = rows.appendChild(h('li', {}, file.name, h('small', {}, t('Reading…'))))
    const isWhole = await isWholeChat(file)
    const answer = isWhole ? undefined : await send(file, row, '&ask=true')
    if (isWhole || answer?.question) open.push({ file, row, answer })
  }
  // Asked last, so that a chat can go to a card that was dropped with it.
  for (const { file, row, answer } of open) {
    const question = answer?.question === 'replace' ? askToReplace(file, row, answer) : askForCard(file, row, !answer)
    fill(row, h('div.title', {}, file.name), await question.catch(refusal))
  }
  announceImport()
}

/** Browsers and people rename a download, so its first member counts as well as its name. @param {File} file */
async function isWholeChat(file) {
  return /\.tavernd\.json$/i.test(file.name) || /"format"\s*:\s*"tavernd-chat"/.test(await file.slice(0, 100).text())
}

function announceImport() {
  announce('library')
  announce('playthroughs')
}

/** Shows what became of the file, unless the answer is a question. @param {File} file @param {HTMLElement} row @param {string} choice */
async function send(file, row, choice) {
  try {
    /** @type {ImportedFile} */
    const answer = await native.post(path`/library/import?filename=${file.name}` + choice, file)
    if (!answer.question) fill(row, reports(file, answer))
    return answer
  } catch (error) {
    fill(row, h('div.title', {}, file.name), refusal(error))
    return undefined
  }
}

/** @param {unknown} error */
function refusal(error) {
  return notice('bad', messageOf(error))
}

/** @param {File} file @param {ImportedFile} imported */
function reports(file, { character, preset, worldBook, users, regexScripts, chats = [], ...notes }) {
  const details = [scriptsView(notes.scripts, true), ...diagnostics(notes.warnings, notes.unsupportedFeatures, true)]
  const names = users?.map(({ name }) => name) ?? regexScripts?.map(({ scriptName }) => scriptName || file.name)
  return [
    character && report(character.name, t('Character'), path`#/character/${character.id}`, details),
    preset && report(preset.name, t('Preset'), path`#/preset/${preset.id}`, details),
    worldBook && report(worldBook.name, t('Lorebook'), '#/library', details),
    names && report(names.join(', '), users ? t('Personas') : t('Regex scripts'), '#/library', details),
    ...chats.map(({ messageCount, playthroughId, warnings }) => {
      const kind = t('Chat · messages: {count}', { count: messageCount })
      return report(file.name, kind, path`#/play/${playthroughId ?? ''}`, diagnostics(warnings, [], true))
    }),
  ].flat()
}

/** @param {string} name @param {string} kind @param {string} href @param {(HTMLElement | false)[]} details */
function report(name, kind, href, details) {
  const link = h('a', { href, onclick: () => link.closest('dialog')?.close() }, name)
  const clean = !details.some(Boolean) && h('small', {}, t('Nothing needed repair.'))
  return [h('div.title', {}, link, badge(kind, 'good')), ...details, clean]
}

/** @param {File} file @param {HTMLElement} row @param {ImportedFile} answer */
async function askToReplace(file, row, { matches = [] }) {
  const cards = matches.map(({ character: { id, name, fileName } }) => ({ id, name: `${name} (${fileName})` }))
  const card = select(cards, cards[0]?.id)
  const label = matches[0]?.sameFile
    ? t('This file is already in the library.')
    : t('A card of this name is already in the library.')
  const choose = (/** @type {string} */ choice) => send(file, row, choice).then(announceImport)
  const replace = button(t('Replace it, and keep its chats'), () => choose(path`&replaceId=${card.value}`))
  return [
    field(label, card),
    h(
      'div.row',
      {},
      replace,
      button(t('Keep both'), () => choose('')),
    ),
  ]
}

/** Only a whole chat names its card, and that may not be here. @param {File} file @param {HTMLElement} row @param {boolean} isWhole */
async function askForCard(file, row, isWhole) {
  /** @type {{characters: Named[]}} */
  const { characters } = await v1.get('/characters')
  if (!characters.length) throw new ApiError(t('Import the character of this chat first.'))
  // SillyTavern names a chat after its card. The longest name wins, so that Anna's chat does not go to Ann.
  const named = characters.filter(({ name }) => file.name.startsWith(name))
  const [likely] = characters.length === 1 ? characters : named.sort((a, b) => b.name.length - a.name.length)
  const card = isWhole
    ? select([{ id: '', name: t('The character that the file names') }, ...characters], '')
    : select([{ id: '', name: t('Choose a character') }, ...characters], likely?.id)
  card.required = !isWhole
  const problem = h('div')
  async function run() {
    if (!card.reportValidity()) return
    if (!isWhole) return send(file, row, path`&characterId=${card.value}`).then(announceImport)
    await importWholeChat(file, card.value).then(
      (done) => fill(row, done),
      (error) => fill(problem, notice('bad', messageOf(error))),
    )
  }
  const confirm = h('div.row', {}, button(t('Import the chat'), run, { look: 'primary' }))
  return [field(t('Who is this chat with?'), card), problem, confirm]
}

/** @param {File} file @param {string} characterId */
async function importWholeChat(file, characterId) {
  const chat = await native.post(path`/chats/import?filename=${file.name}&characterId=${characterId}`, file)
  announce('playthroughs')
  const kind = t('Chat · messages: {count}', { count: chat.messageCount })
  return report(file.name, kind, path`#/play/${chat.playthroughId}`, diagnostics(chat.warnings, [], true))
}
