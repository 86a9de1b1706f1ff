// The editor of one lore entry.

/** @import { BookForm, LoreEntryForm } from '../types.js' */
import { native, path } from '../api.js'
import { t } from '../i18n.js'
import { notice } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { bookTitle, entryTitle, unsentNotice } from './book.js'
import { Draft } from './draft.js'
import { COUNT, choice, depth, flag, grid, line, number, onlyIf, passage, role, triggers, words } from './fields.js'
import { editorForm, folds } from './form.js'
import { deleteButton, duplicateButton, editorPage, titled } from './frame.js'

/** @typedef {ReturnType<typeof stored>['values']} Values */

/** The members that an edit has under `advanced`. */
const ADVANCED = /^(depth|role|scanDepth|outletName|ignoreBudget|triggers|group|recursion|effects|matchSources)$/

/** @param {LoreEntryForm} form */
function stored({ revision, entry: { displayIndex: _, recursion, ...entry } }) {
  return { revision, values: { ...entry, recursion: { ...recursion, delayUntil: Number(recursion.delayUntil) } } }
}

/** @param {AbortSignal} signal @param {string} bookId */
export async function entryPage(signal, bookId, id = '') {
  const entries = path`/world-books/${bookId}/entries`
  const route = entries + path`/${id}`
  const read = async () => stored((await native.get(route)).entry)
  /** @type {[{book: BookForm}, Awaited<ReturnType<typeof read>>]} */
  const [{ book }, first] = await Promise.all([native.get(path`/world-books/${bookId}`), read()])
  const draft = Draft.open(
    {
      key: route,
      read,
      async write(revision, changes) {
        const { basic = [], advanced = [] } = Object.groupBy(Object.entries(changes), ([key]) =>
          ADVANCED.test(key) ? 'advanced' : 'basic',
        )
        const edit = { revision, ...Object.fromEntries(basic), advanced: Object.fromEntries(advanced) }
        return (await native.patch(route, edit)).entry.revision
      },
    },
    first,
  )
  const name = () => entryTitle({ id, entry: draft.saved.values })
  const parent = { href: path`#/book/${bookId}`, name: bookTitle(book) }
  const duplicate = async (/** @type {string} */ comment) =>
    path`#/entry/${bookId}/${(await native.post(entries, { copyOf: id, comment })).entry.id}`
  const remove = () => native.delete(route + path`?revision=${draft.saved.revision}`).then(() => draft.forget())
  const actions = [duplicateButton(name, duplicate), deleteButton(name, t('This cannot be undone.'), parent, remove)]
  const fold = folds()
  const form = editorForm(draft, (values) => fields(values, fold), signal)
  return titled(editorPage(name(), parent, actions, unsentNotice(book), form), draft, name)
}

/** @param {Values} entry @param {ReturnType<typeof folds>} fold */
function fields(entry, fold) {
  const names = entry.characterFilter?.names.join(', ')
  const filter = entry.characterFilter?.isExclude
    ? t('Its file keeps it from these characters: {names}', { names: names ?? '' })
    : t('Its file limits it to these characters: {names}', { names: names ?? '' })
  const main = h(
    'div.stack',
    {},
    line(t('Title'), entry, 'comment'),
    words(t('Keys'), entry, 'keys', t('Parted by commas. A key may be a /pattern/.')),
    passage(t('Content'), entry, 'content', { rows: 7 }),
    grid(flag(t('Switched on'), entry, 'enabled'), flag(t('Always sent, with no key'), entry, 'constant')),
    names && notice('neutral', filter),
  )
  return [
    main,
    placement(entry),
    h(
      'div.groups',
      {},
      fold(t('Secondary keys and chance'), () => conditions(entry)),
      fold(t('Where keys are looked for'), () => scanning(entry)),
      fold(t('Recursion, timing and groups'), () => interplay(entry)),
    ),
  ]
}

/** @param {Values} entry */
function placement(entry) {
  const position = choice(t('Position'), entry, 'position', [
    ['before_character_definition', t('Before the character')],
    ['after_character_definition', t('After the character')],
    ['before_example_messages', t('Before the examples')],
    ['after_example_messages', t('After the examples')],
    ['before_author_note', t('Above the author’s note')],
    ['after_author_note', t('Below the author’s note')],
    ['at_depth', t('Within the chat')],
    ['outlet', t('In an outlet')],
  ])
  const hint = t('Higher is served first from the budget, and placed later.')
  return section(
    t('Place in the prompt'),
    grid(position, number(t('Order'), entry, 'insertionOrder', { required: true, hint })),
    onlyIf(position, () => entry.position === 'at_depth', depth(entry), role(entry)),
    onlyIf(position, () => entry.position === 'outlet', line(t('Outlet'), entry, 'outletName')),
  )
}

/** @param {Values} entry */
function conditions(entry) {
  const selective = flag(t('Test secondary keys'), entry, 'selective')
  const logic = choice(t('Of those must come up'), entry, 'selectiveLogic', [
    ['and_any', t('At least one')],
    ['and_all', t('All of them')],
    ['not_any', t('None of them')],
    ['not_all', t('Not all of them')],
  ])
  const byChance = flag(t('Leave it to chance'), entry, 'useProbability')
  const chance = number(t('Chance, in percent'), entry, 'probability', { required: true, min: '0', max: '100' })
  return [
    selective,
    onlyIf(selective, () => entry.selective, words(t('Secondary keys'), entry, 'secondaryKeys'), logic),
    byChance,
    onlyIf(byChance, () => entry.useProbability, chance),
    flag(t('Sent even when the lore budget is used up'), entry, 'ignoreBudget'),
    triggers(entry),
  ]
}

/** @param {Values} entry */
function scanning(entry) {
  /** @type {[boolean | null, string][]} */
  const overrides = [
    [null, t('Default')],
    [true, t('Yes')],
    [false, t('No')],
  ]
  const sources = entry.matchSources
  return [
    grid(
      number(t('Messages searched'), entry, 'scanDepth', { ...COUNT, placeholder: t('Default') }),
      choice(t('Case matters'), entry, 'caseSensitive', overrides),
      choice(t('Whole words only'), entry, 'matchWholeWords', overrides),
    ),
    h('small', {}, t('Besides the chat:')),
    grid(
      flag(t('Description'), sources, 'characterDescription'),
      flag(t('Personality'), sources, 'characterPersonality'),
      flag(t('Scenario'), sources, 'scenario'),
      flag(t('Character’s note'), sources, 'characterDepthPrompt'),
      flag(t('Creator’s notes'), sources, 'creatorNotes'),
      flag(t('Your persona'), sources, 'personaDescription'),
    ),
  ]
}

/** @param {Values} entry */
function interplay({ recursion, effects, group }) {
  const messages = { ...COUNT, hint: t('In messages.') }
  return [
    grid(
      flag(t('Other entries cannot set it off'), recursion, 'exclude'),
      flag(t('It sets off no others'), recursion, 'prevent'),
    ),
    grid(
      number(t('Stays active for'), effects, 'sticky', messages),
      number(t('Then rests for'), effects, 'cooldown', messages),
      number(t('Waits for a chat of'), effects, 'delay', messages),
    ),
    grid(
      line(t('Inclusion group'), group, 'name', { hint: t('Of a group, only one entry is sent.') }),
      number(t('Weight in the group'), group, 'weight', { required: true }),
      number(t('Waits for recursion level'), recursion, 'delayUntil', { ...COUNT, required: true }),
    ),
    flag(t('Wins in its group by order, not by lot'), group, 'override'),
  ]
}
