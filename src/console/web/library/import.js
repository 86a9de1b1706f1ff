// Taking in files, wherever on the page they are dropped.
//
// A file that needs an answer waits for it, also after the dialog has closed, until it is given one or left out.

/** @import { CharacterSummary } from '../types.js' */
/** @import { Child } from '../ui/dom.js' */
import { path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { coalesced } from '../tasks.js'
import { button, notice } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { askBeforeLeaving } from '../ui/typed.js'
import { Upload } from './upload.js'

/** Those of the open dialog, or else those that still wait. @type {Upload[]} */
let uploads = []
/** @type {{rows: HTMLElement, all: HTMLElement} | undefined} */
let shown
const reminder = h('div.waiting-files')

export function acceptDrops() {
  askBeforeLeaving(() => uploads.some(({ isDone }) => !isDone), new AbortController().signal)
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
    droppedFiles(event.dataTransfer?.items ?? []).then(importFiles)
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

/** Takes a file as the new version of a card. @param {string} cardId */
export function updateButton(cardId) {
  const picker = h('input', { type: 'file' })
  picker.onchange = () => {
    importFiles([...(picker.files ?? [])], path`&replaceId=${cardId}`)
    picker.value = ''
  }
  return button(t('Update from a file'), () => picker.click(), { icon: 'upload' })
}

/** A folder stands for all that is in it. @param {Iterable<DataTransferItem>} items */
async function droppedFiles(items) {
  // The items are gone once the event has been handled, so all are taken before anything is awaited.
  const found = [...items].map((item) => {
    const entry = item.webkitGetAsEntry()
    return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? [])
  })
  return (await Promise.all(found)).flat()
}

/** Without the hidden files that systems leave in folders. @param {FileSystemEntry} entry @returns {Promise<File[]>} */
async function filesIn(entry) {
  if (entry.isFile)
    return [await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail))]
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader()
  /** @type {FileSystemEntry[]} */
  const entries = []
  // A reader gives a folder in batches, and then an empty one.
  while (entries.length < entries.push(...(await new Promise((done, fail) => reader.readEntries(done, fail)))));
  const visible = entries.filter(({ name }) => !name.startsWith('.')).sort((a, b) => a.name.localeCompare(b.name))
  return (await Promise.all(visible.map(filesIn))).flat()
}

/** @param {File[]} files @param {string} [choice] */
async function importFiles(files, choice = '&ask=true') {
  const added = files.map((file) => new Upload(file, settle))
  uploads.push(...added)
  show()
  for (const upload of added) await upload.send(choice)
  // Asked last, so that a chat can go to a card that was dropped with it.
  await settle()
}

/** Brings the questions up to date with the library. */
const settle = coalesced(async () => {
  announce('library')
  announce('playthroughs')
  const waiting = uploads.filter(({ question }) => question)
  if (waiting.length) {
    /** @type {{characters: CharacterSummary[]}} */
    const { characters } = await v1.get('/characters')
    const arrived = uploads.flatMap(({ cardId }) => cardId ?? [])
    for (const upload of waiting) upload.ask(characters, arrived)
  }
  const ready = waiting.filter(({ isReady }) => isReady)
  async function sendAll() {
    for (const upload of ready) if (upload.isReady) await upload.sendChat()
    await settle()
  }
  const label = t('Import the {count} chats whose character is chosen', { count: ready.length })
  if (shown) fill(shown.all, ready.length > 1 && button(label, sendAll, { look: 'primary' }))
  remind()
})

function show() {
  // A dialog tells of its closing only a moment later, and a file may be dropped in between.
  if (!shown?.rows.closest('dialog')?.open) {
    const own = { rows: h('ul.list.reports', { ariaLive: 'polite' }), all: h('div.row') }
    shown = own
    uploads = uploads.filter(({ isDone }) => !isDone)
    dialog(t('Import'), [own.all, own.rows]).then(() => {
      if (shown === own) shown = undefined
      remind()
    })
  }
  const rows = uploads.map(({ row }) => row)
  fill(shown.rows, rows.length ? rows : h('li', {}, t('There is no file in what was dropped.')))
  remind()
}

function remind() {
  const count = uploads.filter(({ question }) => question).length
  if (shown || !count) return reminder.remove()
  const review = button(t('Answer'), () => {
    show()
    return settle()
  })
  const text = t('Files that wait for an answer: {count}', { count })
  fill(reminder, notice('warn', h('div.row.spread', {}, text, review)))
  document.body.append(reminder)
}
