// A preset's prompts, in the order in which they are sent.

/** @import { folds } from './form.js' */
/** @import { OpenPreset, Prompt } from './preset-draft.js' */
import { t } from '../i18n.js'
import { badge, button, notice } from '../ui/controls.js'
import { confirmDelete } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { icon } from '../ui/icons.js'
import { section } from '../ui/layout.js'
import { depth, flag, grid, line, number, onlyIf, passage, role, triggers } from './fields.js'
import { promptsOf } from './preset-draft.js'
import { dragHandle } from './sortable.js'
import { tokenCount } from './tokens.js'

/** The markers that the server fills. They can be switched off, but not deleted. */
const MARKERS = /** @type {const} */ ({
  worldInfoBefore: 'Lore before the character',
  worldInfoAfter: 'Lore after the character',
  personaDescription: 'Your persona',
  charDescription: 'Description',
  charPersonality: 'Personality',
  scenario: 'Scenario',
  dialogueExamples: 'Example dialogue',
  chatHistory: 'The chat',
})
/** A card's own prompts replace these. */
const OVERRIDABLE = ['main', 'jailbreak']
const BUILT_IN = [...OVERRIDABLE, 'nsfw', 'enhanceDefinitions']

/** @param {string} identifier @returns {identifier is keyof typeof MARKERS} */
function isStockMarker(identifier) {
  return Object.hasOwn(MARKERS, identifier)
}

/** @param {Prompt} prompt */
export function promptName({ identifier, name }) {
  return isStockMarker(identifier) ? t(MARKERS[identifier]) : name || identifier
}

/** @param {OpenPreset} preset @param {ReturnType<typeof folds>} fold */
export function promptList(preset, fold) {
  const { draft } = preset
  const rows = h('ul.list.prompts')

  /** @param {Prompt} prompt @param {number} index */
  function place({ identifier }, index) {
    const others = promptsOf(draft.values).filter((other) => other.identifier !== identifier)
    draft.values.order = others.map((other) => other.identifier).toSpliced(index, 0, identifier)
    draft.touch()
  }

  /** @param {Prompt} original @param {number} index */
  function insert(original, index) {
    // Not `randomUUID`, which a page that is not served securely lacks.
    const identifier = `prompt-${crypto.getRandomValues(new Uint32Array(2)).join('-')}`
    const prompt = { ...original, identifier, triggers: [...original.triggers], builtIn: false, locked: false }
    draft.values.prompts[identifier] = prompt
    place(prompt, index)
    const element = row(prompt)
    rows.insertBefore(element, rows.children[index] ?? null)
    const details = /** @type {HTMLDetailsElement} */ (element.querySelector('details'))
    details.addEventListener('toggle', () => details.querySelector('input')?.select(), { once: true })
    details.open = true
  }

  /** @param {Prompt} prompt @returns {HTMLElement} */
  function row(prompt) {
    const name = promptName(prompt)
    const [title, tokens] = [h('span.title'), tokenCount(prompt.marker ? '' : prompt.content)]
    const duplicate = () =>
      insert(
        { ...prompt, name: t('{name} (copy)', { name: promptName(prompt) }) },
        [...rows.children].indexOf(element) + 1,
      )
    const remove = () =>
      confirmDelete(promptName(prompt), t('It is gone once the preset is saved.'), () =>
        preset.remove(prompt.identifier),
      )
    const actions = () =>
      h(
        'div.row',
        {},
        !prompt.marker && !prompt.binding && button(t('Duplicate'), duplicate, { icon: 'copy' }),
        !isStockMarker(prompt.identifier) && !prompt.locked && button(t('Delete'), remove, { icon: 'trash' }),
      )
    const on = h('input.toggle', { type: 'checkbox', role: 'switch', checked: prompt.enabled })
    on.oninput = () => Object.assign(prompt, { enabled: on.checked })
    const details = fold(prompt.identifier, () => [...fields(prompt), actions()], [
      title,
      tokens.element,
      icon('right'),
    ])
    const handle = dragHandle(name, (index) => place(prompt, index))
    const element = h('li', {}, handle, details, on)
    function show() {
      element.ariaLabel = on.ariaLabel = promptName(prompt)
      handle[0].ariaLabel = t('Move {name}', { name: promptName(prompt) })
      element.classList.toggle('off', !prompt.enabled)
      fill(title, promptName(prompt), marks(prompt))
    }
    element.oninput = () => {
      show()
      if (!prompt.marker) tokens.count(prompt.content)
    }
    show()
    return element
  }

  function add() {
    const history = promptsOf(draft.values).findIndex(({ identifier }) => identifier === 'chatHistory')
    insert({ ...BLANK, name: t('New prompt') }, Math.max(history, 0))
  }
  fill(rows, promptsOf(draft.values).map(row))
  return section(t('Prompts'), rows, h('div.row', {}, button(t('New prompt'), add, { icon: 'plus' })))
}

/** @type {Prompt} */
const BLANK = {
  identifier: '',
  name: '',
  role: 'system',
  content: '',
  enabled: true,
  marker: false,
  builtIn: false,
  inChat: false,
  depth: 4,
  order: 100,
  triggers: [],
  forbidOverrides: false,
  optedOut: false,
  locked: false,
}

/** As in SillyTavern, which takes it for one of its own and finds no place for it. @param {Prompt} prompt */
function isPassedOver({ builtIn, marker, inChat, identifier }) {
  return builtIn && !marker && !inChat && !BUILT_IN.includes(identifier)
}

/** @param {Prompt} prompt */
function marks(prompt) {
  const roles = { system: undefined, user: t('User'), assistant: t('Assistant') }
  const role = roles[prompt.role]
  return [
    prompt.marker && badge(t('marker')),
    !prompt.marker && role && badge(role),
    prompt.inChat && badge(t('depth {depth}', { depth: prompt.depth })),
    prompt.binding && badge(t('template'), 'good'),
    isPassedOver(prompt) && badge(t('not sent'), 'warn'),
  ]
}

/** @param {Prompt} prompt */
function fields(prompt) {
  const { identifier, marker, binding } = prompt
  if (identifier === 'chatHistory' || identifier === 'dialogueExamples') {
    return [h('small', {}, t('A marker: filled from the card, the lore or the chat.'))]
  }
  const hint = binding && t('Its template gives the text. To write your own, make a local copy under Templates.')
  const inChat = flag(t('Within the chat'), prompt, 'inChat')
  const rank = number(t('Order'), prompt, 'order', { required: true, step: '1' })
  return [
    grid(
      !isStockMarker(identifier) && line(t('Name'), prompt, 'name'),
      role(prompt, { disabled: !marker && !!binding }),
    ),
    marker
      ? h('small', {}, t('A marker: filled from the card, the lore or the chat.'))
      : passage(t('Text'), prompt, 'content', { rows: 5, readOnly: !!binding, hint }),
    isPassedOver(prompt) &&
      notice(
        'warn',
        t('Its file calls it built in, so it is sent only within the chat.'),
        flag(t('Built in'), prompt, 'builtIn'),
      ),
    OVERRIDABLE.includes(identifier) && flag(t('A card may not replace it'), prompt, 'forbidOverrides'),
    inChat,
    onlyIf(inChat, () => prompt.inChat, depth(prompt), rank),
    triggers(prompt),
  ]
}
