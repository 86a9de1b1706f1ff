// A lorebook: its entries, searched on the server, and a line of text tried against them.

/** @import { BookForm, Decision, LoreEntryForm } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce, onChange } from '../changes.js'
import { t } from '../i18n.js'
import { explain } from '../inspect/lore.js'
import { keepInAddress, pagedList } from '../library/paging.js'
import { badge, button, download, field, notice, searchBox, toggle } from '../ui/controls.js'
import { dialog, messageOf } from '../ui/dialogs.js'
import { h, refresher } from '../ui/dom.js'
import { inBatches, listRow, section } from '../ui/layout.js'
import { askName, deleteButton, duplicateButton, editorPage, goTo, library } from './frame.js'
import { tokensText } from './tokens.js'

const PAGE = 50
/** Of an entry's keys or text, in its row. */
const GLIMPSE = 140

/** It stays while entries are opened and mended. */
let sample = ''

export function newBook() {
  return askName(t('New lorebook'), create)
}

/** @param {string} name @param {string} [copyOf] */
async function create(name, copyOf) {
  return path`#/book/${(await native.post('/world-books', { name, copyOf })).book.id}`
}

/** @param {BookForm} book */
export function bookTitle({ name, characterId }) {
  return characterId ? t('The lorebook of {name}', { name }) : name
}

/** @param {Pick<LoreEntryForm, 'id'> & {entry: {comment: string, keys: string[]}}} form */
export function entryTitle({ id, entry }) {
  return entry.comment || entry.keys[0] || `#${id}`
}

/** @param {BookForm} book */
export function unsentNotice({ replacedBy }) {
  if (!replacedBy) return undefined
  const link = h('a', { href: path`#/book/${replacedBy}` }, t('Open the linked lorebook'))
  return notice(
    'warn',
    t('These entries are not sent. The card is linked to the lorebook that they were copied from.'),
    link,
  )
}

/** @param {AbortSignal} signal @param {string} id */
export async function bookPage(signal, id, query = '') {
  const route = path`/world-books/${id}`
  /** @type {BookForm} */
  const book = (await native.get(route)).book
  const search = searchBox(t('Search entries'), () => {
    keepInAddress(path`#/book/${id}/${search.value}`)
    return refresh()
  })
  search.value = query
  const [rows, count] = [h('ul.list'), h('small', { role: 'status' })]
  const refresh = pagedList(rows, async (offset) => {
    const { entries, total } = await native.get(
      `${route}/entries${path`?query=${search.value}&offset=${offset}&limit=${PAGE}`}`,
    )
    count.textContent = t('Entries: {count}', { count: total })
    const empty = search.value ? t('Nothing matches.') : t('An entry is sent when the chat mentions one of its keys.')
    return {
      items: entries.map((/** @type {LoreEntryForm} */ entry) => entryRow(id, entry)),
      total,
      empty: h('li.empty', {}, empty),
    }
  })
  await refresh()
  async function add() {
    const { entry } = await native.post(`${route}/entries`, { selective: true })
    goTo(path`#/entry/${id}/${entry.id}`)
  }
  const parent = book.characterId ? { href: path`#/card/${book.characterId}`, name: book.name } : library()
  const tools = h('div.row.entry-tools', {}, search, button(t('New entry'), add, { look: 'primary', icon: 'plus' }))
  const about = h('p.lead.verbatim', { hidden: !book.description }, book.description)
  const element = editorPage(
    bookTitle(book),
    parent,
    !book.characterId && actions(book, route, show),
    unsentNotice(book),
    about,
    !book.replacedBy && trial(id, signal),
    section(t('Entries'), tools, count, rows),
  )
  function show() {
    element.querySelector('h1')?.replaceChildren(book.name)
    Object.assign(about, { textContent: book.description, hidden: !book.description })
  }
  return element
}

