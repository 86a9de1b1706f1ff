// The editor of a persona.

/** @import { Persona } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { linkedBooks } from '../library/book-sets.js'
import { avatar } from '../ui/avatar.js'
import { button, download } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { choosePictures } from '../ui/pictures.js'
import { Draft } from './draft.js'
import { choice, depth, line, onlyIf, passage, role } from './fields.js'
import { editorForm } from './form.js'
import { askName, deleteButton, duplicateButton, editorPage, library, titled } from './frame.js'

export function newPersona() {
  return askName(t('New persona'), create)
}

/** @param {string} name @param {string} [copyOf] */
async function create(name, copyOf) {
  return path`#/persona/${(await native.post('/personas', { name, copyOf })).persona.id}`
}

/** @param {Persona} persona */
function stored({ revision, name, description, placement: { position = 'prompt', depth = 2, role = 'system' } }) {
  return { revision, values: { name, description, placement: { position, depth, role } } }
}

/** @param {AbortSignal} signal @param {string} id */
export async function personaPage(signal, id) {
  const route = path`/personas/${id}`
  /** @returns {Promise<Persona>} */
  const read = async () => (await native.get(route)).persona
  const persona = await read()
  const draft = Draft.open(
    {
      key: route,
      read: () => read().then(stored),
      write: async (revision, changes) => (await native.patch(route, { revision, ...changes })).persona.revision,
    },
    stored(persona),
  )
  const name = () => draft.saved.values.name
  const remove = () => v1.delete(path`/users/${id}`).then(() => draft.forget())
  const actions = [
    duplicateButton(name, (name) => create(name, id)),
    download(t('Export'), native.url(`${route}/export`)),
    deleteButton(name, t('Chats that use it go on without it.'), library(), remove),
  ]
  const books = await linkedBooks(path`/users/${id}`, { userId: id })
  const element = editorPage(
    name(),
    library(),
    actions,
    portrait(persona, `${route}/picture`),
    editorForm(draft, fields, signal),
    books && section(t('Lorebooks'), books),
  )
  return titled(element, draft, name)
}

/** @param {ReturnType<typeof stored>['values']} persona */
function fields(persona) {
  const { placement } = persona
  const position = choice(t('Place in the prompt'), placement, 'position', [
    ['prompt', t('Where the preset puts it')],
    ['above-note', t('Above the author’s note')],
    ['below-note', t('Below the author’s note')],
    ['in-chat', t('Within the chat')],
    ['nowhere', t('Nowhere')],
  ])
  return [
    h(
      'div.stack',
      {},
      line(t('Name'), persona, 'name', { required: true, maxLength: 200 }),
      passage(t('Description'), persona, 'description', { rows: 6, hint: t('What the model knows about you.') }),
      position,
      onlyIf(position, () => placement.position === 'in-chat', depth(placement), role(placement)),
    ),
  ]
}

/** A picture is stored as soon as it is chosen. @param {Persona} persona @param {string} route */
function portrait(persona, route) {
  const element = h('div.row.portrait')
  /** @param {{user: Persona}} answer */
  function stored({ user }) {
    announce('library')
    draw(user)
  }
  async function choose() {
    const [file] = await choosePictures()
    if (file) stored(await native.put(route, file))
  }
  /** @param {Persona} user */
  function draw({ id, name, hasPicture = false }) {
    fill(
      element,
      avatar({ id, name, hasPicture }, 'personas'),
      button(t('Choose a picture'), choose, { icon: 'picture' }),
      hasPicture && button(t('Take the picture away'), () => native.delete(route).then(stored), { look: 'quiet' }),
    )
  }
  draw(persona)
  return element
}