/** @param {BookForm} book @param {string} route @param {() => void} onRenamed */
function actions(book, route, onRenamed) {
  async function rename() {
    Object.assign(book, (await native.get(route)).book)
    const name = h('input', { required: true, maxLength: 200, value: book.name })
    const description = h('textarea', { rows: 3, value: book.description })
    const typed = () => ({ name: name.value, description: description.value })
    const shown = new Map(Object.entries(typed()))
    async function run() {
      const { revision } = book
      Object.assign(book, (await native.get(route)).book)
      if (book.revision !== revision)
        throw new Error(t('It was changed elsewhere meanwhile. Save again to put your changes over that.'))
      const changes = Object.entries(typed()).filter(([key, text]) => text !== shown.get(key))
      Object.assign(book, (await native.patch(route, { revision, ...Object.fromEntries(changes) })).book)
      announce('library')
      onRenamed()
    }
    return dialog(
      t('Rename'),
      [field(t('Name'), name), field(t('Description'), description)],
      [{ label: t('Save'), run }],
    )
  }
  const name = () => book.name
  return [
    button(t('Rename'), rename, { icon: 'edit' }),
    duplicateButton(name, (name) => create(name, book.id)),
    download(t('Export'), v1.url(`${route}/json`)),
    deleteButton(name, t('Chats that use it go on without it.'), library(), () => v1.delete(route)),
  ]
}

/** @param {string} bookId @param {LoreEntryForm} form */
function entryRow(bookId, form) {
  const { id, entry, tokens } = form
  const route = path`/world-books/${bookId}/entries/${id}`
  const title = entryTitle(form)
  /** The switch alone is written, so the newest revision will do. @param {boolean} enabled */
  async function switchTo(enabled) {
    await native.patch(route, { revision: (await native.get(route)).entry.revision, enabled })
    announce('library')
  }
  return listRow(
    [h('a', { href: path`#/entry/${bookId}/${id}` }, title), entry.constant && badge(t('always'))],
    (entry.keys.join(', ') || entry.content).slice(0, GLIMPSE),
    h('small', {}, tokensText(tokens)),
    toggle(title, entry.enabled, switchTo),
  )
}

/** @param {string} bookId @param {AbortSignal} signal */
function trial(bookId, signal) {
  const input = h('input', { value: sample })
  const found = h('div.verdicts', { ariaLive: 'polite' })
  /** @param {Decision} entry @param {Decision[]} all */
  function row(entry, all) {
    const id = String(entry.entryId)
    const verdict = entry.decision === 'included' ? badge(t('would be sent'), 'good') : badge(t('kept out'))
    // The server calls an entry without a title by its number.
    const untitled = all.find((other) => `#${other.entryId}` === entry.setOffBy)
    const name = untitled ? titleOf(untitled) : entry.setOffBy
    const cause = name && t('Set off by the entry “{name}”.', { name })
    const why = [explain(entry, undefined), cause].map((line) => line && h('small', {}, line))
    const link = h('a.title', { href: path`#/entry/${bookId}/${id}` }, titleOf(entry))
    return h('div.decision', {}, h('div.grow', {}, h('div', {}, link), why), verdict)
  }
  const refresh = refresher(found, async () => {
    sample = input.value
    if (!sample.trim()) return undefined
    try {
      /** @type {{decisions: Decision[]}} */
      const { decisions } = await native.post(path`/world-books/${bookId}/try`, { text: sample })
      return decisions.length
        ? inBatches(decisions, (entry) => row(entry, decisions))
        : h('p.empty', {}, t('No entry would fire.'))
    } catch (error) {
      return notice('bad', messageOf(error))
    }
  })
  input.oninput = refresh
  onChange('library', refresh, signal)
  refresh()
  const hint = t('Shows what would fire if a chat began with it.')
  return h('div.stack.tight', {}, field(t('Try a line'), input, hint), found)
}

/** @param {Decision} decision */
function titleOf({ entryId, entryName, primaryKeys }) {
  return entryTitle({ id: String(entryId), entry: { comment: entryName, keys: primaryKeys } })
}
